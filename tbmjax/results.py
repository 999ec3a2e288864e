"""What the jobs give back: frozen records, with values in the log's own units.

A job's own result is a subclass with a documented field for each figure and table. `Result` derives the JSON and the
views `facts` and `tables` from those fields.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from html import escape
from types import MappingProxyType
from typing import Any, ClassVar, Self, TypedDict

import numpy as np
import pandas as pd

from tbmjax.metrics import BASELINE, scores_by_target
from tbmjax.text import say

_FORECAST_VALUES = ("predicted", "lower", "upper", "last_value")


@dataclass(frozen=True, kw_only=True)
class Result:
    """What every result has.

    Every field goes into the JSON under its name, with three exceptions. One with `field(repr=False)`, such as a long
    table, stays out. One whose default is None stays out while it is None. One with `metadata={"key": ...}` goes under
    that key.

    Attributes:
        name: The title of the log or the project.
        simulated: Whether the figures come from a simulated drive.
        answer: The result in a sentence.
        warnings: What should change what the reader does: a limit passed or likely to be, a reading not believed, a
            limit that binds the advice, a model that does not fit. They are shown directly under the answer.
        notes: Anything else about the data or the method.
        next_ring: The ring after the log's last; None without a log that has rings.
        log_name: The name of the log's file; None without a log.
        last_reading: When the log's last row was taken, by its own clock; None if it has no dates.
        json_properties: The properties that go into the JSON as well.
    """

    name: str
    simulated: bool
    answer: str = ""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    next_ring: int | None = None
    log_name: str | None = field(default=None, repr=False)
    last_reading: str | None = None

    json_properties: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        # IPython takes whichever it meets first, and each dataclass has a `__repr__` of its own with every field.
        cls._repr_pretty_ = Result._repr_pretty_  # type: ignore[method-assign]

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints and metrics.json holds. Tables are still DataFrames."""
        values = {}
        for spec in fields(self):
            value = getattr(self, spec.name)
            absent = value is None and spec.default is None
            if spec.repr and not absent:
                values[spec.metadata.get("key", spec.name)] = value
        values |= {name: getattr(self, name) for name in self.json_properties}
        return {key: _json_value(value) for key, value in values.items()}

    @property
    def facts(self) -> Mapping[str, Any]:
        """A read-only view of the fields, by their keys in the JSON."""
        return MappingProxyType(self.as_json())

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """A read-only view of the fields that are tables. A field that is a dict of tables gives each under its key."""
        tables: dict[str, pd.DataFrame] = {}
        for spec in fields(self):
            value = getattr(self, spec.name)
            members = value if isinstance(value, dict) else {spec.name: value}
            tables |= {name: table for name, table in members.items() if isinstance(table, pd.DataFrame)}
        return MappingProxyType(tables)

    def main_table(self) -> pd.DataFrame:
        """The table that goes with the answer: by default the first."""
        return next(iter(self.tables.values()))

    def shown_tables(self) -> list[pd.DataFrame]:
        """What a terminal or a notebook shows under the answer and its warnings."""
        return [self.main_table()]

    def files(self) -> dict[str, Any]:
        """What is written beside the report, by file name: by default every table."""
        return {f"{name}.csv": table for name, table in self.tables.items()}

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What IPython shows as plain text, in place of every field."""
        mark = " (simulated)" if self.simulated else ""
        printer.text("\n".join([f"{self.answer}{mark}", *(f"Warning: {warning}" for warning in self.warnings)]))

    def _repr_html_(self) -> str:
        mark = " (simulated)" if self.simulated else ""
        parts = [f"<p>{escape(self.answer)}{mark}</p>"]
        parts += [f"<p><strong>Warning:</strong> {escape(warning)}</p>" for warning in self.warnings]
        for table in self.shown_tables():
            parts.append(table.to_html(index=False, max_rows=40, float_format="{:.4g}".format, na_rep=""))
        parts += [f"<p>{escape(note)}</p>" for note in self.notes]
        return "".join(parts)


def _json_value(value: Any) -> Any:
    """A tuple becomes a list, and a table's named index becomes columns."""
    if isinstance(value, pd.DataFrame) and any(value.index.names):
        return value.reset_index()
    return list(value) if isinstance(value, tuple) else value


