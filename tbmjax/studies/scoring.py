"""What the studies share: their inputs, their scores, and the rule for a win."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import metrics, site
from tbmjax.studies.results import Outcome
from tbmjax.text import say

TIE = 0.02  # a smaller margin, either way, is a tie

ProgressFn = Callable[[str, float], None]


def silent(label: str, share: float) -> None:
    """Report no progress."""


@dataclass(frozen=True)
class Setting:
    """What one trial runs on.

    Attributes:
        logs: The user's, or none for a simulated site.
        seed: Of the site, the networks and the searches.
        budget: "tiny", "quick" or "full".
        events: For the anomaly paper, the log's true events.
        progress_fn: Called with a label and the share of the trial that is done.
    """

    logs: tuple[site.Log, ...] = ()
    seed: int = 0
    budget: str = "quick"
    events: pd.DataFrame | None = None
    progress_fn: ProgressFn = silent


def stated(is_true: Any) -> Outcome:
    """The outcome of a claim that compares no models, such as that a score reaches a given value."""
    return Outcome.HOLDS if is_true else Outcome.FAILS


def higher(score: float, others: Any) -> Outcome:
    """How a `score` stands to the highest of one or more `others`: above it, within a `TIE` of it, or below it."""
    best = np.max(others)
    if abs(score - best) <= TIE * abs(best) < np.inf:
        return Outcome.TIE
    return stated(score > best)


def lower(error: float, others: Any) -> Outcome:
    """As `higher`, where less is better."""
    return higher(-error, -np.asarray(others))


def scores_of(measured: Float[np.ndarray, " rows"], predicted: Float[np.ndarray, " rows"]) -> dict[str, float]:
    """`metrics.scores` where there is a measurement, with the MSE and the MAPE [%]. An undefined score is NaN."""
    known = ~np.isnan(measured)
    if not known.any():
        return dict.fromkeys(("mae", "rmse", "r2", "vaf", "a20", "mse", "mape"), np.nan)
    measured = measured[known]
    predicted = predicted[known]
    found = {name: np.nan if value is None else value for name, value in metrics.scores(measured, predicted).items()}
    with np.errstate(divide="ignore", invalid="ignore"):
        mape = 100 * float(np.mean(np.abs(predicted / measured - 1)))
    return found | {"mse": found["rmse"] ** 2, "mape": mape}


def indexed(rows: Mapping[Any, Any], *names: str) -> pd.DataFrame:
    """A table with one of the `rows` for each key, whose parts have the `names`."""
    return pd.DataFrame.from_dict(dict(rows), orient="index").rename_axis(names[0] if len(names) == 1 else list(names))


def runnable(names: Iterable[str], libraries: Mapping[str, str]) -> tuple[list[str], tuple[str, ...]]:
    """The `names` that need none of the `libraries` or whose own is installed, and a warning about the others."""
    names = list(names)
    lacking = [name for name in names if name in libraries and find_spec(libraries[name]) is None]
    if not lacking:
        return names, ()
    warning = say("Left out: {models}. To add them: pip install 'tbmjax[baselines]'", models=", ".join(lacking))
    return [name for name in names if name not in lacking], (warning,)
