"""Reports on a shield's posture: forecasts, the details of advice, replays and calibrations."""

import numpy as np
import pandas as pd

from tbmjax.posture import Calibration, PostureAdvice, PostureForecast, Replay
from tbmjax.report.charts import COLOURS, GREY, TOP_DOWN, Chart
from tbmjax.report.evaluations import forecast_table
from tbmjax.report.page import Part, Table, part_of
from tbmjax.results import Advice
from tbmjax.shield.wording import offset
from tbmjax.site import AXES, DEVIATIONS
from tbmjax.text import say

_DIRECTIONS = (say("left − / right +"), say("low − / high +"))
_END_COLOURS = {"head": COLOURS[0], "tail": COLOURS[1]}
_METHOD = say(
    "The model starts from the mechanics of such a machine and learns from every ring, with the crew's habits kept "
    "apart from the machine's. Advice plans twenty rings ahead within the limits on pressure, and keeps the thrust."
)


def _ahead_chart(forecast: PostureForecast, axis: int) -> Chart:
    """The latest rings and the forecast."""
    standing = forecast.standing
    titles = (say("Horizontal: the latest rings and the forecast"), say("Vertical: the latest rings and the forecast"))
    x_label = "ring" if forecast.next_ring is not None else say("rings after the last one logged")
    chart = Chart(titles[axis], x_label, (_DIRECTIONS[axis], "mm"))
    for end, colour in _END_COLOURS.items():
        name = f"{end}_{AXES[axis]}"
        rows = forecast.table[forecast.table.target == name]
        rings = standing.deviations.index[-1] + np.append(0, rows.horizon)
        mean, lower, upper = (
            standing.per_logged_unit[name] * np.append(rows.last_value.iloc[0], rows[column])
            for column in ("predicted", "lower", "upper")
        )
        chart.line(standing.deviations.index, standing.deviations[name], end, colour)
        chart.band(rings, lower, upper, say("90% interval") if end == "head" else "", colour)
        chart.line(rings, mean, "predicted" if end == "head" else "", colour, dash="dot")
    return chart.limit(forecast.limit_mm, say("limit {limit:g} mm", limit=forecast.limit_mm), both_ways=True)


def _drive_chart(forecast: PostureForecast, axis: int) -> Chart:
    place = forecast.history.iloc[:, 0]
    titles = (say("Horizontal: the whole drive"), say("Vertical: the whole drive"))
    x_label = ("chainage", "m") if place.name == "chainage" else str(place.name)
    chart = Chart(titles[axis], x_label, (_DIRECTIONS[axis], "mm"))
    for end, colour in _END_COLOURS.items():
        name = f"{end}_{AXES[axis]}"
        chart.line(place, forecast.standing.per_logged_unit[name] * forecast.history[name], end, colour)
    return chart.limit(forecast.limit_mm, say("limit {limit:g} mm", limit=forecast.limit_mm), both_ways=True)


def _words_table(forecast: PostureForecast) -> Table:
    """Each ring ahead, with directions in place of signs."""
    columns = {}
    for name, rows in forecast.table.set_index("horizon").groupby("target", sort=False):
        factor = forecast.standing.per_logged_unit[str(name)]
        axis = AXES.index(str(name).partition("_")[2])
        cells = [
            say("{offset} ± {width:.0f}", offset=offset(axis, factor * mean), width=abs(factor) * (upper - mean))
            for mean, upper in zip(rows.predicted, rows.upper, strict=True)
        ]
        columns[name] = pd.Series(cells, rows.index, dtype=object)
    table = pd.DataFrame(columns).reset_index()
    if forecast.next_ring is not None:
        table.insert(0, "ring", forecast.next_ring + table.horizon - 1)
    return Table(say("Ahead, with 90% ranges"), table, units={"horizon": "rings"})


def _forecast_items(forecast: PostureForecast) -> list[Chart | Table]:
    return [
        _words_table(forecast),
        *(_ahead_chart(forecast, axis) for axis in range(2)),
        *(_drive_chart(forecast, axis) for axis in range(2)),
        forecast_table(forecast, "rings", folded=True),
    ]


