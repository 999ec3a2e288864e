"""The width of the 90% interval for a forecaster that has no spread of its own: from its earlier errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax.intervals import COVERAGE


@dataclass(frozen=True)
class IntervalConfig:
    """How an interval follows the errors. The *plain* width is their 90th percentile over the window.

    Attributes:
        window: The rows of errors that an interval rests on.
        half_life: Of the errors' recent size [rows].
        cap: The most that an error counts toward that size, in plain widths, so that one spike cannot blow it up.
        floor: The share of the plain width that is added, so that a calm stretch cannot shrink it to nothing.
        least_ratios: With fewer errors than this, the plain width is used.
        few_errors: An interval from n errors is widened by this over n, since few understate their own percentile.
    """

    window: int = 300
    half_life: float = 30.0
    cap: float = 2.0
    floor: float = 0.25
    least_ratios: int = 30
    few_errors: float = 4.0


CONFIG = IntervalConfig()


def half_widths(errors: Float[np.ndarray, "rows targets"], lag: int = 1) -> Float[np.ndarray, "rows targets"]:
    """For each row of `errors`, the half-width that the errors up to and including it support, in their unit.

    It is the recent size of the errors, times the 90th percentile of each earlier error over the size that was known
    `lag` rows before it. So it widens soon in rough ground, and assumes no distribution. NaN errors are skipped.
    """
    size = pd.DataFrame(np.abs(errors))
    plain = size.rolling(CONFIG.window, min_periods=1).quantile(COVERAGE, interpolation="higher").ffill()
    recent = size.clip(upper=CONFIG.cap * plain).ewm(halflife=CONFIG.half_life).mean() + CONFIG.floor * plain
    ratio = size / recent.shift(lag).where(lambda scale: scale > 0)
    factor = ratio.rolling(CONFIG.window, min_periods=CONFIG.least_ratios).quantile(COVERAGE, interpolation="higher")
    independent_errors = size.notna().cumsum().clip(lower=1) / lag
    return ((recent * factor).fillna(plain) * (1 + CONFIG.few_errors / independent_errors)).to_numpy()
