"""Where the table lies in a sheet or a text file: title rows, header rows, a row of units, then data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import zip_longest
from typing import Any

from tbmjax.site import units
from tbmjax.site.cells import NO_READING
from tbmjax.site.headers import Header, split_unit

SAMPLE_ROWS = 120  # at the top of a file, from which its layout is told
_EXCEL_DAY_0 = datetime(1899, 12, 31)
_VALUE = re.compile(
    r"[-+−(]?[.,]?\d[\d\s.,:/'’+\-TZeE年月日时分秒环%)]*([AaPp][Mm])?|R\s?\d+|#[A-Z/0]+[!?]?|\d+\W\w{3}\W\d.*"
)


@dataclass(frozen=True)
class LayoutConfig:
    """How the rows at the top of a file are told apart.

    Attributes:
        header_rows: The most that are merged into one header.
        value_share: Of its filled cells that make a row one of values. The rest may be remarks or names of shifts.
        value_rows: So many such rows in a row begin the data, since a title may hold a date or a number.
        unit_share: Of its filled cells that make a row one of units.
        header_share: Of the table's width that its headers fill. A title fills less.
    """

    header_rows: int = 4
    value_share: float = 0.4
    value_rows: int = 3
    unit_share: float = 0.5
    header_share: float = 0.7


CONFIG = LayoutConfig()


@dataclass(frozen=True)
class Layout:
    """The headers, the index of the first data row, and how many rows above the headers hold a title."""

    headers: list[Header]
    first_row: int
    titles: int


def as_typed(cell: Any) -> str:
    """A `cell` as it was typed. Hours past 24 come from a workbook as a duration, or as a day of January 1900."""
    if isinstance(cell, datetime) and (cell.year, cell.month) == (1900, 1):
        cell = cell.replace(tzinfo=None) - _EXCEL_DAY_0
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _holds_values(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not re.match(NO_READING, cell)]
    return sum(bool(_VALUE.fullmatch(cell)) for cell in filled) >= CONFIG.value_share * len(filled)


def _holds_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip("-—–/")]
    return bool(filled) and sum(units.is_unit(cell) for cell in filled) >= CONFIG.unit_share * len(filled)


def _paths(levels: list[list[str]]) -> list[list[str]]:
    """For each column, its names from the top header row down. A merged cell is filled only at its upper left."""
    paths = []
    spanning = [""] * len(levels)
    for cells in zip_longest(*levels, fillvalue=""):
        filled = [level for level, cell in enumerate(cells) if cell]
        if not filled:
            spanning = [""] * len(levels)
        else:
            spanning[filled[0] :] = cells[filled[0] :]
        paths.append(list(dict.fromkeys(name for name in spanning if name)))
        if filled:  # A column's own name spans no other.
            spanning[filled[-1]] = ""
    return paths


def _headers(levels: list[list[str]], unit_row: list[str]) -> list[Header]:
    """Several rows as one. A name that stands under more than one merged cell takes theirs in front."""
    paths = [path or [""] for path in _paths(levels)]
    repeats = Counter(path[-1] for path in paths)
    headers = []
    for path, unit in zip(paths, [*unit_row, *[""] * len(paths)], strict=False):
        *above, name = path
        header = Header(name, unit.strip("-—–/()[]（） "), tuple(above))
        if repeats[name] > 1 and above:
            header = replace(header, name=" ".join([*(split_unit(part)[0] for part in above), name]), leaf=name)
        headers.append(header)
    return headers


def _with_percent(headers: list[Header], body: list[list[str]]) -> list[Header]:
    """Cells such as 2.5% state their own unit."""
    signed = {column for row in body for column, cell in enumerate(row) if cell.endswith("%")}
    return [
        replace(header, unit="%") if column in signed and not header.stated_unit else header
        for column, header in enumerate(headers)
    ]


def find_layout(grid: Sequence[Sequence[Any]]) -> Layout | None:
    """The layout of a file, from the `grid` of its cells; None if it holds no table with headers and values."""
    rows = {index: [as_typed(cell) for cell in row] for index, row in enumerate(grid[:SAMPLE_ROWS])}
    filled = {index: sum(map(bool, row)) for index, row in rows.items() if any(row)}
    if not filled:
        return None
    order = list(filled)  # A place, below, counts only these rows, which are not blank.
    width = sorted(filled.values())[len(filled) // 2]

    @cache
    def holds_values(place: int) -> bool:
        return place >= len(order) or _holds_values(rows[order[place]])

    def is_wide(*places: int) -> bool:
        cells = zip_longest(*(rows[order[place]] for place in places if place >= 0))
        return sum(map(any, cells)) >= CONFIG.header_share * width

    def follows_header(place: int) -> bool:
        # A header may be all numbers, but then it is whole in one row.
        if holds_values(place - 1):
            return is_wide(place - 1)
        return is_wide(*range(place - CONFIG.header_rows, place))

    def begins_data(place: int) -> bool:
        return all(map(holds_values, range(place, place + CONFIG.value_rows))) and follows_header(place)

    first = next(filter(begins_data, range(1, len(order))), None)
    if first is None:
        return None
    above = order[:first]
    unit_row = []
    if len(above) > 1 and _holds_units(rows[above[-1]]):
        unit_row = rows[above.pop()]
    last = above.pop()
    levels = [rows[last]]
    while last - 1 in above and len(levels) < CONFIG.header_rows:
        upper = rows[last - 1]
        named = [any(cells) for cells in zip_longest(*levels)]
        completes = any(top and not name for top, name in zip_longest(upper, named))
        # Right above the headers, a row with several cells groups them; a title has one, at the left.
        if not (completes or (len(levels) == 1 and (filled[last - 1] > 1 or not upper[0]))):
            break
        levels.insert(0, upper)
        last = above.pop()
    if first + 1 < len(order) and not "".join(rows[order[first]]).strip("-—–/"):  # a rule, or a row of no units
        first += 1
    headers = _with_percent(_headers(levels, unit_row), [rows[index] for index in order[first:]])
    return Layout(headers, order[first], len(above))
