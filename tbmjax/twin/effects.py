"""What a drive itself shows of the effect of the jacks or the keys. The engine's prior has no say in it.

A crew reacts to the rings before, so those are regressors too, and what is left of the cause is its own doing. The
moves are those that the twin believed, so spikes do not count, and plain least squares will do.
"""

import numpy as np
from jaxtyping import Float

from tbmjax.twin.regression import linear_fit
from tbmjax.twin.steering import SteeringTwin, Trace

_RINGS_PER_FEATURE = 2  # with fewer, a regression shows nothing


def _standard_scores(
    inputs: Float[np.ndarray, "rings features"], moves: Float[np.ndarray, " rings"]
) -> Float[np.ndarray, " features"]:
    """Each coefficient over its standard error. All are 0 if the first input never varied, or the rings are too few."""
    sizes = np.linalg.norm(inputs, axis=0)
    varying = sizes > 1e-6
    if not varying[0] or len(inputs) < _RINGS_PER_FEATURE * varying.sum():
        return np.zeros(len(sizes))
    inputs = inputs / np.where(varying, sizes, np.inf)
    coefficients, errors = linear_fit(inputs, moves, precision=np.full(len(sizes), 1e-6))
    noise = np.sum((moves - inputs @ coefficients) ** 2) / (len(inputs) - varying.sum())
    return coefficients / (np.sqrt(noise) * errors + 1e-6)


def effect_scores(
    twin: SteeringTwin, trace: Trace, cause: str, effect: dict[str, float]
) -> Float[np.ndarray, "axes 2"]:
    """How clearly a coming change of a `cause` has an `effect`.

    Args:
        twin, trace: The twin, and what it made of the rings that count.
        cause: "tilt" or "key".
        effect: The weight of each signal's move in what is explained, such as {"head": 1, "tail": -1}.

    Returns:
        For each axis, in standard errors: the effect of the cause on that axis, and of the cause on the other one.
    """
    features = trace.features.astype(float)
    moves = np.asarray(trace.moves) @ np.array([effect.get(name, 0.0) for name in twin.signals])
    coming = twin.place(cause) - len(twin.signals)
    if cause == "tilt":
        used_by_head = np.diagonal(np.asarray(twin.motion.prior.covariance)[0]) > 0
        features = features * used_by_head
    scores = []
    for axis in range(2):
        own = features[:, axis, coming]
        across = features[:, 1 - axis, coming]
        others = np.delete(features[:, axis], coming, 1)
        scores.append(_standard_scores(np.column_stack([own, across, others]), moves[:, axis])[:2])
    return np.array(scores)
