"""What a user is told of readings that were not believed: warnings, and the refusal to answer from them."""

from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.site.quantities import DEVIATIONS, family_of, kind_of, unit_factor
from tbmjax.site.verdicts import Verdict, rows_text
from tbmjax.text import say

if TYPE_CHECKING:
    from tbmjax.site.log import Log


class Finding(NamedTuple):
    """One kind of fault in one quantity, with its data `rows` in the `file` that holds it."""

    quantity: str
    verdict: Verdict
    file: str
    rows: np.ndarray


def findings(log: "Log", quantities: list[str]) -> list[Finding]:
    """Each kind of fault in each of the `quantities` that the `log` has. An empty cell is no fault."""
    verdicts = log.verdicts
    if log.stream is not None:
        verdicts = log.stream.verdicts[log.stream.course["ring_row"].isin(log.data.index)]
    found = []
    for quantity in (name for name in dict.fromkeys(quantities) if name in verdicts and name in log):
        codes = verdicts[quantity].to_numpy()
        for code in np.unique(codes[codes > Verdict.MISSING]):
            file, rows = log.source_of(quantity)
            rows = rows[verdicts.index[codes == code]].dropna()
            if len(rows):
                found.append(Finding(quantity, Verdict(code), file, rows.to_numpy(int)))
    return found


class Fault(NamedTuple):
    """What is wrong with some `quantities` in the same data `rows` of a `file`: its `kind`, and its `cause` in full."""

    quantities: list[str]
    kind: str
    cause: str
    file: str
    rows: np.ndarray


def _out_of_range(quantity: str, values: np.ndarray) -> np.ndarray:
    """Which `values`, in the unit inside, no machine has."""
    kind = kind_of(quantity)
    if kind is None or kind.possible is None:
        return np.zeros(np.shape(values), bool)
    low, high = np.multiply(kind.possible, unit_factor(quantity, kind.unit) or 1.0)
    return (values < low) | (values > high)


def _cause(quantity: str, verdict: Verdict, out_of_range: bool) -> str:
    """The verdict as a clause. Several checks find a reading impossible, and each has its own words."""
    if verdict is not Verdict.IMPOSSIBLE:
        return verdict.cause
    if out_of_range:
        return say("no machine has such a value")
    if family_of(quantity) in {"gap", "gap_before"}:
        return say("it is out of all proportion to the earlier gaps")
    return say("it leaps far from the readings before it")


def _kind(verdict: Verdict, out_of_range: bool) -> str:
    """The verdict in two or three words."""
    return {
        Verdict.DEAD: say("false zeros"),
        Verdict.FROZEN: say("frozen values"),
        Verdict.IMPOSSIBLE: say("impossible values") if out_of_range else say("leaps"),
        Verdict.OTHER_UNIT: say("a change of unit"),
        Verdict.CONTRADICTED: say("contradictions"),
    }[verdict]


def faults(log: "Log", quantities: list[str]) -> list[Fault]:
    """The `findings` by their cause. Sensors that fail in the same way in the very same rows share one."""
    raw = (log if log.stream is None else log.stream).raw
    found: dict[tuple[str, str, bytes], Fault] = {}
    for quantity, verdict, file, rows in findings(log, quantities):
        beyond = log.source_of(quantity)[1][raw.index[_out_of_range(quantity, raw[quantity].to_numpy())]]
        is_beyond = np.isin(rows, beyond) & (verdict is Verdict.IMPOSSIBLE)
        for out_of_range in np.unique(is_beyond):
            cause = _cause(quantity, verdict, out_of_range)
            own_rows = np.unique(rows[is_beyond == out_of_range])
            fault = Fault([], _kind(verdict, out_of_range), cause, file, own_rows)
            found.setdefault((cause, file, own_rows.tobytes()), fault).quantities.append(quantity)
    return list(found.values())


def _described(log: "Log", fault: Fault) -> dict[str, Any]:
    """What the sentences about a `fault` are filled in with."""
    rows = rows_text(fault.rows)
    if len(fault.rows) == 1:
        place = say("row {row}", row=rows)
    else:
        place = say("rows {rows} ({count} in all)", rows=rows, count=len(fault.rows))
    if log.sources:
        place = say("{place} of {file}", place=place, file=fault.file)
    return {"names": ", ".join(fault.quantities), "place": place, "cause": fault.cause}


