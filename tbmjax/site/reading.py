"""`read_log`: from files or DataFrames to a screened `Log`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.site import bores, cells, joining, rows, tables, times
from tbmjax.site import headers as spelling
from tbmjax.site.columns import Column, ColumnMap, map_columns
from tbmjax.site.headers import Header
from tbmjax.site.log import Log
from tbmjax.site.plausibility import implausible
from tbmjax.site.project import Project, read_project
from tbmjax.site.quantities import family_of
from tbmjax.site.schema import nearest
from tbmjax.site.sources import Cells, Source, open_tables
from tbmjax.text import listed, say

if TYPE_CHECKING:
    from jaxtyping import Float, Int


NO_ORDER = "order"  # the entry of `Log.faulty` for rows in no order
_FRACTION = 0.1  # Percentages that all lie below this may be fractions.


def _column_values(read: Cells, quantity: str, column: Column, project: Project) -> Float[np.ndarray, " rows"]:
    table = read.tables[0]
    if quantity == "time":
        parts = [read.joined(place) for place in column.places]
        return times.seconds(parts, table.decimal, column.format, None if column.assumed else column.factor)
    percent = column.unit == "%"
    values = read.numbers(column.places[0], family_of(quantity), percent)
    stated = quantity in project.columns and project.columns[quantity].unit
    if percent and table.hides_percent and not stated and not (np.abs(values) >= _FRACTION).any():
        remedy = 'Save the workbook as xlsx, or give unit = "%" or, for fractions, unit = "rad" in the project file'
        raise cells.CellError(0, f"the cells may be percentages, or fractions that are shown as such. {remedy}")
    return values if column.factor == 1 else values * column.factor


def _values(read: Cells, mapping: ColumnMap, project: Project) -> dict[str, Float[np.ndarray, " rows"]]:
    """Each quantity in the unit inside. What cannot be read goes to the mapping's faults."""
    values = {}
    for quantity, column in mapping.columns.items():
        try:
            values[quantity] = _column_values(read, quantity, column, project)
        except cells.CellError as error:
            mapping.faulty[quantity] = read.describe(error, column.header)
            if isinstance(error, times.AmbiguousDates):
                values[quantity] = error.seconds
    return values


def _without_empty(data: pd.DataFrame, mapping: ColumnMap, notes: list[str]) -> pd.DataFrame:
    """Count the empty cells in the `notes`, and move a column that has no others to the mapping's absent ones."""
    for quantity in list(data):
        header = mapping.columns[quantity].header
        if empty := np.count_nonzero(np.isnan(data[quantity].to_numpy())):
            notes.append(say("Cells without a reading in {header}: {count}.", header=header, count=empty))
        if empty == len(data):
            mapping.absent[quantity] = f"column {header!r} holds no reading of {quantity}. Check the export"
            del data[quantity]
    return data


def _ordered(log: Log, parts: Int[np.ndarray, " rows"]) -> Log:
    """Oldest first, and without rows that repeat others. `parts` numbers the file of each row."""
    notes = []
    for key in (name for name in ("time", "ring", "distance") if name in log.data):
        values = log.data[key].to_numpy()
        order = rows.driving_order(values, parts)
        if order.lost:
            cause = f"the rows are in no order: {key} steps back {order.steps_back} times. Sort them, oldest first"
            return replace(log, faulty={**log.faulty, NO_ORDER: cause})
        if order.turned:
            notes.append(say("The rows were turned to run oldest first."))
        if order.positions is not None:
            log = log.select(order.positions)
        if order.steps_back:
            notes.append(say("Steps back in {quantity}: {count}.", quantity=key, count=order.steps_back))
        if key != "distance" and (repeated := rows.repeats(log.data, log.others, key)).any():
            notes.append(say("Repeated rows dropped: {count}.", count=int(repeated.sum())))
            log = log.select(~repeated)
        if np.fmax.reduce(values) > np.fmin.reduce(values):
            break
    if "ring" in log.data and (skipped := rows.skipped_numbers(log.data["ring"].to_numpy())):
        notes.append(say("Ring numbers that the log skips: {count:g}.", count=skipped))
    return replace(log, notes=(*log.notes, *notes))


