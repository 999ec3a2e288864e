"""Tables that hold more than one drive, such as a left and a right bore: choosing one, and refusing a mixture."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tbmjax.errors import InputError
from tbmjax.site import headers as spelling
from tbmjax.site.layout import as_typed
from tbmjax.site.sources import COLUMNS_AT_ONCE, Cells

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


@dataclass(frozen=True)
class BoresConfig:
    """How a column that names the bore is told by the ring numbers alone.

    Attributes:
        most_bores: A column with more different values names something else.
        nearly_all: The share of rows, or of steps back, that the groups must account for. The rest may be mistyped.
        shared_rings: Bores repeat each other's numbers, so together they have at most this share of the sum of their
            own. Two bores of one length have 0.5, and the shifts of one drive 1.
        least_repeats: The share of rows that repeat the ring before them, above which bores may take turns.
    """

    most_bores: int = 6
    nearly_all: float = 0.9
    shared_rings: float = 0.75
    least_repeats: float = 0.2


CONFIG = BoresConfig()


def _label(cell: Any) -> str:
    return unicodedata.normalize("NFKC", as_typed(cell)).casefold()


def _groups(read: Cells, place: int) -> tuple[Int[np.ndarray, " rows"], list[str]]:
    """Each row's group and the groups' names. An empty cell belongs to the group above, as under a merged cell."""
    codes, cells = pd.factorize(read.joined(place).to_pandas().ffill().bfill())
    merged, _ = pd.factorize(np.array([_label(cell) for cell in cells], object))
    names = [as_typed(cells[np.argmax(merged == group)]) for group in range(merged.max(initial=-1) + 1)]
    return (merged[codes] if len(cells) else codes), names


def chosen_rows(read: Cells, choices: dict[int, list[str]]) -> Bool[np.ndarray, " rows"]:
    """A mask of the rows that a project chooses.

    Args:
        read: The cells.
        choices: For some columns, the values of which a chosen row holds one.

    Raises:
        InputError: No row is left.
    """
    table = read.tables[0]
    mask = np.ones(sum(read.lengths), bool)
    for place, values in choices.items():
        groups, names = _groups(read, place)
        mask &= np.isin(groups, [group for group, name in enumerate(names) if _label(name) in map(_label, values)])
        if not mask.any():
            raise InputError(
                f"{table.name} has no row with {' or '.join(map(repr, values))} in the column "
                f"{table.headers[place].name!r}, which holds {', '.join(map(repr, names[:10]))}. Correct rows under "
                "[file] in the project file."
            )
    return mask


def named_columns(headers: list[spelling.Header]) -> list[int]:
    """The columns whose `headers` say that they name the bore."""
    recognised = map(spelling.recognise, headers)
    return [place for place, known in enumerate(recognised) if known and known[0] == "bore"]


def _steps_back(rings: pd.Series, groups: Any = 0) -> int:
    return int((rings.groupby(np.broadcast_to(groups, len(rings))).diff() < 0).sum())


def _separates(rings: pd.Series, groups: Int[np.ndarray, " rows"]) -> bool:
    """Whether each group is a run of rings of its own, and all together are none."""
    counts = rings.groupby(groups).nunique()
    if counts.min() < 2:
        return False
    once_each = counts.sum() >= CONFIG.nearly_all * len(rings) and rings.nunique() <= CONFIG.shared_rings * counts.sum()
    return bool(once_each or _steps_back(rings, groups) < (1 - CONFIG.nearly_all) * _steps_back(rings))


def _may_be_mixed(rings: Float[np.ndarray, " rows"]) -> bool:
    """Whether the numbers repeat or start again. A stream repeats its rings too, but many times each and in order."""
    steps = np.diff(rings)
    repeated = np.count_nonzero(steps == 0) / max(len(steps), 1)
    take_turns = CONFIG.least_repeats < repeated <= 1 - 1 / CONFIG.most_bores
    start_again = (steps < -1).any() and (steps > 0).any()
    return bool(take_turns or start_again)


def _unknown_columns(read: Cells, unknown: list[int], keys: list[int]) -> Iterator[tuple[Cells, int]]:
    """Each `unknown` column, with cells that hold it. They are read only as they are asked for."""
    for first in range(0, len(unknown), COLUMNS_AT_ONCE):
        batch = unknown[first : first + COLUMNS_AT_ONCE]
        try:
            more = Cells(read.tables, [*read.places, *batch], keys)
        except InputError:  # The files of a folder need not share the columns that are not used.
            return
        if more.lengths == read.lengths:
            yield from ((more, place) for place in batch)


def refuse_mixture(
    read: Cells,
    mask: Bool[np.ndarray, " rows"],
    rings: Float[np.ndarray, " rows"] | None,
    unknown: list[int],
    keys: list[int],
) -> None:
    """Refuse rows of several bores, told by a column's header or by the way that it parts the ring numbers.

    Args:
        read: The cells, with those of `named_columns`.
        mask: The rows that the project has chosen.
        rings: Each row's ring, if there is a counter.
        unknown: The columns that hold no quantity, and by which the project does not choose.
        keys: The columns of the ring and the time.

    Raises:
        InputError: The chosen rows are of several bores. It says how to choose one.
    """
    table = read.tables[0]
    named = named_columns(table.headers)
    candidates = [(read, place) for place in named if place in unknown]
    suspect = rings is not None and _may_be_mixed(rings[mask])
    for cells, place in chain(candidates, _unknown_columns(read, unknown, keys) if suspect else ()):
        column = cells.joined(place)
        if column.null_count == len(column) or pc.count_distinct(column).as_py() > 2 * CONFIG.most_bores:
            continue
        groups, names = _groups(cells, place)
        present = [names[group] for group in np.unique(groups[mask]) if group >= 0]
        if not 2 <= len(present) <= CONFIG.most_bores:
            continue
        if place in named or (rings is not None and _separates(pd.Series(rings[mask]), groups[mask])):
            header = table.headers[place].name
            raise InputError(
                f"{table.name}, column {header!r}: the table mixes the rows of {' and '.join(map(repr, present))}. "
                f'Choose one in the project file, under [file]: rows = {{ "{header}" = "{present[0]}" }}'
            )