def warnings(log: "Log", quantities: list[str]) -> list[str]:
    """A sentence for each of the `faults` of the `quantities`."""
    found = []
    for fault in faults(log, quantities):
        if fault.quantities == ["ring"]:
            found.append(say("The ring number was mended in {place}: {cause}.", **_described(log, fault)))
        else:
            found.append(say("Not believed: {names} in {place}: {cause}.", **_described(log, fault)))
    return found


def earlier_warnings(log: "Log", quantities: list[str]) -> list[str]:
    """One short warning on the faults of some `quantities`, with a clause for each kind; none without a fault.

    It is for a `log` of the rows that an answer no longer rests on.
    """
    by_kind: dict[tuple[str, str], list[Fault]] = {}
    for fault in faults(log, quantities):
        by_kind.setdefault((fault.kind, fault.file), []).append(fault)
    clauses = []
    for alike in by_kind.values():
        names = list(dict.fromkeys(name for fault in alike for name in fault.quantities))
        if len(set(names) & set(DEVIATIONS)) > 1:
            names = [say("the deviations"), *(name for name in names if name not in DEVIATIONS)]
        latest = alike[0]._replace(quantities=names, rows=np.array([max(fault.rows.max() for fault in alike)]))
        clauses.append(say("{kind} in {names}, last in {place}", kind=latest.kind, **_described(log, latest)))
    if not clauses:
        return []
    joined = reduce(lambda first, rest: say("{first}; {rest}", first=first, rest=rest), clauses)
    return [say("Earlier readings were not believed: {faults}.", faults=joined)]


def _onset(log: "Log", quantity: str, verdict: Verdict, places: np.ndarray, first: int) -> int:
    """The row at which a fault began. A freeze or a change of unit is recognised only some rows later."""
    if verdict is Verdict.OTHER_UNIT and log.onsets.get(quantity):
        rows = (log if log.stream is None else log.stream).data.index
        onsets = rows.get_indexer(pd.Index(log.onsets[quantity]))
        earlier = onsets[(onsets >= 0) & (onsets <= rows.get_loc(log.data.index[places[-1]]))]
        if len(earlier):
            return int(rows[earlier.max()])
    if verdict is Verdict.FROZEN:
        changes = np.flatnonzero(np.diff(log.raw[quantity].to_numpy()[places[: first + 1]]))
        first = min(changes[-1] + 2 if len(changes) else 1, first)
    return int(log.data.index[places[first]])


def refusal(log: "Log", quantity: str, within: int) -> InputError | None:
    """Why a quantity has no sound reading in the last `within` rows of advance; None if it has one."""
    places = np.flatnonzero(log.advancing) if log.advancing.any() else np.arange(len(log))
    verdicts = log.verdicts_of([quantity])[places, 0]
    sound = np.flatnonzero(verdicts == Verdict.SOUND)
    first = int(sound[-1]) + 1 if len(sound) else 0
    if len(verdicts) - first < min(within, max(len(verdicts), 1)):
        return None
    verdict = Verdict(verdicts[first:].max())
    file, source_rows = log.source_of(quantity)
    ends = sorted([_onset(log, quantity, verdict, places, first), log.data.index[places[-1]]])
    rows = source_rows[(source_rows.index >= ends[0]) & (source_rows.index <= ends[1])].dropna()
    if rows.empty:
        where = say("after its last row")
    elif len(rows) == 1:
        where = say("row {row}", row=int(rows.min()))
    else:
        where = say("rows {first}-{last}", first=int(rows.min()), last=int(rows.max()))
    column = log.columns[quantity]
    last = log.raw[quantity].to_numpy()[places[-1]]
    cause = _cause(quantity, verdict, bool(_out_of_range(quantity, last)))
    if not np.isnan(last):
        reading = f"{log.as_logged(quantity, last) + 0.0:.6g} {column.unit}".rstrip()
        cause = say("{cause} (last {reading})", cause=cause, reading=reading)
    message = say(
        "{file}, {where}, column {header!r}: the answer needs {quantity}, but {cause}. {remedy}.",
        file=file,
        where=where,
        header=column.header,
        quantity=quantity,
        cause=cause,
        remedy=verdict.remedy,
    )
    return InputError(message)
