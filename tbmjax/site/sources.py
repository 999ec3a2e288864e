"""From a file, a folder or a DataFrame to the cells of its data rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from tbmjax.errors import InputError
from tbmjax.site import cells, delimited, rows, tables, workbooks
from tbmjax.site import headers as spelling
from tbmjax.site.sections import FileOptions
from tbmjax.text import say

if TYPE_CHECKING:
    from jaxtyping import Float


Source: TypeAlias = str | Path | pd.DataFrame
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods")
COLUMNS_AT_ONCE = 100  # that are read where all of a wide table must be looked through
_HIDDEN = (".", "~$")  # how the names of hidden files and of a spreadsheet's locks begin
_CONTAINERS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how a zip archive and an OLE file begin


def _open_table(path: Path, options: FileOptions, suits_fn: Callable) -> tables.Table:
    """Exports often carry the wrong suffix, so a file is told by its first bytes."""
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path.")
        with path.open("rb") as stream:
            signature = stream.read(4)
        if signature in _CONTAINERS:
            table = workbooks.workbook_table(path, options, suits_fn)
        elif signature == b"PAR1":
            table = tables.parquet_table(path)
        else:
            table = delimited.text_table(path, options, packed=signature.startswith(b"\x1f\x8b"))
    except tables.READ_ERRORS as error:
        raise tables.unreadable(path.name, error) from None
    tables.refuse_beyond(path.name, len(table.headers), tables.MAX_COLUMNS, "columns")
    return table


def is_table(entry: Path) -> bool:
    """Whether an `entry` of a folder is read as part of its log."""
    return not entry.name.startswith(_HIDDEN) and entry.suffix.lower() in SUFFIXES and entry.is_file()


def open_tables(source: Source, options: FileOptions, suits_fn: Callable, notes: list[str]) -> list[tables.Table]:
    """The table of a file or a DataFrame, or those of a folder in the order of their names.

    Args:
        source: What to open.
        options: The project's `[file]`.
        suits_fn: Says of a sheet's headers whether it is the one to read.
        notes: What a user should know of the reading is added to it.

    Raises:
        InputError: There is no such file, it cannot be read, or it holds no table.
    """
    if isinstance(source, pd.DataFrame):
        return [tables.frame_table(source)]
    if not isinstance(source, str | PathLike):
        raise InputError(f"A log is a file's path or a DataFrame, not a {type(source).__name__}.")
    path = Path(source)
    paths = [path]
    if path.is_dir():
        listed = [entry for entry in path.iterdir() if not entry.name.startswith(_HIDDEN)]
        paths = list(filter(is_table, listed))
        paths.sort(key=lambda entry: re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.name))
        if not paths:
            raise InputError(f"The folder {path} holds no table. It needs files that end in {', '.join(SUFFIXES)}.")
        if len(listed) > len(paths):
            notes.append(say("Entries of the folder that are not tables: {count}.", count=len(listed) - len(paths)))
    found = []
    empty = []
    for entry in paths:
        try:
            found.append(_open_table(entry, options, suits_fn))
        except tables.NoTableError:  # a logger makes a ring's file before it has a row for it
            empty.append(entry.name)
    if not found:
        raise tables.no_table(empty[0])
    if empty:
        notes.append(say("Files of the folder that have no rows: {names}.", names=", ".join(empty)))
    notes += dict.fromkeys(note for table in found for note in table.notes)
    return found


def _same_columns(table: tables.Table, first: tables.Table, places: list[int]) -> list[int]:
    """Where a later file of a folder has the columns at `places` of the `first`."""
    if table.headers == first.headers:
        return places
    names = [first.headers[place].name for place in places]
    matches = [spelling.find(table.headers, name) for name in names]
    if lacking := [name for name, match in zip(names, matches, strict=True) if len(match) != 1]:
        raise InputError(f"{table.name} lacks the column {lacking[0]!r} of {first.name}. Move it away.")
    own = [match[0] for match in matches]
    if [table.headers[place].stated_unit for place in own] != [first.headers[place].stated_unit for place in places]:
        raise InputError(f"{table.name} states other units than {first.name}. Export them alike.")
    return own


def _other_columns(table: tables.Table, read: list[int]) -> Iterator[list[pa.Array]]:
    """The columns that were not `read`, a batch at a time."""
    unread = [place for place in range(len(table.headers)) if place not in read]
    for first in range(0, len(unread), COLUMNS_AT_ONCE):
        yield table.read_fn(unread[first : first + COLUMNS_AT_ONCE])[0]


class Cells:
    """The data rows of some columns of one table or several.

    Args:
        found: The tables, which must all have those columns.
        places: The columns' numbers in the first table. Its first column is always read, since it labels totals.
        keys: Those of the ring and the time.

    Attributes:
        parts: For each table, the cells by their place.
        lengths: Each table's count of data rows.
        dropped: How many rows were no data, by kind.

    Raises:
        InputError: A table cannot be read, differs from the first, or has no rows or too many.
    """

    def __init__(self, found: list[tables.Table], places: list[int], keys: Sequence[int] = ()) -> None:
        self.tables = found
        self.dropped = Counter(title=sum(table.titles for table in found))
        self.parts: list[dict[int, pa.Array]] = []
        places = sorted({0, *places}) if found[0].headers else []
        self.places = places
        names = [found[0].headers[place].name for place in places]
        for table in found:
            own = _same_columns(table, found[0], places)
            try:
                columns, cut_off = table.read_fn(own)
            except tables.READ_ERRORS as error:
                raise tables.unreadable(table.name, error) from None
            if not columns or not len(columns[0]):
                raise InputError(f"{table.name} has no rows of values.")
            self.dropped["footer"] += cut_off
            others = _other_columns(table, own)
            keep = rows.data_rows(columns, names, [places.index(key) for key in keys], others, self.dropped)
            if not keep.all():
                columns = [column.filter(keep) for column in columns]
            self.parts.append(dict(zip(places, columns, strict=True)))
        self.lengths = [len(part[0]) for part in self.parts]
        if not 0 < sum(self.lengths) <= tables.MAX_ROWS:
            raise InputError(
                f"{found[0].name} has {sum(self.lengths):,} data rows; it may have 1 to {tables.MAX_ROWS:,}."
            )

    def numbers(self, place: int, family: str = "", percent: bool = False) -> Float[np.ndarray, " rows"]:
        """The column at `place` of all tables, as `cells.numbers` reads it with `family` and `percent`.

        Raises:
            CellError: A cell is no number. Its position counts through all tables.
        """
        found = []
        for table, part in zip(self.tables, self.parts, strict=True):
            try:
                found.append(cells.numbers(part[place], table.decimal, family, percent))
            except cells.CellError as error:
                error.position += sum(map(len, found))
                raise
        return found[0] if len(found) == 1 else np.concatenate(found)

    def joined(self, place: int) -> pa.ChunkedArray:
        """The cells at `place` of all tables, as text if their types differ."""
        parts = [part[place] for part in self.parts]
        if len({part.type for part in parts}) > 1:
            parts = [part.cast(pa.string()) for part in parts]
        return pa.chunked_array([chunk for part in parts for chunk in getattr(part, "chunks", [part])], parts[0].type)

    def describe(self, error: cells.CellError, header: str) -> str:
        """An `error` in the column `header`, with its row and, in a folder, its file."""
        part = int(np.searchsorted(np.cumsum(self.lengths), error.position, "right"))
        within = f" of {self.tables[part].name}" if len(self.tables) > 1 else ""
        return f"row {error.position - sum(self.lengths[:part])}{within}, column {header!r}: {error}"
