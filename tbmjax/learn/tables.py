"""A caller's data as arrays: converted from pandas, checked, and padded to a fixed length."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from tbmjax.errors import InputError


def in_order(table: Any, like: Any, name: str) -> Any:
    """`table` with its columns in the order of `like`, where both are DataFrames. Other columns are dropped.

    Raises:
        InputError: It lacks one. The message calls it by this `name`.
    """
    if not isinstance(table, pd.DataFrame) or not isinstance(like, pd.DataFrame) or table.columns.equals(like.columns):
        return table
    missing = like.columns.difference(table.columns)
    if len(missing):
        raise InputError(f"{name} has no column {missing[0]!r}. It needs: {', '.join(map(str, like.columns))}.")
    return table[like.columns]


def as_array(values: Any, name: str) -> Any:
    """A DataFrame, a Series or a list as a NumPy array of numbers. An array is given back as it is."""
    if isinstance(values, jax.Array):
        return values
    array = np.asarray(values)
    if array.dtype.kind not in "OUSMm":
        return array
    if array.dtype.kind == "O":  # pandas' nullable columns, or columns of mixed types
        try:
            return np.where(pd.isna(array), np.nan, array).astype(float)
        except (TypeError, ValueError):
            pass
    raise InputError(f"{name} holds text or times. Convert those columns to numbers, or drop them.")


def refuse_missing(values: Any, name: str, *, allow_nan: bool = False) -> None:
    """Raise `InputError` with the place of the first value that is infinite or, unless it is allowed, NaN."""
    array = np.asarray(as_array(jax.device_get(values) if isinstance(values, jax.Array) else values, name))
    bad = np.isinf(array) if allow_nan else ~np.isfinite(array)
    if not bad.any():
        return
    place = np.argwhere(bad)[0]
    where = f"row {place[0]}"
    if isinstance(values, pd.DataFrame):
        where += f", column {values.columns[place[1]]!r}"
    elif len(place) > 1:
        where += f", column {place[1]}"
    raise InputError(f"{name} is {array[tuple(place)]} in {where}. Fill or drop that row.")


def refuse_shuffled(parts: Mapping[str, Any]) -> None:
    """Check the named `parts` of some data, whose rows are paired by position.

    Raises:
        InputError: Two are pandas objects with the same labels in another order, and so would be mismatched.
    """
    indexes = [(name, part.index) for name, part in parts.items() if isinstance(part, pd.DataFrame | pd.Series)]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if not index.equals(first) and len(index) == len(first) and index.isin(first).all():
            raise InputError(f"{first_name} and {name} have the same rows in different orders. Sort both by the index.")


def as_data(data: Any, name: str, like: Any = None) -> Any:
    """`data` as a tree of arrays. A DataFrame becomes a dictionary of its columns.

    Args:
        like: The training data, whose order of columns the DataFrames in `data` are given.

    Raises:
        InputError: The inputs, "x", are not all finite, or the targets, "y", are infinite.
    """
    if isinstance(data, pd.DataFrame):
        data = dict(data.items())
    if not isinstance(data, dict):
        return jax.tree.map(lambda part: as_array(part, name), data)
    refuse_shuffled({f"{name}[{key!r}]": part for key, part in data.items()})
    arrays = {}
    for key, part in data.items():
        label = f"{name}[{key!r}]"
        if isinstance(like, dict):
            part = in_order(part, like.get(key), label)
        if isinstance(part, dict | tuple):
            arrays[key] = as_data(part, label)
            continue
        if key in {"x", "y"}:
            refuse_missing(part, label, allow_nan=key == "y")
        arrays[key] = as_array(part, label)
    return arrays


def count_rows(data: Any, name: str, axis: int = 0) -> int:
    """The length that all arrays in `data` share along `axis`."""
    lengths = {np.shape(part)[axis] if np.ndim(part) > axis else 0 for part in jax.tree.leaves(data)}
    if len(lengths) != 1 or 0 in lengths:
        raise InputError(f"Every array in {name} needs the same number of rows, above 0; they have {sorted(lengths)}.")
    return lengths.pop()


def padded(data: dict[str, np.ndarray], capacity: int | None = None) -> tuple[dict[str, np.ndarray], int]:
    """`data` at a fixed length, and how many rows are real: the `data` and `rows` for `train`.

    Args:
        capacity: The length. Of more rows than that, only the last are kept. By default it is the next power of two,
            so that no row is lost and growing data seldom need a new compilation.
    """
    rows = count_rows(data, "data")
    capacity = capacity or 2 ** (rows - 1).bit_length()
    rows = min(rows, capacity)
    arrays = {name: np.zeros((capacity, *column.shape[1:]), jnp.result_type(float)) for name, column in data.items()}
    for name, column in data.items():
        arrays[name][:rows] = column[-rows:]
    return arrays, rows
