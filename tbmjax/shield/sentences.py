"""A shield's rings and limits in words."""

from statistics import NormalDist

import numpy as np

from tbmjax.shield.directions import offset
from tbmjax.shield.results import OUTLOOK_RINGS
from tbmjax.shield.rings import Rings
from tbmjax.shield.wording import ring_words
from tbmjax.text import say
from tbmjax.twin.steering import Course

_LIKELY = 0.5  # the chance from which passing a limit is called likely


def ring_name(rings: Rings, ahead: int) -> str:
    """The log's last ring (0) or one `ahead` of it: by its number, or without numbers by how far ahead it is."""
    return ring_words(rings.log.next_ring, ahead)


def limit_warnings(rings: Rings, course: Course) -> list[str]:
    """For head and tail on each axis: that the limit has been passed, or that it is likely to be in the `course`."""
    limit = rings.log.project.limits.deviation_mm
    now = np.stack([rings.readings.head[-1], rings.readings.tail[-1]], 1)
    mean = course.mean[:OUTLOOK_RINGS]
    chance = np.vectorize(NormalDist().cdf)((np.abs(mean) - limit) / course.spread[:OUTLOOK_RINGS])
    passed = []
    likely = []
    for index, end in enumerate((say("head"), say("tail"))):
        for axis in range(2):
            worst = int(np.argmax(np.abs(mean[:, axis, index])))
            beyond = abs(now[axis, index]) > limit
            if beyond:
                warning = say(
                    "At {ring} the {end} reads {offset}, beyond the limit of {limit:g} mm.",
                    ring=ring_name(rings, 0),
                    end=end,
                    offset=offset(axis, now[axis, index]),
                    limit=limit,
                )
                passed.append(warning)
            further = abs(mean[worst, axis, index]) - abs(now[axis, index]) > course.spread[worst, axis, index]
            if chance[worst, axis, index] >= _LIKELY and (further or not beyond):
                warning = say(
                    "The {end} is likely to be beyond the limit of {limit:g} mm: {offset} at {ring}.",
                    end=end,
                    limit=limit,
                    offset=offset(axis, float(mean[worst, axis, index])),
                    ring=ring_name(rings, worst + 1),
                )
                likely.append(warning)
    return passed + likely
