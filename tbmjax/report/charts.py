"""Charts as plain Plotly specifications, so that writing a page does not import Plotly."""

from dataclasses import dataclass, field
from html import escape
from typing import Any, Self

import numpy as np

from tbmjax.report.language import Label, label, name_in

COLOURS = ("#0b6fb8", "#d9690f", "#2b8a57", "#8a4fb5", "#a3790a", "#128a96", "#c2457f", "#5a6472")
RED = "#c22f2f"
GREY = "#8a919c"
BLACK = "#1c222b"
TOP_DOWN = {"autorange": "reversed", "type": "category", "dtick": 1}  # an axis of names, with the first at the top
_MOST_POINTS = 4000
_MOST_SPANS = 300
_NAME_HEIGHT = 15  # px for each name on an axis
_FRAME_HEIGHT = 170  # px for the legend, the margins and the other axis


def _listed(values: Any) -> list:
    """An array for JSON: rounded, with None for NaN."""
    array = np.asarray(values)
    if array.dtype.kind in "fiub":
        array = np.where(np.isfinite(array), np.round(array.astype(float), 4), np.array(None))
    return array.tolist()


def _thinned(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """A long series as the lowest and the highest point of each stretch, so that no peak is lost."""
    x = np.asarray(x)
    y = np.asarray(y, float)
    if len(y) <= _MOST_POINTS:
        return x, y
    size = 2 * len(y) // _MOST_POINTS + 1
    filled = np.nan_to_num(y, nan=np.nanmedian(y))
    stretches = np.pad(filled, (0, -len(y) % size), "edge").reshape(-1, size)
    extremes = np.stack([stretches.argmin(1), stretches.argmax(1)]) + size * np.arange(len(stretches))
    kept = np.unique(extremes).clip(max=len(y) - 1)
    return x[kept], y[kept]


def _escaped(text: Label, language: str) -> str:
    """Plotly reads tags and links in a label, so a user's text is escaped."""
    return escape(label(text, language), quote=False)


@dataclass
class Chart:
    """One chart. Each method that draws adds to it and gives it back, and a `name` of "" stays out of the legend.

    Attributes:
        title, x_label, y_label: Each is text, or a pair of a name and its unit.
        traces, shapes, layout: As Plotly has them. `layout` overrides the usual one.
    """

    title: Label
    x_label: Label = ""
    y_label: Label = ""
    traces: list[dict] = field(default_factory=list)
    shapes: list[dict] = field(default_factory=list)
    layout: dict[str, Any] = field(default_factory=dict)

    def add(self, **trace: Any) -> Self:
        """Any of Plotly's traces. Its `labels`, if it has any, are translated and become its y."""
        self.traces.append(
            {key: _listed(value) if hasattr(value, "__array__") else value for key, value in trace.items()}
        )
        return self

    def line(
        self, x: Any, y: Any, name: Any, colour: str = COLOURS[0], *, mode: str = "lines", dash: str = "solid"
    ) -> Self:
        """A series; `mode` and `dash` are Plotly's."""
        x, y = _thinned(x, y)
        return self.add(
            type="scatter",
            x=x,
            y=y,
            name=name,
            mode=mode,
            showlegend=bool(name),
            line={"color": colour, "dash": dash, "width": 1.8},
            marker={"color": colour, "size": 6},
        )

    def band(self, x: Any, lower: Any, upper: Any, name: Any, colour: str = COLOURS[0]) -> Self:
        """The area between two series."""
        x_lower, lower = _thinned(x, lower)
        x_upper, upper = _thinned(x, upper)
        return self.add(
            type="scatter",
            x=np.append(x_lower, x_upper[::-1]),
            y=np.append(lower, upper[::-1]),
            mode="none",
            fill="toself",
            fillcolor=colour,
            opacity=0.2,
            name=name,
            showlegend=bool(name),
            hoverinfo="skip",
        )

    def bars(self, labels: Any, values: Any, name: Any = "", colour: str = COLOURS[0]) -> Self:
        """Horizontal bars, the first at the top."""
        self.layout["yaxis"] = TOP_DOWN
        return self.add(
            type="bar",
            orientation="h",
            labels=list(labels),
            x=np.asarray(values, float),
            name=name,
            showlegend=bool(name),
            marker={"color": colour},
        )

    def limit(self, value: float, name: Any, colour: str = RED, *, both_ways: bool = False, dash: str = "dash") -> Self:
        """A horizontal line at `value`, and with `both_ways` another at its negative."""
        line = {"type": "line", "line": {"color": colour, "dash": dash, "width": 1.2}, "name": name}
        across = {"xref": "paper", "x0": 0, "x1": 1}
        self.shapes.append(line | across | {"y0": float(value), "y1": float(value), "showlegend": True})
        if both_ways:
            self.shapes.append(line | across | {"y0": -float(value), "y1": -float(value), "showlegend": False})
        return self

    def spans(self, ends: Any, name: Any) -> Self:
        """Shade from the first to the last ring or row of each pair of `ends`."""
        shade = {"type": "rect", "fillcolor": RED, "opacity": 0.13, "line": {"width": 0}, "name": name}
        for index, (start, end) in enumerate(ends[:_MOST_SPANS]):
            place = {"yref": "paper", "y0": 0, "y1": 1, "x0": float(start) - 0.5, "x1": float(end) + 0.5}
            self.shapes.append(shade | place | {"showlegend": index == 0})
        return self

    @property
    def least_height(self) -> int:
        """The height [px] at which the names on the y axis do not overlap."""
        names = {name for trace in self.traces for name in trace.get("labels", ())}
        return _FRAME_HEIGHT + _NAME_HEIGHT * len(names)

    def _axis(self, name: str, title: Label, language: str) -> dict[str, Any]:
        usual = {"automargin": True, "gridcolor": "#e6e8ec", "zerolinecolor": "#c9cdd4"}
        return {"title": {"text": _escaped(title, language)}} | usual | self.layout.get(name, {})

    def specification(self, language: str = "en") -> dict[str, Any]:
        """Plotly's `data` and `layout`, without the title."""
        traces = [trace | {"name": _escaped(trace.get("name", ""), language)} for trace in self.traces]
        for trace in traces:
            if "labels" in trace:
                trace["y"] = [_escaped(name, language) for name in trace.pop("labels")]
            if trace["type"] == "heatmap":  # Its columns may be names, which are escaped already.
                trace["x"] = [name_in(name, language) for name in trace["x"]]
        layout = {
            "margin": {"l": 55, "r": 15, "t": 30, "b": 45},
            "font": {"size": 12},
            "plot_bgcolor": "white",
            "separators": ".,",
            "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02},
            "shapes": [shape | {"name": _escaped(shape["name"], language)} for shape in self.shapes],
            **self.layout,
            "xaxis": self._axis("xaxis", self.x_label, language),
            "yaxis": self._axis("yaxis", self.y_label, language),
        }
        return {"data": traces, "layout": layout}

    def titled(self, suffix: str, language: str) -> dict[str, Any]:
        """The `specification` with the title and a `suffix` in it, for a figure that stands alone."""
        found = self.specification(language)
        found["layout"]["title"] = _escaped(self.title, language) + suffix
        found["layout"]["margin"]["t"] = 100
        return found
