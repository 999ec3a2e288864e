"""A ring report as the tail-clearance paper's networks read it, with the gaps by that paper's geometry."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from tbmjax import physics, site
from tbmjax.errors import InputError
from tbmjax.learn import series
from tbmjax.shield import MIN_RINGS, Gauges, leaning, placed


@dataclass(frozen=True)
class UsualSizes:
    """Those of a metro tunnel, which stand in where the project file gives none.

    Attributes:
        diameter, width: Of a ring [m].
        jack_radius_share: Of that diameter. The jacks bear on the middle of the segments.
    """

    diameter: float = 6.0
    width: float = 1.5
    jack_radius_share: float = 0.44


USUAL = UsualSizes()


@dataclass(frozen=True)
class Table:
    """A log as the paper's networks read it, at one horizon.

    Attributes:
        x: Each ring's readings, those of the ring before, and the last known gaps [mm].
        y: Its gaps [mm].
        theory: The gaps by the paper's geometry [mm].
        names: The gauges.
    """

    x: pd.DataFrame
    y: Float[np.ndarray, "rings gauges"]
    theory: Float[np.ndarray, "rings gauges"]
    names: list[str]

    @classmethod
    def of(cls, log: site.Log, horizon: int, given_settings: bool = True) -> "Table":
        """Lay out a log's rings.

        Args:
            log: With a row for each ring.
            horizon: How many rings old the measurements are. At 0 they are the ring's own, as in the paper.
            given_settings: Whether each ring's own settings are known. Otherwise all but the key are as old.

        Raises:
            InputError: The log has no gaps, or nothing else.
        """
        gauges = Gauges.of(log)
        names = [name for name in log.data if name in log and name not in {*gauges.names, "ring", "time", "chainage"}]
        if len(names) < 2:
            raise InputError(
                f"{log.name} has only gaps. The paper's network needs the machine's readings as its inputs."
            )
        rows = np.arange(len(log))
        now = log.data[names].ffill().fillna(0.0)
        known_ahead = [name for name in names if log.may_set(name) and (given_settings or name == "key_position")]
        measured = [name for name in names if name not in known_ahead]
        now[measured] = series.at(now[measured].to_numpy(), rows - horizon)
        y = 1e3 * log.table(gauges.names)
        usual = np.nanmean(y[:MIN_RINGS])
        last_gaps = pd.DataFrame(y).ffill().shift(max(horizon, 1)).fillna(usual)
        before = np.column_stack([series.at(now.to_numpy(), rows - 1), last_gaps])
        x = now.join(pd.DataFrame(before, now.index, [f"{name} (t-1)" for name in (*names, *gauges.names)]))
        theory = series.at(_theory(log, gauges, usual / 1e3), rows - horizon)
        return cls(x, y, theory, gauges.names)

    @property
    def current(self) -> list[str]:
        """The inputs that are the ring's own. They come first."""
        return list(self.x.columns[: (self.x.shape[1] - len(self.names)) // 2])

    def seen_by(self, gauge: int) -> Bool[np.ndarray, " inputs"]:
        """Which inputs a gauge's network reads: all but the other gauges' last gaps."""
        return np.append(np.ones(self.x.shape[1] - len(self.names), bool), np.arange(len(self.names)) == gauge)


def _gradient(log: site.Log, behind: float) -> Float[np.ndarray, " rings"]:
    """The design axis's gradient `behind` [m] each ring; level where the axis is not known."""
    axis = site.axis_of(log.project)
    chainage = site.chainage_of(log)
    if axis is None or chainage is None:
        return np.zeros(len(log))
    return np.interp(chainage - behind, axis.chainage, axis.gradient)


def _tilt(log: site.Log, diameter: float) -> Float[np.ndarray, " rings"]:
    """The paper's α [rad]: the tilt against the last ring from the strokes, or else the pitch less the gradient."""
    if placed(log, "stroke"):
        jack_radius = log.project.machine.jack_radius_m or USUAL.jack_radius_share * diameter
        return -series.filled(leaning(log, "stroke"))[:, 1] / 1e3 / jack_radius
    if "pitch" in log:
        return series.filled(log["pitch"]) - _gradient(log, 0.0)
    return np.zeros(len(log))


def _theory(log: site.Log, gauges: Gauges, usual_gap: float) -> Float[np.ndarray, "rings gauges"]:
    """The gaps by Eq 1-11 [mm]. The `usual_gap` [m] sizes a tail that the project file does not."""
    diameter = log.project.ring.outer_diameter_m or USUAL.diameter
    width = log.project.ring.width_m or USUAL.width
    tail_radius = (log.project.machine.tail_inner_diameter_m or diameter + 2 * usual_gap) / 2
    tilt = _tilt(log, diameter)
    curvature = (_gradient(log, 0.0) - _gradient(log, width)) / width
    shift = physics.tilt_offset(width, tilt) - physics.curve_offset(width, curvature, diameter)
    crown_gap = tail_radius - diameter / 2 + shift
    from_springline = np.pi / 2 - gauges.angles
    gaps = physics.ellipse_gap(tail_radius, diameter, tilt[:, None], crown_gap[:, None], from_springline[None])
    return 1e3 * np.asarray(gaps)
