"""The report on what drives any job's forecast."""

from typing import Any

import pandas as pd

from tbmjax.report.charts import COLOURS, Chart
from tbmjax.report.page import Part, Table, part_of
from tbmjax.results import Explanation
from tbmjax.text import say

_MOST_BARS = 10


def _target_items(target: str, summary: Any, unit: str) -> list[Chart | Table]:
    """The charts and the table of one target's `explain.Summary`."""
    leading = summary.ranking.head(_MOST_BARS)
    bars = Chart(say("{target}: what matters most", target=target), (say("mean absolute Shapley value"), unit))
    bars.bars(leading.index, leading.importance)

    x_label = say("input, in standard deviations")
    points = Chart(say("{target}: Shapley values of the leading inputs", target=target), x_label, (say("effect"), unit))
    curves = Chart(say("{target}: partial dependence", target=target), x_label, ("predicted", unit))
    for colour, (name, curve) in zip(COLOURS, summary.curves.items(), strict=False):
        values = summary.inputs[name]
        spread = values.std() or 1.0
        points.line((values - values.mean()) / spread, summary.shapley[name], name, colour, mode="markers")
        curves.line((curve.grids[0] - values.mean()) / spread, curve.values, name, colour)

    surface = Chart(say("{target}: the two leading inputs together", target=target), *summary.ranking.index[:2])
    x, y = summary.surface.grids
    surface.add(
        type="contour", x=x, y=y, z=summary.surface.values.T, colorscale="Viridis", colorbar={"title": {"text": unit}}
    )

    rows = summary.ranking.reset_index(drop=True)
    # As objects, the names keep what translates them.
    rows.insert(0, "input", pd.Series(list(summary.ranking.index), dtype=object))
    ranking = Table(target, rows, folded=True, units={"importance": unit})
    return [bars, points, curves, surface, ranking]


@part_of.register
def explanation(result: Explanation) -> Part:
    items = [
        item for target, summary in result.summaries.items() for item in _target_items(target, summary, result.unit)
    ]
    method = say(
        "Shapley values share each forecast out among the inputs, and partial dependence varies one or two of them. "
        "The tables add the grey relational grade and the Mantel test against the measurements. They describe the "
        "model, not causes."
    )
    return Part(say("What drives the forecast"), method, items)
