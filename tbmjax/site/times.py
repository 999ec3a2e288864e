"""Dates and times as seconds since 1970, in the log's own clock."""

from __future__ import annotations

import re
from datetime import datetime
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tbmjax.site.cells import CellError, is_text, numbers, tidy

if TYPE_CHECKING:
    from jaxtyping import Float


DAY = 86400.0
_EXCEL_EPOCH = 25569  # days from Excel's day 0 to 1970
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%H:%M:%S,%f", "%I:%M:%S %p", "%I:%M %p", "%H时%M分%S秒", "%H时%M分"]
_CLOCKS += ["%H:%M:%S%z", "%H:%M:%S.%f%z"]
_PLAIN_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y"]
_PLAIN_DATES += ["%b %d, %Y", "%B %d, %Y", "%Y%m%d"]


def _formats(dates: list[str]) -> list[str]:
    """Each form of date with each form of clock, and either alone."""
    return [*("".join(parts) for parts in product(dates, (" ", "T", ""), _CLOCKS)), *dates, *_CLOCKS]


def _dates(*orders: str, separators: str = "/-.") -> list[str]:
    """Forms such as %d/%m/%Y for the order "dmY"."""
    return ["%" + f"{separator}%".join(order) for order, separator in product(orders, separators)]


# A column keeps to one of these lists. Where dates are written with dots, the month never comes first.
_CONVENTIONS = [
    _formats(dates)
    for dates in (_PLAIN_DATES, _dates("dmY", "dmy"), _dates("mdY", "mdy", separators="/-"), _dates("Ymd", "ymd"))
]
_EARLIEST = -30_610_224_000  # the year 1000: Arrow reads 23 under %Y as the year 23
_ELAPSED = r"^(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?$"


class AmbiguousDates(CellError):
    """Dates that read in more than one way. `seconds` is one of them, and good for the order of the rows."""

    seconds: Float[np.ndarray, " rows"]


def _seconds(stamps: pa.Array) -> Float[np.ndarray, " rows"]:
    if pa.types.is_time(stamps.type):
        stamps = stamps.cast(pa.time64("us"))
    elif pa.types.is_date(stamps.type):
        stamps = stamps.cast(pa.timestamp("s"))
    ticks = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[stamps.type.unit]
    return np.array(stamps.cast(pa.int64()).cast(pa.float64(), safe=False)) / ticks


def _fits(text: str, form: str) -> bool:
    try:
        datetime.strptime(text, form)
    except (ValueError, re.error):
        return False
    return True


def _apply(text: pa.Array, form: str) -> Float[np.ndarray, " rows"]:
    """The seconds of the cells that have the `form`, and NaN for the others."""
    if set(form.replace("%", "")) <= set("YmdHMS/-.: T"):
        stamps = pc.strptime(text, form, "s", error_is_null=True)
    else:  # Arrow has no fractions of a second, and its other fields differ between systems
        stamps = pa.array(pd.to_datetime(text.to_pandas(), format=form, errors="coerce", utc=True))
    found = _seconds(stamps)
    return np.where(found < _EARLIEST, np.nan, found) if "%d" in form else found % DAY


def _read(text: pa.Array, formats: list[str]) -> Float[np.ndarray, " rows"]:
    """A column may mix forms, as where a spreadsheet leaves out the clock at midnight."""
    seconds = np.full(len(text), np.nan)
    unread = np.flatnonzero(np.array(text.is_valid()))
    while len(unread):
        cell = text[unread[0]].as_py()
        if form := next((form for form in formats if _fits(cell, form)), None):
            seconds[unread] = _apply(text if len(unread) == len(text) else text.take(unread), form)
        if np.isnan(seconds[unread[0]]) and tidy(text.take(unread[:1]))[0].is_valid:
            raise CellError(int(unread[0]), f"{cell[:40]!r} is not a date or time. Correct it, or give the format")
        unread = unread[1:][np.isnan(seconds[unread[1:]])]
        unread = unread[np.array(tidy(text.take(unread)).is_valid())]
    return seconds


def _elapsed(text: pa.Array) -> Float[np.ndarray, " rows"] | None:
    """Clock times, whose hours may run past 24 in a night shift; None if the cells are anything else."""
    if not re.match(_ELAPSED, str(text.drop_null()[0]) if text.null_count < len(text) else ""):
        return None
    text = tidy(text)
    parts = pc.extract_regex(text, _ELAPSED)
    if parts.null_count > text.null_count:
        return None
    hours, minutes, seconds = (
        np.asarray(pc.utf8_lpad(pc.struct_field(parts, name), 1, "0").cast(pa.float64()))
        for name in ("hours", "minutes", "seconds")
    )
    return 3600 * hours + 60 * minutes + seconds


