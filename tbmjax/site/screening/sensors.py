"""Faults that a sensor shows by itself: out of range, dead or frozen."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tbmjax.site.quantities import DEVIATIONS, kind_of, unit_factor
from tbmjax.site.screening import balances
from tbmjax.site.screening.readings import Readings, forward_filled, last_true, run_starts
from tbmjax.site.screening.tolerances import Tolerances
from tbmjax.site.verdicts import Verdict, runs_of

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


def mark_out_of_range(readings: Readings) -> None:
    """Mark the readings outside their `Kind.possible`."""
    for name, values in readings.raw.items():
        kind = kind_of(name)
        if kind and kind.possible:
            low, high = np.multiply(kind.possible, unit_factor(name, kind.unit) or 1.0)
            readings.mark(name, np.flatnonzero((values < low) | (values > high)), Verdict.IMPOSSIBLE)


def _eased_off(readings: Readings, group: str, working: Bool[np.ndarray, " rows"]) -> Int[np.ndarray, " eased"]:
    """The rows in which a crew has truly taken a group's pressure off, as the thrust or the other groups show."""
    balance = balances.jack_balance(readings)
    rows = np.flatnonzero(working & ~np.isnan(readings[group]))
    found = [rows[:0]]
    for start, stop in zip(*runs_of(readings[group][rows] <= 0), strict=True):
        if not (balance and start):
            continue
        idle = readings[group][rows[start - 1]] < readings.tolerances.idle_pressure
        if idle or balances.vouch_for(readings, group, rows[start - 1], rows[start]):
            run = rows[start:stop]
            if "thrust" in readings:  # for as long as the balance holds
                ratios = balance.log_ratio({name: readings[name][run] for name in balance.names})
                holds = np.isclose(ratios, ratios[0], rtol=0, atol=readings.tolerances.imbalance) | np.isnan(ratios)
                found.append(run[holds & ~np.isinf(ratios)])
            else:
                found.append(run if idle else run[: readings.memory])
    return np.concatenate(found)


def mark_dead(readings: Readings, working: Bool[np.ndarray, " rows"]) -> None:
    """Mark zeros that stand for no reading: of a load at work, and of all deviations or all gaps at once."""
    dead = {}
    for name, kind in readings.kinds.items():
        if not kind.load or name == "speed":  # A zero speed may be a standstill, which `motion` decides.
            continue
        zero = readings[name] == 0 if kind.reversible else readings[name] <= 0
        dead[name] = zero & working
        if readings.is_snapshots:  # One may catch the jacks moving before the cutter turns.
            dead[name] &= np.append(False, dead[name][:-1])
        if name.startswith("jack_pressure") and dead[name].any():
            dead[name][_eased_off(readings, name, working)] = False
    for name, rows in dead.items():
        readings.mark(name, np.flatnonzero(rows), Verdict.DEAD)
    for names in (readings.of(*DEVIATIONS), readings.of("gap"), readings.of("gap_before")):
        if len(names) >= 3:
            rows = np.flatnonzero(np.all([readings[name] == 0 for name in names], 0))
            for name in names:
                readings.mark(name, rows, Verdict.DEAD)
    for end in ("head", "tail"):
        if len(names := readings.of(f"{end}_horizontal", f"{end}_vertical")) == 2:
            _mark_lost_target(readings, names)


def _mark_lost_target(readings: Readings, names: list[str]) -> None:
    """One end may pass through the line, but it does not leap to exactly zero on both axes."""
    rows = np.flatnonzero((readings[names[0]] == 0) & (readings[names[1]] == 0))
    before = np.maximum(run_starts(rows) - 1, 0)
    leap = np.hypot(*(forward_filled(readings[name])[before] for name in names))
    for name in names:
        readings.mark(name, rows[leap > readings.tolerances.lone_step / 2], Verdict.DEAD)


