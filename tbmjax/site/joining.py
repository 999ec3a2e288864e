"""One log from files that hold different quantities of one drive: the guidance, the PLC and hand-measured gaps."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.site import resample
from tbmjax.site.log import Log
from tbmjax.text import say

if TYPE_CHECKING:
    from jaxtyping import Float, Int


_KEYS = {"ring", "time", "chainage", "distance"}
_SAME_MOMENT = 0.1  # of the usual step between rows: two clocks never agree to the second
_NEW_RINGS = 0.9  # of a counter's changes that must bring a new number; the others may be slips


def _quantities(log: Log) -> set[str]:
    return {*log.raw, *log.faulty} - _KEYS


def complements(parts: list[Log], log: Log) -> bool:
    """Whether a `log` adds to the quantities of some `parts`. Another drive would mostly repeat them."""
    known = set().union(*map(_quantities, parts))
    own = _quantities(log)
    return 2 * len(known & own) < min(len(known), len(own)) or bool(known) != bool(own)


def _key(base: Log, part: Log) -> str:
    """The quantity by which two files are joined."""
    shared = [key for key in ("ring", "time", "distance") if key in base and key in part]
    if not shared:
        for log in (base, part):
            for key in {"ring", "time"} & set(log.faulty):
                log[key]  # It raises, with the cause.
        raise InputError(
            f"{base.name} and {part.name} cannot be joined: they share no ring, time or distance. Name such a column "
            "of each under [columns] in a project file."
        )
    # Rows within a ring are told apart only by their time.
    return "time" if "time" in shared and "ring" in shared and not resample.is_by_ring(part) else shared[0]


def _key_values(log: Log, key: str) -> Float[np.ndarray, " rows"]:
    return (log.course["ring"] if key == "ring" else log.data[key].ffill()).bfill().to_numpy()


def _places(base: Log, part: Log, key: str) -> Float[np.ndarray, " part_rows"]:
    """For each row of `part`, its position in `base`; or, half a position off, where it goes as a new row."""
    known = _key_values(base, key)
    given = _key_values(part, key)
    rising = np.maximum.accumulate(known)
    between = np.searchsorted(rising, given) - 0.5
    if key == "ring":
        if len(np.unique(known)) < _NEW_RINGS * np.count_nonzero(np.diff(known)):
            raise InputError(f"{base.name} counts some rings twice, so nothing can be joined to it. Mend its rings.")
        # A ring's readings belong to its last row of advance.
        order = np.argsort(base.advancing, kind="stable")
        last = pd.Series(order, known[order]).groupby(level=0).last()
        return np.where(np.isin(given, known), last.reindex(given).to_numpy(), between)
    # A reading goes to the first row at or after it, so that no row knows a later reading.
    steps = np.diff(rising)
    slack = _SAME_MOMENT * np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    outside = (given < rising[0] - slack) | (given > rising[-1] + slack)
    return np.where(outside, between, np.searchsorted(rising, given - slack))


def _joined_pair(base: Log, part: Log) -> Log:
    key = _key(base, part)
    places = _places(base, part, key)
    matched = places % 1 == 0
    if not matched.any():
        raise InputError(f"{base.name} and {part.name} have no {key} in common. Check that they are of one drive.")
    # Rows of the part that the base lacks are new rows, after those of the base until all are sorted.
    new_keys, first, new_rows = np.unique(_key_values(part, key)[~matched], return_index=True, return_inverse=True)
    targets = places.astype(int)
    targets[~matched] = len(base) + new_rows
    order = np.argsort(np.concatenate([np.arange(len(base)), places[~matched][first]]), kind="stable")

    def spread(table: pd.DataFrame, rows: Int[np.ndarray, " rows"]) -> pd.DataFrame:
        """A table on the joined rows. Of several readings for one row, the last counts."""
        return table.groupby(rows).last().reindex(order).reset_index(drop=True)

    def both(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        added = other.drop(columns=[name for name in other if name in own])
        return pd.concat([spread(own, np.arange(len(base))), spread(added, targets)], axis=1)

    raw = both(base.raw, part.raw)
    raw.loc[order >= len(base), key] = new_keys
    sources = {}
    for name in map(str, raw):
        holder, positions = (base, np.arange(len(base))) if name in base.raw else (part, targets)
        file, rows = holder.source_of(name)
        sources[name] = (file, spread(rows.to_frame(), positions).iloc[:, 0])
    notes = [say("{part} was joined to {base} by {key}.", part=part.name, base=base.name, key=key)]
    if len(new_keys):
        notes.append(say("Rows that only {file} has: {count}.", file=part.name, count=len(new_keys)))
    if twice := sorted((set(base.raw) & set(part.raw)) - {"ring", "time", key}):
        notes.append(say("Both files have {names}; that of {file} is used.", names=", ".join(twice), file=base.name))
    columns = dict(base.columns)
    for name, column in part.columns.items():  # The part's headers stand behind the base's.
        columns.setdefault(name, replace(column, places=tuple(place + len(base.headers) for place in column.places)))
    faulty = {name: cause for name, cause in part.faulty.items() if name not in base.raw}
    return replace(
        base,
        name=f"{base.name} + {part.name}",
        columns=columns,
        rows=len(raw),
        absent={name: cause for name, cause in (part.absent | base.absent).items() if name not in raw},
        faulty=faulty | {name: cause for name, cause in base.faulty.items() if name in base.raw or name not in raw},
        notes=tuple(dict.fromkeys((*notes, *base.notes, *part.notes))),
        others=both(base.others, part.others),
        texts=part.texts | base.texts,
        headers=base.headers + part.headers,
        sources=sources,
    ).with_readings(raw)


def joined(parts: list[Log]) -> Log:
    """The `parts` as one log. The longest gives the rows, and the others are placed on them by ring or by time.

    Raises:
        InputError: The files are whole drives, or share no ring or time.
    """
    for count, part in enumerate(parts[1:], 1):
        if not complements(parts[:count], part):
            raise InputError(
                f"{parts[0].name} and {part.name} hold the same quantities, so they are not parts of one log. Give one "
                "drive; if they follow each other, put them in one folder and give that."
            )
    placed = [
        replace(part, faulty={name: f"in {part.name}, {cause}" for name, cause in part.faulty.items()})
        for part in parts
    ]
    base, *others = sorted(placed, key=len, reverse=True)
    for part in others:
        base = _joined_pair(base, part)
    return base
