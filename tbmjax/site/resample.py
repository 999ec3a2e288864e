"""From rows at any rate to rings, and to even steps of advance."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.site.log import Log
from tbmjax.site.quantities import DEVIATIONS, family_of
from tbmjax.site.screening import Tolerances
from tbmjax.site.verdicts import Verdict
from tbmjax.text import say

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


USUAL_RING_WIDTH = 1.5  # m, where nothing else tells rings apart
_AT_RING_END = {*DEVIATIONS, "ring", "time", "chainage", "distance", "pitch", "roll", "stroke"}
_AT_ERECTION = {"gap", "gap_before", "key_position"}


@dataclass(frozen=True)
class ResampleConfig:
    """How the advance and the rings are told from a log's rows.

    Attributes:
        gap_steps: A step in time of more than so many usual ones is a stop of the logger.
        most_stroke: The most that the jacks go out between two rows of a stream [m]. More is a group being set anew.
        stream_step: Rows whose usual advance is less [m] are parts of a ring, since no ring is so narrow.
        new_ring_share: A log has a row for each ring if this share of its rows begins a new one.
    """

    gap_steps: float = 3.0
    most_stroke: float = 0.3
    stream_step: float = 0.4
    new_ring_share: float = 0.75


CONFIG = ResampleConfig()


def _mean_stroke(log: Log) -> Float[np.ndarray, " rows"] | None:
    names = [name for name in log.family("stroke") if name in log]
    return log.data[names].mean(axis=1).ffill().to_numpy() if names else None


def advance(log: Log) -> Float[np.ndarray, " rows"] | None:
    """How far each row of a `log` took the machine [m]: by speed and time, else strokes, else chainage, else None."""
    if "speed" in log and "time" in log:
        steps = np.diff(log["time"], prepend=np.nan)
        # A row after a gap in time, or after a step back, stands for the shorter of the last two usual steps.
        usual = pd.Series(np.where(steps > 0, steps, np.nan)).ffill()
        usual = np.fmin(usual, usual.shift(1)).fillna(0.0).to_numpy()
        speed = pd.Series(np.abs(log["speed"])).where(log.advancing).ffill().fillna(0.0).to_numpy() * log.advancing
        return speed * np.where((steps >= 0) & (steps <= CONFIG.gap_steps * usual), steps, usual)
    if (stroke := _mean_stroke(log)) is not None:
        return np.nan_to_num(np.diff(stroke, prepend=np.nan)).clip(0.0, CONFIG.most_stroke)
    if along := next((name for name in ("chainage", "distance") if name in log), None):
        return np.nan_to_num(np.abs(np.diff(log[along], prepend=np.nan)))
    return None


def ring_numbers(log: Log) -> Float[np.ndarray, " rows"] | None:
    """Each row's ring in a `log`: as logged, else counted from 1 by the strokes' resets or the advance, else None.

    A ring's number is typed by hand, so one that falls back or leaps for a short while is passed over.
    """
    if log.offers("ring"):
        return _steady(log.course["ring"].bfill().to_numpy() if "ring" in log else log["ring"])
    if (stroke := _mean_stroke(log)) is not None:
        moving = pd.Series(np.where(log.advancing, stroke, np.nan)).ffill().to_numpy()
        if (resets := np.diff(moving, prepend=np.nan) < -Tolerances.stroke_reset).any():
            return 1.0 + np.cumsum(resets)
    if "time" in log and (steps := advance(log)) is not None and np.median(steps) < CONFIG.stream_step:
        return 1.0 + np.cumsum(steps) // (log.project.ring.width_m or USUAL_RING_WIDTH)
    return None


def _steady(rings: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """The numbers without a run that differs from the equal ones on both its sides."""
    starts = np.flatnonzero(np.diff(rings, prepend=np.nan) != 0)
    runs = rings[starts]
    for index in np.flatnonzero(runs[:-2] == runs[2:]) + 1:
        if runs[index - 1] == runs[index + 1]:
            runs[index] = runs[index - 1]
    return np.repeat(runs, np.diff(starts, append=len(rings)))


def up_to_ring(log: Log, ring: int | None) -> Log:
    """The log as it was when that `ring` was finished, or all of it for None. Without ring numbers, rows count from 1.

    Raises:
        InputError: If it has no such ring.
    """
    if ring is None:
        return log
    numbers = ring_numbers(log)
    numbers = np.arange(1.0, len(log) + 1) if numbers is None else numbers
    rows = np.flatnonzero(numbers == ring)
    if not len(rows):
        raise InputError(f"{log.name} has no ring {ring}: its rings run from {numbers[0]:g} to {numbers[-1]:g}.")
    return log.select(slice(rows[-1] + 1))


def is_by_ring(log: Log) -> bool:
    """Whether a `log` has one row for each ring, rather than many."""
    rings = ring_numbers(log)
    return rings is None or bool(np.count_nonzero(np.diff(rings)) >= CONFIG.new_ring_share * (len(rings) - 1))


def by_ring(log: Log, at_least: int = 1) -> Log:
    """One row a ring: positions at its end, and the rest as means while advancing.

    Args:
        log: With rows at any rate. A ring report comes back as it is.
        at_least: How many rings of advance the caller needs.

    Raises:
        InputError: It has fewer.
    """
    found = log if is_by_ring(log) else _ring_rows(log)
    if (count := int(found.advancing.sum())) < at_least:
        unit = "rows" if found is log else "rings"
        raise InputError(
            say(
                "{file} has {count} {unit} of advance: too few. Use a log with at least {least}.",
                file=log.name,
                count=count,
                unit=unit,
                least=at_least,
            )
        )
    return found


def _unseen_advance(log: Log, runs: Int[np.ndarray, " rows"]) -> Bool[np.ndarray, " rows"]:
    """The rows at work in rings that were finished with a speed of zero throughout. Only the next ring shows that."""
    still = (np.bincount(runs, log.advancing) == 0)[runs] & (runs < runs[-1]) & ("speed" in log)
    for name in ("torque", "thrust"):
        if name in log:
            still &= log[name] != 0
    return still


def _ring_rows(log: Log) -> Log:
    """`by_ring` for a log with many rows to a ring. Each ring keeps the number of its last data row."""
    rings = np.asarray(ring_numbers(log))
    runs = np.cumsum(np.diff(rings, prepend=rings[0]) != 0)
    unseen = _unseen_advance(log, runs)
    advancing = log.advancing | unseen
    at_erection = [name for name in log.data if family_of(name) in _AT_ERECTION]
    at_end = [name for name in log.data if family_of(name) in _AT_RING_END]

    def summary(rows: pd.DataFrame) -> pd.DataFrame:
        moving = rows[advancing].groupby(runs[advancing])
        table = moving.mean()
        table[at_end] = moving[at_end].last()
        table[at_erection] = rows[at_erection].groupby(runs).last()
        return table.assign(ring=pd.Series(rings).groupby(runs).last())

    data = summary(log.data)
    raw = summary(log.raw) if log.findings() or unseen.any() else data
    if unseen.any():
        data.loc[np.unique(runs[unseen]), "speed"] = np.nan
        log = replace(log, verdicts=log.verdicts.assign(speed=log.verdicts["speed"].mask(unseen, int(Verdict.DEAD))))
    # A ring has a sound reading if any of its rows has; otherwise it takes their gravest verdict.
    gravest = log.verdicts.groupby(runs).max().reindex(index=data.index, columns=data.columns, fill_value=0)
    verdicts = gravest.clip(lower=Verdict.MISSING).where(data.isna(), Verdict.SOUND).astype(np.int8)
    last_rows = pd.Series(log.data.index).groupby(runs).last().to_numpy()
    index = pd.Index(last_rows[data.index])
    return replace(
        log,
        data=data.set_axis(index),
        raw=raw.set_axis(index),
        verdicts=verdicts.set_axis(index),
        course=pd.DataFrame({"advancing": True, "ring": data["ring"].to_numpy()}, index),
        others=pd.DataFrame(),
        stream=replace(log, course=log.course.assign(ring_row=last_rows[runs])),
    )


def by_advance(
    values: Float[np.ndarray, "rows channels"], steps: Float[np.ndarray, " rows"], spacing: float
) -> tuple[Float[np.ndarray, "stretches channels"], Int[np.ndarray, " stretches"]]:
    """Resample to even stretches of advance.

    Args:
        values: The readings.
        steps: How far each row took the machine [m].
        spacing: The length of a stretch [m].

    Returns:
        Each stretch's mean readings, and its last row.
    """
    along = np.concatenate([[0.0], np.cumsum(steps)])
    marks = np.arange(0, along[-1], spacing)
    sums = [np.interp(marks, along, np.concatenate([[0.0], np.cumsum(column * steps)])) for column in values.T]
    return np.diff(np.column_stack(sums), axis=0) / spacing, np.searchsorted(along, marks[1:]) - 1
