"""Walk through a growing series of rings again and again, at the cost of only its newest part."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from tbmjax.twin.walking import BLOCK

_OPEN_RINGS = 5  # The latest are never behind a checkpoint: their rows may still grow, or get readings by hand.


class _Checkpoint(NamedTuple):
    """The `state` after so many `rings`, the `digest` of their readings, and their trace in a list, if any."""

    rings: int
    digest: bytes
    state: Any
    traces: list[Any]


def _rows(readings: Any, rows: slice) -> Any:
    return jax.tree.map(lambda values: values[rows], readings)


def _digest(readings: Any, rings: int) -> bytes:
    digest = hashlib.sha256()
    for values in jax.tree.leaves(readings):
        digest.update(np.ascontiguousarray(values[:rings]).data)
    return digest.digest()


class ResumingWalk:
    """A `walk_fn` that resumes from a checkpoint, unless a reading before that has changed.

    It gives exactly what `walk_fn` would, provided that every call has the same model and the same start.

    Args:
        walk_fn: From a model, its state and readings with one row a ring, to the state after them and their trace.
        kept: How many of the trace's last rings are needed; None for all.
    """

    def __init__(self, walk_fn: Callable[[Any, Any, Any], tuple[Any, Any]], kept: int | None = None) -> None:
        self._walk_fn = walk_fn
        self._kept = slice(None if kept is None else -kept, None)
        self._checkpoint: _Checkpoint | None = None

    def _joined(self, traces: list[Any]) -> Any:
        return jax.tree.map(lambda *parts: np.concatenate(parts)[self._kept], *traces)

    def __call__(self, model: Any, start: Any, readings: Any) -> tuple[Any, Any]:
        count = len(jax.tree.leaves(readings)[0])
        settled = max(count - _OPEN_RINGS, 0) // BLOCK * BLOCK
        checkpoint = self._checkpoint
        if checkpoint is None or checkpoint.rings > settled or checkpoint.digest != _digest(readings, checkpoint.rings):
            checkpoint = _Checkpoint(rings=0, digest=b"", state=start, traces=[])
        if checkpoint.rings < settled:
            state, trace = self._walk_fn(model, checkpoint.state, _rows(readings, slice(checkpoint.rings, settled)))
            trace = self._joined([*checkpoint.traces, trace])
            checkpoint = _Checkpoint(settled, _digest(readings, settled), state, [trace])
        self._checkpoint = checkpoint
        state, trace = self._walk_fn(model, checkpoint.state, _rows(readings, slice(settled, None)))
        return state, self._joined([*checkpoint.traces, trace])
