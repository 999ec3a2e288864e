"""From the twin's course to a forecast of the gaps."""

import pandas as pd

from tbmjax.clearance.planning import outline_of
from tbmjax.clearance.results import HORIZONS, NOTABLE_CHANCE, ClearanceForecast, worst_of
from tbmjax.results import about
from tbmjax.shield import Situation, standing_of, whatif
from tbmjax.text import say
from tbmjax.twin import DEGREES
from tbmjax.twin.steering import Course

_RECENT_RINGS = 500  # whose smallest gaps a report draws


def forecast_of(situation: Situation, course: Course, keys: list[int]) -> ClearanceForecast:
    """The result for the twin's `course` from a `situation`, with these next `keys`."""
    rings = situation.rings
    log = rings.log
    limit = log.project.limits.gap_mm
    outline = outline_of(rings)
    measured = pd.DataFrame(rings.readings.gaps).ffill().to_numpy()[-_RECENT_RINGS:]
    around = {"degrees": DEGREES, "now": outline(measured[-1])}
    rows = []
    for horizon, gaps, covariance in zip(range(1, HORIZONS + 1), course.gaps, course.gap_covariance, strict=False):
        rows.append({"horizon": horizon} | outline.smallest(gaps.astype(float), covariance.astype(float), limit))
        around[str(horizon)] = outline(gaps)
    smallest = pd.DataFrame(rows)
    worst = worst_of(smallest)
    figures = worst | {"ring": rings.ring_name(worst["horizon"]), "limit": limit}
    answer = say(
        "Over the next three rings the smallest gap should be {gap_mm:.0f} mm, at {ring} and {degrees}° from the "
        "crown; the chance that it is under {limit:g} mm is {chance_under_limit:.0%}.",
        **figures,
    )
    warnings = []
    if (least := measured[-1].min()) < limit:
        last = rings.ring_name(0)
        warnings.append(
            say("At {ring} the measured gap of {gap:.0f} mm is already under the limit.", ring=last, gap=least)
        )
    if worst["chance_under_limit"] >= NOTABLE_CHANCE:
        figures["ring"] = rings.ring_name(worst["riskiest"])
        warnings.append(
            say("At {ring} the gap may fall under {limit:g} mm: the chance is {chance_under_limit:.0%}.", **figures)
        )
    notes = []
    if keys:
        notes.append(say("The forecast takes the next keys to be {keys}.", keys=", ".join(map(str, keys[:HORIZONS]))))
    return ClearanceForecast(
        table=whatif.forecast_table(rings, course, HORIZONS),
        unit=log.unit_of(rings.targets),
        answer=answer,
        smallest=smallest,
        limit_mm=limit,
        assumed_keys=keys[:HORIZONS],
        standing_fn=lambda: standing_of(situation),
        outline=pd.DataFrame(around),
        history=pd.DataFrame({"row": log.data.index[-len(measured) :], "smallest_gap_mm": outline(measured).min(1)}),
        **about(log, warnings=[*warnings, *situation.warnings], notes=notes),
    )
