"""A table as columns of raw cells, whatever holds it. Only the columns that are asked for are read."""

import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from tbmjax.errors import InputError
from tbmjax.site.headers import Header
from tbmjax.site.layout import as_typed

MAX_COLUMNS = 5_000
MAX_ROWS = 50_000_000
READ_ERRORS = (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile, pa.ArrowException)


@dataclass(frozen=True)
class Table:
    """A table whose headers are known.

    Attributes:
        name: The file's name.
        headers: One for each column.
        read_fn: Takes column numbers, and gives their cells and the count of cut-off rows that it dropped.
        decimal: The decimal mark of numbers in text; None if nothing proves one.
        titles: How many title rows stand above the headers.
        notes: What a user should know of the reading.
        hides_percent: Whether a cell that shows 2.5% is read as 0.025 with no sign of its format.
    """

    name: str
    headers: list[Header]
    read_fn: Callable[[list[int]], tuple[list[pa.Array], int]]
    decimal: str | None = "."
    titles: int = 0
    notes: tuple[str, ...] = ()
    hides_percent: bool = False


def refuse_beyond(name: str, count: float, limit: int, what: str) -> None:
    """Refuse the file `name` if its `count` of `what`, such as "rows", is above the `limit`.

    Raises:
        InputError: It is.
    """
    if count > limit:
        raise InputError(f"{name} has {count:,.0f} {what}; the limit is {limit:,}. Export a smaller part of it.")


class NoTableError(InputError):
    """A file has no rows of values."""


def no_table(name: str) -> NoTableError:
    """The error for a file `name` without headers and values."""
    return NoTableError(f"{name} holds no table: it needs a row of headers with rows of values under it.")


def unreadable(name: str, error: Exception) -> InputError:
    """A library's `error` in reading the file `name`, as a message for the user."""
    if isinstance(error, UnicodeError):
        return InputError(f"{name} is not all in one encoding ({error}). Name it in the project file, under [file].")
    return InputError(f"{name} cannot be read ({error}). Check that it is a whole CSV, Excel or Parquet file.")


def as_array(cells: Sequence[Any], decimal: str | None) -> pa.Array:
    """Python `cells` as numbers if all are, and otherwise as text with the given `decimal` mark."""
    cells = [None if isinstance(cell, str) and not cell else cell for cell in cells]
    if all(cell is None or isinstance(cell, int | float) for cell in cells):
        return pa.array([None if cell is None else float(cell) for cell in cells], pa.float64())

    def text(cell: Any) -> str:
        return as_typed(cell).replace(".", decimal or ".") if isinstance(cell, float) else as_typed(cell)

    return pa.array([None if cell is None else text(cell) for cell in cells], pa.string())


def _plain(cells: pa.Array) -> pa.Array:
    """Categories as their values, and any type that is no number, time or text as Python shows it."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type) or pa.types.is_string(cells.type):
        return cells
    return cells.cast(pa.string()) if pa.types.is_large_string(cells.type) else as_array(cells.to_pylist(), ".")


def parquet_table(path: Path) -> Table:
    """Open the Parquet file at `path`."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    refuse_beyond(path.name, file.metadata.num_rows, MAX_ROWS, "rows")
    names = file.schema_arrow.names

    def read(columns: list[int]) -> tuple[list[pa.Array], int]:
        return [_plain(cells) for cells in file.read([names[column] for column in columns]).columns], 0

    return Table(path.name, [Header(name) for name in names], read)


def frame_table(frame: pd.DataFrame) -> Table:
    """A `frame` as a table. A named index counts as columns, and levels of headers as merged cells."""
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()

    def cells(column: pd.Series) -> pa.Array:
        if column.dtype.kind in "Oc" and not isinstance(column.dtype, pd.StringDtype):
            return as_array(column.astype(object).where(column.notna(), None).tolist(), ".")
        return _plain(pa.array(column, from_pandas=True))

    def header(name: Any) -> Header:
        *above, last = (str(level).strip() for level in (name if isinstance(name, tuple) else (name,)))
        return Header(last, above=tuple(above))

    headers = [header(name) for name in frame.columns]
    return Table("the DataFrame", headers, lambda columns: ([cells(frame.iloc[:, i]) for i in columns], 0))
