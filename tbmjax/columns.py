"""Forecast any column of a log, such as the advance rate or the chamber's pressure, with the twin's estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import learn, site
from tbmjax.errors import InputError
from tbmjax.intervals import Interval
from tbmjax.learn import series
from tbmjax.results import ColumnForecast, about
from tbmjax.text import Message, say
from tbmjax.twin import column as twin

METHODS = ("tbmjax", "lightgbm")
MAX_HORIZON = 60
MAX_GIVEN = 12  # the estimator's cost grows as the square of their number
MIN_ROWS = 20
_STALE_ROWS = 3  # a forecast needs a sound reading among so many last rows
_LEARNER_ROWS = 20_000  # the latest that LightGBM is fitted on


class _Column(NamedTuple):
    """A column in the log's own unit.

    Attributes:
        sound: Its readings, with NaN for those that are missing or not believed.
        logged: Its readings for a score, spikes and all.
        filled_in: Which rows have anything in its cell.
        unit: "" if it is not known.
        quantity: None if it holds no known one.
    """

    sound: Float[np.ndarray, " rows"]
    logged: Float[np.ndarray, " rows"]
    filled_in: np.ndarray
    unit: str = ""
    quantity: str | None = None


def _column(log: site.Log, name: str) -> _Column:
    """A column by its header or its quantity."""
    by_header = {column.header: quantity for quantity, column in log.columns.items()}
    quantity = name if name in log.columns else by_header.get(name)
    if quantity is None:
        values = log.with_others([name]).others[name].to_numpy(float)
        return _Column(sound=values, logged=values, filled_in=~np.isnan(values))
    if quantity == "time":
        raise InputError(f"{log.name}: {name!r} is the time. Name a column of readings.")
    return _Column(
        sound=log.as_logged(quantity, log[quantity]),
        logged=log.logged([quantity]).to_numpy()[:, 0],
        filled_in=log.raw[quantity].notna().to_numpy(),
        unit=log.columns[quantity].unit,
        quantity=quantity,
    )


@dataclass(frozen=True)
class _Signals:
    """The columns as the twin takes them.

    Attributes:
        values: The sound readings of the target, and then of the given columns.
        unscored: How many rows lie before the scored ones. Only they set the scales.
        non_negative: Whether the target is a quantity that does not fall below zero.
    """

    values: Float[np.ndarray, "rows signals"]
    unscored: int
    non_negative: bool

    @cached_property
    def steps(self) -> Float[np.ndarray, " signals"]:
        """Each signal's usual step."""
        steps = pd.DataFrame(self.values[: self.unscored]).diff().abs()
        return steps[steps > 0].mean().fillna(1.0).to_numpy()

    @cached_property
    def first_readings(self) -> Float[np.ndarray, " signals"]:
        return pd.DataFrame(self.values).bfill().fillna(0.0).to_numpy()[0]

    @cached_property
    def scaled(self) -> Float[np.ndarray, "rows signals"]:
        """In usual steps from the first reading."""
        return (self.values - self.first_readings) / self.steps

    @cached_property
    def levels(self) -> Float[np.ndarray, "rows signals"]:
        """The same, with each missing reading as the one before it."""
        return series.filled(self.scaled)

    def as_logged(self, scaled: np.ndarray) -> np.ndarray:
        return self.first_readings[0] + self.steps[0] * scaled

    def bounds(self, ahead: int) -> Float[np.ndarray, "3 rows"]:
        """From each row, the twin's forecast so many rows `ahead`, and the two ends of its 90% interval."""
        target = self.scaled[:, 0]
        expected = self.levels[:, 0] + twin.forecast_moves(self.levels, target, ahead)
        errors = target - pd.Series(expected).shift(ahead).to_numpy()
        width = learn.half_widths(errors[:, None], ahead)[:, 0]
        bounds = self.as_logged(np.stack(Interval(expected, expected - width, expected + width)))
        if not self.non_negative:
            return bounds
        lowest_so_far = np.minimum.accumulate(np.nan_to_num(self.values[:, 0]))
        return np.maximum(bounds, np.minimum(lowest_so_far, 0.0)[None])

    def lightgbm(self, seed: int) -> learn.Method:
        """On the target's moves, with the twin's terms and the levels."""

        @cache
        def inputs(ahead: int) -> Float[np.ndarray, "rows inputs"]:
            return np.column_stack([twin.terms(self.levels, ahead), self.levels])

        def predict(known: int, origins: np.ndarray, ahead: int) -> Float[np.ndarray, "origins 1"]:
            cases = np.arange(known - ahead)[-_LEARNER_ROWS:]
            moves = self.scaled[cases + ahead, :1] - self.levels[cases, :1]
            predict_fn = learn.fit_regressor("lightgbm", inputs(ahead)[cases], moves, seed)
            return self.as_logged(self.levels[origins, :1] + predict_fn(inputs(ahead)[origins]))

        return learn.Method(lambda known: lambda rows, origins, ahead: predict(known, origins, ahead))