def _dropped_notes(dropped: Counter) -> list[str]:
    notes = {
        "title": say("Title rows above the headers: {count}.", count=dropped["title"]),
        "blank": say("Blank rows dropped: {count}.", count=dropped["blank"]),
        "totals": say("Rows of totals dropped: {count}.", count=dropped["totals"]),
        "header": say("Repeated header rows dropped: {count}.", count=dropped["header"]),
        "footer": say("Footer or cut-off rows dropped: {count}.", count=dropped["footer"]),
    }
    return [note for kind, note in notes.items() if dropped[kind]]


def _places(
    headers: list[Header], wanted: Sequence[str], mapping: ColumnMap, name: str, lenient: bool
) -> dict[str, int]:
    """The column of each header or quantity. With `lenient`, one that the table lacks is passed over."""
    places = {}
    for header in wanted:
        found = spelling.find(headers, header) or (mapping.columns[header].places if header in mapping.columns else [])
        if len(found) == 1:
            places[header] = found[0]
        elif found or not lenient:
            hint = "Rename all but one." if found else nearest(header, [known.name for known in headers])
            raise InputError(f"{name} has {len(found) or 'no'} columns called {header!r}. {hint}")
    return places


def _rings_by_file(found: list[tables.Table]) -> Float[np.ndarray, " files"]:
    """The ring of each file of a folder: the number in its name, or else its place."""
    numbers = [re.fullmatch(r"\D*(\d{1,5})\D*", table.name) for table in found]
    if not all(numbers):
        return np.arange(1.0, len(found) + 1)
    return np.array([float(number[1]) for number in numbers if number])


def _other_columns(
    read: Cells, places: dict[str, int], name: str, *, allow_text: bool
) -> tuple[dict[str, Float[np.ndarray, " rows"]], dict[str, str]]:
    """The columns of numbers as they stand, and the first cell of each column of text, by their headers."""
    numbers = {}
    texts = {}
    for header, place in places.items():
        try:
            numbers[header] = read.numbers(place, percent=True)
        except cells.CellError as error:
            if not allow_text:
                raise InputError(f"{name}, {read.describe(error, header)}.") from None
            texts[header] = str(read.joined(place).drop_null()[0])
    return numbers, texts


def _assumed_notes(columns: dict[str, Column]) -> list[str]:
    assumed = {family_of(name): column.unit for name, column in columns.items() if column.assumed and name != "time"}
    if not assumed:
        return []
    units = [say("{name} {unit}", name=name, unit=unit) for name, unit in assumed.items()]
    return [say("Assumed units: {units}.", units=listed(units))]


def _read_file(source: Source, project: Project, others: Sequence[str] | bool, name: str, lenient: bool) -> Log:
    """One file, folder or DataFrame. With `lenient`, it need not have every column that is asked for."""
    notes: list[str] = []
    found = open_tables(source, project.file, lambda headers: len(map_columns(headers, project).columns) > 1, notes)
    name = name or (found[0].name if isinstance(source, pd.DataFrame) else Path(source).resolve().name)
    headers = found[0].headers
    mapping = map_columns(headers, project)
    known = {place for column in mapping.columns.values() for place in column.places}
    unknown = [place for place in range(len(headers)) if place not in known]
    if isinstance(others, bool):
        extra = {headers[place].name: place for place in unknown if others}
    else:
        extra = _places(headers, others, mapping, name, lenient)
    choices = _places(headers, list(project.file.rows), mapping, name, lenient)
    key_columns = [mapping.columns[key] for key in ("ring", "time") if key in mapping.columns]
    keys = [place for column in key_columns for place in column.places]
    read = Cells(found, [*known, *extra.values(), *choices.values(), *bores.named_columns(headers)], keys)
    notes += _dropped_notes(read.dropped)

    values = _values(read, mapping, project)
    chosen = bores.chosen_rows(read, {place: project.file.rows[header] for header, place in choices.items()})
    unchosen = [place for place in unknown if place not in choices.values()]
    bores.refuse_mixture(read, chosen, values.get("ring"), unchosen, keys)
    other_values, texts = _other_columns(read, extra, name, allow_text=others is True)
    parts = np.repeat(np.arange(len(found), dtype=np.int32), read.lengths)
    # A jacking drive has no rings: its files are shifts, days or pipes.
    if len(found) > 1 and not {"ring", "jacking_force"} & {*mapping.columns, *mapping.faulty}:
        values["ring"] = _rings_by_file(found)[parts]
        mapping.columns["ring"] = Column("(file name)", ())
    data = pd.DataFrame(values, pd.RangeIndex(len(parts)), copy=False)
    extras = pd.DataFrame(other_values, data.index, copy=False)
    if not chosen.all():
        notes.append(say("Rows that the project file leaves out: {count}.", count=int(np.sum(~chosen))))
        data = data[chosen]
        extras = extras[chosen]
    data = _without_empty(data, mapping, notes)
    columns = {quantity: mapping.columns[quantity] for quantity in map(str, data)}
    notes += _assumed_notes(columns)
    log = Log(
        name=name,
        data=data,
        raw=data,
        verdicts=data[[]],
        course=data[[]],
        columns=columns,
        project=project,
        rows=len(parts),
        absent=mapping.absent,
        faulty=mapping.faulty,
        notes=tuple(notes),
        others=extras,
        texts=texts,
        headers=tuple(header.name for header in headers),
    )
    log = _ordered(log, parts if chosen.all() else parts[chosen])
    return _screened(log)


