"""A jacking drive's sheet: the force now and at the end against its limit, and when the next station is due."""

import numpy as np

from tbmjax.jacking import JackingEvaluation, JackingForecast
from tbmjax.metrics import BASELINE
from tbmjax.report.sheet.pieces import Content, Grid, Panel, State, Tile
from tbmjax.report.sheet.plot import Plot
from tbmjax.report.sheet.tiles import NEAR
from tbmjax.text import say

_MOST_DOTS = 400  # readings that are drawn; of more, every so many
_LASTING_READINGS = 5  # The scale is set by the median of so many, so that no spike sets it.
_RECORD_ROWS = 4


def content(forecast: JackingForecast, record: JackingEvaluation | None) -> Content:
    """The pieces of the sheet of a `forecast`, with the `record` of the last ones if there is any."""
    below = [_friction_panel(forecast)]
    if record is not None:
        below.append(_record_panel(record))
    return Content(_tiles(forecast), [_force_panel(forecast), _ahead_panel(forecast)], below)


def _kilonewtons(force: float) -> str:
    return say("{force:,.0f} kN", force=force)


def _at(distance: float) -> str:
    return say("at {distance:.0f} m", distance=distance)


def _state(*, beyond: bool, near: bool) -> State:
    if beyond:
        return "beyond"
    return "near" if near else "within"


def _tiles(forecast: JackingForecast) -> list[Tile]:
    """The force now is the last that the forecast took in, and its tile says where that was."""
    last = forecast.history[forecast.history.kind.isin(["loaded", "station"])].iloc[-1]
    end = forecast.outlook.iloc[-1]
    now = [_kilonewtons(last.force), _at(last.distance)]
    ahead = [_kilonewtons(end.predicted), _at(end.distance)]
    title = say("At the end") if forecast.end else say("Ahead")
    limit = forecast.limit_kn
    if limit is None:
        unjudged = say("no limit is given")
        return [Tile(say("Force now"), None, unjudged, now, ""), Tile(title, None, unjudged, ahead, "")]
    verdicts = {"within": say("within the limit"), "near": say("near the limit"), "beyond": say("beyond the limit")}
    limit_text = say("limit {limit:,.0f} kN", limit=limit)
    present = _state(beyond=last.force >= limit, near=last.force >= NEAR * limit)
    coming = _state(beyond=end.predicted >= limit, near=end.upper >= limit)
    return [
        Tile(say("Force now"), present, verdicts[present], now, limit_text),
        Tile(title, coming, verdicts[coming], ahead, limit_text),
        _station_tile(forecast),
    ]


def _station_tile(forecast: JackingForecast) -> Tile:
    title = say("Next station")
    chance = say("{chance:.0%} chance over the limit", chance=forecast.chance_over_limit)
    place = forecast.next_station_m
    if place is None:
        return Tile(title, "within", say("none is needed"), [], chance)
    if place <= forecast.distance_m:
        return Tile(title, "beyond", say("due now"), [], chance)
    return Tile(title, "near", say("must be at work"), [_at(place)], chance)


def _force_panel(forecast: JackingForecast) -> Panel:
    history = forecast.history.dropna(subset=["distance", "force"])
    outlook = forecast.outlook
    lasting = history.force.rolling(_LASTING_READINGS, min_periods=1).median().max()
    top = 1.15 * max(lasting, outlook.upper.max(), forecast.limit_kn or 0.0)
    plot = Plot((0, outlook.distance.max()), (0, top), say("distance (m)"), say("jacking force (kN)"), height=200)
    shown = history[::-1][:: 1 + len(history) // _MOST_DOTS]
    plot.dots(shown.distance, shown.force, "plain", radius=1.5)
    plot.band(outlook.distance, outlook.lower, outlook.upper, "head")
    plot.line(outlook.distance, outlook.predicted, "head dashed")
    plot.drawing.legend = {"plain dotted": say("measured"), "head dashed": say("expected, with its 90% range")}
    if forecast.limit_kn:
        plot.level(forecast.limit_kn, "limit")
        plot.drawing.legend["limit"] = say("limit")
    return Panel("force", say("Force against distance"), plot.drawing)


def _ahead_panel(forecast: JackingForecast) -> Panel:
    outlook = forecast.outlook
    places = outlook.iloc[np.linspace(0, len(outlook) - 1, 5).astype(int)]
    rows = [
        [
            _at(place.distance),
            _kilonewtons(place.predicted),
            say("{lower:,.0f} to {upper:,.0f} kN", lower=place.lower, upper=place.upper),
        ]
        for place in places.itertuples()
    ]
    head = ["", say("Expected"), say("90% range")]
    return Panel("outlook", say("The force ahead, with no further station"), Grid(head, rows))


def _friction_panel(forecast: JackingForecast) -> Panel:
    known = forecast.history.dropna(subset="friction")
    known = known[::-1][:: 1 + len(known) // _MOST_DOTS]
    top = 1.15 * max(known.friction.max(), 1.0)
    plot = Plot((0, max(known.distance.max(), 1.0)), (0, top), say("distance (m)"), say("friction (kN/m)"))
    plot.line(known.distance, known.friction, "head")
    return Panel("friction", say("Friction along the drive"), plot.drawing)


def _record_panel(record: JackingEvaluation) -> Panel:
    loaded = record.places.index[record.places.kind != "unloaded"]
    predictions = record.predictions[record.predictions.row.isin(loaded)].dropna(subset="measured")
    misses = (predictions.predicted - predictions.measured).abs().groupby(predictions.model).mean()

    def force(value: float) -> str:
        return say("{force:,.0f} {unit}", force=value, unit=record.unit)

    rows = [
        [_at(record.places.distance[row.row]), force(row.predicted), force(row.measured)]
        for row in predictions[predictions.model == "tbmjax"].tail(_RECORD_ROWS).itertuples()
    ]
    caption = say("No pipe has been pushed lately.")
    if rows:
        caption = say(
            "Each was made {horizon:g} m earlier. Lately they missed by {miss} on average, and the last value by "
            "{baseline}.",
            horizon=predictions.horizon.iloc[0],
            miss=force(misses["tbmjax"]),
            baseline=force(misses[BASELINE]),
        )
    grid = Grid(["", say("Forecast"), say("Measured")], rows)
    return Panel("record", say("The last forecasts, and what happened"), grid, caption)
