"""Reports on a shield's tail clearance: forecasts, the details of advice, and the paper's search."""

import numpy as np
import pandas as pd

from tbmjax.clearance import ClearanceAdvice, ClearanceForecast, PaperSearch
from tbmjax.report.charts import COLOURS, GREY, RED, Chart
from tbmjax.report.evaluations import forecast_table
from tbmjax.report.page import Part, Table, part_of
from tbmjax.report.posture import advice_items
from tbmjax.shield.wording import ring_words
from tbmjax.text import say

_METHOD = say(
    "The ring's pose against the shield is followed from ring to ring, and gives the gap at every angle. Advice tries "
    "every allowed run of keys, and plans the jack pressures with each."
)


def _outline_chart(forecast: ClearanceForecast) -> Chart:
    closed = pd.concat([forecast.outline, forecast.outline.head(1)])
    chart = Chart((say("The gap around the ring, looking forward"), "mm"))
    chart.layout = {
        "polar": {
            "angularaxis": {"direction": "clockwise", "rotation": 90},
            "radialaxis": {"rangemode": "tozero", "angle": 90},
        },
        "legend": {"orientation": "h", "y": -0.1},
    }

    def draw(gaps: np.ndarray | pd.Series, name: str, colour: str) -> None:
        chart.add(type="scatterpolar", theta=closed.degrees, r=gaps, name=name, mode="lines", line={"color": colour})

    draw(closed["now"], say("now"), GREY)
    draw(np.full(len(closed), forecast.limit_mm), say("limit {limit:g} mm", limit=forecast.limit_mm), RED)
    for horizon, colour in zip(forecast.smallest.horizon, COLOURS, strict=False):
        draw(closed[str(horizon)], ring_words(forecast.next_ring, horizon), colour)
    return chart


def _forecast_items(forecast: ClearanceForecast) -> list[Chart | Table]:
    past = Chart(say("The smallest gap of each ring"), "row", (say("gap"), "mm"))
    past.layout = {"yaxis": {"rangemode": "tozero"}}
    past.line(forecast.history.row, forecast.history.smallest_gap_mm, "measured")
    past.limit(forecast.limit_mm, "limit")
    smallest = forecast.smallest.assign(chance_under_limit=forecast.smallest.chance_under_limit.map("{:.0%}".format))
    if forecast.next_ring is not None:
        smallest.insert(0, "ring", forecast.next_ring + smallest.horizon - 1)
    return [
        Table(say("The smallest gap ahead"), smallest, units={"horizon": "rings"}),
        _outline_chart(forecast),
        past,
        forecast_table(forecast, "rings", folded=True),
    ]


@part_of.register
def forecast(result: ClearanceForecast) -> Part:
    return Part(say("Tail clearance forecast"), _METHOD, _forecast_items(result))


@part_of.register
def advice(result: ClearanceAdvice) -> Part:
    keys = Table(say("Keys, the best first"), result.keys)
    return Part(
        say("Key and steering advice"), _METHOD, [*advice_items(result), keys, *_forecast_items(result.forecast)]
    )


@part_of.register
def paper_search(result: PaperSearch) -> Part:
    volumes = Chart(say("Hypervolume against the range searched"), "span", "hypervolume")
    for colour, (name, rows) in zip(COLOURS, result.searches.groupby("algorithm", sort=False), strict=False):
        volumes.line(rows.span, rows.hypervolume, name, colour, mode="lines+markers")
    x, y = result.front.columns[:2]
    gaps = Chart(say("Trade-offs that no other plan beats"), (x, "mm"), (y, "mm"))
    gaps.line(result.front[x], result.front[y], "", mode="markers")
    method = say(
        "The paper's networks are searched for the least gaps above the limit, with every input free within a share "
        "of its last value."
    )
    return Part(say("The paper's search"), method, [volumes, gaps, Table(say("Searches"), result.searches)])