def _rounded_alike(table: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """With these `columns` to the four figures of their largest value, so that a trifle is not shown as 0.0007785."""
    values = table.filter(items=columns)
    largest = values.abs().max().max()
    if not 0 < largest < np.inf:
        return table
    decimals = max(3 - int(np.floor(np.log10(largest))), 0)
    return table.assign(**(values.round(decimals) + 0.0))  # Adding 0 turns -0 into 0.


class About(TypedDict):
    """The fields of a `Result` that `about` fills."""

    name: str
    simulated: bool
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    next_ring: int | None
    log_name: str
    last_reading: str | None


def about(log: Any, *, warnings: Iterable[str] = (), notes: Iterable[str] = ()) -> About:
    """The fields that every result on a log shares. A sentence that is given twice is kept once.

    Args:
        log: The `site.Log` that the result is on.
        warnings: The job's warnings, the gravest first.
        notes: The job's notes. The log's own follow them.
    """
    return About(
        name=log.title,
        simulated=log.project.simulated,
        warnings=tuple(dict.fromkeys(warnings)),
        notes=tuple(dict.fromkeys((*notes, *log.notes))),
        next_ring=log.next_ring,
        log_name=log.name,
        last_reading=log.last_reading,
    )


@dataclass(frozen=True, kw_only=True)
class Forecast(Result):
    """A forecast beyond the log's end.

    Attributes:
        table: The columns target, horizon, predicted, lower, upper and last_value. The interval is of 90%.
        unit: The targets' unit in the log.
    """

    table: pd.DataFrame = field(metadata={"key": "forecast"})
    unit: str

    def shown_tables(self) -> list[pd.DataFrame]:
        return [_rounded_alike(self.table, _FORECAST_VALUES).assign(unit=self.unit)]

    def files(self) -> dict[str, Any]:
        return {"forecast.csv": self.table}


@dataclass(frozen=True, kw_only=True)
class Advice(Result):
    """What to set for the next ring.

    Attributes:
        settings: The advised value of each setting.
        current: Its value in the last ring.
        units: Its unit.
        keeps_pressures: Whether the jack pressures are to stay as they are.
        expected: The deviations by plan ("advised" or "held") and horizon [rings], and each one's 90% interval in the
            columns that end in _lower and _upper. The plan "held" is `predict(settings="held")`.
        planned_settings: One row for each ring of the plan. `predict(settings=...)` takes it. Only the first is to be
            set: the next ring's advice plans afresh.
        forecast_fn: Computes `forecast` when it is first asked for.
        front_fn: Computes `front` likewise.
    """

    settings: dict[str, float]
    current: dict[str, float]
    units: dict[str, str]
    keeps_pressures: bool
    expected: pd.DataFrame
    planned_settings: pd.DataFrame = field(repr=False)
    forecast_fn: Callable[[], Any] = field(repr=False)
    front_fn: Callable[[], pd.DataFrame] = field(repr=False)

    @cached_property
    def forecast(self) -> Any:
        """The job's own `Forecast` that goes with the advice."""
        return self.forecast_fn()

    @cached_property
    def front(self) -> pd.DataFrame:
        """The trade-offs that no other plan beats in every respect."""
        return self.front_fn()

    def main_table(self) -> pd.DataFrame:
        rows = [(name, self.current.get(name), value, self.units[name]) for name, value in self.settings.items()]
        return pd.DataFrame(rows, columns=["setting", "current", "advised", "unit"])

    def shown_tables(self) -> list[pd.DataFrame]:
        if self.expected.empty:
            return [self.main_table()]
        brief = self.expected[self.expected.horizon.isin([1, 5])].iloc[:, :6]
        return [self.main_table(), _rounded_alike(brief, brief.columns[2:])]

    def files(self) -> dict[str, Any]:
        return {"settings.csv": self.main_table()}


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    """Forecasts against what was measured.

    Attributes:
        predictions: The columns row, target, horizon, model, measured, predicted, lower and upper.
        unit: The targets' unit.
        horizon_unit: What a horizon counts.
        limit: A limit on the targets, in their unit; None if there is none.
        two_sided_limit: Whether the limit holds on both sides of zero.
    """

    predictions: pd.DataFrame = field(repr=False)
    unit: str
    horizon_unit: str = "rows"
    limit: float | None = None

    two_sided_limit: ClassVar[bool] = False
    json_properties = ("scores", "scores_by_target")

    @cached_property
    def scores_by_target(self) -> pd.DataFrame:
        """One row of `metrics.scores` for each model, horizon and target."""
        return scores_by_target(self.predictions)

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each model and horizon: the mean of each score over the targets."""
        return self.scores_by_target.groupby(["model", "horizon"], sort=False).mean()

    def main_table(self) -> pd.DataFrame:
        return self.scores.reset_index()

    def files(self) -> dict[str, Any]:
        return {"predictions.csv": self.predictions}

    def ahead_words(self, horizons: list[float]) -> str:
        """Some `horizons` for a sentence, such as "one ring ahead" or "10, 30 m ahead"."""
        if horizons == [0]:
            return say("the row in hand")
        if horizons == [1] and self.horizon_unit in {"rings", "rows"}:
            return say("one ring ahead") if self.horizon_unit == "rings" else say("one row ahead")
        counts = ", ".join(f"{one:g}" for one in horizons)
        if self.horizon_unit == "m":
            return say("{counts} m ahead", counts=counts)
        if self.horizon_unit == "rings":
            return say("{counts} rings ahead", counts=counts)
        return say("{counts} rows ahead", counts=counts)

    def answered(self, scores: pd.DataFrame | None = None) -> Self:
        """With the first model's error at the shortest horizon as the answer, and a warning wherever it loses.

        Args:
            scores: Those to answer by, if not this evaluation's own.
        """
        mae = (self.scores if scores is None else scores).mae
        model, horizon = mae.index[0]
        figures = {"error": mae[model, horizon], "baseline": mae[BASELINE, horizon], "unit": self.unit}
        answer = say(
            "Forecasting {ahead}, {model} is off by {error:.4g} {unit} on average, and the last value by "
            "{baseline:.4g} {unit}.",
            ahead=self.ahead_words([horizon]),
            model=model,
            **figures,
        )
        lost = [h for h in mae[model].index if model != BASELINE and mae[model, h] >= mae[BASELINE, h]]
        if not lost:
            return replace(self, answer=answer)
        warning = say(
            "Forecasting {ahead}, {model} is no better than the last value.", model=model, ahead=self.ahead_words(lost)
        )
        return replace(self, answer=answer, warnings=(warning, *self.warnings))


@dataclass(frozen=True, kw_only=True)
class ColumnForecast(Evaluation):
    """One column's forecast, with the scores of the same forecast on the log's last rows.

    Attributes:
        table: As in a `Forecast`.
    """

    table: pd.DataFrame = field(metadata={"key": "forecast"})

    def shown_tables(self) -> list[pd.DataFrame]:
        return [self.table, self.main_table()]

    def files(self) -> dict[str, Any]:
        return super().files() | {"forecast.csv": self.table}


@dataclass(frozen=True, kw_only=True)
class Explanation(Result):
    """What drives a forecast.

    Attributes:
        summaries: An `explain.Summary` for each target.
        unit: The unit of the effects.
    """

    summaries: dict[str, Any] = field(repr=False)
    unit: str

    json_properties = ("ranking",)

    @property
    def ranking(self) -> pd.DataFrame:
        """Each target's inputs, the most important first."""
        rankings = {target: summary.ranking for target, summary in self.summaries.items()}
        return pd.concat(rankings, names=["target", "input"]).reset_index()

    def main_table(self) -> pd.DataFrame:
        return self.ranking

    def shown_tables(self) -> list[pd.DataFrame]:
        return [self.ranking.groupby("target").head(5)]

    def files(self) -> dict[str, Any]:
        return {"ranking.csv": self.ranking}


@dataclass(frozen=True, kw_only=True)
class Sweep(Result):
    """Many networks, trained as one program.

    Attributes:
        results: A row for each network: its log, its hyperparameters, its MAE [mm] and the last value's.
        best: The row with the least MAE over the last value's.
        members: How many networks were trained.
        inputs: The paths of the logs.
    """

    results: pd.DataFrame = field(repr=False)
    best: dict[str, Any]
    members: int
    inputs: list[str]


@dataclass(frozen=True, kw_only=True)
class Validation(Result):
    """The equations and the engines against independent values.

    Attributes:
        worst_checks: Each subject's check that came nearest to its tolerance.
        checks: The columns subject, check, precision, error, tolerance and passed.
        passed: Whether every error is within its tolerance.
        statistics: What a drive looks like: two real ones, the range of simulated ones, and the user's log if given.
        cases: Each measured jacking drive's friction, beside what the design gives from all the others.
    """

    worst_checks: pd.DataFrame = field(repr=False)
    checks: pd.DataFrame
    passed: bool
    statistics: pd.DataFrame
    cases: pd.DataFrame

    def shown_tables(self) -> list[pd.DataFrame]:
        return [self.statistics, self.cases.drop(columns="source"), self.worst_checks]
