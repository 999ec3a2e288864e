"""A log's readings while they are being judged, and the helpers that the checks share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa

from tbmjax.site.project import Project
from tbmjax.site.quantities import Kind, family_of, kind_of
from tbmjax.site.screening.tolerances import Tolerances
from tbmjax.site.verdicts import Verdict

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


Item = TypeVar("Item")
Found = TypeVar("Found")
_BLOCK = 32  # steps, enough for a steady median
_LONG = 100_000  # rows, from which threads pay
_MOST_THREADS = 4  # Each holds a few copies of a column.


class Readings:
    """What every check is given, and marks. The arrays are by quantity, with one value a row.

    Attributes:
        raw: The readings in the unit inside.
        sound: The same with NaN for those that are marked. `readings[quantity]` gives them.
        verdicts: The `Verdict` on each.
        onsets: The positions at which a change of unit began.
    """

    def __init__(
        self, values: dict[str, Float[np.ndarray, " rows"]], rows: int, project: Project, tolerances: Tolerances
    ) -> None:
        self.raw = values
        self.sound = dict(values)
        self.verdicts = {name: np.isnan(column).view(np.int8) for name, column in values.items()}
        self.onsets: dict[str, list[int]] = {}
        self._families = {name: family_of(name) for name in values}
        self.rows = rows
        self.project = project
        self.tolerances = tolerances

    def __contains__(self, quantity: str) -> bool:
        return quantity in self.sound

    def __getitem__(self, quantity: str) -> Float[np.ndarray, " rows"]:
        return self.sound[quantity]

    def of(self, *families: str) -> list[str]:
        """The quantities that the log has of some families."""
        return [name for name, family in self._families.items() if family in families]

    @property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each known quantity that the log has."""
        return {name: kind for name in self.raw if (kind := kind_of(name))}

    def mark(self, quantity: str, rows: Any, verdict: Verdict) -> None:
        """Give a `verdict` on a `quantity` in some `rows`: a mask, slice or list. A reading keeps its first verdict."""
        spec = self.project.columns.get(quantity)
        verdicts = self.verdicts[quantity]
        earlier = verdicts[rows]
        if not earlier.size or (spec and not spec.checked):
            return
        verdicts[rows] = np.where(earlier == Verdict.SOUND, verdict, earlier)
        if self.sound[quantity] is self.raw[quantity]:
            self.sound[quantity] = self.raw[quantity].copy()
        self.sound[quantity][rows] = np.nan

    def mark_other_unit(self, quantity: str, onset: int, rows: slice) -> None:
        """Mark the `rows` in which a `quantity` is surely in another unit, and keep the `onset` of the change."""
        self.mark(quantity, rows, Verdict.OTHER_UNIT)
        self.onsets.setdefault(quantity, []).append(onset)

    def each(self, check_fn: Callable[[Item], Found], items: Iterable[Item]) -> list[Found]:
        """`check_fn` of each of the `items`, side by side on a long log. It must mark nothing."""
        if self.rows < _LONG:
            return list(map(check_fn, items))
        with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
            return list(pool.map(check_fn, items))

    @cached_property
    def is_stream(self) -> bool:
        """Whether there are many rows to a ring or a pipe. Only the first rows decide, so that no later one does."""
        metres = self.tolerances.stream_step
        least_steps = {"ring": 0.5, "chainage": metres, "distance": metres, "time": self.tolerances.stream_seconds}
        for name, least in least_steps.items():
            steps = np.abs(np.diff(self.raw.get(name, np.zeros(0))[: self.tolerances.history]))
            if len(steps := steps[~np.isnan(steps)]):
                return bool(np.median(steps) < least)
        return False

    @property
    def is_snapshots(self) -> bool:
        """Whether each row is a moment of a jacking drive, taken at work or at rest."""
        return "distance" in self and not self.is_stream

    @property
    def memory(self) -> int:
        """How many earlier readings give a channel's usual value in this log."""
        return self.tolerances.stream_memory if self.is_stream else self.tolerances.memory


def last_true(mask: Bool[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    """For each position, the last one up to it at which the mask is true; 0 before the first."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask)), 0))


def run_starts(places: Int[np.ndarray, " places"]) -> Int[np.ndarray, " places"]:
    """For each of some rising `places`, the first of the unbroken run that it belongs to."""
    return places[last_true(np.diff(places, prepend=-2) > 1)]


def forward_filled(values: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """The values with each NaN replaced by the last number before it."""
    missing = np.flatnonzero(np.isnan(values))
    if not len(missing):
        return values
    filled = values.copy()
    filled[missing] = values[np.maximum(run_starts(missing) - 1, 0)]
    return filled


def upper_median(values: Float[np.ndarray, " values"]) -> float:
    """The upper median. On a few values it is ten times as quick as `np.median`."""
    return float(np.sort(values)[len(values) // 2])


def sudden_steps(
    values: Float[np.ndarray, " readings"], least: float, factor: float, loosest: float = np.inf
) -> Int[np.ndarray, " suspects"]:
    """The positions that are worth a closer look, so that a noisy channel costs no more than a quiet one.

    Args:
        values: Readings without NaN.
        least: What the step to such a position exceeds.
        factor: The same as a multiple of the median step in the last whole block before it.
        loosest: After a block whose median step exceeds this, no position is given.
    """
    steps = np.abs(np.diff(values))
    places = np.flatnonzero(steps > least)
    blocks, block_of = np.unique(places // _BLOCK, return_inverse=True)
    before = np.maximum(blocks - 1, 0)[:, None] * _BLOCK + np.arange(_BLOCK)
    usual = np.sort(steps[np.minimum(before, len(steps) - 1)], axis=1)[:, _BLOCK // 2] if len(places) else blocks
    usual = np.where(blocks > 0, usual, 0.0)[block_of]
    return places[(steps[places] > factor * usual) & (usual <= loosest)] + 1


def first_outside(values: Float[np.ndarray, " readings"], start: int, low: float, high: float) -> int:
    """The first position from `start` at which `values` lie outside `low` to `high`; their length if none does."""
    size = 16
    while start < len(values):
        part = values[start : start + size]
        outside = (part < low) | (part > high)
        if outside.any():
            return start + int(outside.argmax())
        start += size
        size *= 4
    return len(values)
