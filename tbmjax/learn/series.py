"""Filters over the rows of a series. None of them looks ahead."""

import numpy as np
import pandas as pd


def filled(values: np.ndarray) -> np.ndarray:
    """Each missing value as the one before it. Those before a column's first are 0."""
    if not np.isnan(values).any():
        return values
    table = pd.DataFrame(values.reshape(len(values), -1))
    return table.ffill().fillna(0.0).to_numpy().reshape(values.shape)


def at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The given rows, with both ends of the series repeated."""
    return values[np.clip(rows, 0, len(values) - 1)]
