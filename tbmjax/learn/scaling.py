"""Bring a table's columns to one scale, and back."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

Table = Float[np.ndarray, "rows ..."]


def varies(values: Table) -> Bool[np.ndarray, "*columns"]:
    """Whether each column of `values` differs by more than rounding, as a running mean of a constant does not."""
    low = np.nanmin(values, 0)
    high = np.nanmax(values, 0)
    return high - low > 1e-11 * np.maximum(np.maximum(-low, high), 0.1)


@dataclass(frozen=True)
class Scaler:
    """Columns less their `centre`, over their `spread`. A constant column becomes 0."""

    centre: Float[np.ndarray, "*columns"]
    spread: Float[np.ndarray, "*columns"]

    @classmethod
    def standard(cls, values: Table) -> "Scaler":
        """That brings each column of `values` to a mean of 0 and a standard deviation of 1. NaN is left out."""
        return cls(np.nanmean(values, 0), np.where(varies(values), np.nanstd(values, 0), 1.0))

    @classmethod
    def min_max(cls, values: Table) -> "Scaler":
        """That brings each column of `values` to the range from 0 to 1. NaN is left out."""
        low = np.nanmin(values, 0)
        high = np.nanmax(values, 0)
        return cls(low, np.where(varies(values), high - low, 1.0))

    def __call__(self, values: Table) -> Table:
        """The `values`, less the centre and over the spread."""
        return (values - self.centre) / self.spread

    def undo(self, values: Table) -> Table:
        """Scaled `values` in their own units again."""
        return values * self.spread + self.centre