def _screened(log: Log) -> Log:
    """A column in the wrong unit must have no say about the others, so they are judged again without it."""
    log = log.with_readings(log.raw)
    wrong = implausible(log)
    return replace(log, faulty=log.faulty | wrong).with_readings(log.raw) if wrong else log


def _whole(parts: list[Log], sources: list[Source], others: Sequence[str] | bool, strict: bool, name: str) -> Log:
    """The log that some files make together."""
    project = parts[0].project
    for part in parts:
        if strict and NO_ORDER in part.faulty:
            raise InputError(f"{part.name}: {part.faulty[NO_ORDER]}.")
    log = parts[0]
    if len(parts) > 1:
        log = joining.joined(parts)
        log = replace(log, name=name or log.name, faulty=implausible(log) | log.faulty)
    for header in (*project.file.rows, *([] if isinstance(others, bool) else others)):
        if header not in log and header not in log.others and not spelling.find(list(map(Header, log.headers)), header):
            raise InputError(f"{log.name} has no column called {header!r}. {nearest(header, log.headers)}")
    return replace(log, reread_fn=partial(_with_others, sources, project, log.name))


def _with_others(sources: list[Source], project: Project, name: str, others: Sequence[str] | bool) -> Log:
    return read_log(sources, project, others=others, name=name)


def read_log(
    source: Source | Sequence[Source],
    project: Any = None,
    *,
    others: Sequence[str] | bool = False,
    strict: bool = True,
    name: str = "",
) -> Log:
    """Read a log and screen its readings. A fault in a column is raised when it is used, so a job needs only its own.

    Args:
        source: A CSV, TSV, text, gzip, Excel or Parquet file, a folder with one for each ring, or a DataFrame. Or a
            list of those that hold different quantities of one drive, which are joined by ring or by time.
        project: A project file, a `Project` or the same as a dictionary. Known headers need none.
        others: Headers to read into `Log.others` as well; True reads every other column of numbers.
        strict: Refuse rows in no order.
        name: What messages and reports call it; by default the file's name.

    Returns:
        The readings in m, s, rad, kN and kPa, oldest first.

    Raises:
        InputError: A file holds no table, mixes several bores, or cannot be joined to the others.
    """
    known = read_project(project)
    sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("Give at least one file to read.")
    several = len(sources) > 1
    parts = [_read_file(entry, known, others, "" if several else name, several) for entry in sources]
    return _whole(parts, sources, others, strict, name)


def read_drives(sources: Sequence[Source], project: Any = None) -> list[Log]:
    """A log for each drive. A file that adds other quantities to those just before it is joined to them.

    Args:
        sources: Files, folders or DataFrames.
        project: As in `read_log`. It serves them all.

    Raises:
        InputError: As `read_log`.
    """
    known = read_project(project)
    drives: list[tuple[list[Log], list[Source]]] = []
    for source in sources:
        log = _read_file(source, known, False, "", len(sources) > 1)
        if not (drives and joining.complements(drives[-1][0], log)):
            drives.append(([], []))
        drives[-1][0].append(log)
        drives[-1][1].append(source)
    return [_whole(parts, files, False, True, "") for parts, files in drives]


def as_logs(logs: Log | Sequence[Log]) -> list[Log]:
    """One log or several `logs`, as a list.

    Raises:
        InputError: There is none, or one is not what `read_log` gives.
    """
    found: list[Any] = list(logs) if isinstance(logs, list | tuple) else [logs]
    if not found or not all(isinstance(log, Log) for log in found):
        raise InputError("Give a log or a list of logs, as tbmjax.read_log returns them.")
    return found