def _before_the_plan(log: site.Log, rows: int, has_plan: bool) -> site.Log:
    """The log's first `rows`. If it `has_plan` in the others, their empty cells are no missing readings."""
    read = log.select(slice(rows))
    if not has_plan:
        return read
    empty_in_plan = {column.header: int(log.raw[name].iloc[rows:].isna().sum()) for name, column in log.columns.items()}
    notes = []
    for note in log.notes:
        if not (isinstance(note, Message) and note.values.keys() == {"header", "count"}):
            notes.append(note)
        elif count := note.values["count"] - empty_in_plan.get(note.values["header"], len(log) - rows):
            notes.append(
                say("Cells without a reading in {header}: {count}.", header=note.values["header"], count=count)
            )
    return replace(read, notes=tuple(notes))


def _given_notes(given: list[str], planned_rows: int) -> list[str]:
    if not given:
        return []
    notes = [say("Known ahead: {names}. Beyond the log they are held.", names=", ".join(given))]
    if planned_rows:
        notes.append(say("Rows after the last reading, which are taken as planned: {count}.", count=planned_rows))
    return notes


def _answer(result: ColumnForecast) -> str:
    """The nearest forecast, with the decimals that show its range to two or three digits, and then its score."""
    nearest = result.table.iloc[0]
    width = nearest.upper - nearest.lower
    decimals = int(np.clip(2 - np.log10(width), 0, 8)) if width > 0 else 2
    return say(
        "{ahead}, {target} should be {predicted} {unit} (90% within {lower} to {upper}). {score}",
        ahead=say("In the next row") if nearest.horizon == 1 else say("In {count} rows", count=nearest.horizon),
        target=nearest.target,
        unit=result.unit,
        score=result.answer,
        **{name: f"{nearest[name]:.{decimals}f}" for name in ("predicted", "lower", "upper")},
    )


def forecast(
    log: site.Log,
    target: str,
    *,
    given: str | Sequence[str] = (),
    horizons: Sequence[int] = (1, 5),
    start: int | None = None,
    methods: learn.Methods = "tbmjax",
    seed: int = 0,
    progress: learn.ProgressFn | None = None,
) -> ColumnForecast:
    """Forecast a column beyond its last reading, and score the same forecast on the log's last rows.

    Args:
        log: At any rate.
        target: The column's header, or the name of its quantity.
        given: Columns that are known ahead, such as planned settings. They are known up to the row that is forecast.
            Rows after the target's last reading may hold their planned values; beyond the log they are held.
        horizons: In rows, from 1 to 60.
        start: The first data row to score; by default the last 20% of the rows with a reading.
        methods: Of `METHODS`, or "all", or your own as in `learn.own_methods`. The forecast itself is the twin's.
        seed: Of LightGBM.
        progress: Called with a label, what is done and how much there is.

    Returns:
        The forecast with its 90% interval, and the scores, in the log's own unit.

    Raises:
        InputError: If a column is absent or no number, the log is too short, or the last readings are not believed.
    """
    given = list(dict.fromkeys([given] if isinstance(given, str) else given))
    column = _column(log, target)
    given_columns = [_column(log, name) for name in given]
    given_quantities = [one.quantity for one in given_columns if one.quantity]
    if target in given or column.quantity in given_quantities or len(given) > MAX_GIVEN:
        raise InputError(f"Give at most {MAX_GIVEN} columns beside the target, and not the target itself.")
    if 0 in np.atleast_1d(horizons):
        raise InputError("Horizons start at 1 row. A given column is known in the row that is forecast already.")
    rows = int(np.flatnonzero(column.filled_in).max(initial=0)) + 1
    read = _before_the_plan(log, rows, has_plan=bool(given))
    own_quantity = [column.quantity] if column.quantity else []
    read.require(own_quantity, within=_STALE_ROWS)
    origins = learn.row_origins(rows, horizons, MAX_HORIZON)
    first = learn.scored_start(origins, read.position(start), MIN_ROWS, log.name, read.data.index)

    kind = site.kind_of(column.quantity) if column.quantity else None
    signals = _Signals(
        values=np.column_stack([one.sound for one in (column, *given_columns)]),
        unscored=first - max(origins) + 1,
        non_negative=kind is not None and kind.non_negative,
    )
    bounds = {ahead: signals.bounds(ahead) for ahead in origins}
    built_in = {
        "tbmjax": learn.Method(lambda known: lambda rows, at, ahead: bounds[ahead][:, at, None], growth=None),
        "lightgbm": signals.lightgbm(seed),
    }
    chosen = {name: built_in[name] for name in learn.choose_methods(methods, METHODS, {})}
    chosen |= learn.own_methods(methods, lambda count: read.select(slice(count)), METHODS)
    measured = pd.DataFrame({target: column.logged[:rows]}, read.data.index)
    predictions = learn.walk_forward(
        measured, chosen, origins=origins, start=first, min_rows=MIN_ROWS, progress=progress
    )

    table = pd.DataFrame(
        [(target, ahead, *bounds[ahead][:, rows - 1]) for ahead in origins],
        columns=["target", "horizon", "predicted", "lower", "upper"],
    )
    warnings = read.doubts([*own_quantity, *given_quantities])
    result = ColumnForecast(
        predictions=predictions,
        table=table.assign(last_value=series.filled(column.sound[:rows])[-1]),
        unit=column.unit,
        **about(read, warnings=warnings, notes=_given_notes(given, len(log) - rows)),
    ).answered()
    return replace(result, answer=_answer(result))
