"""Figures and HTML pages from the jobs' results.

There are two kinds of page. The ring sheet, in `sheet`, is what a shift acts on. Every other result has a `page` of
charts and tables, which a function in one of the modules imported below chooses by the result's type.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tbmjax import site
from tbmjax.report import (  # noqa: F401 (each registers its reports)
    alarms,
    clearance,
    evaluations,
    explanations,
    page,
    papers,
    pipes,
    posture,
    studies,
)
from tbmjax.report import sheet as sheet_page
from tbmjax.report.charts import Chart
from tbmjax.report.evaluations import units_of
from tbmjax.report.language import LANGUAGES, cell, label, translate
from tbmjax.report.sheet import HEARTBEAT
from tbmjax.results import Result
from tbmjax.sheet import RingSheet, ShieldAdvice
from tbmjax.simulate import Simulation

__all__ = ["HEARTBEAT", "LANGUAGES", "cell", "figures", "html", "label", "translate", "units_of", "write"]

_DETAILS = "details.html"


def _sheet_of(result: Result) -> RingSheet | None:
    if isinstance(result, ShieldAdvice):
        return RingSheet.of_advice(result)
    return result if isinstance(result, RingSheet) else None


def figures(result: Result, language: str = "en") -> list[Any]:
    """The charts of a `result` as Plotly figures, for a notebook. A ring sheet gives those of its lead.

    Raises:
        InputError: If there is no such `language`, or no report on such a result.
    """
    from plotly.graph_objects import Figure

    if isinstance(result, RingSheet):
        return figures(result.lead, language) if result.lead else []
    mark = f" ({label('simulated', language)})" if result.simulated else ""
    charts = [item for item in page.part_of(result).items if isinstance(item, Chart)]
    return [Figure(chart.titled(mark, language)) for chart in charts]


def html(*results: Result, language: str = "en") -> str:
    """One page that opens offline: the ring sheet for a single sheet or piece of advice, else charts and tables.

    Raises:
        InputError: If there is no such `language`, or no report on such a result.
    """
    if len(results) == 1 and (sheet := _sheet_of(results[0])):
        return sheet_page.render(sheet, language)
    return page.render(results, language)


def write(
    folder: str | Path,
    *results: Result,
    language: str = "en",
    inputs: Iterable[Any] = (),
    sheet: RingSheet | None = None,
    live: bool = False,
) -> list[Path]:
    """Write report.html, metrics.json for the first result, and the tables of all the `results`.

    If the first is advice or a ring sheet, report.html is the ring sheet, and the charts and tables go to details.html.

    Args:
        folder: Where to. Nothing in it is written over but earlier outputs.
        results: What the jobs gave back.
        language: One of `LANGUAGES`.
        inputs: The paths that were read, which are never written over.
        sheet: The ring sheet to show, in place of the first result's own.
        live: Whether the ring sheet is being kept up to date, so that an open page is to reload itself.

    Returns:
        The files, with report.html first.

    Raises:
        InputError: If a name is taken by another file, or the folder cannot be written.
    """
    files: dict[str, Any] = {}
    if sheet := sheet or _sheet_of(results[0]):
        detailed = [result for result in results if not isinstance(result, RingSheet)]
        files["report.html"] = sheet_page.render(sheet, language, live=live, details=_DETAILS if detailed else None)
        if detailed:
            files[_DETAILS] = page.render(detailed, language)
    else:
        files["report.html"] = page.render(results, language)
    files["metrics.json"] = results[0].as_json()
    for result in results:
        files |= result.files()
    drives = [result for result in results if isinstance(result, Simulation)]
    kept = list(files) if len(drives) == len(results) else [name for drive in drives for name in drive.files()]
    site.write_outputs(folder, files, inputs, simulation=kept)
    return [Path(folder) / name for name in files]
