"""Excel and OpenDocument workbooks, read as their user sees them: visible sheets, merged cells and percentages."""

import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from tbmjax.errors import InputError
from tbmjax.site import tables
from tbmjax.site.cells import decimal_mark
from tbmjax.site.headers import Header
from tbmjax.site.layout import SAMPLE_ROWS, Layout, find_layout
from tbmjax.site.sections import FileOptions
from tbmjax.text import say

MAX_BYTES = 2**31
MAX_CELLS = 10**8
# A style that shows a percentage: the built-in formats 9 and 10, or one with the sign (ECMA-376, 18.8.30).
_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and the column of its first cell, and of its last


@dataclass(frozen=True)
class _Sheet:
    """A sheet that holds a table. Its `grid` starts at the cell A1."""

    name: str
    layout: Layout
    grid: list[list[Any]]

    @property
    def body(self) -> list[list[Any]]:
        return self.grid[self.layout.first_row :]


def _styles(path: Path) -> bytes | None:
    """The styles of an xlsx file; None of any other. Refuses one that would not fit in memory as a full grid."""
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        tables.refuse_beyond(path.name, sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes inside")
        for part in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(part) as stream:
                if extent := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096)):
                    columns = sum((letter - 64) * 26**place for place, letter in enumerate(extent[1][::-1]))
                    tables.refuse_beyond(path.name, columns * int(extent[2]), MAX_CELLS, "cells in a sheet")
        return archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else None


def _ods_merges(path: Path, sheet: str) -> list[Merge]:
    """The cells of an OpenDocument sheet that span several rows (ODF 1.3, part 3, 9.1). Calamine does not give them."""

    def count(element: ElementTree.Element, attribute: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{attribute}", 1))

    merges = []
    row = 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag == f"{_ODS_TABLE}table-row":
                column = 0
                for cell in element:
                    if (rows := count(cell, "rows-spanned")) > 1:
                        merges.append(((row, column), (row + rows - 1, column)))
                    column += count(cell, "columns-repeated")
                row += count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_ODS_TABLE}table":
                if element.get(f"{_ODS_TABLE}name") == sheet:
                    return merges
                merges = []
                row = 0
    return []


def _sheet(book: Any, path: Path, name: str) -> _Sheet | None:
    """A sheet's table, in which a cell that is merged over several rows counts for each; None if it has no table."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in OpenDocument
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merges = None
    grid = sheet.to_python(skip_empty_area=False)
    if (layout := find_layout(grid)) is None:
        return None
    if merges is None:
        has_blanks = any("" in row for row in grid[layout.first_row :])
        merges = _ods_merges(path, name) if has_blanks else []
    for (top, left), (bottom, _) in merges:
        if top >= layout.first_row and left < len(grid[0]):
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]
    return _Sheet(name, layout, grid)


def _percent_cells(path: Path, sheet: _Sheet, rows: int | None) -> dict[int, dict[int, bool]]:
    """By column and row, whether each number in the first rows of the body is shown as a percentage."""
    import openpyxl

    first = sheet.layout.first_row
    found: dict[int, dict[int, bool]] = {}
    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        cells = openpyxl.load_workbook(stream, read_only=True, data_only=True)[sheet.name]
        cells.reset_dimensions()
        for row in cells.iter_rows(min_row=first + 1, max_row=rows and first + rows):
            for cell in row:
                if isinstance(cell.value, int | float):
                    # A sign in quotes or after a backslash is only printed, and scales nothing.
                    scaled = "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format)
                    found.setdefault(cell.column - 1, {})[cell.row - 1] = scaled
    return {column: shown for column, shown in found.items() if any(shown.values())}


def _with_percentages(path: Path, sheet: _Sheet) -> _Sheet:
    """A cell that shows 2.5% holds 0.025. It is read as it is shown, in the unit %."""
    columns = _percent_cells(path, sheet, SAMPLE_ROWS)
    if not all(all(shown.values()) for shown in columns.values()):
        columns = _percent_cells(path, sheet, None)
    headers = list(sheet.layout.headers)
    for column, shown in columns.items():
        if column < len(headers) and headers[column].stated_unit in {"", "%"}:
            headers[column] = replace(headers[column], unit="%")
            for place, row in enumerate(sheet.body, sheet.layout.first_row):
                if isinstance(row[column], int | float) and shown.get(place, True):
                    row[column] *= 100
    return replace(sheet, layout=replace(sheet.layout, headers=headers))


def _sheets(path: Path, wanted: str | None) -> list[_Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as stream:  # From a stream, the library goes by the content and not by the suffix.
            book = CalamineWorkbook.from_filelike(stream)
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{path.name} has no sheet {wanted!r}. It has: {', '.join(book.sheet_names)}.")
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = [wanted] if wanted else visible
        return [sheet for name in names if (sheet := _sheet(book, path, name))]
    except InputError:
        raise
    except (CalamineError, ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read as a workbook ({error}). Save it again, or as CSV.") from None


def workbook_table(path: Path, options: FileOptions, suits_fn: Callable[[list[Header]], bool]) -> tables.Table:
    """Open the table in a workbook.

    Args:
        path: An xlsx, xls or ods file.
        options: The project's sheet and decimal mark, if it gives them.
        suits_fn: Says of a sheet's headers whether it is the one to read. The first visible such sheet is taken.

    Raises:
        InputError: It is damaged or too large, holds no table, or has its table on several sheets.
    """
    try:
        styles = _styles(path)
    except (RuntimeError, ValueError) as error:  # how zipfile refuses a part that is encrypted or packed otherwise
        raise error if isinstance(error, InputError) else tables.unreadable(path.name, error) from None
    if not (sheets := _sheets(path, options.sheet)):
        raise tables.no_table(path.name)
    chosen = max(sheets, key=lambda sheet: suits_fn(sheet.layout.headers))
    notes = []
    for other in (sheet for sheet in sheets if sheet is not chosen):
        rows = set(map(tuple, other.body))
        if other.layout.headers == chosen.layout.headers and 2 * len(rows - set(map(tuple, chosen.body))) > len(rows):
            raise InputError(
                f"{path.name}: the sheets {chosen.name!r} and {other.name!r} have the same headers and different rows. "
                "Put the rows on one sheet, or name the sheet in the project file."
            )
        notes.append(
            say("The sheet {sheet} was read, and the sheet {other} was not.", sheet=chosen.name, other=other.name)
        )
    if styles and _PERCENT_STYLE.search(styles):
        try:
            chosen = _with_percentages(path, chosen)
        except (SyntaxError, LookupError, TypeError, ValueError) as error:  # how openpyxl meets a damaged part
            raise tables.unreadable(path.name, error) from None
    body = chosen.body
    texts = (cell for row in body[:SAMPLE_ROWS] for cell in row if isinstance(cell, str))
    decimal = options.decimal or decimal_mark(texts, None)

    def read(columns: list[int]) -> tuple[list[pa.Array], int]:
        return [tables.as_array([row[column] for row in body], decimal) for column in columns], 0

    layout = chosen.layout
    return tables.Table(
        path.name, layout.headers, read, decimal, layout.titles, tuple(notes), hides_percent=styles is None
    )
