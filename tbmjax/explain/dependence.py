"""Partial dependence (Friedman, 2001): the mean prediction with one or two inputs held at each point of a grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array, lax
from jaxtyping import Float, Int

from tbmjax.errors import InputError
from tbmjax.explain._inputs import Model, as_model, precision_for, squeeze_outputs, table


@dataclass(frozen=True)
class Dependence:
    """One grid for each held input, and `values` with an axis for each grid, then one for several outputs."""

    grids: tuple[Float[np.ndarray, " points"], ...]
    values: Float[np.ndarray, "..."]


@eqx.filter_jit
def _averages(
    model: Model,
    x: Float[Array, "rows inputs"],
    columns: Int[np.ndarray, " held"],
    points: Float[np.ndarray, "points held"],
) -> Float[Array, "points outputs"]:
    return lax.map(lambda point: jnp.mean(model(x.at[:, columns].set(point[None])), 0), points)


def partial_dependence(
    predict_fn: Callable,
    x: Any,
    inputs: int | str | Sequence[int | str],
    *,
    points: int = 20,
    grids: Sequence[Any] | None = None,
) -> Dependence:
    """The mean prediction over the rows of `x`, with one or two inputs held at each point of a grid.

    Args:
        predict_fn: A JAX function of one row or of a table of rows.
        x: An array or a DataFrame of (rows, inputs).
        inputs: One column or two, by position or by a DataFrame's label.
        points: The length of the default grids, which run from the 5th to the 95th percentile.
        grids: The values to hold, as one list for each of the `inputs`.

    Raises:
        InputError: There is no such column, or the table or the predictions are not finite.
    """
    columns = np.atleast_1d(inputs)
    if isinstance(x, pd.DataFrame) and columns.dtype.kind == "U":
        columns = x.columns.get_indexer(columns)
    x = table(x, "x")
    if not 1 <= len(set(columns)) == len(columns) <= 2 or not set(columns) <= set(range(x.shape[1])):
        raise InputError(f"inputs is {inputs}; give one or two different columns from 0 to {x.shape[1] - 1}.")
    if grids is None:
        lows, highs = np.percentile(x[:, columns], [5, 95], axis=0)
        grids = [np.linspace(low, high, points) for low, high in zip(lows, highs, strict=True)]
    axes = tuple(np.asarray(grid, float) for grid in grids)
    if [axis.ndim for axis in axes] != [1] * len(columns):
        raise InputError(f"grids must be a list of {len(columns)}, with a list of values for each input.")
    mesh = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    with precision_for(x):
        values = _averages(as_model(predict_fn, x.shape[1]), x, columns, mesh.reshape(-1, len(columns)))
    return Dependence(axes, squeeze_outputs(np.asarray(values).reshape(*mesh.shape[:-1], -1)))
