"""CSV and other delimited text, plain or in gzip. Arrow parses all of it."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tbmjax.errors import InputError
from tbmjax.site import tables
from tbmjax.site.cells import decimal_mark
from tbmjax.site.layout import SAMPLE_ROWS, find_layout
from tbmjax.site.sections import FileOptions

if TYPE_CHECKING:
    from jaxtyping import Int


MAX_BYTES = 2**39
_SAMPLE_BYTES = 2**19  # at the start, from which the layout is told
_PROBE_BYTES = 2**15  # from which the encoding, and how well the text packs, are told
_BLOCK_BYTES = 2**22  # that one of Arrow's threads parses at a time
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")


def _unpadded(text: str, delimiter: str) -> str:
    """Without the spaces that align columns, which would be cells of their own or hide a quote."""
    if delimiter == " ":
        return re.sub(r"(?m)^ +| +$|(?<= ) +", "", text)
    return re.sub(rf'(?<=[{delimiter}]) +"', '"', text)


def _as_text(text: str, delimiter: str, width: int, other_width_fn: Callable | None = None) -> pa.Table:
    """Every cell as text. `other_width_fn` is called with each row that has not `width` cells."""
    names = [str(column) for column in range(width)]
    content = text.encode()
    return pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(content) + 1, 2**30)),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=other_width_fn
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )


def _by_width(text: str, delimiter: str, usual: int) -> list[tuple[Int[np.ndarray, " rows"], pa.Table]]:
    """Arrow wants rows of one width, so this gives a table for each width, with the positions of its rows."""
    others = defaultdict(list)

    def set_aside(row: Any) -> str:
        others[row.actual_columns].append((row.number - 1, row.text))
        return "skip"

    table = _as_text(text, delimiter, usual, set_aside)
    found = []
    for width, rows in others.items():
        lines = "".join(f"{line}\n" for _, line in rows)
        found.append((np.array([place for place, _ in rows]), _as_text(lines, delimiter, width)))
    aside = [place for places, _ in found for place in places]
    return [(np.delete(np.arange(len(table) + len(aside)), aside), table), *found]


def _grid(lines: list[str], delimiter: str) -> list[list[str]]:
    """A few `lines` as rows of cells."""
    rows: dict[int, list[str]] = {}
    for places, table in _by_width(_unpadded("".join(lines), delimiter), delimiter, 1):
        cells = zip(*(column.to_pylist() for column in table.columns), strict=True)
        rows |= {place: [cell or "" for cell in row] for place, row in zip(places, cells, strict=True)}
    return [rows[place] for place in sorted(rows)]


def _delimiter(lines: list[str]) -> str:
    """The first one that parts most lines into cells. A comma may be a decimal mark."""
    filled = [re.sub(r'"[^"]*"', "x", line).strip(" \n") for line in lines if line.strip()]
    for mark in "\t;|, ":
        if sum(mark in line for line in filled) > len(filled) / 2:
            return mark
    return ","


@dataclass(frozen=True)
class _Body:
    """The rows under the headers.

    Attributes:
        skipped: How many lines stand above them.
        columns: How many headers there are.
        width: How many cells most rows have.
        quoted: Whether the first rows hold quotes.
        padded: Whether they are aligned with spaces.
    """

    path: Path
    open_fn: Callable[[], Any]
    encoding: str
    delimiter: str
    decimal: str | None
    skipped: int
    columns: int
    width: int
    quoted: bool
    padded: bool

    def read(self, columns: list[int]) -> tuple[list[pa.Array], int]:
        """As `Table.read_fn`."""
        if self.width >= self.columns and not self.padded and (found := self._even_rows(columns)) is not None:
            return found, 0
        return self._any_rows(columns)

    def _even_rows(self, columns: list[int]) -> list[pa.Array] | None:
        """The quick way, on all cores. None unless the rows are all alike."""
        names = [str(column) for column in range(self.width)]
        try:
            with self.open_fn() as stream:
                table = pyarrow.csv.read_csv(
                    stream,
                    pyarrow.csv.ReadOptions(
                        skip_rows=self.skipped,
                        column_names=names,
                        encoding=self.encoding.removesuffix("-sig"),
                        block_size=_BLOCK_BYTES,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.delimiter, quote_char=self.quoted and '"', newlines_in_values=self.quoted
                    ),
                    pyarrow.csv.ConvertOptions(
                        include_columns=[names[column] for column in columns] + names[self.columns :],
                        decimal_point=self.decimal or ".",
                        null_values=[""],
                        strings_can_be_null=True,
                    ),
                )
        except pa.ArrowInvalid:
            return None
        undecoded = any(pa.types.is_binary(cells.type) for cells in table.columns)
        overflowing = any(cells.null_count < len(cells) for cells in table.columns[len(columns) :])
        if undecoded or overflowing or (self.quoted and len(table) != self._count_lines()):
            return None
        return table.columns[: len(columns)]

    def _count_lines(self) -> int:
        with io.TextIOWrapper(self.open_fn(), self.encoding) as text:
            return sum(line != "\n" for line in islice(text, self.skipped, None))

    def _any_rows(self, columns: list[int]) -> tuple[list[pa.Array], int]:
        """Rows of any length. A last row that is shorter than all others was cut off as it was written."""
        with io.TextIOWrapper(self.open_fn(), self.encoding) as stream:
            text = "".join(line for line in islice(stream, self.skipped, None) if line.strip(" \n"))
        parts = _by_width(_unpadded(text, self.delimiter), self.delimiter, self.width)
        for places, table in parts:
            self._refuse_misshapen(places, table)
        order = np.argsort(np.concatenate([places for places, _ in parts]))
        widths = np.concatenate([np.full(len(places), table.num_columns) for places, table in parts])[order]
        cut_off = int(len(order) > 1 and widths[-1] < min(self.columns, widths[:-1].min()))

        def column_of(column: int) -> pa.Array:
            pieces = [
                table[column].combine_chunks() if column < table.num_columns else pa.nulls(len(table), pa.string())
                for _, table in parts
            ]
            return pa.concat_arrays(pieces).take(order[: len(order) - cut_off])

        return [column_of(column) for column in columns], cut_off

    def _refuse_misshapen(self, places: Int[np.ndarray, " rows"], table: pa.Table) -> None:
        # A quote that is left open swallows the rows after it into one cell.
        whole_row = rf"\n([^\n{self.delimiter}]*[{self.delimiter}]){{{min(max(self.columns - 1, 1), 100)}}}"
        for column, cells in enumerate(table.columns):
            if (row := pc.index(pc.match_substring_regex(cells, whole_row), True).as_py()) >= 0:
                raise InputError(
                    f"{self.path.name}, row {places[row]}: a cell opens a quote that runs on over later rows. Close "
                    "or remove it."
                )
            if column >= self.columns and (row := pc.index(pc.match_substring_regex(cells, r"\S"), True).as_py()) >= 0:
                raise InputError(
                    f"{self.path.name}, row {places[row]}: {table.num_columns} cells under {self.columns} headers. "
                    "Mend that row."
                )


def _refuse_too_large(path: Path, head: bytes, lines: int, packed: bool) -> None:
    """Judge a whole file by its `head`, which holds so many `lines`."""
    size: float = path.stat().st_size
    if packed:
        size *= _PROBE_BYTES / len(zlib.compress(head[-_PROBE_BYTES:], 1))
    tables.refuse_beyond(path.name, size, MAX_BYTES, "bytes, by estimate")
    fewest_rows = 0.8 * size / len(head) * lines  # Later rows may be longer, as their counters grow.
    tables.refuse_beyond(path.name, fewest_rows, tables.MAX_ROWS, "rows or more, by estimate")


def text_table(path: Path, options: FileOptions, packed: bool) -> tables.Table:
    """Open the table in a text file. Only its start is read here.

    Args:
        path: The file.
        options: The project's encoding and decimal mark, if it gives them.
        packed: Whether the file is in gzip.

    Raises:
        InputError: It holds no table, or one that is too large.
    """

    def open_bytes() -> Any:
        return gzip.open(path) if packed else path.open("rb")

    with open_bytes() as stream:
        head = stream.read(_SAMPLE_BYTES)
    encoding = (
        options.encoding or chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=_PROBE_BYTES)["encoding"]
    )
    if not encoding:
        raise tables.no_table(path.name)
    lines = io.StringIO(head.decode(encoding, "replace").lstrip("\ufeff"), newline=None).readlines()
    if not "".join(lines[:SAMPLE_ROWS]).strip():
        raise tables.no_table(path.name)
    if re.match(r"(?i)\s*<(\?xml|!doctype|html|table|meta)", "".join(lines[:SAMPLE_ROWS])):
        raise InputError(f"{path.name} is a web page or XML. Open it in a spreadsheet, and save it as xlsx or CSV.")
    if len(head) == _SAMPLE_BYTES:
        _refuse_too_large(path, head, len(lines), packed)
        lines = lines[:-1] or lines  # The last one is cut off.
    sample = lines[:SAMPLE_ROWS]
    delimiter = _delimiter(sample)
    cells = max(_unpadded(line, delimiter).count(delimiter) for line in sample) + 1
    tables.refuse_beyond(path.name, cells, tables.MAX_COLUMNS, "columns")
    grid = _grid(sample, delimiter)
    if (layout := find_layout(grid)) is None:
        raise tables.no_table(path.name)
    values = grid[layout.first_row :]
    skipped = sum(1 + "".join(row).count("\n") for row in grid[: layout.first_row])
    text = "".join(lines[skipped:])
    usual_mark = "." if delimiter == "," else None
    widths = Counter(len(row) for row in values if any(row))
    body = _Body(
        path=path,
        open_fn=open_bytes,
        encoding=encoding.lower(),
        delimiter=delimiter,
        decimal=options.decimal or decimal_mark(chain.from_iterable(values), usual_mark),
        skipped=skipped,
        columns=len(layout.headers),
        width=widths.most_common(1)[0][0],
        quoted='"' in text,
        padded=delimiter == " " or f'{delimiter} "' in text,
    )
    return tables.Table(path.name, layout.headers, body.read, body.decimal, layout.titles)
