"""What a shield's forecast or advice warns of: its limits, readings in doubt, and a model that does not fit."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from tbmjax import site
from tbmjax.shield import wording
from tbmjax.shield.results import OUTLOOK_RINGS
from tbmjax.shield.rings import MIN_RINGS, Rings
from tbmjax.text import say
from tbmjax.twin.steering import Course, State, SteeringTwin, Trace


@dataclass(frozen=True)
class WarningConfig:
    """How far back the warnings look. The numbers are judgements.

    Attributes:
        fresh_rings: A fault among so many last rings has a warning of its own, since it still moves the answer.
        recent_rings: Over which the crew's largest step and the model's skill are taken.
        skill_rings: The fewest from which that skill is judged.
    """

    fresh_rings: int = 20
    recent_rings: int = 600
    skill_rings: int = 100


CONFIG = WarningConfig()


def limit_warnings(rings: Rings, course: Course) -> list[str]:
    """For head and tail on each axis: that the limit has been passed, or that it is likely to be in the `course`."""
    limit = rings.log.project.limits.deviation_mm
    now = np.stack([rings.readings.head[-1], rings.readings.tail[-1]], 1)
    mean = course.mean[:OUTLOOK_RINGS]
    passed = []
    likely = []
    for index, end in enumerate((say("head"), say("tail"))):
        for axis in range(2):
            worst = int(np.argmax(np.abs(mean[:, axis, index])))
            beyond = abs(now[axis, index]) > limit
            if beyond:
                warning = say(
                    "At {ring} the {end} reads {offset}, beyond the limit of {limit:g} mm.",
                    ring=rings.ring_name(0),
                    end=end,
                    offset=wording.offset(axis, now[axis, index]),
                    limit=limit,
                )
                passed.append(warning)
            further = abs(mean[worst, axis, index]) - abs(now[axis, index]) > course.spread[worst, axis, index]
            if abs(mean[worst, axis, index]) > limit and (further or not beyond):
                warning = say(
                    "The {end} is likely to be beyond the limit of {limit:g} mm: {offset} at {ring}.",
                    end=end,
                    limit=limit,
                    offset=wording.offset(axis, float(mean[worst, axis, index])),
                    ring=rings.ring_name(worst + 1),
                )
                likely.append(warning)
    return passed + likely


def screening_warnings(log: site.Log, rings: Rings) -> list[str]:
    """The recent faults one by one, and the earlier ones in a sentence."""
    warnings = rings.log.select(slice(-CONFIG.fresh_rings, None)).doubts(rings.quantities)
    if site.resample.is_by_ring(log) and not log.advancing[-1]:
        last = rings.log.data.index[-1]
        warnings.append(say("The machine stood after row {row}, so the answer is as of that row.", row=last))
    earlier = rings.log.select(slice(-CONFIG.fresh_rings))
    return warnings + site.earlier_warnings(earlier, [*rings.quantities, "ring", "speed"])


def twin_warnings(twin: SteeringTwin, rings: Rings, state: State, trace: Trace) -> list[str]:
    """What the twin itself finds wrong with the last ring, or with its own forecasts."""
    warnings: list[str] = []
    unread = np.isnan(rings.log.table(rings.targets)[-1])
    if unread.any():
        warnings.append(wording.unread_warning(compress(rings.targets, unread)))

    outputs = twin.motion.outputs
    doubt = np.abs(np.asarray(state.motion.doubt))[:, :outputs]
    usual = np.sqrt(np.diagonal(state.motion.errors.usual, axis1=1, axis2=2))[:, :outputs]
    in_doubt = (doubt > twin.motion.config.leap * usual / 2).any(0)
    if in_doubt.any():
        warnings.append(wording.leap_warning(list(compress(twin.signals, in_doubt)), doubt.max()))

    if "tilt" in twin.signals and len(rings) >= MIN_RINGS:
        steps = np.abs(np.diff(rings.jacks.pressures(rings.log)[-CONFIG.recent_rings :], axis=0))
        leapt = steps[-1] > np.nan_to_num(steps[:-1]).max()
        if leapt.any():
            names = ", ".join(compress(rings.jacks.names, leapt))
            warnings.append(
                say("In the last ring {names} changed more than any group had before. Check the entry.", names=names)
            )

    targets = [twin.place(name) for name in (["gap"] if rings.gauges.names else ["head", "tail"])]
    errors = np.abs(trace.error[-CONFIG.recent_rings :, :, targets])
    moves = np.abs(trace.moves[-CONFIG.recent_rings :, :, targets])
    if len(errors) >= CONFIG.skill_rings and np.median(errors) > np.median(moves):
        warnings.append(say("On the recent rings the model is no better than the last value."))
    return warnings
