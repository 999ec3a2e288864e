"""Random series."""

import numpy as np
import pandas as pd
from jaxtyping import Float

_TAIL_FREEDOM = 5  # of Student's t: real steps of the head have an excess kurtosis of 5 to 6, and so has this


def wander(
    rng: np.random.Generator, shape: int | tuple[int, ...], memory: float, *, heavy_tailed: bool = False
) -> Float[np.ndarray, "*shape"]:
    """Noise of unit variance whose rows are correlated.

    Args:
        rng: The source of the draws.
        shape: Rows first. The columns are independent.
        memory: The rows over which the correlation falls to 1/e.
        heavy_tailed: Draw from Student's t, not from a normal.
    """
    keep = np.exp(-1 / memory)
    if heavy_tailed:
        shocks = rng.standard_t(_TAIL_FREEDOM, shape) * np.sqrt(1 - 2 / _TAIL_FREEDOM)
    else:
        shocks = rng.standard_normal(shape)
    # The running mean below shrinks all shocks but the first by this factor.
    shocks[1:] *= np.sqrt((1 + keep) / (1 - keep))
    return pd.DataFrame(shocks).ewm(alpha=1 - keep, adjust=False).mean().to_numpy().reshape(shape).copy()


def rare(
    rng: np.random.Generator, shape: int | tuple[int, ...], chance: float, low: float, high: float
) -> Float[np.ndarray, "*shape"]:
    """An array of a `shape` with zeros, and by `chance` a size from `low` to `high` of either sign."""
    return (rng.random(shape) < chance) * rng.uniform(low, high, shape) * rng.choice([-1, 1], shape)


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """A size from `low` to `high`, even in its logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
