"""The report on a paper's study: its claims, then its tables and figures in the paper's order."""

from html import escape
from typing import Any

import pandas as pd

from tbmjax.report.charts import COLOURS, TOP_DOWN, Chart
from tbmjax.report.page import Part, Table, part_of
from tbmjax.studies import Exhibit, Plot, Reproduction
from tbmjax.text import say


def _heatmap(title: str, rows: pd.DataFrame, plot: Plot) -> Chart:
    grid = rows.pivot_table(plot.by, plot.y, plot.x, sort=False)
    across = grid.columns.to_numpy() if grid.columns.dtype.kind in "fiu" else [escape(name) for name in grid.columns]
    chart = Chart(title, plot.x, plot.y)
    up: dict[str, Any] = {"y": grid.index.to_numpy()}
    if grid.index.dtype.kind not in "fiu":
        up = {"labels": list(grid.index)}
        chart.layout["yaxis"] = TOP_DOWN
    return chart.add(type="heatmap", x=across, z=grid.to_numpy(), colorscale="Viridis", **up)


def _item(exhibit: Exhibit) -> Chart | Table:
    rows = exhibit.beside_printed()
    plot = exhibit.plot
    if plot is None:
        return Table(exhibit.title, rows)
    if plot.kind == "heatmap":
        return _heatmap(exhibit.title, rows, plot)
    chart = Chart(exhibit.title, plot.y) if plot.kind == "bars" else Chart(exhibit.title, plot.x, plot.y)
    if plot.logarithmic:
        chart.layout["yaxis"] = {"type": "log", "tickformat": ".2~g"}
    series = rows.groupby(plot.by, sort=False) if plot.by else [("", rows)]
    for index, (name, part) in enumerate(series):
        colour = COLOURS[index % len(COLOURS)]
        if plot.kind == "bars":
            chart.bars(part[plot.x], part[plot.y], str(name), colour)
        else:
            chart.line(part[plot.x], part[plot.y], str(name), colour, mode=plot.kind)
    return chart


@part_of.register
def reproduction(result: Reproduction) -> Part:
    method = say(
        "Tables and figures follow the paper's order and numbers. Its printed values come from its own site, whose "
        "data are not public, so compare the rankings and not the digits. Scores are medians over the seeds, and the "
        "rest is the first seed's. A claim holds if it does in every seed; a margin under 2% is a tie."
    )
    return Part(result.title, method, [Table(say("The paper's claims"), result.claims), *map(_item, result.exhibits)])
