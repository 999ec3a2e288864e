"""A log as the twin of steering reads it: one row for each ring that advanced, in mm and bar."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from tbmjax import site
from tbmjax.intervals import Interval
from tbmjax.shield.sensors import Gauges, Jacks, key_positions, leaning, placed
from tbmjax.shield.wording import ring_words
from tbmjax.site import DEVIATIONS
from tbmjax.site.resample import USUAL_RING_WIDTH
from tbmjax.twin import prior
from tbmjax.twin.steering import Course, Reading, key_direction

MIN_RINGS = 20


def signals_of(log: site.Log, job: str) -> tuple[str, ...]:
    """What the twin of a `job`, "posture" or "clearance", follows in this log."""
    if job == "posture":
        return prior.POSTURE
    has_posture = all(map(log.offers, DEVIATIONS))
    present = {
        "head": has_posture,
        "tail": has_posture,
        "gap_before": placed(log, "gap_before"),
        "stroke": placed(log, "stroke"),
        "tilt": log.family("jack_pressure"),
        "key": log.offers("key_position"),
    }
    return tuple(name for name in prior.SIGNALS if present.get(name, True))


@dataclass(frozen=True)
class Rings:
    """A `log` with one row a ring, and the `signals` that a twin follows in it."""

    log: site.Log
    signals: tuple[str, ...]

    @classmethod
    def of(cls, log: site.Log, signals: tuple[str, ...], at_least: int = 1) -> "Rings":
        """The rings that advanced; an `InputError` if there are fewer than `at_least`."""
        log = site.by_ring(log, at_least)
        return cls(log if log.advancing.all() else log.select(log.advancing), signals)

    def __len__(self) -> int:
        return len(self.log)

    @cached_property
    def jacks(self) -> Jacks:
        """The log's jack groups; an `InputError` if it has none."""
        return Jacks.of(self.log)

    @cached_property
    def gauges(self) -> Gauges:
        """The gauges of the tail gap, or none if the twin does not follow the gaps."""
        return Gauges.of(self.log) if "gap" in self.signals else Gauges([], np.zeros(0))

    @property
    def targets(self) -> list[str]:
        """What the job forecasts: the gaps, or without them the four deviations."""
        return self.gauges.names or list(DEVIATIONS)

    @property
    def quantities(self) -> list[str]:
        """All of the log's quantities that the twin reads."""
        sources = {
            "head": lambda: list(DEVIATIONS),
            "gap": lambda: self.gauges.names,
            "gap_before": lambda: placed(self.log, "gap_before"),
            "stroke": lambda: placed(self.log, "stroke"),
            "tilt": lambda: self.jacks.names,
            "key": lambda: ["key_position"],
        }
        return [name for signal, names_fn in sources.items() if signal in self.signals for name in names_fn()]

    @cached_property
    def readings(self) -> Reading:
        """The twin's input, with one row a ring."""
        log = self.log
        unread = np.full((len(log), 2), np.nan)
        deviations = 1e3 * log.table(DEVIATIONS) if "head" in self.signals else np.hstack([unread, unread])
        keys = np.zeros((len(log), 2))
        if "key" in self.signals:
            key_positions(log)  # refuses a key that is no position
            keys = self.key_directions(log["key_position"])
        numbers = site.resample.ring_numbers(log)
        after_gap = np.zeros(len(log), bool)
        if numbers is not None:
            after_gap = np.abs(np.diff(numbers, prepend=numbers[0])) > 1
        return Reading(
            head=deviations[:, :2],
            tail=deviations[:, 2:],
            tilt=self.jacks.tilt(self.jacks.pressures(log)) if "tilt" in self.signals else unread,
            turn=self.turns(np.arange(len(log)), np.zeros(1))[:, 0],
            key=keys,
            gaps=1e3 * log.table(self.gauges.names),
            gap_before=leaning(log, "gap_before") if "gap_before" in self.signals else unread,
            stroke=-leaning(log, "stroke") if "stroke" in self.signals else unread,
            after_gap=after_gap,
        )

    @cached_property
    def _axis(self) -> tuple[site.Axis, np.ndarray, float] | None:
        """The design axis, each ring's chainage, and a ring's advance along it [m]; None if they are not known."""
        axis = site.axis_of(self.log.project)
        chainage = site.chainage_of(self.log)
        if axis is None or chainage is None:
            return None
        early = np.diff(chainage[:MIN_RINGS])
        usual = self.log.project.ring.width_m or USUAL_RING_WIDTH
        advance = float(np.median(early[early != 0])) if early.any() else usual
        return axis, chainage, advance

    @property
    def has_axis(self) -> bool:
        """Whether the rings can be placed on a design axis."""
        return self._axis is not None

    def turns(
        self, origins: Int[np.ndarray, " origins"], rings_ahead: Float[np.ndarray, " ahead"]
    ) -> Float[np.ndarray, "origins ahead axes"]:
        """The design axis's turn [mm], as in a `Reading`, so many rings after each origin."""
        if self._axis is None:
            return np.zeros((len(origins), len(rings_ahead), 2))
        axis, chainage, advance = self._axis
        ends = chainage[origins, None] + advance * rings_ahead[None]
        curvature = np.interp(ends - advance / 2, axis.chainage, axis.curvature)
        rise = np.interp(ends, axis.chainage, axis.gradient) - np.interp(ends - advance, axis.chainage, axis.gradient)
        return 1e3 * np.stack([curvature * advance * abs(advance), rise * advance], 2)

    def turns_ahead(self, rings: int) -> Float[np.ndarray, "rings axes"]:
        """The `turns` of so many `rings` after the log's end."""
        return self.turns(np.array([len(self) - 1]), np.arange(1, rings + 1))[0]

    def as_logged(
        self, names: list[str], millimetres: Float[np.ndarray, "*rows names"]
    ) -> Float[np.ndarray, "*rows names"]:
        """Lengths in the log's units and signs."""
        return millimetres * np.array([self.log.as_logged(name, 1e-3) for name in names])

    def forecast(self, course: Course, names: list[str]) -> Interval:
        """The `course` of the four deviations or of the gaps, whichever the `names` are, as the log would show them."""
        interval = course.deviations if names == list(DEVIATIONS) else course.gauges
        return interval.mapped(lambda millimetres: self.as_logged(names, millimetres))

    def key_directions(self, keys: Float[np.ndarray, " rings"]) -> Float[np.ndarray, "rings axes"]:
        """The twin's reading of rings with these `keys`; 0 for a missing key."""
        ring = self.log.project.ring
        return key_direction(keys, ring.key_positions or 1, np.radians(ring.narrowest_from_key_deg))

    def ring_name(self, ahead: int) -> str:
        """The last ring (0) or one `ahead` of it: by its number, or without numbers by how far ahead it is."""
        return ring_words(self.log.next_ring, ahead)
