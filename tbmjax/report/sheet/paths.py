"""The lower half of a shield's sheet: the paths, the last forecasts against what happened, and the trade-offs."""

from itertools import cycle

import numpy as np
import pandas as pd

from tbmjax.clearance import ClearanceAdvice
from tbmjax.report.sheet.outlook import Outlook
from tbmjax.report.sheet.pieces import Grid, Panel
from tbmjax.report.sheet.plot import Plot, padded
from tbmjax.sheet import ShieldAdvice
from tbmjax.shield import OUTLOOK_RINGS, Standing
from tbmjax.shield.wording import offset
from tbmjax.site import AXES
from tbmjax.text import say

_LASTING_RINGS = 5  # The scale is set by the median of so many readings, so that no spike sets it.
_LEAST_RANGE = 4.0  # mm on an axis, so that a trifle does not look large
_ROOM = 1.2  # of the scale beyond what it must show


def _direction(axis: int, size: float) -> str:
    if size == 0:
        return say("line")
    if axis == 0:
        return say("{size:g} right", size=size) if size > 0 else say("{size:g} left", size=-size)
    return say("{size:g} high", size=size) if size > 0 else say("{size:g} low", size=-size)


def _reach(history: pd.DataFrame, outlooks: dict[str, Outlook], limit: float) -> float:
    """How far from the line the scale runs [mm]."""
    lasting = history.rolling(_LASTING_RINGS, min_periods=3).median().abs().max()
    expected = [outlook.mean[history.columns].abs().to_numpy().max() for outlook in outlooks.values()]
    return _ROOM * float(np.nanmax([limit, *lasting, *expected]))


def path_panel(axis: int, standing: Standing, outlooks: dict[str, Outlook], numbered: bool) -> Panel:
    """Head and tail in plan (`axis` 0) or in profile (1), against the rings, which may be `numbered`."""
    names = {end: f"{end}_{AXES[axis]}" for end in ("head", "tail")}
    history = standing.deviations[list(names.values())]
    reach = _reach(history, outlooks, standing.deviation_limit)
    last = history.index[-1]
    plot = Plot(
        x_range=(history.index.min(), history.index.max() + OUTLOOK_RINGS),
        # In plan the drive runs to the right of the page, so its left is at the top.
        y_range=(reach, -reach) if axis == 0 else (-reach, reach),
        x_label=say("ring") if numbered else say("rings after the last one logged"),
        y_label=say("mm"),
        y_text_fn=lambda size: _direction(axis, size),
    )
    plot.level(standing.deviation_limit, "limit")
    plot.level(-standing.deviation_limit, "limit")
    for end, name in names.items():
        now = history[name].ffill().iloc[-1]
        for rank, outlook in enumerate(outlooks.values()):
            rings = np.append(last, last + outlook.mean.index)
            mean = np.append(now, outlook.mean[name])
            if rank == 0 and np.isfinite(now):
                width = np.append(0, outlook.width[name])
                plot.band(rings, mean - width, mean + width, end)
            plot.line(rings, mean, f"{end} {'dotted' if rank else 'dashed'}")
        plot.line(history.index, history[name], end)
    plot.drawing.legend = {"head": say("head"), "tail": say("tail"), "limit": say("limit")}
    if outlooks:
        plot.drawing.legend["plain dashed"] = say("expected, with its 90% range")
    if len(outlooks) > 1:
        plot.drawing.legend["plain dotted"] = say("no change")
    return Panel(AXES[axis], say("Path in plan") if axis == 0 else say("Path in profile"), plot.drawing)


def record_panel(record: pd.DataFrame) -> Panel:
    """From a `Standing.track_record`."""
    titles = {
        "head_horizontal": say("Head ↔"),
        "head_vertical": say("Head ↕"),
        "tail_horizontal": say("Tail ↔"),
        "tail_vertical": say("Tail ↕"),
        "gap_horizontal": say("Gaps ↔"),
        "gap_vertical": say("Gaps ↕"),
    }
    rows = []
    for name, row in record.iterrows():
        axis = AXES.index(str(name).partition("_")[2])
        last_ring = ["–" if np.isnan(size) else offset(axis, size) for size in (row.forecast, row.measured)]
        misses = [say("{size:.1f} mm", size=size) for size in (row.error, row.last_value_error)]
        rows.append([titles[str(name)], *last_ring, *misses])
    head = ["", say("Last forecast"), say("Measured"), say("Mean miss"), say("Mean move")]
    caption = say(
        "One ring ahead, with the settings that were then used; means of {rings:.0f} rings. A forecast helps where it "
        "misses by less than the shield moves.",
        rings=record.rings.max(),
    )
    return Panel("record", say("The last forecasts, and what happened"), Grid(head, rows), caption)


def trade_off_panel(advice: ShieldAdvice) -> Panel:
    """The other plans that were weighed, with the advised one marked."""
    if isinstance(advice, ClearanceAdvice):
        return _keys_panel(advice.keys[advice.keys.allowed])
    front = advice.front
    distance = np.sqrt((front.horizontal**2 + front.vertical**2) / 2)
    x_label = say("largest change of a pressure ({unit})", unit=next(iter(advice.units.values())))
    y_label = say("expected path off the line (mm)")
    plot = Plot(padded(front.adjustment), padded(distance), x_label, y_label)
    plot.dots(front.adjustment, distance, "plain")
    plot.mark(front.adjustment[front.picked].iloc[0], distance[front.picked].iloc[0], say("advised"))
    return Panel("trade-offs", say("The advice beside other good plans"), plot.drawing)


def _keys_panel(plans: pd.DataFrame) -> Panel:
    """The best plan that begins with each allowed key. The first is the advised one."""
    x = plans.deviation_mm
    x_label = say("largest deviation ahead (mm)")
    if x.isna().all():
        x = plans.stroke_difference_mm.fillna(0.0)
        x_label = say("stroke difference ahead (mm)")
    y = plans.smallest_gap_mm
    plot = Plot(padded(x, _LEAST_RANGE), padded(y, _LEAST_RANGE), x_label, say("smallest gap ahead (mm)"))
    # Neighbours are named on opposite sides, so that their names do not overlap.
    for index, side in zip(y.iloc[1:].sort_values(ascending=False).index, cycle((-1, 1))):
        plot.label(x[index], y[index], str(plans.key[index]), side)
    plot.mark(x.iloc[0], y.iloc[0], say("advised: key {position}", position=plans.key.iloc[0]))
    return Panel("trade-offs", say("The advice beside the other keys"), plot.drawing)
