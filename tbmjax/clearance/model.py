"""The clearance model: it forecasts every gap, and plans the keys together with the jack pressures."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tbmjax import site
from tbmjax.clearance.keys import KeyRules
from tbmjax.clearance.planning import KeyPlanner, outline_of
from tbmjax.clearance.results import NOTABLE_CHANCE, ClearanceAdvice, ClearanceForecast, PaperSearch
from tbmjax.errors import InputError
from tbmjax.posture.results import Calibration
from tbmjax.results import Explanation, about
from tbmjax.shield import evidence, sentences, whatif
from tbmjax.shield.advice import Decision, setting_fields
from tbmjax.shield.model import ShieldModel, Situation
from tbmjax.shield.standing import standing_of
from tbmjax.text import say
from tbmjax.twin.outline import DEGREES
from tbmjax.twin.steering import Course

HORIZONS = 3
_RECENT_RINGS = 500  # whose smallest gaps a report draws


class ClearanceModel(ShieldModel):
    """What `clearance.fit` gives."""

    job = "clearance"

    def predict(
        self,
        log: site.Log,
        keys: Sequence[int] | None = None,
        settings: whatif.Given = None,
        *,
        at: int | None = None,
    ) -> ClearanceForecast:
        """Each gauge and the smallest gap in the next three rings, with 90% intervals.

        Args:
            log: The ring report so far.
            keys: Of the next rings; by default the best. Rings beyond those given are taken as untapered.
            settings: None for how this crew usually steers; "held" for the last ring's pressures; or pressures and
                `key_position` of your own in the log's units, as {quantity: value} or one such for each ring ahead.
            at: A ring as of which to answer, in place of the last.

        Raises:
            InputError: If the answer would rest on a reading that is not believed, or a setting is impossible.
        """
        situation = self.situation(log, at)
        tilt_change, chosen, warnings = whatif.what_if(self.twin, situation, settings)
        if keys is not None:
            chosen = whatif.checked_keys(keys, situation.rings)
        if chosen:
            warnings += KeyRules.of(situation.rings.log).warnings_on(chosen)
        situation = situation._replace(warnings=[*warnings, *situation.warnings])
        if not chosen and "key" in self.twin.signals:
            chosen = KeyPlanner.of(self, situation, tilt_change).plans()["keys"][0]
        return _forecast(situation, whatif.course_of(self.twin, situation, tilt_change, chosen), chosen)

    def advise(self, log: site.Log, *, at: int | None = None) -> ClearanceAdvice:
        """The next key, and the jack pressures where the log has the four deviations.

        Args:
            log: The ring report so far.
            at: A ring as of which to answer, in place of the last.

        Raises:
            InputError: If a reading that it rests on is not believed, no key can follow, or the log contradicts the
                keys' numbering or the groups' places.
        """
        situation = self.situation(log, at)
        log = situation.rings.log
        if not log.may_set("key_position"):
            raise InputError("The project file's settings leave out key_position. Use the posture advice instead.")
        rules = KeyRules.of(log)
        if "key" not in self.twin.signals:
            raise InputError("The model was fitted on a log without key_position. Fit a new one.")
        warnings = evidence.check_keys(self.twin, situation)
        steerable = {"head", "tilt"} <= set(self.twin.signals) and log.may_set("jack_pressure")
        decision = Decision.of(self, situation) if steerable else None
        held = np.zeros((whatif.RINGS, 2)) if "tilt" in self.twin.signals else None
        planner = KeyPlanner.of(self, situation, held, decision)
        plans = planner.plans()
        keys = plans["keys"][0]

        notes = []
        fields = {
            "settings": {"key_position": keys[0]},
            "current": {"key_position": rules.last},
            "units": {"key_position": ""},
        }
        expected = pd.DataFrame()
        planned = pd.DataFrame({"key_position": keys})
        if decision is None:
            notes.append(
                say("Without the four deviations the pressures cannot be planned, so only the key is advised.")
            )
            course = whatif.course_of(self.twin, situation, held, keys)
            pressure = None if held is None else situation.rings.jacks.pressures(log)[-1]
        else:
            steered = decision.steered(plans.moves[0], keys)
            warnings = [*steered.warnings, *warnings]
            course = steered.advised
            pressure = steered.pressure
            expected = decision.expected(steered)
            planned = decision.planned_pressures(steered).join(planned)
        if pressure is not None and np.isfinite(pressure).all():
            for name, values in setting_fields(situation.rings, pressure).items():
                fields[name] |= values
        if rules.seen:
            notes.append(say("The project gives no segment angles, so only key shifts seen in the log are advised."))

        forecast = _forecast(situation, course, keys)
        feasible = bool(forecast.smallest.gap_mm.min() >= forecast.limit_mm)
        gap_warnings = [warning for warning in forecast.warnings if warning not in situation.warnings]
        binding_limit = None
        if not feasible:
            binding_limit = planner.binding_limit(plans.smallest_gap_mm[0])
            no_plan = say(
                "No plan keeps the gap above {limit:g} mm. What binds is {name}.",
                limit=forecast.limit_mm,
                name=binding_limit,
            )
            gap_warnings.insert(0, no_plan)
        return ClearanceAdvice(
            **fields,
            expected=expected,
            planned_settings=planned,
            keeps_pressures=decision is None or steered.keeps,
            forecast_fn=lambda: forecast,
            front_fn=planner.front,
            answer=say(
                "Build {ring} with key {key}. {outlook}",
                ring=sentences.ring_name(situation.rings, 1),
                key=keys[0],
                outlook=forecast.answer,
            ),
            smallest=forecast.smallest,
            keys=planner.ranking(plans, forecast.smallest),
            planned_keys=keys,
            feasible=feasible,
            binding_limit=binding_limit,
            **about(log, warnings=[*gap_warnings, *warnings, *situation.warnings], notes=notes),
        )


def _forecast(situation: Situation, course: Course, keys: list[int]) -> ClearanceForecast:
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
    tightest = min(rows, key=lambda row: row["gap_mm"])
    figures = tightest | {"ring": sentences.ring_name(rings, int(tightest["horizon"])), "limit": limit}
    answer = say(
        "Over the next three rings the smallest gap should be {gap_mm:.0f} mm, at {ring} and {degrees}° from the "
        "crown; the chance that it is under {limit:g} mm is {chance_under_limit:.0%}.",
        **figures,
    )
    warnings = []
    if (least := measured[-1].min()) < limit:
        last = sentences.ring_name(rings, 0)
        warnings.append(
            say("At {ring} the measured gap of {gap:.0f} mm is already under the limit.", ring=last, gap=least)
        )
    if tightest["chance_under_limit"] >= NOTABLE_CHANCE:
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
        smallest=pd.DataFrame(rows),
        limit_mm=limit,
        assumed_keys=keys[:HORIZONS],
        standing_fn=lambda: standing_of(situation),
        outline=pd.DataFrame(around),
        history=pd.DataFrame({"row": log.data.index[-len(measured) :], "smallest_gap_mm": outline(measured).min(1)}),
        **about(log, warnings=[*warnings, *situation.warnings], notes=notes),
    )


def fit(
    logs: site.Log | Sequence[site.Log], *, seed: int = 0, calibration: Calibration | None = None
) -> ClearanceModel:
    """Fit on one ring report or several. It uses all that the twin can follow in them.

    Args:
        logs, seed, calibration: As for `posture.fit`.

    Raises:
        InputError: If a log has under three gauges or under 20 rings.
    """
    return ClearanceModel.fit(logs, calibration.scenes if calibration else None)


def predict(
    log: site.Log,
    model: ClearanceModel | None = None,
    *,
    keys: Sequence[int] | None = None,
    settings: whatif.Given = None,
    at: int | None = None,
) -> ClearanceForecast:
    """`ClearanceModel.predict`, by a model that is fitted on the log unless one is given."""
    return (model or fit(site.up_to_ring(log, at))).predict(log, keys, settings, at=at)


def advise(
    log: site.Log, model: ClearanceModel | None = None, *, method: str = "tbmjax", at: int | None = None
) -> ClearanceAdvice | PaperSearch:
    """`ClearanceModel.advise`; or, with the method "paper", the result of that paper's search."""
    if method not in {"tbmjax", "paper"}:
        raise InputError(f"There is no method {method!r} of advice. Choose tbmjax or paper.")
    log = site.up_to_ring(log, at)
    if method == "tbmjax":
        return (model or fit(log)).advise(log)
    from tbmjax.clearance import paper

    return paper.advise(log)


def explain(
    log: site.Log, model: ClearanceModel | None = None, *, method: str = "tbmjax", seed: int = 0
) -> Explanation:
    """Explain each gap's next move [mm] by the twin's inputs; with the method "paper", each gap by that network's."""
    from tbmjax.explain import summary
    from tbmjax.shield import explanation

    if method not in {"tbmjax", "paper"}:
        raise InputError(f"There is no method {method!r} to explain. Choose tbmjax or paper.")
    if method == "tbmjax":
        return explanation.explain(model or fit(log), log, seed)
    from tbmjax.clearance import paper

    summaries = paper.fit(log, seed=seed).summaries(seed)
    return Explanation(summaries=summaries, unit="mm", answer=summary.leading_inputs(summaries), **about(log))
