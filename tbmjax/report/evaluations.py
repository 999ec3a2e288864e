"""The report on any job's forecasts against what was measured."""

import pandas as pd

from tbmjax.jacking import JackingForecast
from tbmjax.metrics import BASELINE
from tbmjax.report.charts import BLACK, COLOURS, GREY, Chart
from tbmjax.report.page import Part, Table, part_of
from tbmjax.results import Advice, ColumnForecast, Evaluation, Forecast, Result
from tbmjax.text import say

_FORECAST_COLUMNS = ("predicted", "lower", "upper", "last_value")


@part_of.register
def evaluation(result: Evaluation) -> Part:
    return evaluation_part(result, result.main_table())


@part_of.register
def column_forecast(result: ColumnForecast) -> Part:
    scored = evaluation_part(result, result.main_table())
    return Part(say("Forecast"), scored.method, [forecast_table(result, result.horizon_unit), *scored.items])


def _horizon_unit_of(result: Result) -> str:
    """What the horizons in a `result`'s tables count; "" if it has none."""
    if isinstance(result, Evaluation):
        return result.horizon_unit
    if isinstance(result, JackingForecast):
        return "m"
    return "rings" if isinstance(result, Forecast | Advice) else ""


def units_of(result: Result) -> dict[str, str]:
    """The units of the horizons, errors and forecasts in a `result`'s tables, by column."""
    units = {"horizon": _horizon_unit_of(result)}
    if isinstance(result, Evaluation):
        units |= dict.fromkeys(("mae", "rmse", "width", *_FORECAST_COLUMNS), result.unit)
    return units


def scores_table(title: str, scores: pd.DataFrame, result: Evaluation, *, folded: bool = False) -> Table:
    """Some `scores` of a `result`, with their units."""
    return Table(title, scores, folded, units_of(result))


def forecast_table(forecast: Forecast | ColumnForecast, horizon_unit: str, *, folded: bool = False) -> Table:
    """A `forecast` as the log would have it, with its units."""
    units = dict.fromkeys(_FORECAST_COLUMNS, forecast.unit)
    return Table(
        say("Forecast, in the log's units and signs"), forecast.table, folded, units | {"horizon": horizon_unit}
    )


def _errors_chart(result: Evaluation, scores: pd.DataFrame) -> Chart:
    chart = Chart(say("Error against how far ahead"), ("horizon", result.horizon_unit), ("mae", result.unit))
    chart.layout = {"yaxis": {"rangemode": "tozero"}, "xaxis": {"tickvals": sorted(set(scores.horizon))}}
    for index, (model, rows) in enumerate(scores.groupby("model", sort=False)):
        colour = GREY if model == BASELINE else COLOURS[index % len(COLOURS)]
        dash = "solid" if index < len(COLOURS) else "dot"
        chart.line(rows.horizon, rows.mae, model, colour, mode="lines+markers", dash=dash)
    return chart


def _forecasts_chart(result: Evaluation, rows: pd.DataFrame, distance: pd.Series | None) -> Chart:
    """One model's predictions of one target at one horizon."""
    ahead = result.ahead_words([rows.horizon.iloc[0]])
    title = say("{target}, {ahead}", target=rows.target.iloc[0], ahead=ahead)
    x = rows.row if distance is None else distance[rows.row]
    chart = Chart(title, "row" if distance is None else ("distance", "m"), (say("as logged"), result.unit))
    chart.band(x, rows.lower, rows.upper, say("90% interval"))
    chart.line(x, rows.measured, "measured", BLACK, mode="lines" if distance is None else "markers")
    chart.line(x, rows.predicted, "predicted")
    if result.limit:
        chart.limit(result.limit, "limit", both_ways=result.two_sided_limit)
    return chart


def evaluation_part(result: Evaluation, scores: pd.DataFrame, distance: pd.Series | None = None) -> Part:
    """The report on an evaluation.

    Args:
        result: The evaluation.
        scores: The scores to draw against the horizon.
        distance: Each data row's distance [m], to draw the forecasts against in place of the row.
    """
    predictions = result.predictions
    first_model = predictions[predictions.model == predictions.model.iloc[0]]
    shown = first_model[first_model.horizon.isin([first_model.horizon.min(), first_model.horizon.max()])]
    items: list[Chart | Table] = [
        scores_table(say("Scores"), result.main_table(), result),
        _errors_chart(result, scores),
        *(_forecasts_chart(result, rows, distance) for _, rows in shown.groupby(["horizon", "target"])),
        scores_table(say("Scores by quantity"), result.scores_by_target.reset_index(), result, folded=True),
    ]
    method = say("Each row is forecast by a model that has learnt only from the rows that were known at the time.")
    return Part(say("Forecast accuracy"), method, items)
