"""Take a twin through a log, in blocks of one size, so that a longer log compiles nothing."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tbmjax import programs
from tbmjax.physics import Value

BLOCK = 256  # rows that one compiled call takes in


@programs.jit
def _first_rows(step_fn: Callable, twin: Any, state: Any, rows: Any, count: Value) -> tuple[Any, Any]:
    """A scan over the first `count` of the `rows`. The outputs of the others are zeros."""
    rows = jax.tree.map(jnp.asarray, rows)

    def take_in(index: Value, state: Any) -> tuple[Any, Any]:
        return step_fn(twin, state, jax.tree.map(lambda values: values[index], rows))

    def one_row(index: Value, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        state, outputs = carry
        state, output = take_in(index, state)
        return state, jax.tree.map(lambda all_rows, one: all_rows.at[index].set(one), outputs, output)

    _, output_shapes = jax.eval_shape(take_in, 0, state)
    blank = jax.tree.map(lambda one: jnp.zeros((BLOCK, *one.shape), one.dtype), output_shapes)
    return jax.lax.fori_loop(0, count, one_row, (state, blank))


def _block(rows: Any, first: int) -> Any:
    """`BLOCK` of the `rows` from the `first` on, with zeros beyond their end."""

    def padded(values: np.ndarray) -> np.ndarray:
        part = values[first : first + BLOCK]
        return np.pad(part, [(0, BLOCK - len(part))] + [(0, 0)] * (part.ndim - 1))

    return jax.tree.map(padded, rows)


def _joined(blocks: list[Any], count: int) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *blocks)


def walk(step_fn: Callable, twin: Any, state: Any, rows: Any) -> tuple[Any, Any]:
    """The last state, and each row's output as NumPy arrays.

    Args:
        step_fn: `(twin, state, row) -> (state, output)`. Give the same function each time, or it compiles again.
        twin: Any pytree. It is passed to each step as it is.
        state: Before the first row.
        rows: A pytree of NumPy arrays with one row a step.
    """
    count = len(jax.tree.leaves(rows)[0])
    outputs = []
    for first in range(0, max(count, 1), BLOCK):
        filled = np.array(min(BLOCK, count - first))
        state, output = _first_rows(step_fn, twin, state, _block(rows, first), filled)
        outputs.append(output)
    return state, _joined(outputs, count)


@programs.jit
def _mapped(row_fn: Callable, twin: Any, rows: Any) -> Any:
    return jax.vmap(row_fn, (None, 0))(twin, rows)


def each_row(row_fn: Callable, twin: Any, rows: Any) -> Any:
    """As `walk`, for rows that do not depend on each other: `row_fn(twin, row)` of each, as NumPy arrays."""
    count = len(jax.tree.leaves(rows)[0])
    return _joined([_mapped(row_fn, twin, _block(rows, first)) for first in range(0, max(count, 1), BLOCK)], count)