def mark_dead_force(readings: Readings, advancing: Bool[np.ndarray, " rows"]) -> None:
    """Mark a jacking force that is zero pipe after pipe. The jacks rest only briefly, or while a station works."""
    if "jacking_force" not in readings:
        return
    pushed = advancing & ~np.isnan(readings["jacking_force"])
    if "active_station" in readings:
        pushed &= ~(readings["active_station"] > 0)
    rows = np.flatnonzero(pushed)
    zeros = np.flatnonzero(readings["jacking_force"][rows] <= 0)
    lasting = readings.tolerances.stream_confirmation if readings.is_stream else readings.tolerances.confirmation
    readings.mark("jacking_force", rows[zeros[zeros - run_starts(zeros) + 1 >= lasting]], Verdict.DEAD)


def _unlikely_repeats(values: Float[np.ndarray, " readings"], tolerances: Tolerances) -> list[slice]:
    """The runs of repeated values, each from the position at which it has become too unlikely."""
    starts, stops = runs_of(values[1:] == values[:-1])
    lengths = stops - starts
    # The share of repeats before each run, by Laplace's rule of succession, so that a short history proves little.
    share = (np.cumsum(lengths) - lengths + 1) / (starts + 2)
    needed = np.ceil(np.log(tolerances.frozen_chance) / np.log(share)).astype(int)
    frozen = (share < tolerances.coarse_share) & (lengths >= needed)
    return [slice(first, stop + 1) for first, stop in zip((starts + needed)[frozen], stops[frozen], strict=True)]


def mark_frozen(readings: Readings, working: Bool[np.ndarray, " rows"], advancing: Bool[np.ndarray, " rows"]) -> None:
    """Mark a run of equal readings at work that the channel's own past makes too unlikely."""
    _mark_held_guidance(readings, working)

    def frozen_rows(name: str) -> Int[np.ndarray, " frozen"]:
        usable = (advancing if name == "jacking_force" else working) & (readings.verdicts[name] == Verdict.SOUND)
        if name in {"jacking_force", "face_pressure"} or name.startswith(("gap", "jack_pressure")):
            usable &= readings[name] != 0  # These may truly rest at zero.
        if name == "jacking_force":
            usable &= ~_at_relief(readings)
        if not (runs := _unlikely_repeats(readings[name][usable], readings.tolerances)):
            return np.zeros(0, int)
        rows = np.flatnonzero(usable)
        return np.concatenate([rows[run] for run in runs])

    names = [name for name, kind in readings.kinds.items() if kind.live]
    for name, rows in zip(names, readings.each(frozen_rows, names), strict=True):
        readings.mark(name, rows, Verdict.FROZEN)


def _at_relief(readings: Readings) -> Bool[np.ndarray, " rows"]:
    """A force that has risen far above all before it may truly stay there: the jacks' relief valve holds it."""
    force = readings["jacking_force"]
    since = last_true(np.diff(force, prepend=np.nan) != 0)
    return force > readings.tolerances.relief_factor * np.append(np.inf, np.fmax.accumulate(force)[:-1])[since]


def _mark_held_guidance(readings: Readings, working: Bool[np.ndarray, " rows"]) -> None:
    """A guidance system that has lost its target repeats all deviations at once, which is told much sooner."""
    names = readings.of(*DEVIATIONS)
    if len(names) < 2:
        return
    tolerances = readings.tolerances
    rows = np.flatnonzero(working & np.all([readings.verdicts[name] == Verdict.SOUND for name in names], 0))
    same = np.array([np.diff(readings[name][rows], prepend=np.nan) == 0 for name in names])
    held = np.logical_and.reduce(same)
    if not held.any():
        return
    since = last_true(~held)
    count = np.arange(len(rows)) - since
    if not readings.is_stream:
        shares = (np.cumsum(same, 1)[:, since] + 1) / (since + 2)
        unlikely = count * np.log(shares).sum(0) < np.log(tolerances.frozen_chance) / 2
        frozen = unlikely | (count >= 2 * tolerances.held_rings)
    else:
        frozen = np.zeros(len(rows), bool)
        for name in readings.of("ring", "chainage", "distance"):
            along = forward_filled(readings[name])[rows] / (1.0 if name == "ring" else tolerances.widest_ring / 2)
            frozen |= np.abs(along - along[since]) >= tolerances.held_rings
    for name in names:
        readings.mark(name, rows[held & frozen & (rows >= tolerances.history)], Verdict.FROZEN)
