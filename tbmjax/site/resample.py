"""From rows at any rate to rings, and to even steps of advance."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.site.log import Log
from tbmjax.site.quantities import DEVIATIONS, family_of
from tbmjax.site.verdicts import Verdict
from tbmjax.text import say

USUAL_RING_WIDTH = 1.5  # m, where nothing else tells rings apart
_AT_RING_END = {*DEVIATIONS, "ring", "time", "chainage", "distance", "pitch", "roll", "stroke"}
_AT_ERECTION = {"gap", "gap_before", "key_position"}


def _mean_stroke(log: Log) -> np.ndarray | None:
    names = [name for name in log.family("stroke") if name in log]
    return log.data[names].mean(axis=1).ffill().to_numpy() if names else None


def advance(log: Log) -> np.ndarray | None:
    """How far each row took the machine [m]: from its speed and time, else from its strokes or its chainage."""
    if "speed" in log and "time" in log:
        steps = np.diff(log["time"], prepend=np.nan)
        # A row after a gap in time, or after a step back, stands for the shorter of the last two usual steps.
        usual = pd.Series(np.where(steps > 0, steps, np.nan)).ffill()
        usual = np.fmin(usual, usual.shift(1)).fillna(0.0).to_numpy()
        speed = pd.Series(np.abs(log["speed"])).where(log.advancing).ffill().fillna(0.0).to_numpy() * log.advancing
        return speed * np.where((steps >= 0) & (steps <= 3 * usual), steps, usual)
    if (stroke := _mean_stroke(log)) is not None:
        return np.nan_to_num(np.diff(stroke, prepend=np.nan)).clip(0.0, 0.3)
    if along := next((name for name in ("chainage", "distance") if name in log), None):
        return np.nan_to_num(np.abs(np.diff(log[along], prepend=np.nan)))
    return None


def ring_numbers(log: Log) -> np.ndarray | None:
    """Each row's ring: as logged, else counted from 1 by the strokes' resets or the advance. None if nothing tells.

    A ring's number is typed by hand, so one that falls back or leaps for a short while is passed over.
    """
    if log.offers("ring"):
        return _steady(log.course["ring"].bfill().to_numpy() if "ring" in log else log["ring"])
    if (stroke := _mean_stroke(log)) is not None:
        moving = pd.Series(np.where(log.advancing, stroke, np.nan)).ffill().to_numpy()
        if (resets := np.diff(moving, prepend=np.nan) < -0.4).any():
            return 1.0 + np.cumsum(resets)
    if "time" in log and (steps := advance(log)) is not None and np.median(steps) < 0.4:
        return 1.0 + np.cumsum(steps) // (log.project.ring.width_m or USUAL_RING_WIDTH)
    return None


def _steady(rings: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.diff(rings, prepend=np.nan) != 0)
    runs = rings[starts]
    for index in range(1, len(runs) - 1):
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
    rings = ring_numbers(log)
    return rings is None or bool(np.count_nonzero(np.diff(rings)) >= 0.75 * (len(rings) - 1))


def by_ring(log: Log, at_least: int = 1) -> Log:
    """One row a ring: positions at its end, and the rest as means while advancing.

    A ring report comes back as it is.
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


def _unseen_advance(log: Log, runs: np.ndarray) -> np.ndarray:
    """The rows at work in rings that were finished with a speed of zero throughout. Only the next ring shows that."""
    still = (np.bincount(runs, log.advancing) == 0)[runs] & (runs < runs[-1]) & ("speed" in log)
    for name in ("torque", "thrust"):
        if name in log:
            still &= log[name] != 0
    return still


def _ring_rows(log: Log) -> Log:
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


def by_advance(values: np.ndarray, steps: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Means of `values` (rows, channels) over each `spacing` [m] of the advance `steps`; and each last row."""
    along = np.concatenate([[0.0], np.cumsum(steps)])
    marks = np.arange(0, along[-1], spacing)
    sums = [np.interp(marks, along, np.concatenate([[0.0], np.cumsum(column * steps)])) for column in values.T]
    return np.diff(np.column_stack(sums), axis=0) / spacing, np.searchsorted(along, marks[1:]) - 1
