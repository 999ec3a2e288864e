"""What advice would have done on a drive: the log's own disturbances, on a plant that is fitted to that log."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.plan import Driven, Plant, steering, under_advice
from tbmjax.posture.model import GOALS, PostureModel, fit
from tbmjax.posture.results import Replay
from tbmjax.results import about
from tbmjax.shield import Rings, crew_step_of, policy_of, signals_of, signs
from tbmjax.site import DEVIATIONS
from tbmjax.text import say


@dataclass(frozen=True)
class ReplayConfig:
    """How much of a log a replay needs.

    Attributes:
        fewest_rings: About ten for each of a plant's 14 weights.
        history: The share of the rings that the crew drives before advice takes over.
        least_rings: On either side of that start, for the twin to learn from and for a score.
        lost_mm: No shield is so far off line: the plant has run away.
    """

    fewest_rings: int = 150
    history: float = 0.2
    least_rings: int = 50
    lost_mm: float = 1000.0


CONFIG = ReplayConfig()


def bridged(values: Float[np.ndarray, "rings ..."]) -> Float[np.ndarray, "rings ..."]:
    """The `values`, with straight lines across what is missing."""
    table = pd.DataFrame(values.reshape(len(values), -1)).interpolate(limit_direction="both")
    return table.to_numpy().reshape(values.shape)


def _summary(driven: Driven, limit: float) -> dict[str, float]:
    posture, tilt = driven
    return {
        "rms_mm": float(np.sqrt(np.mean(posture**2))),
        "head_rms_mm": float(np.sqrt(np.mean(posture[..., 0] ** 2))),
        "tail_rms_mm": float(np.sqrt(np.mean(posture[..., 1] ** 2))),
        "worst_mm": float(np.abs(posture).max()),
        "share_beyond_limit": float(np.mean(np.abs(posture).max((1, 2)) > limit)),
        "mean_step_bar": float(np.abs(np.diff(tilt, axis=0)).mean()),
    }


def _against_advice(crew: Any, advised: Any, second_rms: float) -> list[str]:
    """Warnings of what speaks against advice, from both rows of the summary and the second plant's RMS [mm]."""
    warnings = []
    if min(advised.rms_mm, second_rms) >= crew.rms_mm:
        warnings.append(say("By this estimate advice would have done no better than the crew."))
    elif max(advised.rms_mm, second_rms) >= crew.rms_mm:
        warnings.append(say("The two models disagree: this log cannot tell whether advice would have done better."))
    if advised.share_beyond_limit > crew.share_beyond_limit:
        more_often = say(
            "Under advice more rings would have been beyond the limit: {advised:.0%}, against the crew's {crew:.0%}.",
            advised=advised.share_beyond_limit,
            crew=crew.share_beyond_limit,
        )
        warnings.append(more_often)
    return warnings


def replay(
    log: site.Log, model: PostureModel | None = None, *, goal: str = "closest", start: int | None = None
) -> Replay:
    """Estimate how the drive would have gone under advice, beside how it went.

    Args:
        log: Of 150 rings or more.
        model: By default, one that is fitted on the rings before `start`.
        goal: "closest" or "fewest".
        start: The data row from which advice steers; by default after the first fifth of the rings.

    Raises:
        InputError: If advice would refuse the log, or the plant is too poorly determined to follow.
    """
    if goal not in GOALS[:2]:
        raise InputError(f"A replay cannot follow the goal {goal!r}. Choose from: {', '.join(GOALS[:2])}.")
    rings = Rings.of(log, signals_of(log, "posture"), CONFIG.fewest_rings)
    log = rings.log
    first = max(round(CONFIG.history * len(rings)), CONFIG.least_rings) if start is None else log.position(start) or 0
    if not CONFIG.least_rings <= first <= len(rings) - CONFIG.least_rings:
        raise InputError(f"{log.name}: a replay needs {CONFIG.least_rings} rings before its start, and as many after.")
    log.require(rings.quantities, within=len(rings) // 2)
    history = log.select(slice(first))
    model = model or fit(history)
    unshown = signs.check_jacks(model.twin, model.situation(log))

    read = np.stack([rings.readings.head, rings.readings.tail], 2)
    pressures = bridged(rings.jacks.pressures(log))
    logged = Driven(bridged(read), rings.jacks.tilt(pressures))
    by_crew = Driven(logged.posture[first:], logged.tilt[first:])
    turns = rings.turns(np.arange(first - 1, len(rings) - 1), np.arange(1, steering.CONFIG.rings + 1))
    state = model.situation(history).state
    policy = policy_of(rings, crew_step_of(by_crew.tilt, len(rings)))

    def steered(drifting: bool) -> Driven:
        plant = Plant.fit(read, rings.readings.tilt, drifting)
        driven = under_advice(model.twin, state, plant, logged, pressures, turns, policy, goal == "fewest")
        if not (np.abs(driven.posture) < CONFIG.lost_mm).all():
            raise InputError(
                f"{log.name}: a plant fitted to this log runs away under advice, so a replay tells nothing."
            )
        return driven

    courses = {"crew": by_crew, "advised": steered(drifting=False)}
    limit = log.project.limits.deviation_mm
    second_rms = _summary(steered(drifting=True), limit)["rms_mm"]
    summary = pd.DataFrame([{"plan": name} | _summary(driven, limit) for name, driven in courses.items()])
    paths = {"row": log.data.index[first:].to_numpy()}
    for name, driven in courses.items():
        columns = rings.as_logged(list(DEVIATIONS), driven.posture.swapaxes(1, 2).reshape(-1, 4)).T
        paths |= {f"{name}_{deviation}": column for deviation, column in zip(DEVIATIONS, columns, strict=True)}
    crew, advised = summary.itertuples()
    answer = say(
        "By this estimate, advice would have kept head and tail typically {advised:.1f} mm off the line, where the "
        "crew had {crew:.1f} mm, with steps {ratio:.2f} times the crew's. A second model of the machine gives "
        "{second:.1f} mm.",
        second=second_rms,
        advised=advised.rms_mm,
        crew=crew.rms_mm,
        ratio=advised.mean_step_bar / max(crew.mean_step_bar, 1e-9),
    )
    caveat = say(
        "This is an estimate: it takes the machine to be a linear model fitted to this log, and the ground to push as "
        "it did. Advice has not been tried on a machine."
    )
    warnings = unshown or _against_advice(crew, advised, second_rms)
    if unshown:
        answer = say(
            "This log cannot tell what advice would have done: it shows too little of the jacks' effect. The figures "
            "below rest on a model that may not steer as the machine does."
        )
    return Replay(
        answer=answer,
        summary=summary,
        second_rms_mm=second_rms,
        paths=pd.DataFrame(paths),
        unit=log.unit_of(DEVIATIONS),
        **about(log, warnings=[caveat, *warnings, *log.doubts(rings.quantities)]),
    )
