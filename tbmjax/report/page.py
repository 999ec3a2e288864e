"""A page of charts and tables that opens offline: the answer and its warnings first, and the method and notes last."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from importlib.resources import files
from typing import Any

import pandas as pd

from tbmjax.errors import InputError
from tbmjax.report.charts import Chart
from tbmjax.report.language import Label, cell
from tbmjax.report.templating import template
from tbmjax.results import Result

_MOST_ROWS = 200


@dataclass(frozen=True)
class Table:
    """A table on a page.

    Attributes:
        title: What it shows.
        rows: Empty columns are left out, and so is a table without rows.
        folded: Whether the reader must open it.
        units: Of its columns. A name that ends in its unit, such as gap_mm, needs none.
    """

    title: Label
    rows: pd.DataFrame
    folded: bool = False
    units: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """What a page shows of one result: a `title`, the `method` in a few sentences, and its charts and tables."""

    title: str
    method: str
    items: Sequence[Chart | Table]


@singledispatch
def part_of(result: Any) -> Part:
    """The report on a result. Each type of result registers its own with `@part_of.register`."""
    raise InputError(
        f"A {type(result).__name__} has no report. Give what a job's evaluate, predict, advise, explain or detect "
        "returns."
    )


def _shown_table(table: Table, language: str) -> dict[str, Any]:
    rows = table.rows.dropna(axis=1, how="all")
    shown = rows.head(_MOST_ROWS).astype(object)
    return {
        "title": table.title,
        "head": [(name, table.units[str(name)]) if table.units.get(str(name)) else name for name in rows],
        "numeric": [kind.kind in "fiu" for kind in rows.dtypes],
        "cells": [[cell(value, language) for value in row] for row in shown.itertuples(index=False)],
        "folded": table.folded,
        "more": len(rows) - len(shown),
    }


def _shown_items(part: Part, language: str) -> list[dict[str, Any]]:
    """Each chart and table as the template takes it."""
    shown = []
    for item in part.items:
        if isinstance(item, Chart):
            shown.append({"title": item.title, "chart": item.specification(language), "height": item.least_height})
        elif len(item.rows):
            shown.append(_shown_table(item, language))
    return shown


def render(results: Sequence[Result], language: str) -> str:
    """One HTML file with the part of each result."""
    parts = [part_of(result) for result in results]
    return template("page.html", language).render(
        parts=[(result, part, _shown_items(part, language)) for result, part in zip(results, parts, strict=True)],
        plotly=files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
    )
