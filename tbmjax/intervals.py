"""The one interval. Every forecast and every calibrated parameter has one, and every chance is read from it."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

COVERAGE = 0.9
REACH = NormalDist().inv_cdf((1 + COVERAGE) / 2)  # standard deviations of a normal error to either end: 1.645
_normal_cdf = np.vectorize(NormalDist().cdf, otypes=[float])


class Interval(NamedTuple):
    """A median with the 90% interval around it. The three are numbers, or arrays of one shape and unit.

    Attributes:
        predicted: The median.
        lower, upper: The 5th and the 95th percentile. They need not lie equally far from it.
    """

    predicted: Any
    lower: Any
    upper: Any

    @classmethod
    def of(cls, quantile_fn: Callable[[float], Any]) -> "Interval":
        """From a distribution's value at each normal score: `quantile_fn(0.0)` is its median."""
        return cls(quantile_fn(0.0), quantile_fn(-REACH), quantile_fn(REACH))

    @classmethod
    def normal(cls, mean: Any, spread: Any) -> "Interval":
        """Of a normal distribution with this `mean`, and the standard deviation `spread`."""
        return cls.of(lambda score: mean + score * spread)

    @classmethod
    def of_draws(cls, draws: np.ndarray) -> "Interval":
        """From the `draws` of a distribution, which lie along the first axis."""
        return cls.of(lambda score: np.quantile(draws, NormalDist().cdf(score), axis=0))

    @property
    def half_width(self) -> Any:
        """Half of the distance from `lower` to `upper`."""
        return (self.upper - self.lower) / 2

    def mapped(self, fn: Callable[[Any], Any]) -> "Interval":
        """In another unit or scale. `fn` may rise or fall, as it does for a log with the other sign, but not both."""
        ends = (fn(self.lower), fn(self.upper))
        return Interval(fn(self.predicted), np.minimum(*ends), np.maximum(*ends))

    def chance_above(self, limit: Any) -> Any:
        """The chance of a value above the `limit`, to four decimals. Each side is half of a normal distribution."""
        side = np.where(limit > self.predicted, self.upper - self.predicted, self.predicted - self.lower)
        return _normal_cdf(REACH * (self.predicted - limit) / np.maximum(side, 1e-12)).round(4)
