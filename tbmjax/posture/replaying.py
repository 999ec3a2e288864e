"""What advice would have done on a drive: the log's own disturbances, on a plant that is fitted to that log."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from tbmjax import programs, site
from tbmjax.errors import InputError
from tbmjax.physics import Value
from tbmjax.plan import steering
from tbmjax.posture.model import GOALS, PostureModel, fit
from tbmjax.posture.plant import LAGS, Plant, bridged
from tbmjax.posture.results import Replay
from tbmjax.results import about
from tbmjax.shield import evidence
from tbmjax.shield.advice import policy_of
from tbmjax.shield.model import crew_step_of
from tbmjax.shield.rings import Rings, signals_of
from tbmjax.site import DEVIATIONS
from tbmjax.text import say
from tbmjax.twin.steering import Reading, State, SteeringTwin

FEWEST_RINGS = 150  # a plant has 14 weights on each axis for head and for tail
_HISTORY = 0.2  # of the rings, which the crew drives before advice takes over
_LEAST_HISTORY = 50
_LOST = 1000.0  # mm off line


@programs.jit
def _under_advice(
    twin: SteeringTwin, state: State, plant: Plant, start: tuple, rings: tuple, policy: steering.Policy, fewest: Value
) -> tuple[Array, Array]:
    """The posture and the tilt of each ring.

    Args:
        start: The last postures and tilts, the latest first.
        rings: For each, its disturbance, the crew's pressures in the ring before, and the design axis's turns ahead.
    """
    jacks = policy.actuators

    def one_ring(carry: tuple, ring: tuple) -> tuple[tuple, tuple[Array, Array]]:
        state, postures, tilts = carry
        disturbance, logged, turns = ring
        # The groups keep the crew's thrust and unevenness, and only their tilt is the advice's.
        current = jacks.wanted(logged, tilts[0] - jacks.tilt(logged))
        plan = steering.plan_of(*steering.steer(twin, state, turns, current, policy, fewest))
        tilts = jnp.concatenate([(tilts[0] + plan.tilt_change[0])[None], tilts[:LAGS]])
        posture = plant.next(postures, tilts) + disturbance
        state, _ = twin.update(state, Reading(posture[:, 0], posture[:, 1], tilts[0], turns[0]))
        return (state, jnp.concatenate([posture[None], postures[:-1]]), tilts), (posture, tilts[0])

    return jax.lax.scan(one_ring, (state, *start), rings)[1]


def _summary(posture: np.ndarray, tilt: np.ndarray, limit: float) -> dict[str, float]:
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
    rings = Rings.of(log, signals_of(log, "posture"), FEWEST_RINGS)
    log = rings.log
    first = max(round(_HISTORY * len(rings)), _LEAST_HISTORY) if start is None else log.position(start) or 0
    if not _LEAST_HISTORY <= first <= len(rings) - _LEAST_HISTORY:
        raise InputError(f"{log.name}: a replay needs {_LEAST_HISTORY} rings before its start, and as many after.")
    log.require(rings.quantities, within=len(rings) // 2)
    history = log.select(slice(first))
    model = model or fit(history)
    unshown = evidence.check_jacks(model.twin, model.situation(log))

    read = np.stack([rings.readings.head, rings.readings.tail], 2)
    posture = bridged(read)
    pressures = bridged(rings.jacks.pressures(log))
    tilt = rings.jacks.tilt(pressures)
    turns = rings.turns(np.arange(first - 1, len(rings) - 1), np.arange(1, steering.CONFIG.rings + 1))
    state = model.situation(history).state
    before = (posture[first - LAGS : first][::-1], tilt[first - LAGS - 1 : first][::-1])
    policy = policy_of(rings, crew_step_of(tilt[first:], len(tilt)))

    def steered(plant: Plant) -> tuple[np.ndarray, np.ndarray]:
        ahead = (plant.disturbances(posture, tilt)[first:], pressures[first - 1 : -1], turns)
        path, tilts = _under_advice(model.twin, state, plant, before, ahead, policy, np.array(goal == "fewest"))
        if not (np.abs(path) < _LOST).all():
            raise InputError(
                f"{log.name}: a plant fitted to this log runs away under advice, so a replay tells nothing."
            )
        return np.asarray(path, float), np.asarray(tilts, float)

    courses = {"crew": (posture[first:], tilt[first:]), "advised": steered(Plant.fit(read, rings.readings.tilt))}
    second_opinion, _ = steered(Plant.fit(read, rings.readings.tilt, drifting=True))
    second_rms = float(np.sqrt(np.mean(second_opinion**2)))

    limit = log.project.limits.deviation_mm
    summary = pd.DataFrame([{"plan": name} | _summary(path, tilts, limit) for name, (path, tilts) in courses.items()])
    paths = {"row": log.data.index[first:].to_numpy()}
    for name, (path, _) in courses.items():
        columns = rings.as_logged(list(DEVIATIONS), path.swapaxes(1, 2).reshape(-1, 4)).T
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
