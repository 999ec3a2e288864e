"""Robust linear regression. Its systems are small and change size, so it runs in NumPy and compiles nothing."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float


@dataclass(frozen=True)
class HuberConfig:
    """The numbers of `huber_ridge` and `typical_size`.

    Attributes:
        threshold: Where the loss turns from square to absolute, as a share of the errors' typical size. It is small, so
            that the fit is close to the median's.
        iterations: Of reweighted least squares.
        cap: The most that a value counts toward the typical size, as a multiple of the mean size.
    """

    threshold: float = 0.35
    iterations: int = 10
    cap: float = 5.0


CONFIG = HuberConfig()


def typical_size(values: np.ndarray) -> np.ndarray:
    """Mean absolute value of each column without its NaN, with outliers capped; 1 for a column that has none."""
    size = np.abs(np.where(np.isnan(values), 0.0, values))
    count = np.maximum(np.sum(~np.isnan(values), 0), 1)
    capped = np.minimum(size, CONFIG.cap * size.sum(0) / count).sum(0) / count
    return np.where(capped > 1e-12, capped, 1.0)


def huber_ridge(
    x: Float[np.ndarray, "rows inputs"], y: Float[np.ndarray, " rows"], ridge: float | Float[np.ndarray, " inputs"]
) -> Float[np.ndarray, " inputs"]:
    """The coefficients that minimise a Huber loss, close to the absolute error, plus a penalty on each.

    Args:
        x: The inputs, in any units. There is no intercept, unless one of them is constant.
        y: The target. Rows where it is NaN are left out.
        ridge: How many rows the pull of each coefficient toward 0 is worth.
    """
    known = ~np.isnan(y)
    y = np.where(known, y, 0.0)
    weights = known.astype(float)
    spread = np.sqrt(weights @ x**2 / max(weights.sum(), 1e-12))
    spread = np.where(spread > 1e-9, spread, np.inf)
    x = x / spread
    penalty = np.diag(np.broadcast_to(ridge, x.shape[1:]) + 1e-9)
    for _ in range(CONFIG.iterations):
        weighted = x.T * weights
        coefficients = np.linalg.solve(weighted @ x + penalty, weighted @ y)
        error = y - x @ coefficients
        threshold = CONFIG.threshold * typical_size(error[known])
        weights = known * np.minimum(1.0, threshold / np.maximum(np.abs(error), 1e-12))
    return coefficients / spread


def varies(values: np.ndarray) -> Bool[np.ndarray, "*columns"]:
    """For each column, whether it differs by more than rounding, as a running mean of a constant does not."""
    low = np.nanmin(values, 0)
    high = np.nanmax(values, 0)
    return high - low > 1e-11 * np.maximum(np.maximum(-low, high), 0.1)


@dataclass(frozen=True)
class Scaler:
    """Columns less their `centre`, over their `spread`. A constant column becomes 0."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def standard(cls, values: np.ndarray) -> "Scaler":
        """To a mean of 0 and a standard deviation of 1. NaN is left out."""
        return cls(np.nanmean(values, 0), np.where(varies(values), np.nanstd(values, 0), 1.0))

    @classmethod
    def min_max(cls, values: np.ndarray) -> "Scaler":
        """To the range from 0 to 1. NaN is left out."""
        low = np.nanmin(values, 0)
        high = np.nanmax(values, 0)
        return cls(low, np.where(varies(values), high - low, 1.0))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread

    def undo(self, values: np.ndarray) -> np.ndarray:
        """Scaled `values` in their own units again."""
        return values * self.spread + self.centre
