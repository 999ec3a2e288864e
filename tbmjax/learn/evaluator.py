"""The one walk-forward evaluator: refit as the rows arrive, forecast what follows, and score it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from tbmjax.errors import InputError
from tbmjax.learn import intervals
from tbmjax.metrics import BASELINE
from tbmjax.metrics import scores as scores  # public as `learn.scores`

# (rows, origins, horizon) -> (rows, targets), or that with a lower and an upper bound of the same shape.
PredictFn = Callable[[np.ndarray, np.ndarray, Any], Any]
ProgressFn = Callable[[str, int, int], None]
# Names of built-in methods, and the user's own as {name: fit_fn}.
Methods = str | Mapping[str, Callable] | Sequence[str | Mapping[str, Callable]]


@dataclass(frozen=True)
class Method:
    """A forecaster for `walk_forward`.

    Attributes:
        fit_fn: `fit_fn(known)` fits on the first `known` rows, and gives a `PredictFn`.
        growth: It is called again each time they have grown by this share, and by five rows; with None, only once.
        every: In place of `growth`, it is called again after so many rows.
    """

    fit_fn: Callable[[int], PredictFn]
    growth: float | None = 0.02
    every: int | None = None


def last_value(measured: Float[np.ndarray, "rows targets"]) -> Method:
    """The baseline: the latest measurement that is known."""
    held = pd.DataFrame(measured).ffill().to_numpy()
    return Method(lambda known: lambda rows, origins, horizon: held[origins], growth=None)


def row_origins(rows: int, horizons: Sequence[float], longest: float = np.inf) -> dict[int, np.ndarray]:
    """For each of the `horizons`, the last row whose targets each row's forecast may know.

    That row is negative where there is none.

    Raises:
        InputError: There is no horizon, or one is not a whole number of rows from 0 to `longest`.
    """
    horizons = np.atleast_1d(horizons).tolist()
    if not len(horizons) or not all(0 <= horizon <= longest and horizon % 1 == 0 for horizon in horizons):
        raise InputError(
            f"The horizons are {list(horizons)}. Give at least one, each a whole number of rows from 0 to {longest:g}."
        )
    return {int(horizon): np.arange(rows) - max(int(horizon), 1) for horizon in sorted(set(horizons))}


def scored_start(origins: Mapping[Any, np.ndarray], start: int | None, min_rows: int, name: str, labels: Any) -> int:
    """The position of the first row to score.

    Args:
        origins: As from `row_origins`.
        start: That position; None for where the last 20% begin.
        min_rows: That a forecast needs up to its origin.
        name, labels: Of the table and of its rows, for a message.

    Raises:
        InputError: Too few rows come before the start, or none after it.
    """
    earliest = np.minimum.accumulate(np.min(list(origins.values()), 0)[::-1])[::-1]
    rows = len(earliest)
    needed = int(np.searchsorted(earliest, min_rows - 1))
    first = int(0.8 * rows) if start is None else start
    if needed >= rows or (start is None and first < needed):
        raise InputError(
            f"{name} has {rows} rows: too few. At horizon {max(origins):g}, a forecast needs {min_rows} rows up to its "
            "origin, and the last 20% are scored. Use a longer log or a shorter horizon."
        )
    if not needed <= first < rows:
        raise InputError(f"{name}: scoring cannot start there. Choose a row from {labels[needed]} to {labels[-1]}.")
    return first


def _refits(method: Method, first: int, last: int, min_rows: int) -> list[int]:
    """Numbers of known rows at which to fit. They do not depend on where the log ends."""
    if method.every:
        return list(range(first, last + 1, method.every))
    counts = [first]
    count = min_rows
    while method.growth is not None and count <= last:
        if count > first:
            counts.append(count)
        count += max(5, int(method.growth * count))
    return counts


def _checked(predicted: Any, rows: int, targets: int) -> Float[np.ndarray, "parts rows targets"]:
    """What a `PredictFn` gave: the forecasts alone, or with their two bounds."""
    predicted = np.asarray(predicted)
    right_size = predicted.size in (rows * targets, 3 * rows * targets)
    if not right_size or predicted.shape[-1] not in (targets, rows):
        raise InputError(f"A model must give {targets} values for a row, not {predicted.size / rows:g}.")
    return predicted.reshape(-1, rows, targets)


def _forecast(
    method: Method,
    targets: int,
    origins: Mapping[Any, np.ndarray],
    start: int,
    min_rows: int,
    progress_fn: Callable[[int, int], None] | None,
) -> dict[Any, Float[np.ndarray, "3 rows targets"]]:
    """For each horizon, the forecasts and any bounds. Those of the rows before `start` give the first intervals."""
    scored = np.array([origin[start:] for origin in origins.values()])
    first = int(scored.min()) + 1
    counts = _refits(method, first, int(scored.max()) + 1, min_rows)
    forecasts = {horizon: np.full((3, len(origin), targets), np.nan) for horizon, origin in origins.items()}
    for index, known in enumerate(counts):
        if progress_fn:
            progress_fn(index, len(counts))
        predict_fn = method.fit_fn(known)
        for horizon, origin in origins.items():
            latest_fit = np.maximum(np.searchsorted(counts, origin + 1, "right") - 1, 0)
            needed = (origin >= 0) & (np.arange(len(origin)) >= first - intervals.CONFIG.window)
            rows = np.flatnonzero((latest_fit == index) & needed)
            if len(rows):
                predicted = _checked(predict_fn(rows, origin[rows], horizon), len(rows), targets)
                forecasts[horizon][: len(predicted), rows] = predicted
    if progress_fn:
        progress_fn(len(counts), len(counts))
    return forecasts


def _half_widths(
    errors: Float[np.ndarray, "rows targets"], origin: Int[np.ndarray, " rows"], start: int
) -> Float[np.ndarray, "rows targets"]:
    """Of each row's interval, from the `errors` up to its `origin`."""
    rows_ahead = np.arange(len(origin)) - origin
    lag = max(int(np.median(rows_ahead[: start + 1])), 1)
    return intervals.half_widths(errors, lag)[origin]


