"""Sizes that change by a large factor at once: a slipped decimal point, or another unit from some row on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from tbmjax.site.quantities import DEVIATIONS
from tbmjax.site.screening import balances
from tbmjax.site.screening.readings import Readings, first_outside, upper_median
from tbmjax.site.verdicts import Verdict

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


_PROBES = 9  # readings that stand for a whole stretch, in a first quick look


@dataclass(frozen=True)
class Channel:
    """Quantities that share a unit, and are judged by the sum of their sizes.

    Attributes:
        names: The quantities.
        factor: The change that is a leap.
        lasting: After this many readings a leap is a change of unit.
        may_dip: Whether a short fall can be true, as when the jacks are unloaded or a stream creeps.
        least: A usual size below this is noise around zero, and sets no scale.
    """

    names: list[str]
    factor: float
    lasting: int
    may_dip: bool
    least: float = 0.0


def _channels(readings: Readings) -> list[Channel]:
    tolerances = readings.tolerances
    stream = readings.is_stream
    lasting = tolerances.stream_confirmation if stream else tolerances.confirmation
    may_dip = stream or readings.is_snapshots
    found = []
    groups = readings.of("jack_pressure")
    for name, kind in readings.kinds.items():
        if kind.load and name not in groups and not (readings.is_snapshots and name == "speed"):
            found.append(Channel([name], tolerances.scale, lasting, may_dip))
    for name in groups:
        found.append(Channel([name], tolerances.scale, lasting, may_dip, tolerances.idle_pressure))
    for name in readings.of("jacking_force", "face_pressure"):
        least = tolerances.idle_face_pressure if name == "face_pressure" else 0.0
        found.append(Channel([name], tolerances.scale, max(lasting, tolerances.unloaded), may_dip=True, least=least))
    if len(deviations := readings.of(*DEVIATIONS)) > 1:
        found.append(Channel(deviations, tolerances.guidance_scale, lasting, may_dip=False))
    for name in deviations:  # One alone may rest near zero for a while.
        found.append(Channel([name], 2 * tolerances.guidance_scale, max(lasting, tolerances.history), may_dip=True))
    for family in ("gap", "gap_before"):
        if len(gaps := readings.of(family)) >= 3:
            found.append(Channel(gaps, tolerances.scale, tolerances.confirmation, may_dip=False))
    return found


@dataclass(frozen=True)
class Leap:
    """A leap in a channel's size.

    Attributes:
        onset: Its row.
        unheard_of: Its first rows, if the channel has not lately been near that size.
        rescaled: The rows from which it is a change of unit; None if it does not last.
    """

    onset: int
    unheard_of: Int[np.ndarray, " some_rows"]
    rescaled: slice | None


def mark_changes_of_scale(readings: Readings, working: Bool[np.ndarray, " rows"]) -> None:
    """Mark a size that leaps as impossible, and from where it lasts as being in another unit."""
    channels = _channels(readings)
    for channel, leaps in zip(channels, readings.each(partial(_leaps, readings, working), channels), strict=True):
        for leap, name in product(leaps, channel.names):
            readings.mark(name, leap.unheard_of, Verdict.IMPOSSIBLE)
            if leap.rescaled:
                readings.mark_other_unit(name, leap.onset, leap.rescaled)


def _sizes(
    readings: Readings, working: Bool[np.ndarray, " rows"], channel: Channel
) -> tuple[Float[np.ndarray, " usable"], Bool[np.ndarray, " rows"]]:
    """A channel's sizes in the rows in which they should be steady, and a mask of those rows."""
    first, *others = (readings[name] for name in channel.names)
    sizes = sum(map(np.abs, others), np.abs(first))
    usable = sizes > 0
    if channel.names == ["jacking_force"]:
        usable &= working | (not readings.is_stream)
        if "active_station" in readings:
            usable &= ~(readings["active_station"] > 0)
    elif not channel.names[0].startswith("gap"):
        usable &= working
    return sizes[usable], usable


def _worth_a_look(
    sizes: Float[np.ndarray, " usable"], suspects: Int[np.ndarray, " suspects"], channel: Channel, memory: int
) -> Int[np.ndarray, " kept"]:
    """Without short dips and the returns from them, told by a few probes: a restless channel has very many."""
    halfway = np.sqrt(channel.factor)
    before = suspects[:, None] - np.linspace(1, memory, _PROBES, dtype=int)
    usual = np.sort(sizes[before.clip(0)], axis=1)[:, _PROBES // 2]
    fallen = sizes[suspects] < usual / halfway
    if channel.may_dip:
        after = suspects[:, None] + np.linspace(0, channel.lasting - 1, _PROBES, dtype=int)
        fallen &= sizes[after.clip(max=len(sizes) - 1)].max(1) < usual / halfway
    return suspects[fallen | (sizes[suspects] > usual * halfway) | (suspects < memory)]


def _leaps(readings: Readings, working: Bool[np.ndarray, " rows"], channel: Channel) -> list[Leap]:
    """Each sudden step is set against the median of the believed sizes before it."""
    tolerances = readings.tolerances
    sizes, usable = _sizes(readings, working, channel)
    sharp = 2 / 3 * channel.factor  # The reading before may itself have been off the usual.
    halfway = np.sqrt(channel.factor)
    with np.errstate(over="ignore"):
        steps = sizes[1:] / sizes[:-1]
    suspects = np.flatnonzero((steps > sharp) | (steps < 1 / sharp)) + 1
    if not len(suspects):
        return []
    rows = np.append(np.flatnonzero(usable), readings.rows)
    kept = np.ones(len(sizes), bool)
    found = []
    for start in _worth_a_look(sizes, suspects, channel, readings.memory).tolist():
        recent = slice(max(start - readings.memory, 0), start)
        earlier = sizes[recent][kept[recent]]
        if not kept[start] or len(earlier) < tolerances.history:
            continue
        usual = upper_median(earlier)
        size = sizes[start]
        if usual < channel.least or usual / sharp < size < usual * sharp:
            continue
        bounds = (usual * halfway, np.inf) if size > usual else (0.0, usual / halfway)
        stop = first_outside(sizes, start, *bounds)
        settled = start + channel.lasting - 1
        # A channel that has lately been near this size has not leapt.
        if size > usual:
            unheard_of = size > max(usual * channel.factor, earlier.max() * halfway)
        else:
            unheard_of = not channel.may_dip and size < min(usual / channel.factor, earlier.min() / halfway)
        lasts = settled < stop and start >= tolerances.established
        lasts = lasts and not 1 / channel.factor < upper_median(sizes[start : settled + 1]) / usual < channel.factor
        if not (unheard_of or lasts) or balances.vouch_for(readings, channel.names[0], rows[start - 1], rows[start]):
            continue
        first = slice(start, min(settled, stop) if unheard_of else start)
        kept[first] = False
        if lasts:
            # A jacking force grows along the drive, so in a smaller unit it comes to the old numbers by itself.
            if channel.names == ["jacking_force"]:
                stop = _leap_back(sizes, suspects, settled, bounds)
            kept[start:stop] = False
        found.append(Leap(rows[start], rows[first], slice(rows[settled], rows[stop]) if lasts else None))
    return found


def _leap_back(
    sizes: Float[np.ndarray, " usable"], leaps: Int[np.ndarray, " suspects"], start: int, bounds: tuple[float, float]
) -> int:
    """The first leap after a position that ends outside the bounds."""
    later = leaps[np.searchsorted(leaps, start, "right") :]
    found = first_outside(sizes[later], 0, *bounds)
    return int(later[found]) if found < len(later) else len(sizes)