def _from_text(text: pa.Array, form: str | None) -> Float[np.ndarray, " rows"]:
    """By the `form`, or else by the convention under which the times turn back least often."""
    if form is None and (elapsed := _elapsed(text)) is not None:
        return elapsed
    midnight = pc.match_substring(text, " 24:00")
    if pc.any(midnight).as_py():  # the end of the day
        late = np.array(pc.fill_null(midnight, False))
        return _from_text(pc.replace_substring(text, " 24:00", " 00:00"), form) + DAY * late
    readings = []
    errors = []
    for formats in [[form, form.replace("%Y", "%y")]] if form else _CONVENTIONS:
        try:
            readings.append(_read(text, formats))
        except CellError as error:
            errors.append(error)
        if readings and not errors:
            return readings[0]
    if not readings:
        raise max(errors, key=lambda error: error.position)
    turns = [min(np.sum(np.diff(seconds) > 0), np.sum(np.diff(seconds) < 0)) for seconds in readings]
    best, *others = (seconds for seconds, count in zip(readings, turns, strict=True) if count == min(turns))
    if any(not np.array_equal(best, other, equal_nan=True) for other in others):
        position = int(np.argmax(~np.isnan(best)))
        remedy = 'Give the format in the project file, such as time = { column = "…", format = "%d/%m/%Y %H:%M" }'
        doubt = AmbiguousDates(position, f"{text[position].as_py()!r} does not show which is day and month. {remedy}")
        doubt.seconds = best
        raise doubt
    return best


def _from_numbers(values: Float[np.ndarray, " rows"], unit: float | None) -> Float[np.ndarray, " rows"]:
    """In the `unit` [s], or else by their size: digits of a date, time since 1970, Excel's days, or seconds."""
    middle = np.nanmedian(values) if not np.isnan(values).all() else 0.0
    if unit is not None:
        return values * unit
    for form, size in (("%Y%m%d", 1e4), ("%Y%m%d%H%M%S", 1e10)):
        if 1990 < middle / size < 2100:
            return _apply(pa.array(values, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.string()), form)
    if middle > 1e11:  # since 1970, in milliseconds, microseconds or nanoseconds
        return values / 1e3 ** ((np.log10(middle) - 8) // 3)
    # Excel's serial days, from 1990 to 2070, span far fewer days than as many seconds would.
    if 33_000 < middle < 62_000 and np.nanmax(values) - np.nanmin(values) < 5_000:
        return np.round((values - _EXCEL_EPOCH) * DAY, 2)
    shares_of_a_day = not np.any(values >= 1)
    return np.round(values * DAY, 2) if shares_of_a_day else values


def seconds(
    parts: list[pa.Array], decimal: str | None, form: str | None, unit: float | None
) -> Float[np.ndarray, " rows"]:
    """Times as seconds since 1970, or since the start for a clock without dates; NaN for an empty cell.

    Args:
        parts: One column, or a date and a time apart.
        decimal: The decimal mark of numbers in text, if it is known.
        form: A `strptime` format of the parts joined by a space; None to find it out.
        unit: Of plain numbers [s]; None to tell it by their size.

    Raises:
        CellError: A cell is no time. It is `AmbiguousDates` if day and month cannot be told apart.
    """
    if form and all(map(is_text, parts)):
        return _from_text(pc.binary_join_element_wise(*(part.cast(pa.string()) for part in parts), " "), form)
    forms = form.split(" ", 1) if form and len(parts) == 2 else [form] * len(parts)

    def read(cells: pa.Array, form: str | None) -> Float[np.ndarray, " rows"]:
        if pa.types.is_temporal(cells.type):
            return _seconds(cells)
        try:
            if not is_text(cells) or ":" not in str(cells[0]):
                return _from_numbers(numbers(cells, decimal, "time"), unit)
        except CellError:
            pass  # dates in words or with separators
        return _from_text(pc.replace_substring(pc.utf8_trim_whitespace(cells), "  ", " "), form)

    found = read(parts[0], forms[0])
    if len(parts) == 2:
        clock = read(parts[1], forms[1])
        return found // DAY * DAY + np.where((clock >= 0) & (clock < 2 * DAY), clock, clock % DAY)
    known = ~np.isnan(found)
    if unit is None and known.any() and found[known].max() < DAY and np.any(np.abs(np.diff(found[known])) > 0.75 * DAY):
        found[known] = np.unwrap(found[known], period=DAY)  # a clock without its date passes midnight
    return found
