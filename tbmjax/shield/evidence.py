"""What a log shows of the effect of the jacks and the keys, where the engine's prior has no say."""

import numpy as np

from tbmjax.errors import InputError
from tbmjax.shield.model import TRACED_RINGS, Situation
from tbmjax.text import say
from tbmjax.twin.steering import SteeringTwin

SEEN = 2.0  # standard errors at which an effect counts as shown
CONTRADICTED = -3.5  # and at which the log clearly has the other sign
_RINGS_PER_FEATURE = 2  # with fewer, a regression shows nothing
_AXES = ("horizontal", "vertical")
_REMEDY = say(
    "Check jack_groups and the columns' signs in the project file: right and up are positive, looking forward"
)


def _scores(twin: SteeringTwin, situation: Situation, cause: str, effects: dict[str, float]) -> np.ndarray:
    """(axes, own and other axis): the coming `cause`'s coefficient for a sum of `effects`, in standard errors.

    A crew reacts to the rings before, so those are regressors too, and what is left of the cause is its own doing. The
    moves are those that the twin believed, so spikes do not count.
    """
    features = situation.trace.features[-TRACED_RINGS:].astype(float)
    moves = situation.trace.moves[-TRACED_RINGS:] @ np.array([effects.get(name, 0.0) for name in twin.signals])
    coming = twin.place(cause) - len(twin.signals)
    if cause == "tilt":
        uses = np.diagonal(np.asarray(twin.motion.prior.covariance)[0]) > 0
        features = features * uses
    scores = np.zeros((2, 2))
    for axis in range(2):
        inputs = np.column_stack(
            [features[:, axis, coming], features[:, 1 - axis, coming], np.delete(features[:, axis], coming, 1)]
        )
        sizes = np.linalg.norm(inputs, axis=0)
        varying = sizes > 1e-6
        if not varying[0] or len(inputs) < _RINGS_PER_FEATURE * varying.sum():
            continue
        inputs = inputs / np.where(varying, sizes, np.inf)
        inverse = np.linalg.inv(inputs.T @ inputs + 1e-6 * np.eye(inputs.shape[1]))
        weights = inverse @ inputs.T @ moves[:, axis]
        noise = np.sum((moves[:, axis] - inputs @ weights) ** 2) / (len(inputs) - varying.sum())
        scores[axis] = weights[:2] / np.sqrt(noise * np.diag(inverse)[:2] + 1e-12)
    return scores


def check_jacks(twin: SteeringTwin, situation: Situation) -> list[str]:
    """A warning for each axis on which the log shows no effect of the jacks. A tilt swings the head against the tail.

    Raises:
        InputError: If the log clearly contradicts the groups' places or the deviations' signs.
    """
    name = situation.rings.log.name
    scores = _scores(twin, situation, "tilt", {"head": 1.0, "tail": -1.0})
    readings = situation.rings.readings
    for axis, (label, (own, across)) in enumerate(zip(_AXES, scores, strict=True)):
        words = {"file": name, "axis": label, "score": own, "remedy": _REMEDY}
        if own < CONTRADICTED:
            raise InputError(
                say(
                    "{file}: the {axis} deviation moves against the jacks ({score:.1f} standard errors). {remedy}.",
                    **words,
                )
            )
        if abs(across) > max(2 * abs(own), -1.5 * CONTRADICTED):
            raise InputError(
                say("{file}: the {axis} deviation follows the jacks of the other axis. {remedy}.", **words)
            )
        # Over a shield's length or two, the tail goes where the head went.
        moves = np.array([part[10:, axis] - part[:-10, axis] for part in (readings.head, readings.tail)])
        together = np.sign(moves[0] * moves[1])[np.isfinite(moves).all(0)]
        if len(together) >= 100 and together.mean() < -0.25:
            raise InputError(
                say("{file}: the {axis} deviations of head and tail move opposite ways. {remedy}.", **words)
            )
    unseen = (
        say(
            "The log shows no effect of the jacks on the {axis} deviation, so the answer assumes that of a typical "
            "shield.",
            axis=axis,
        )
        for axis in (say("horizontal"), say("vertical"))
    )
    warnings = [warning for warning, own in zip(unseen, scores[:, 0], strict=True) if own < SEEN]
    if scores[:, 0].min() < -SEEN:
        warnings.append(say("The deviations seem to move against the jacks. Check their signs and the groups' places."))
    return warnings


def check_keys(twin: SteeringTwin, situation: Situation) -> list[str]:
    """A warning if the log shows no effect of the keys. A ring leads toward its narrowest point, closing the gap there.

    Raises:
        InputError: If the log clearly has the gaps move the other way.
    """
    least = _scores(twin, situation, "key", {"gap": -1.0})[:, 0].min()
    if least < CONTRADICTED:
        raise InputError(
            say(
                "{file}: the gaps move against the keys ({score:.1f} standard errors). Check that keys and gauges "
                "count clockwise from the crown, looking forward, and [ring] narrowest_from_key_deg in the project "
                "file.",
                file=situation.rings.log.name,
                score=least,
            )
        )
    if least < SEEN:
        return [say("The log shows no clear effect of the keys on the gaps: check how they are numbered.")]
    return []
