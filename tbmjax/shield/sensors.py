"""Where a shield's jack groups, gauges and keys are, and what their readings mean to the twin. Pressures are in bar."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from tbmjax import plan, site
from tbmjax.errors import InputError
from tbmjax.text import say

BAR = 100.0  # kPa
_FEWEST_PLACES = 3  # around a ring, to tell a mean and a lean to either side


@dataclass(frozen=True)
class JacksConfig:
    """What is allowed of the jacks where the project sets no limit.

    Attributes:
        step_percentile: Of the log's own steps: the largest that is advised. It leaves out a slip of the pen.
        highest_pressure: That a what-if may set [bar]. It is beyond any shield's jacks, so more is a wrong unit.
    """

    step_percentile: float = 99.0
    highest_pressure: float = 1000.0


CONFIG = JacksConfig()


@dataclass(frozen=True)
class Jacks:
    """The pressure columns, each group's place [rad] and share of the piston area, and if the places are `known`."""

    names: list[str]
    angles: Float[np.ndarray, " groups"]
    shares: Float[np.ndarray, " groups"]
    known: bool

    @classmethod
    def of(cls, log: site.Log) -> "Jacks":
        """Groups of unknown place are spread evenly in the order of their names, which serves only a forecast."""
        names = log.family("jack_pressure")
        absent = [name for name in log.absent if name.startswith("jack_pressure")]
        log.table(names or absent[:1] or ["jack_pressure_A"])  # refuses a log without pressures, and says why
        angles = log.angles(names)
        counts = np.array([log.project.machine.jacks.get(name.removeprefix("jack_pressure_"), 1) for name in names])
        even = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
        return cls(names, even if angles is None else angles, counts / counts.sum(), angles is not None)

    @property
    def notes(self) -> list[str]:
        if self.known:
            return []
        return [say("The jack groups' places are not given, so they were spread evenly in name order.")]

    def pressures(self, log: site.Log) -> Float[np.ndarray, "rows groups"]:
        """The log's pressures [bar]."""
        return log.table(self.names) / BAR

    def tilt(self, pressures: Float[np.ndarray, "*rows groups"]) -> Float[np.ndarray, "*rows axes"]:
        """The tilt of the `pressures` [bar], to the right and upward; NaN where one of them is."""
        return pressures @ plan.tilt_matrix(self.angles, self.shares)

    def require_places(self, log: site.Log) -> None:
        """Refuse unless the groups' places are known and can steer both ways."""
        loads = np.column_stack([self.shares, plan.tilt_matrix(self.angles, self.shares)])
        if not self.known or np.linalg.matrix_rank(loads, 1e-4) < _FEWEST_PLACES:
            unplaced = next((name for name in self.names if log.angles([name]) is None), self.names[0])
            raise InputError(
                say(
                    "{file}: this needs the place of every jack group, and three or more around the ring. Give them "
                    "in the project file, in degrees clockwise from the crown: [machine] jack_groups = "
                    "{{ {keyword} = 0, … }}.",
                    file=log.name,
                    keyword=unplaced.removeprefix("jack_pressure_"),
                )
            )

    def actuators(self, log: site.Log) -> plan.Actuators:
        """Within the project's limits, or else within the values and the steps that the log has seen."""
        self.require_places(log)
        limits = log.project.limits
        seen = self.pressures(log)
        seen = seen[np.isfinite(seen).all(1)]
        lower, upper = limits.jack_pressure_bar or (seen.min(0), seen.max(0))
        steps = np.abs(np.diff(seen, axis=0, prepend=seen[:1]))
        step = limits.jack_pressure_step_bar or np.percentile(steps, CONFIG.step_percentile, axis=0)
        return plan.Actuators.of(self.angles, self.shares, lower, upper, step)


@dataclass(frozen=True)
class Gauges:
    """The gap columns in clockwise order, and their angles [rad]."""

    names: list[str]
    angles: Float[np.ndarray, " gauges"]

    @classmethod
    def of(cls, log: site.Log) -> "Gauges":
        """The log's gauges; an `InputError` if it has fewer than three."""
        names = [name for name in log.family("gap") if log.offers(name)]
        if len(names) < _FEWEST_PLACES:
            log.table(log.family("gap"))  # refuses a column that was screened out, and says why
            raise InputError(
                say(
                    "{file} has {count} columns of tail gaps, and at least three are needed. Name them in the "
                    "project file by their degrees from the crown: gap_0, gap_90, gap_180, gap_270.",
                    file=log.name,
                    count=len(names),
                )
            )
        angles = np.asarray(log.angles(names)) % (2 * np.pi)
        return cls([names[index] for index in np.argsort(angles)], np.sort(angles))


def placed(log: site.Log, family: str) -> list[str]:
    """The log's columns of a `family` such as "stroke", if three or more have known places; else none."""
    names = [name for name in log.family(family) if log.offers(name)]
    return names if len(names) >= _FEWEST_PLACES and log.angles(names) is not None else []


def leaning(log: site.Log, family: str) -> Float[np.ndarray, "rows axes"]:
    """By how much a family's values are larger on the right, and on top, than their mean [mm]; or NaN."""
    names = placed(log, family)
    if not names:
        return np.full((len(log), 2), np.nan)
    angles = np.asarray(log.angles(names))
    plane = np.column_stack([np.sin(angles), np.cos(angles), np.ones(len(angles))])
    if family != "stroke":
        # The mean gap is fixed, and gauges on one side only would mistake a part of their noise for it.
        plane = plane[:, :2]
    return 1e3 * log.table(names) @ np.linalg.pinv(plane)[:2].T


def key_positions(log: site.Log) -> int:
    """How many positions the key has around a ring.

    Raises:
        InputError: If the project does not say, or the log has a key that is none of them.
    """
    keys = log["key_position"]
    if (positions := log.project.ring.key_positions) is None:
        raise InputError(
            say(
                "{file} has key positions, but not how many there are. Give [ring] key_positions in the project file.",
                file=log.name,
            )
        )
    wrong = np.flatnonzero((keys < 0) | (keys > positions) | (keys % 1 > 0))
    if len(wrong):
        raise InputError(
            say(
                "{file}, row {row}, column {header!r}: {key:g} is no key position from 1 to {count}. Correct it.",
                file=log.name,
                row=log.data.index[wrong[0]],
                header=log.columns["key_position"].header,
                key=keys[wrong[0]],
                count=positions,
            )
        )
    return positions
