"""Positions that a machine cannot have reached: along the drive, off the line, on the jacks and in the tail."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tbmjax.site.quantities import DEVIATIONS
from tbmjax.site.screening.readings import Readings, forward_filled, sudden_steps, upper_median
from tbmjax.site.times import DAY
from tbmjax.site.verdicts import Verdict

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


def _leaps(
    values: Float[np.ndarray, " readings"],
    suspects: Int[np.ndarray, " suspects"],
    leaps_fn: Callable[[int, int], bool],
    confirmation: int,
) -> list[int]:
    """The positions that leap from the last one believed, until enough in a row agree with each other.

    Args:
        values: Readings without NaN.
        suspects: The positions, in order, whose step from the one before may be a leap.
        leaps_fn: Whether the way from one position to a later one is a leap.
        confirmation: How many readings in a row establish a new place, as after a survey.
    """
    found: list[int] = []
    resume = 0
    believed = 0
    for start in suspects.tolist():
        if start < resume:
            continue
        # The reading before may have been the wrong one, by too little to be marked.
        earlier = believed if found[-1:] == [start - 2] else start - 2
        believed = start - 1
        if earlier >= 0 and not leaps_fn(earlier, start):
            continue
        place = start
        agreeing = 0
        while place < len(values) and leaps_fn(believed, place):
            agreeing = 1 if place == start or leaps_fn(place - 1, place) else agreeing + 1
            if agreeing >= confirmation:
                break
            found.append(place)
            place += 1
        resume = place + 1
    return found


def _usual_step(values: Float[np.ndarray, " readings"], place: int, memory: int) -> float:
    """The median size of the steps up to a position, not counting those of zero."""
    steps = np.abs(np.diff(values[max(place - memory, 0) : place + 1]))
    steps = steps[steps > 0]
    return upper_median(steps) if len(steps) else 0.0


def mark_travel(readings: Readings) -> None:
    """Mark a distance or a chainage that leaps further than the time and the rings between two rows allow."""
    for name in readings.of("distance", "chainage"):
        _mark_travel(readings, name)


def _mark_travel(readings: Readings, name: str) -> None:
    tolerances = readings.tolerances
    rows = np.flatnonzero(~np.isnan(readings[name]))
    along = readings[name][rows]
    suspects = np.flatnonzero(np.abs(np.diff(along)) > tolerances.travel_back) + 1
    if not len(suspects):
        return
    rates = {"time": tolerances.daily_advance / DAY, "ring": tolerances.widest_ring}
    allowances = [rate * forward_filled(readings[key])[rows] for key, rate in rates.items() if key in readings]

    def leaps(before: int, place: int) -> bool:
        step = along[place] - along[before]
        if name == "distance" and step < 0:  # A chainage may count down.
            return bool(-step > tolerances.travel_back)
        if before < 2:
            return False
        usual = _usual_step(along, before, tolerances.memory)
        reach = max(tolerances.travel_leap, (tolerances.travel_factor + rows[place] - rows[before]) * usual)
        reach += np.nanmax([0.0, *(allowance[place] - allowance[before] for allowance in allowances)])
        return bool(abs(step) > reach)

    wrong = _leaps(along, suspects, leaps, tolerances.confirmation)
    readings.mark(name, rows[wrong], Verdict.IMPOSSIBLE)
    # A place that is established at many times the last one, or at a small part of it, is in another unit.
    believed = np.delete(np.arange(len(along)), wrong)
    sizes = np.abs(along[believed])
    changes = []
    for place in np.flatnonzero(np.diff(believed) >= tolerances.confirmation) + 1:
        smaller, larger = sorted(sizes[place - 1 : place + 1])
        rescaled = larger > tolerances.scale * smaller and leaps(believed[place - 1], believed[place])
        if rescaled and place >= tolerances.history:
            changes.append(place)
    ends = [*rows[believed[changes[1::2]]], None]
    for place, end in zip(changes[::2], ends, strict=False):
        readings.mark_other_unit(name, rows[believed[place - 1] + 1], slice(rows[believed[place]], end))


def mark_guidance(readings: Readings) -> None:
    """Mark deviations that leap, and a head or a tail that moves far while the other end does not."""
    tolerances = readings.tolerances
    names = readings.of(*DEVIATIONS)
    if not names:
        return
    rings = np.arange(readings.rows) / (tolerances.stream_memory if readings.is_stream else 1)
    if "ring" in readings:
        rings = np.nan_to_num(forward_filled(readings["ring"]))
    votes = np.zeros(readings.rows, int)
    for name in names:
        rows = np.flatnonzero(~np.isnan(readings[name]))
        values = readings[name][rows]
        suspects = np.flatnonzero(np.abs(np.diff(values)) > tolerances.guidance_leap) + 1
        leaps_fn = partial(_deviation_leaps, readings, values, rings[rows])
        wrong = rows[_leaps(values, suspects, leaps_fn, tolerances.confirmation)]
        readings.mark(name, wrong, Verdict.IMPOSSIBLE)
        votes[wrong] += 1
    for name in names:  # One instrument gives them all, so two wrong ones are a wrong sighting.
        readings.mark(name, np.flatnonzero(votes >= 2), Verdict.IMPOSSIBLE)
    for axis in ("horizontal", "vertical"):
        if len(ends := readings.of(f"head_{axis}", f"tail_{axis}")) == 2:
            _mark_lone_steps(readings, ends[0], ends[1], rings)
            _mark_lone_steps(readings, ends[1], ends[0], rings)


def _deviation_leaps(
    readings: Readings,
    values: Float[np.ndarray, " readings"],
    rings: Float[np.ndarray, " readings"],
    before: int,
    place: int,
) -> bool:
    tolerances = readings.tolerances
    unseen = max(rings[place] - rings[before] - (place - before), 0)
    return bool(abs(values[place] - values[before]) > tolerances.guidance_leap + tolerances.guidance_drift * unseen)


def _mark_lone_steps(readings: Readings, name: str, other_end: str, rings: Float[np.ndarray, " rows"]) -> None:
    """The shield is rigid and turns slowly, so one end cannot go far without the other."""
    tolerances = readings.tolerances
    rows = np.flatnonzero(~np.isnan(readings[name] + readings[other_end]))
    values = readings[name][rows]
    other = readings[other_end][rows]

    def leaps(before: int, place: int) -> bool:
        step = values[place] - values[before]
        if before < tolerances.history or abs(step) <= tolerances.lone_step:
            return False
        usual = _usual_step(values, before, 2 * readings.memory)
        reach = max(tolerances.lone_step, tolerances.lone_factor * usual)
        reach += 2 * usual * max(rings[rows[place]] - rings[rows[before]] - 1, 0)
        followed = max((other[place] - other[before]) * np.sign(step), 0.0)
        return bool(abs(step) > reach and followed < tolerances.followed_share * abs(step))

    # The first look takes its median from other rows than `leaps` does, so it leaves a margin.
    suspects = sudden_steps(values, tolerances.lone_step, 0.75 * tolerances.lone_factor)
    readings.mark(name, rows[_leaps(values, suspects, leaps, tolerances.confirmation)], Verdict.CONTRADICTED)


def mark_strokes(readings: Readings, working: Bool[np.ndarray, " rows"]) -> None:
    """Mark a stroke that is far from the others at work, when all groups push on one ring."""
    names = readings.of("stroke")
    if len(names) < 3:
        return
    longest = readings[names[0]]
    shortest = longest
    for name in names[1:]:
        longest = np.fmax(longest, readings[name])
        shortest = np.fmin(shortest, readings[name])
    rows = np.flatnonzero(working & (longest - shortest > readings.tolerances.stroke_spread))
    strokes = pd.DataFrame({name: readings[name][rows] for name in names})
    apart = strokes.sub(strokes.median(axis=1), axis=0).abs() > readings.tolerances.stroke_spread
    for name in names:
        readings.mark(name, rows[apart[name].to_numpy()], Verdict.CONTRADICTED)


def mark_gaps(readings: Readings) -> None:
    """Mark a gap wider than the tail has room for. A narrow one is always believed: it is the one that matters."""
    tolerances = readings.tolerances
    for family in ("gap", "gap_before"):
        if len(names := readings.of(family)) >= 3:
            middles = pd.DataFrame({name: readings[name] for name in names}).dropna(thresh=3).median(axis=1)
            usual = middles.rolling(tolerances.memory, min_periods=tolerances.confirmation).median().shift()
            room = tolerances.widest_gap * usual.reindex(range(readings.rows)).ffill().to_numpy()
            for name in names:
                readings.mark(name, np.flatnonzero(readings[name] > room), Verdict.IMPOSSIBLE)
