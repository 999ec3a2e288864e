"""Calibration of a differentiable model: least squares under a normal prior, and the posterior about the fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from jaxtyping import Float

_BOUND = 3.5  # prior standard deviations within which the search stays
_MOST_EVALUATIONS = 30


@dataclass(frozen=True)
class Calibrated:
    """A normal posterior, in standard deviations of the prior.

    Attributes:
        best: Its mode.
        covariance: From the curvature there.
    """

    best: Float[np.ndarray, " parameters"]
    covariance: Float[np.ndarray, "parameters parameters"]


def calibrate(
    residual_fn: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], size: int, *, floor: float | np.ndarray = 0.0
) -> Calibrated:
    """Fit `size` parameters that have standard normal priors.

    Args:
        residual_fn: Parameters -> residuals (rows,) in their standard deviations, and slopes (rows, size). Where they
            are not finite, the search steps back; at zero they must be.
        size: How many parameters there are.
        floor: The share of each prior's spread that no amount of data removes, since the model is never exactly right.
    """
    from scipy.optimize import least_squares

    @lru_cache(maxsize=2)
    def with_prior(point: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        residuals, slopes = residual_fn(np.array(point))
        if not np.isfinite(slopes).all():
            residuals = np.full(len(residuals), np.nan)
        return np.concatenate([residuals, point]), np.vstack([slopes, np.eye(size)])

    found = least_squares(
        lambda point: with_prior(tuple(point))[0],
        np.zeros(size),
        lambda point: with_prior(tuple(point))[1],
        bounds=(-_BOUND, _BOUND),
        ftol=1e-4,
        max_nfev=_MOST_EVALUATIONS,
    )
    covariance = np.linalg.inv(found.jac.T @ found.jac)
    floors = np.broadcast_to(floor, size)
    kept = np.sqrt(1 - floors**2)
    return Calibrated(found.x, np.outer(kept, kept) * covariance + np.diag(floors**2))
