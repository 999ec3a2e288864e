"""What the screening says of a reading, and the sentences that tell a user."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from tbmjax.text import say

if TYPE_CHECKING:
    from jaxtyping import Bool, Int


_MOST_RUNS = 6  # that a sentence lists


class Verdict(IntEnum):
    """A reading is sound, or this is why not."""

    SOUND = 0
    MISSING = 1
    DEAD = 2
    FROZEN = 3
    IMPOSSIBLE = 4
    OTHER_UNIT = 5
    CONTRADICTED = 6

    @property
    def label(self) -> str:
        """Its name in a table."""
        return self.name.lower().replace("_", " ")

    @property
    def cause(self) -> str:
        """The verdict as a clause about the sensor."""
        return {
            Verdict.MISSING: say("there is no reading"),
            Verdict.DEAD: say("it reads zero while the machine advances, which is no reading"),
            Verdict.FROZEN: say("it is frozen at one value while the machine advances"),
            Verdict.IMPOSSIBLE: say("no machine has such a value, or leaps to it"),
            Verdict.OTHER_UNIT: say("it leaps to another scale and stays there, as if its unit had changed"),
            Verdict.CONTRADICTED: say("the other readings contradict it"),
        }[self]

    @property
    def remedy(self) -> str:
        """What a user can do about it."""
        if self is Verdict.OTHER_UNIT:
            return say("Convert the column to one unit")
        if self in {Verdict.IMPOSSIBLE, Verdict.CONTRADICTED}:
            return say("Check the sensor, or correct the cell")
        return say("Check the sensor, or enter a reading")


def runs_of(mask: Bool[np.ndarray, " rows"]) -> tuple[Int[np.ndarray, " runs"], Int[np.ndarray, " runs"]]:
    """Where each run of true values in a `mask` starts, and the position after its end."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def rows_text(rows: Int[np.ndarray, " rows"]) -> str:
    """Data rows as a reader looks them up, such as "3, 17-21". Of many runs, the first and the latest are given."""
    rows = np.unique(rows)
    starts = np.flatnonzero(np.diff(rows, prepend=rows[0] - 2) > 1)
    runs = np.column_stack([rows[starts], rows[np.append(starts[1:], len(rows)) - 1]])
    shown = runs if len(runs) <= _MOST_RUNS else runs[[0, *range(1 - _MOST_RUNS, 0)]]
    parts = [f"{first}-{last}" if last > first else f"{first}" for first, last in shown]
    if len(shown) < len(runs):
        parts.insert(1, "…")
    return ", ".join(parts)
