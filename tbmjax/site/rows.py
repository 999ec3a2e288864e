"""Which rows of a table are data, and in what order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tbmjax.site.cells import is_text

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


_SUMMARY = (
    r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|max(imum)?|min(imum)?|count"
    r"|合\s*计|总\s*计|小\s*计|累\s*计|平均值?|最[大小]值?)\s*[:：]?\s*$"
)


@dataclass(frozen=True)
class RowsConfig:
    """How a footer is told from data, and disorder from a few slips.

    Attributes:
        footer_rows: The most that stand below the data without a label of totals.
        sum_factor: A number there that is so many times any before it is a sum.
        keyed_share: A row without a ring or a time stands out only if this share of the rows has one.
        flicker_rows: Of so many rows, fewer than half may show a stale ring.
        disorder: The share of the steps that may go against the rest.
    """

    footer_rows: int = 5
    sum_factor: float = 3.0
    keyed_share: float = 0.9
    flicker_rows: int = 11
    disorder: float = 0.2


CONFIG = RowsConfig()


def _mask(found: pa.Array) -> Bool[np.ndarray, " rows"]:
    return np.array(pc.fill_null(found, False))


def _valid(cells: pa.Array) -> Bool[np.ndarray, " rows"]:
    return np.array(cells.is_valid()) if cells.null_count else np.ones(len(cells), bool)


def _exceeds_all(cells: pa.Array, row: int) -> bool:
    """Whether a number is far above all before it, as a sum is."""
    if not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        return False
    return abs(cells[row].as_py() or 0) > CONFIG.sum_factor * (pc.max(pc.abs(cells[:row])).as_py() or np.inf)


def data_rows(
    columns: list[pa.Array], names: list[str], keys: list[int], others: Iterable[list[pa.Array]], dropped: Counter
) -> Bool[np.ndarray, " rows"]:
    """A mask of the rows that are not blank, totals, repeated headers or a footer.

    Args:
        columns: The cells that were read, with the table's first column first.
        names: Their headers.
        keys: Which of them are the ring and the time.
        others: The table's other columns, in batches. They are read only to tell whether a row is wholly blank.
        dropped: The rows that are no data are counted into it, by kind.
    """
    valid = [_valid(cells) for cells in columns]
    filled = sum(valid, np.zeros(len(valid[0]), np.int16))
    kinds = {"blank": filled == 0, "totals": np.zeros(len(filled), bool), "header": np.zeros(len(filled), bool)}
    for batch in others if kinds["blank"].any() else ():
        kinds["blank"] &= ~np.any([_valid(cells) for cells in batch], 0)
        if not kinds["blank"].any():
            break
    for place, cells in enumerate(columns):
        if is_text(cells):
            wordy = np.flatnonzero(~_mask(pc.ascii_is_decimal(pc.utf8_slice_codeunits(cells, 0, 1))) & valid[place])
            words = cells.take(wordy)
            kinds["totals"][wordy] |= _mask(pc.match_substring_regex(words, _SUMMARY)) & (place in {0, 1, *keys})
            kinds["header"][wordy] |= _mask(pc.equal(words, names[place]))
    keep = np.ones(len(filled), bool)
    for kind, found in kinds.items():
        dropped[kind] += int(np.sum(found & keep))
        keep &= ~found
    # Below the data there may be a signature, or sums without a label where every other row has its ring or time.
    for last in np.flatnonzero(keep)[::-1][: CONFIG.footer_rows]:
        first = columns[0][last].as_py()
        signed = isinstance(first, str) and not first[:1].isdigit() and filled[last] <= np.median(filled[:999]) / 2
        unkeyed = keys and all(not valid[key][last] and valid[key][keep].mean() > CONFIG.keyed_share for key in keys)
        if not (signed or (unkeyed and any(_exceeds_all(cells, int(last)) for cells in columns))):
            break
        keep[last] = False
        dropped["footer"] += 1
    return keep


@dataclass(frozen=True)
class Order:
    """How to put rows oldest first.

    Attributes:
        positions: The rows in that order; None if they are in it.
        turned: Whether any file ran newest first.
        steps_back: How many steps back remain.
        lost: Whether they are too many for the rows to have an order.
    """

    positions: Int[np.ndarray, " rows"] | None = None
    turned: bool = False
    steps_back: int = 0
    lost: bool = False


def _known(values: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " known"]:
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values


def _runs_backwards(key: Float[np.ndarray, " rows"]) -> bool:
    """By most of its steps, and by its halves: a counter that flickers steps back as often as forward."""
    key = _known(key)
    half = len(key) // 2
    return half > 0 and np.sign(np.diff(key)).sum() < 0 and np.median(key[:half]) >= np.median(key[-half:])


def driving_order(key: Float[np.ndarray, " rows"], parts: Int[np.ndarray, " rows"]) -> Order:
    """Files are put in order by `key`, and those that run newest first are turned. `parts` is each row's file."""
    known = _known(key)
    if not np.any(known[1:] < known[:-1]):
        return Order()
    files = np.split(np.arange(len(key)), np.flatnonzero(np.diff(parts)) + 1)
    backwards = [_runs_backwards(key[rows]) for rows in files]
    files = [rows[::-1] if turn else rows for rows, turn in zip(files, backwards, strict=True)]
    positions = np.concatenate(sorted(files, key=lambda rows: pd.Series(key[rows]).median()))
    ordered = _known(key[positions])
    steps = np.diff(ordered)
    back = int(np.sum(steps < 0))
    if np.mean(steps == 0) > 0.5:  # A counter that flickers for a row or a few leaves the rows in order.
        steps = np.diff(pd.Series(ordered).rolling(CONFIG.flicker_rows, center=True).median().dropna())
    lost = np.sum(steps < 0) > max(1, CONFIG.disorder * np.count_nonzero(steps))
    return Order(positions if np.any(np.diff(positions) != 1) else None, any(backwards), back, bool(lost))


def repeats(data: pd.DataFrame, others: pd.DataFrame, key: str) -> Bool[np.ndarray, " rows"]:
    """A mask of the rows that repeat an earlier one with the same `key` in every column of `data` and `others`."""
    found = np.zeros(len(data), bool)
    keys = data[key].to_numpy()
    if not np.all(keys[1:] > keys[:-1]):
        ordered = np.sort(keys, kind="stable")
        suspects = np.isin(keys, ordered[1:][np.diff(ordered) == 0])
        found[suspects] = pd.concat([data[suspects], others[suspects]], axis=1).duplicated().to_numpy()
    return found


def skipped_numbers(rings: Float[np.ndarray, " rows"]) -> float:
    """How many whole numbers are missing between the lowest of the `rings` and the highest."""
    changes = np.append(True, rings[1:] != rings[:-1])
    return float((np.diff(np.unique(_known(rings[changes]))) - 1).clip(0).sum())
