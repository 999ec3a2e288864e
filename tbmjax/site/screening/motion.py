"""Whether the machine moved, by all that can tell: one dead sensor must not stop a drive."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tbmjax.site.quantities import DEVIATIONS
from tbmjax.site.screening.readings import Readings, forward_filled, run_starts
from tbmjax.site.verdicts import Verdict

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


def _step(values: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    return np.diff(forward_filled(values), prepend=np.nan)


def _ring_changes(readings: Readings) -> Int[np.ndarray, " changes"]:
    """The rows at which the ring's number rises."""
    if "ring" not in readings:
        return np.zeros(0, int)
    rings = forward_filled(readings["ring"])
    return np.flatnonzero(rings[1:] > rings[:-1]) + 1


def _whole_rings(readings: Readings, changes: Int[np.ndarray, " changes"]) -> Bool[np.ndarray, " rows"]:
    """The rows that each stand for a ring of their own."""
    found = np.zeros(readings.rows, bool)
    found[changes[np.diff(changes, prepend=0) == 1]] = True
    if "chainage" in readings:
        found |= np.abs(_step(readings["chainage"])) > 2 * readings.tolerances.creep
    return found


def _not_idle(readings: Readings, *families: str) -> Bool[np.ndarray, " rows"]:
    """The rows in which those sensors do not all read zero."""
    names = readings.of(*families)
    found = np.full(readings.rows, not names)
    for name in names:
        found |= readings[name] != 0
    return found


def _pushing(readings: Readings, rows: Int[np.ndarray, " given"]) -> Int[np.ndarray, " pushing"]:
    """Those of some rows up to which all strokes have been growing."""
    tolerances = readings.tolerances
    for name in readings.of("stroke"):
        stroke = readings[name]
        rows = rows[stroke[rows] - stroke[rows - tolerances.push_rows] > tolerances.push_stroke]
        for back in range(tolerances.push_rows):
            rows = rows[stroke[rows - back] > stroke[rows - back - 1]]
    return rows


def _moved_at_no_speed(
    readings: Readings, still: Bool[np.ndarray, " rows"], changes: Int[np.ndarray, " changes"]
) -> Bool[np.ndarray, " rows"]:
    """The rows in which the speed reads zero and other sensors show an advance."""
    tolerances = readings.tolerances
    unkeyed = not readings.of("ring", "time", "chainage", "distance")
    rows = np.flatnonzero(still)
    since = run_starts(rows)
    # Between two changes of its number lies a whole ring.
    moved = np.searchsorted(changes, rows, "right") - np.searchsorted(changes, since, "right") >= 2
    if "chainage" in readings:
        along = forward_filled(readings["chainage"])
        moved |= (np.abs(along[rows] - along[since]) > tolerances.creep) & (along[rows] != along[rows - 1])
    if readings.of("stroke"):
        moved[np.searchsorted(rows, _pushing(readings, rows[rows - since >= tolerances.push_rows]))] = True
    if unkeyed:
        # Such rows are ring means, in which a penetration or a new position is an advance.
        for name in readings.of("penetration"):
            moved |= readings[name][rows] > 0
        for name in readings.of(*DEVIATIONS):
            moved |= np.abs(_step(readings[name])[rows]) > 0
    found = np.zeros(readings.rows, bool)
    if moved.any():
        found[rows[moved]] = True
        found &= _not_idle(readings, "torque", "rpm", "power") & _not_idle(readings, "thrust", "jack_pressure")
    if unkeyed:
        # A shield that stands does not travel across its line, whatever its cutterhead's sensors say.
        for name in readings.of(*DEVIATIONS):
            place = forward_filled(readings[name])
            found[rows[np.abs(place[rows] - place[np.maximum(since - 1, 0)]) > tolerances.standing_drift]] = True
    return found


def find_motion(readings: Readings) -> tuple[Bool[np.ndarray, " rows"], Bool[np.ndarray, " rows"]]:
    """Mark a speed of zero that the other sensors contradict.

    Returns:
        The rows by which the machine had advanced, and those in which it was at work as they were read. They differ in
        a jacking log, whose rows are snapshots: one that is a pipe further on may be taken with everything at rest.
    """
    changes = _ring_changes(readings)
    whole = _whole_rings(readings, changes)
    working = _not_idle(readings, "thrust", "jack_pressure")
    if "speed" in readings:
        speed = np.abs(readings["speed"])
        still = speed < readings.tolerances.standstill
        working |= speed >= readings.tolerances.standstill
        if still.any():
            dead = (still & whole) | _moved_at_no_speed(readings, still, changes)
            readings.mark("speed", dead, Verdict.DEAD)
            working = (working & ~still) | dead
    working |= whole
    if "distance" not in readings:
        return working, working
    # A distance that was not believed does not show that the machine stood.
    further = (_step(readings["distance"]) > 0) | (readings.verdicts["distance"] > Verdict.MISSING)
    return working | further, working if "speed" in readings else working & further
