"""The gap around the whole ring, from a few gauges: a mean, an offset and an ovality. Lengths are in mm."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from tbmjax.intervals import Interval
from tbmjax.physics import Value

DEGREES = np.arange(0, 360, 5)
_MEAN = 0  # the mean gap's place among the terms


@dataclass(frozen=True)
class OutlineConfig:
    """What is assumed of a ring before its gauges are read, as standard deviations [mm].

    Attributes:
        gauge_noise: Of a reading, which sites write down in whole millimetres.
        free_spread: Of the mean gap and the offset. It is as wide as a whole gap, so the gauges decide them.
        ovality_spread: Of each of the two terms of ovality, which three or four gauges cannot both see.
        drawing_spread: By which the mean gap may differ from the drawings'.
        draws: From which the least gap's interval is taken. They give its ends to within 2% of its half-width.
    """

    gauge_noise: float = 1.0
    free_spread: float = 50.0
    ovality_spread: float = 3.0
    drawing_spread: float = 2.0
    draws: int = 4000


CONFIG = OutlineConfig()


def _terms(angles: Float[np.ndarray, " angles"]) -> Float[np.ndarray, "angles 5"]:
    """The gap at `angles` [rad] for a unit of the mean, of the two offsets and of the two terms of ovality."""
    return np.column_stack(
        [np.ones(len(angles)), np.sin(angles), np.cos(angles), np.sin(2 * angles), np.cos(2 * angles)]
    )


class Outline(NamedTuple):
    """The gap at `DEGREES` is `base` + gaps @ `weights`.

    Attributes:
        base: (degrees,): the part that does not depend on the readings.
        weights: (gauges, degrees).
        doubt: (terms, degrees): standard normal draws times it give what the gauges cannot see.
    """

    base: Value
    weights: Value
    doubt: Value

    @classmethod
    def of(
        cls, angles: Float[np.ndarray, " gauges"], usual: Float[np.ndarray, " gauges"], nominal: float | None = None
    ) -> "Outline":
        """For gauges at `angles` [rad] that usually read `usual`, in a tail whose drawings give the `nominal` gap."""
        seen = _terms(angles)
        around = _terms(np.radians(DEGREES))
        noise = CONFIG.gauge_noise**2

        def posterior(spreads: np.ndarray) -> np.ndarray:
            return np.linalg.inv(seen.T @ seen / noise + np.diag(spreads**-2.0))

        spreads = np.repeat([CONFIG.free_spread, CONFIG.ovality_spread], [3, 2])
        covariance = posterior(spreads)
        mean = usual.mean() + (covariance @ seen.T @ (usual - usual.mean()) / noise)[_MEAN]
        # Gauges all round measure the mean gap; gauges on one side leave it to the drawings, if there are any.
        if nominal and covariance[_MEAN, _MEAN] > CONFIG.drawing_spread**2:
            mean = nominal
            spreads[_MEAN] = CONFIG.drawing_spread
            covariance = posterior(spreads)
        weights = (around @ covariance @ seen.T).T / noise
        return cls(base=mean * (1 - weights.sum(0)), weights=weights, doubt=(around @ np.linalg.cholesky(covariance)).T)

    def __call__(self, gaps: Value) -> Value:
        """(..., degrees) from the gauges' `gaps` (..., gauges)."""
        return self.base.reshape((1,) * (gaps.ndim - 1) + (-1,)) + gaps @ self.weights

    def smallest(
        self, gaps: Float[np.ndarray, " gauges"], covariance: Float[np.ndarray, "gauges gauges"], limit: float
    ) -> dict[str, float]:
        """The least gap around the ring, from a forecast of the `gaps` at the gauges and its `covariance` [mm²].

        Returns:
            Its median `gap_mm`, the `lower_mm` and `upper_mm` of its 90% interval, its `degrees` from the crown, and
            its `chance_under_limit`, which is under the `limit` [mm].
        """
        rng = np.random.default_rng(0)
        read = rng.multivariate_normal(gaps, covariance, CONFIG.draws, check_valid="ignore")
        unseen = rng.standard_normal((CONFIG.draws, len(self.doubt))) @ self.doubt
        least = (self(read) + unseen).min(1)
        gap = Interval.of_draws(least)
        return {
            "gap_mm": float(gap.predicted),
            "lower_mm": float(gap.lower),
            "upper_mm": float(gap.upper),
            "degrees": int(DEGREES[self(gaps).argmin()]),
            "chance_under_limit": float(gap.mapped(np.negative).chance_above(-limit)),
        }
