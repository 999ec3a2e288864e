"""A sheet's forecasts of the deviations in one form: in mm, with right and up positive, whatever the log has."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tbmjax.sheet import RingSheet
from tbmjax.shield import OUTLOOK_RINGS, Standing


class Outlook(NamedTuple):
    """Each deviation's `mean` and the half `width` of its 90% interval [mm], in the next five rings.

    Over all the `rings` of the forecast, `rms` is the root mean square of the deviations [mm].
    """

    mean: pd.DataFrame
    width: pd.DataFrame
    rings: int
    rms: float


def _outlook(mean: pd.DataFrame, upper: pd.DataFrame, standing: Standing) -> Outlook:
    factors = pd.Series(standing.per_logged_unit)
    width = ((upper - mean) * factors).abs()
    mean = mean * factors
    rms = float(np.sqrt(np.mean(mean.to_numpy() ** 2)))
    return Outlook(mean.loc[:OUTLOOK_RINGS], width.loc[:OUTLOOK_RINGS], len(mean), rms)


def outlooks_of(sheet: RingSheet, standing: Standing) -> dict[str, Outlook]:
    """By plan, the one to expect first: "advised" and "held"; only "held" if the pressures are kept; else "crew"."""
    names = list(standing.deviations)
    if sheet.posture is not None:
        table = sheet.posture.table.pivot_table(index="horizon", columns="target", values=["predicted", "upper"])
        return {"crew": _outlook(table["predicted"][names], table["upper"][names], standing)}
    if sheet.advice is None or sheet.advice.expected.empty:
        return {}
    outlooks = {}
    for plan in ["held"] if sheet.advice.keeps_pressures else ["advised", "held"]:
        rows = sheet.advice.expected[sheet.advice.expected.plan == plan].set_index("horizon")
        upper = rows[[f"{name}_upper" for name in names]].set_axis(names, axis=1)
        outlooks[plan] = _outlook(rows[names], upper, standing)
    return outlooks
