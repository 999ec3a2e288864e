"""Filters over the rows of a series. None of them looks ahead."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Int, Shaped


def filled(values: Float[np.ndarray, "rows ..."]) -> Float[np.ndarray, "rows ..."]:
    """The `values`, with each missing one as the one before it. Those before a column's first are 0."""
    if not np.isnan(values).any():
        return values
    table = pd.DataFrame(values.reshape(len(values), -1))
    return table.ffill().fillna(0.0).to_numpy().reshape(values.shape)


def at(values: Shaped[np.ndarray, "rows ..."], rows: Int[np.ndarray, "*places"]) -> Shaped[np.ndarray, "..."]:
    """The given `rows` of the `values`, with both ends of the series repeated."""
    return values[np.clip(rows, 0, len(values) - 1)]
