"""Cells as numbers, however they were typed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from jaxtyping import Float


# What a PLC or a logger writes where it has no reading. The smaller ones count only as outliers of their column.
_SENTINEL_SIZE = 2147483647
_LATEST = 1e19  # above any time, even in nanoseconds since 1970
_SMALL_SENTINELS = (-32768, -32767, 32767, 65535, -9999, -99999, -999999, 99999, 999999, -999.25, -999)
NO_READING = r"(?i)^([-—–−/\\?*.#]*|#[a-z/0]+[!?]?|[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|none|nat|bad|无|空)$"
# A number whose mark can only be a decimal one. It has other than three digits behind it, or 0 or over three before
# it, or thousands that are parted by something else.
_PROVES = r"[-+−]?(\d+MARK(\d{1,2}|\d{4,})|(0|\d{4,})MARK\d+|\d{1,3}([OTHER \xa0\u202f]\d{3})+MARK\d+)([eE][-+]?\d+)?"
_COMMA = re.compile(_PROVES.replace("MARK", ",").replace("OTHER", "."))
_POINT = re.compile(_PROVES.replace("MARK", r"\.").replace("OTHER", ","))
# Counters and chainages as they are written: R12, 第12环, and K12+345.6 for 12,345.6 m.
_SPELLINGS = {
    "ring": (r"(?i)^(?:r|ring|no\.?|第|#)?[\s_#-]*?(-?\d+)\s*[环#]?$", r"\1"),
    "key_position": (r"(?i)^[kp]?\s*(\d+)\s*(?:点位?|#)?$", r"\1"),
    "chainage": (r"(?i)^[a-z]*\s*(\d+)\+(\d{3}(?:[.,]\d+)?)$", r"\1\2"),
}


class CellError(ValueError):
    """A cell that cannot be read, at `position` in its column."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = position


def decimal_mark(cells: Iterable[str], default: str | None) -> str | None:
    """The decimal mark that more of the `cells` prove, or else the `default`. 1,234 and 1.234 prove none."""
    texts = [cell.strip() for cell in cells if "," in cell or "." in cell]
    if not any("," in text for text in texts):
        return "." if any(map(_POINT.fullmatch, texts)) else default
    commas = sum(bool(_COMMA.fullmatch(text)) for text in texts if "," in text)
    points = sum(bool(_POINT.fullmatch(text)) for text in texts)
    if commas > points:
        return ","
    return "." if points else default


def is_text(cells: pa.Array) -> bool:
    """Whether the `cells` are strings."""
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def tidy(cells: pa.Array) -> pa.Array:
    """Text `cells` with full-width signs made plain, without spaces around, and null where they hold no reading."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = pc.utf8_trim(cells, " \t\r\n'\"")
    return pc.if_else(pc.match_substring_regex(cells, NO_READING), None, cells)


def _parse(cells: pa.Array, decimal: str | None, family: str, percent: bool) -> pa.Array:
    """Text as Arrow can cast it to a float: a point for the decimals, and nothing between the thousands."""
    text = tidy(cells)
    if percent:
        text = pc.utf8_rtrim(text, "% ")
    if family in _SPELLINGS:
        text = pc.replace_substring_regex(text, *_SPELLINGS[family])
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(\d.*)-$", r"-\1\2")  # (5) and 5- are negative
    mark = decimal or decimal_mark(text.drop_null().to_pylist(), None)
    point = "," if mark == "," else r"\."
    group = {",": "[. '’]", ".": "[, '’]", None: "[ '’]"}[mark]
    number = rf"^[-+]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)({point}\d*)?|{point}\d+)([eE][-+]?\d+)?$"
    if (position := pc.index(pc.match_substring_regex(text, number), False).as_py()) >= 0:
        value = cells[position].as_py()[:40]
        if mark is None and re.fullmatch(r"-?\d+,\d{3}", value.strip()):
            raise CellError(position, f'{value!r} may be a decimal or thousands. Set decimal = "," or "." under [file]')
        raise CellError(position, f"{value!r} is not a number. Correct the cell, or leave it empty")
    return pc.replace_substring(pc.replace_substring_regex(text, group, ""), ",", ".")


def _without_sentinels(values: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """NaN for the codes that stand for no reading."""
    least = np.fmin.reduce(values, initial=0.0)
    most = np.fmax.reduce(values, initial=0.0)
    if max(-least, most) >= _SENTINEL_SIZE:
        values = np.where(np.abs(values) >= _SENTINEL_SIZE, np.nan, values)
    possible = [sentinel for sentinel in _SMALL_SENTINELS if least <= sentinel <= most]
    if not possible or not (suspect := np.isin(values, possible)).any():
        return values
    others = values[~suspect & ~np.isnan(values)]
    low, high = (others.min(), others.max()) if len(others) else (0.0, 0.0)
    margin = (high - low) / 2
    return np.where(suspect & ((values < low - margin) | (values > high + margin)), np.nan, values)


def numbers(
    cells: pa.Array, decimal: str | None, family: str = "", percent: bool = False
) -> Float[np.ndarray, " rows"]:
    """A column as floats in the file's unit, with NaN where there is no reading.

    Args:
        cells: Numbers or text.
        decimal: The decimal mark; None to tell it from these cells.
        family: Of the quantity. Rings, keys and chainages have spellings of their own.
        percent: Whether a cell may end in that sign.

    Raises:
        CellError: A cell is no number.
    """
    if pa.types.is_temporal(cells.type):
        raise CellError(0, "it holds dates, not numbers. Check the column")
    if is_text(cells):
        cells = _parse(cells, decimal, family, percent)
    values = np.asarray(cells.cast(pa.float64(), safe=False))
    if family == "time":
        return np.where(np.abs(values) < _LATEST, values, np.nan)
    return _without_sentinels(values)