def walk_forward(
    measured: pd.DataFrame,
    methods: Mapping[str, Method],
    *,
    horizons: Sequence[int] = (1,),
    origins: Mapping[Any, np.ndarray] | None = None,
    start: int | None = None,
    min_rows: int = 20,
    usual: Bool[np.ndarray, " rows"] | None = None,
    progress: ProgressFn | None = None,
) -> pd.DataFrame:
    """Forecast each row from `start` on by each method and by the last value.

    A forecast comes from a fit, and has an interval, that knew no row after its origin.

    Args:
        measured: A column for each target, in any unit, with NaN for no measurement.
        methods: By name.
        horizons: In rows. The origin of row r at horizon h is r − max(h, 1).
        origins: In place of `horizons`, for those of another kind such as a distance: each row's origin for each.
        start: The position of the first row to score; by default where the last 20% begin.
        min_rows: That a forecast needs up to its origin.
        usual: The rows whose errors shape the intervals; by default all. All are scored.
        progress: Called with a label, the fits that are done and their number.

    Returns:
        `Evaluation.predictions`. Its `row` is the label in the index of `measured`.

    Raises:
        InputError: There are too few rows or measurements, or a method gives the wrong number of values.
    """
    values = measured.to_numpy(float)
    origins = origins or row_origins(len(values), horizons)
    start = scored_start(origins, start, min_rows, "The table", measured.index)
    rows = np.arange(start, len(values))
    usual_values = values if usual is None else np.where(usual[:, None], values, np.nan)
    with_baseline = {**methods, BASELINE: methods.get(BASELINE) or last_value(values)}
    parts = []
    for name, method in with_baseline.items():
        progress_fn = None
        if progress is not None and name != BASELINE:
            progress_fn = partial(progress, f"Walking forward: {name}")
        forecasts = _forecast(method, values.shape[1], origins, start, min_rows, progress_fn)
        for horizon, (forecast, lower, upper) in forecasts.items():
            if np.isnan(lower).all():
                width = _half_widths(usual_values - forecast, origins[horizon], start)
                lower = forecast - width
                upper = forecast + width
            for index, target in enumerate(measured.columns):
                part = {"row": measured.index[rows], "target": target, "horizon": horizon, "model": name}
                columns = {"measured": values, "predicted": forecast, "lower": lower, "upper": upper}
                parts.append(pd.DataFrame(part | {key: column[rows, index] for key, column in columns.items()}))
    predictions = pd.concat(parts, ignore_index=True).dropna(subset="measured", ignore_index=True)
    if predictions.empty or predictions.isna().any(axis=None):
        raise InputError(f"There are too few measurements before or after row {start} to score. Choose another start.")
    return predictions


def _listed(methods: Methods) -> list:
    return [methods] if isinstance(methods, str | Mapping) else list(methods)


def own_methods(methods: Methods, first_rows_fn: Callable[[int], Any], known: Sequence[str]) -> dict[str, Method]:
    """The user's own models among `methods`, each given as `{name: fit_fn}`.

    `fit_fn(log)` gives `predict_fn(log, horizon)`, which gives one value for each target. Both see the log only up to
    the origin, as `first_rows_fn(count)` cuts it, so neither can look ahead. It is fitted again after 10% more rows.

    Raises:
        InputError: If a name is among the `known` ones, or a model does not give a number for each target.
    """

    def method(fit_fn: Callable) -> Method:
        def fit(count: int) -> PredictFn:
            predict_fn = fit_fn(first_rows_fn(count))
            return lambda rows, origins, horizon: np.array(
                [np.ravel(predict_fn(first_rows_fn(origin + 1), horizon)) for origin in origins], float
            )

        return Method(fit, growth=0.1)

    own = {name: fn for entry in _listed(methods) if isinstance(entry, Mapping) for name, fn in entry.items()}
    for name, fit_fn in own.items():
        if name in (*known, BASELINE) or not callable(fit_fn):
            raise InputError(
                f"Give your own model as {{name: fit_fn}}, under another name than a built-in's: {name!r}."
            )
    return {name: method(fit_fn) for name, fit_fn in own.items()}


def choose_methods(names: Methods, known: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[str]:
    """The built-in methods among the `names`, with each group name and "all" spelt out.

    Raises:
        InputError: A name is neither among the `known` ones nor among the `groups`.
    """
    groups = {**groups, "all": known, "default": known[:1], BASELINE: []}
    chosen: list[str] = []
    for name in (entry for entry in _listed(names) if not isinstance(entry, Mapping)):
        if name not in known and name not in groups:
            raise InputError(
                f"There is no method {name!r}. Choose from: {', '.join(dict.fromkeys([*known, *groups]))}."
            )
        chosen += groups.get(name, [name])
    return list(dict.fromkeys(chosen))