def advice_items(advice: Advice) -> list[Chart | Table]:
    """The settings of posture or clearance `advice`, and the deviations that it expects."""
    settings = advice.main_table()
    items: list[Chart | Table] = [Table(say("Settings for the next ring"), settings)]
    jacks = settings[settings.setting.str.startswith("jack_pressure")]
    if len(jacks):
        groups = jacks.setting.str.removeprefix("jack_pressure_")
        chart = Chart(say("Jack pressures"), (say("pressure"), jacks.unit.iloc[0]), say("group"))
        items.append(chart.bars(groups, jacks.current, "current", GREY).bars(groups, jacks.advised, "advised"))
    if len(advice.expected):
        factors = advice.forecast.standing.per_logged_unit
        expected = advice.expected[["plan", "horizon"]].join(advice.expected[list(factors)] * pd.Series(factors))
        title = say("Expected deviations: right and high +, left and low −")
        items.append(Table(title, expected, folded=True, units=dict.fromkeys(factors, "mm") | {"horizon": "rings"}))
    return items


@part_of.register
def forecast(result: PostureForecast) -> Part:
    return Part(say("Posture forecast"), _METHOD, _forecast_items(result))


@part_of.register
def advice(result: PostureAdvice) -> Part:
    held = result.forecast
    drive = [_drive_chart(held, axis) for axis in range(2)]
    ahead = [_ahead_chart(held, axis) for axis in range(2)]
    advised = result.expected[(result.expected.plan == "advised") & result.expected.horizon.isin(held.table.horizon)]
    for chart, axis in zip(ahead, AXES, strict=True):
        for end, colour in _END_COLOURS.items():
            name = f"{end}_{axis}"
            rings = held.standing.deviations.index[-1] + advised.horizon
            sizes = held.standing.per_logged_unit[name] * advised[name]
            chart.line(rings, sizes, "advised" if end == "head" else "", colour, mode="markers")
    return Part(say("Steering advice"), _METHOD, [*advice_items(result), *ahead, *drive])


@part_of.register
def replay(result: Replay) -> Part:
    items: list[Chart | Table] = [Table(say("Crew and advice"), result.summary)]
    for name in DEVIATIONS:
        chart = Chart(name, "row", (say("as logged"), result.unit))
        chart.line(result.paths.row, result.paths[f"crew_{name}"], "crew", GREY)
        items.append(chart.line(result.paths.row, result.paths[f"advised_{name}"], "advised"))
    method = say(
        "A simple model of the machine is fitted to the log, and what it leaves unexplained in each ring is kept as "
        "that ring's disturbance. Advice then steers this model through the same disturbances."
    )
    return Part(say("Replay"), method, items)


def _factors_chart(parameters: pd.DataFrame) -> Chart:
    chart = Chart(say("Parameters against their values before the fit"), say("factor, with its 90% interval"))
    # Without a format, Plotly labels 0.3 on a logarithmic axis as 3.
    chart.layout = {"xaxis": {"type": "log", "tickformat": ".2~g"}, "yaxis": TOP_DOWN}
    factor = parameters["median"] / parameters.prior
    return chart.add(
        type="scatter",
        mode="markers",
        labels=list(parameters.parameter),
        x=factor,
        error_x={
            "array": (parameters.upper / parameters.prior - factor).tolist(),
            "arrayminus": (factor - parameters.lower / parameters.prior).tolist(),
            "color": GREY,
        },
        marker={"color": np.where(parameters.identified, COLOURS[0], GREY).tolist(), "size": 9},
    )


@part_of.register
def calibration(result: Calibration) -> Part:
    residuals = result.residuals
    errors = Chart(say("Log less engine, one ring ahead"), "row", (say("right or high +, left or low −"), "mm"))
    for colour, name in zip(COLOURS, DEVIATIONS, strict=False):
        errors.line(residuals.row, residuals[name], name, colour)
    held_out = residuals.row[residuals.held_out]
    errors.spans([(held_out.min(), held_out.max())], say("held out"))
    scores = pd.DataFrame({"model": [say("engine"), "last_value"], "mae": [result.mae_mm, result.last_value_mae_mm]})
    items: list[Chart | Table] = [Table(say("Scores"), scores, units={"mae": "mm"})]
    if result.fits:
        items += [Table(say("Parameters"), result.parameters), _factors_chart(result.parameters)]
    method = say(
        "The engine forecasts each ring from its logged settings, and is then corrected toward the reading. Its "
        "parameters are those that forecast best and match the thrust, the face pressure and the torque. The last "
        "fifth of the rings is held out of the fit."
    )
    return Part(say("Calibration"), method, [*items, errors])
