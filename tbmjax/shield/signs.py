"""Whether the jacks and the keys act in a log as the signs and the places in its project file say."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from tbmjax.errors import InputError
from tbmjax.shield.model import Situation
from tbmjax.site import AXES
from tbmjax.text import say
from tbmjax.twin import effect_scores
from tbmjax.twin.steering import Reading, SteeringTwin


@dataclass(frozen=True)
class SignsConfig:
    """When a log bears out its project file, and when it contradicts it. Scores are in standard errors.

    Attributes:
        seen: From here on an effect counts as shown.
        contradicted: From here on the log clearly has the other sign. Chance alone gives that once in 4,000 logs.
        crossed, crossed_ratio: An effect of the other axis's jacks that is this clear, and so many times as clear as
            that of the axis's own, points to swapped axes.
        following_rings: Over so many rings, a shield's length or two, the tail goes where the head went.
        opposed, opposed_rings: A mean agreement of their signs under this, over so many rings, points to a wrong sign.
    """

    seen: float = 2.0
    contradicted: float = -3.5
    crossed: float = 5.25
    crossed_ratio: float = 2.0
    following_rings: int = 10
    opposed: float = -0.25
    opposed_rings: int = 100


CONFIG = SignsConfig()
_REMEDY = say(
    "Check jack_groups and the columns' signs in the project file: right and up are positive, looking forward"
)


def _ends_are_opposed(readings: Reading, axis: int) -> bool:
    """Whether head and tail mostly move opposite ways on this `axis`."""
    rings = CONFIG.following_rings
    moves = np.array([end[rings:, axis] - end[:-rings, axis] for end in (readings.head, readings.tail)])
    agreement = np.sign(moves[0] * moves[1])[np.isfinite(moves).all(0)]
    return len(agreement) >= CONFIG.opposed_rings and agreement.mean() < CONFIG.opposed


def check_jacks(twin: SteeringTwin, situation: Situation) -> list[str]:
    """Warnings where the log shows no clear effect of the jacks, or the opposite one.

    The effect sought is that a tilt swings the head against the tail in the very next ring.

    Raises:
        InputError: If the log clearly contradicts the groups' places or the deviations' signs.
    """
    name = situation.rings.log.name
    scores = effect_scores(twin, situation.trace, "tilt", {"head": 1.0, "tail": -1.0})
    for axis, (label, (own, across)) in enumerate(zip(AXES, scores, strict=True)):
        words = {"file": name, "axis": label, "score": own, "remedy": _REMEDY}
        if own < CONFIG.contradicted:
            raise InputError(
                say(
                    "{file}: the {axis} deviation moves against the jacks ({score:.1f} standard errors). {remedy}.",
                    **words,
                )
            )
        if abs(across) > max(CONFIG.crossed_ratio * abs(own), CONFIG.crossed):
            raise InputError(
                say("{file}: the {axis} deviation follows the jacks of the other axis. {remedy}.", **words)
            )
        if _ends_are_opposed(situation.rings.readings, axis):
            raise InputError(
                say("{file}: the {axis} deviations of head and tail move opposite ways. {remedy}.", **words)
            )
    unseen = (
        say(
            "From one ring to the next, the log shows no clear effect of the jacks on the {axis} deviation. The answer "
            "leans on that of a typical shield.",
            axis=axis,
        )
        for axis in (say("horizontal"), say("vertical"))
    )
    opposed = scores[:, 0] < -CONFIG.seen
    unshown = (scores[:, 0] < CONFIG.seen) & ~opposed
    warnings = []
    if opposed.any():
        warnings.append(say("The deviations seem to move against the jacks. Check their signs and the groups' places."))
    return [*warnings, *compress(unseen, unshown)]


def check_keys(twin: SteeringTwin, situation: Situation) -> list[str]:
    """A warning if the log shows no effect of the keys. A ring leads toward its narrowest point, closing the gap there.

    Raises:
        InputError: If the log clearly has the gaps move the other way.
    """
    least = effect_scores(twin, situation.trace, "key", {"gap": -1.0})[:, 0].min()
    if least < CONFIG.contradicted:
        raise InputError(
            say(
                "{file}: the gaps move against the keys ({score:.1f} standard errors). Check that keys and gauges "
                "count clockwise from the crown, looking forward, and [ring] narrowest_from_key_deg in the project "
                "file.",
                file=situation.rings.log.name,
                score=least,
            )
        )
    if least < CONFIG.seen:
        return [say("The log shows no clear effect of the keys on the gaps: check how they are numbered.")]
    return []
