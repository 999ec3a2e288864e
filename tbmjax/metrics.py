"""Scores of a forecast, and the spread of readings."""

from typing import Any

import numpy as np
import pandas as pd

BASELINE = "last_value"  # the model that every score stands beside


def scores(measured: Any, predicted: Any) -> dict[str, float | None]:
    """How near a forecast came.

    Args:
        measured, predicted: Arrays of one shape, in one unit.

    Returns:
        "mae" and "rmse" in that unit; "r2", and "vaf" = 1 − var(error)/var(measured), which are None where the
        measurements do not vary; and "a20", the share of the forecasts within 20% of the measurement.
    """
    measured = np.asarray(measured, float)
    error = measured - np.asarray(predicted, float)
    variance = np.var(measured)
    return {
        "mae": float(np.mean(np.abs(error))),
        "rmse": float(np.sqrt(np.mean(error**2))),
        "r2": float(1 - np.mean(error**2) / variance) if variance > 0 else None,
        "vaf": float(1 - np.var(error) / variance) if variance > 0 else None,
        "a20": float(np.mean(np.abs(error) <= 0.2 * np.abs(measured))),
    }


def scores_by_target(predictions: pd.DataFrame) -> pd.DataFrame:
    """The `scores`, the coverage and the rows for each model, horizon and target of an evaluation's predictions."""
    rows = {}
    for key, part in predictions.groupby(["model", "horizon", "target"], sort=False):
        coverage = part.measured.between(part.lower, part.upper).mean()
        rows[key] = scores(part.measured, part.predicted) | {"coverage": coverage, "rows": len(part)}
    return pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis(["model", "horizon", "target"])


def robust_spread(values: Any) -> Any:
    """Each column's standard deviation, from its median absolute deviation, so spikes among the `values` drop out."""
    return 1.4826 * np.nanmedian(np.abs(values - np.nanmedian(values, 0)), 0)
