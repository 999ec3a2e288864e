"""The ring counter, which is often set by hand: it flickers back to an old number, is mistyped, or sticks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tbmjax.site.screening.readings import Readings, forward_filled, run_starts
from tbmjax.site.verdicts import Verdict

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


def _first_rows(rings: Float[np.ndarray, " rows"]) -> Int[np.ndarray, " runs"]:
    """Where each run of one number starts."""
    return np.flatnonzero(np.append(True, rings[1:] != rings[:-1]) & ~np.isnan(rings))


def _too_far(readings: Readings, before: int, row: int) -> bool:
    """Whether the number rises by more between two rows than the chainage or the time allows, or else by a digit."""
    tolerances = readings.tolerances
    rings = readings.raw["ring"]
    step = rings[row] - rings[before]
    if not step > tolerances.ring_leap:
        return False
    for name, least in (("chainage", tolerances.narrowest_ring), ("time", tolerances.quickest_ring)):
        if name in readings and (passed := abs(readings[name][row] - readings[name][before])) > 0:
            return bool(passed < least * step)
    return bool(rings[row] > tolerances.scale * rings[before] > tolerances.scale * tolerances.ring_leap)


def mark_wrong_numbers(readings: Readings) -> None:
    """A number that falls back or leaps ahead is wrong, unless it undoes a slip or the count goes on from it."""
    if "ring" not in readings:
        return
    numbers = forward_filled(readings["ring"])
    starts = _first_rows(numbers)
    steps = np.diff(numbers[starts])
    if np.all((steps > 0) & (steps <= readings.tolerances.ring_leap)):
        return
    confirmation = readings.tolerances.confirmation
    ring = -np.inf  # the number that is believed
    before = -np.inf  # the one that was believed before it
    previous = -np.inf  # the last one logged, believed or not
    since = 0  # the first row of the believed ring
    seen = 0  # its rows
    counted = 0  # rising numbers in a row that were not believed
    stops = [*starts[1:].tolist(), len(numbers)]
    for start, stop, number in zip(starts.tolist(), stops, numbers[starts].tolist(), strict=True):
        ahead = number > ring and not _too_far(readings, since, start)
        slip = seen < confirmation and before + 1 < ring and before <= number < ring
        counted = counted + 1 if 0 < number - previous <= confirmation else 1
        if number == ring:
            seen += stop - start
            counted = 0
        elif ahead or slip or counted >= confirmation:
            before = ring if ahead else number - 1
            ring = number
            since = start
            seen = stop - start
            counted = 0
        else:
            readings.mark("ring", slice(start, stop), Verdict.CONTRADICTED)
        previous = number


def _progress(readings: Readings, advancing: Bool[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """How far the machine has come at each row, in any unit: by the chainage, else the speed, else the rows."""
    if "chainage" in readings:
        along = forward_filled(readings["chainage"])
        return np.nan_to_num(np.abs(along - along[np.argmax(~np.isnan(along))]))
    if "speed" in readings and readings.is_stream:
        steps = np.abs(forward_filled(readings["speed"]))
        if "time" in readings:
            steps[:2] = 0.0
            # A row after a gap in time stands for no longer than the one before it.
            seconds = np.abs(np.diff(readings["time"]))
            steps[2:] *= np.minimum(seconds[1:], seconds[:-1])
        steps[~advancing | np.isnan(steps)] = 0.0
        return np.cumsum(steps, out=steps)
    return np.cumsum(advancing, dtype=float)


def _resets(
    readings: Readings, rows: slice, advancing: Bool[np.ndarray, " rows"]
) -> Int[np.ndarray, " some_rows"] | None:
    """How often the jacks have gone back since the first of some rows of a stream; None if no strokes tell."""
    names = readings.of("stroke")
    if not names or not readings.is_stream:
        return None
    stroke = pd.DataFrame({name: readings[name][rows] for name in names}).mean(axis=1).where(advancing[rows])
    return np.cumsum(stroke.ffill().diff().to_numpy() < -readings.tolerances.stroke_reset)


def mended_rings(readings: Readings, advancing: Bool[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"] | None:
    """Mark a counter that sticks, and give each row's ring: a stuck one counted on, by the strokes or the advance."""
    if "ring" not in readings or np.isnan(readings["ring"]).all():
        return readings.sound.get("ring")
    tolerances = readings.tolerances
    rings = forward_filled(readings["ring"]).copy()
    if not readings.is_stream:  # Each row is a ring, so one with a wrong number is the next.
        wrong = np.flatnonzero(readings.verdicts["ring"] == Verdict.CONTRADICTED)
        rings[wrong] += wrong - run_starts(wrong) + 1
    starts = _first_rows(rings)
    stops = np.append(starts[1:], len(rings))
    progress = _progress(readings, advancing)
    lengths = pd.Series(np.diff(progress[starts], prepend=np.nan))
    usual_lengths = lengths.rolling(tolerances.memory, min_periods=tolerances.confirmation).median().to_numpy()
    if "chainage" in readings or (readings.is_stream and "speed" in readings and "time" in readings):
        # The progress is in metres, so the first rings too can be judged.
        usual_lengths = np.nan_to_num(usual_lengths, nan=readings.project.ring.width_m or tolerances.widest_ring)
    longest = np.maximum.reduceat(progress, starts) - progress[starts]
    # Where a row is a ring and its chainage is known, the first repeated number tells.
    stuck_after = tolerances.stuck_rings / (2 if "chainage" in readings and not readings.is_stream else 1)
    for index in np.flatnonzero((usual_lengths > 0) & (longest > stuck_after * usual_lengths)):
        usual = usual_lengths[index]
        rows = slice(starts[index], stops[index])
        driven = (progress[rows] - progress[rows.start]) / usual
        further = _resets(readings, rows, advancing)
        if further is None:
            further = np.floor(driven) if readings.is_stream else np.round(driven)
        numbered = readings.verdicts["ring"][rows] == Verdict.SOUND
        stuck = (np.maximum.accumulate(driven) > stuck_after) & (further > 0)
        if (stuck & numbered).any():
            readings.mark("ring", rows.start + np.flatnonzero(stuck & numbered), Verdict.FROZEN)
        rings[rows] += np.where(stuck, further, 0)
    return rings
