"""Checks on what callers hand in."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from tbmjax import tracing
from tbmjax.errors import InputError, refusing_untraceable

_RESOLUTION = 1e-4  # share of a column's spread that rounding may take


def table(values: Any, name: str, columns: int | None = None) -> Float[np.ndarray, "rows columns"]:
    """The `values` as an array, with so many `columns` if that is given.

    Raises:
        InputError: They have another shape or are not finite. The message calls them `name`.
    """
    array = np.asarray(values, float)
    if array.ndim != 2 or not array.size or columns not in {None, array.shape[1]}:
        raise InputError(f"{name} has the shape {array.shape}; it must be (rows, {columns or 'columns'}).")
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name} is {array[row, column]} in row {row}, column {column}. Fill or drop that row.")
    return array


def precision_for(values: Float[np.ndarray, "rows columns"]) -> Any:
    """A context that turns float64 on if float32 would blur the differences within a column of `values`."""
    spread = np.std(values, 0)
    rounding = np.finfo(np.float32).eps * np.abs(values).max(0)
    blurred = np.any((rounding > _RESOLUTION * spread) & (np.ptp(values, axis=0) > 0))
    return jax.enable_x64(True) if blurred else nullcontext()


class Model(eqx.Module):
    """A caller's function as (rows, inputs) -> (rows, outputs), whether it was written for one row or for many."""

    predict_fn: Callable
    takes_rows: bool = eqx.field(static=True)
    digest: str = eqx.field(static=True, default="")

    def __call__(self, rows: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        predicted = self.predict_fn(rows) if self.takes_rows else jax.vmap(self.predict_fn)(rows)
        return jnp.asarray(predicted, rows.dtype).reshape(len(rows), -1)


def as_model(predict_fn: Callable, inputs: int) -> Model:
    """Find out from its output's shape whether `predict_fn` takes one row of so many `inputs`, or many rows.

    Raises:
        InputError: JAX cannot trace it.
    """

    def output_shape(*shape: int) -> tuple[int, ...] | None:
        try:
            with refusing_untraceable():
                return eqx.filter_eval_shape(predict_fn, jax.ShapeDtypeStruct(shape, jnp.zeros(()).dtype)).shape
        except InputError:
            raise
        except (TypeError, ValueError, IndexError):
            return None

    rows = inputs + 7  # a length that no row's result has by chance
    takes_rows = output_shape(inputs) != () and (output_shape(rows, inputs) or ())[:1] == (rows,)
    arrays, others = eqx.partition(predict_fn, eqx.is_array)  # a module's own arrays change without a compilation
    example = np.zeros((rows, inputs) if takes_rows else inputs)
    digest = tracing.digest(lambda arrays, x: eqx.combine(arrays, others)(x), arrays, example)
    return Model(predict_fn, takes_rows, digest)


def squeeze_outputs(values: Any) -> Float[np.ndarray, "..."]:
    """Drop the last axis of the `values` where the model has a single output.

    Raises:
        InputError: One is not finite.
    """
    values = np.asarray(values)
    if not np.isfinite(values).all():
        raise InputError("The model gave NaN or infinity on a mix of these rows. Keep it finite on any such mix.")
    return values[..., 0] if values.shape[-1] == 1 else values
