"""The design axis, from a project's elements or from a table of surveyed points."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.site import resample
from tbmjax.site.log import Log
from tbmjax.site.project import Project
from tbmjax.site.sections import AlignmentSpec
from tbmjax.site.survey import read_table
from tbmjax.text import say

if TYPE_CHECKING:
    from jaxtyping import Float


@dataclass(frozen=True)
class AxisConfig:
    """How curvature is taken from surveyed points.

    Attributes:
        chord: Directions are taken over this length [m], so that coordinates rounded to 1 mm do not read as curves.
        smoothed_chords: What is left of that rounding is averaged over so many chords.
        median_chords: A turn is judged against the median of so many around it, which a single kink does not move.
        kink_deg: A turn that differs from that median by more is a kink.
        kink_chords: Between points that are more chords apart, a kink cannot be told from a curve.
    """

    chord: float = 3.0
    smoothed_chords: int = 11
    median_chords: int = 7
    kink_deg: float = 0.1
    kink_chords: int = 4


CONFIG = AxisConfig()


@dataclass(frozen=True)
class Axis:
    """The design axis. Its values are linear between the chainages.

    Attributes:
        chainage: [m], rising.
        curvature: In plan [1/m], positive to the right.
        gradient: [m/m], positive uphill.
        kinks: The chainages [m] at which surveyed points turn abruptly.
        sag: The curvature in section [1/m] of surveyed points, whose gradient is too rough to give it; otherwise None.
    """

    chainage: Float[np.ndarray, " knots"]
    curvature: Float[np.ndarray, " knots"]
    gradient: Float[np.ndarray, " knots"]
    kinks: tuple[float, ...] = ()
    sag: Float[np.ndarray, " knots"] | None = None

    def bend(self, chainage: Float[np.ndarray, " places"], step: float) -> Float[np.ndarray, " places"]:
        """The size of the curvature [1/m] in plan and section together, over a `step` [m] around each chainage."""
        if self.sag is None:
            ahead, behind = (np.interp(chainage + side * step / 2, self.chainage, self.gradient) for side in (1, -1))
            sag = (ahead - behind) / step
        else:
            sag = np.interp(chainage, self.chainage, self.sag)
        return np.hypot(np.interp(chainage, self.chainage, self.curvature), sag)

    @property
    def warnings(self) -> list[str]:
        """A sentence about the kinks, if there are any."""
        places = ", ".join(f"{kink:.1f}" for kink in self.kinks)
        return [say("The design axis has kinks at the chainages {places} m.", places=places)] if places else []


def _rounding(coordinates: Float[np.ndarray, " coordinates"]) -> float:
    """The step [m] to which a survey's coordinates are rounded: centimetres, or else taken as millimetres."""
    return 0.01 if np.allclose(coordinates, coordinates.round(2), rtol=0, atol=1e-6) else 0.001


def _without_rounding(
    curvature: Float[np.ndarray, " points"], spacing: Float[np.ndarray, " points"], rounding: float
) -> Float[np.ndarray, " points"]:
    """A curvature [1/m] from points `spacing` [m] apart, less what the `rounding` [m] of their coordinates explains."""
    # Three points, each off by up to √2 half steps, bend by up to twice √2 steps.
    noise = 3 * rounding / spacing**2
    mean = pd.Series(curvature).rolling(CONFIG.smoothed_chords, min_periods=1, center=True).mean().to_numpy()
    mean = np.where(np.abs(mean) <= 2 * noise / CONFIG.smoothed_chords, 0.0, mean)
    return np.where(np.abs(curvature - mean) <= noise, mean, curvature)


def _read_points(spec: AlignmentSpec) -> pd.DataFrame:
    """The surveyed points in the order of their chainage, each once."""
    points = read_table(str(spec.file), spec.sheet, ["chainage", "easting", "northing"], ["elevation"])
    points = points.dropna(subset=["chainage", "easting", "northing"]).drop_duplicates("chainage")
    if len(points) < 3:
        raise InputError(f"{Path(str(spec.file)).name} has {len(points)} points; an axis needs at least 3.")
    return points.sort_values("chainage")


def _thinned(points: pd.DataFrame) -> pd.DataFrame:
    """The first point of each chord, unless that would leave too few."""
    along = points.chainage.to_numpy()
    if np.ptp(along) <= 3 * CONFIG.chord:
        return points
    _, firsts = np.unique((along - along[0]) // CONFIG.chord, return_index=True)
    return points.iloc[firsts]


def _from_points(spec: AlignmentSpec) -> Axis:
    points = _read_points(spec)
    along, east, north = _thinned(points)[["chainage", "easting", "northing"]].to_numpy().T
    middles = (along[1:] + along[:-1]) / 2
    spacing = np.diff(middles)
    rounding = _rounding(np.append(east, north))

    bearings = np.unwrap(np.arctan2(np.diff(east), np.diff(north)))
    curvature = np.diff(bearings) / spacing
    smooth = pd.Series(curvature).rolling(CONFIG.median_chords, min_periods=1, center=True).median().to_numpy()
    least_kink = np.maximum(np.radians(CONFIG.kink_deg), 3 * rounding / spacing)
    kinked = (np.abs(curvature - smooth) * spacing > least_kink) & (spacing < CONFIG.kink_chords * CONFIG.chord)
    first_of_each = kinked & ~np.append(False, kinked[:-1])

    slopes = np.zeros(len(middles))
    levels_rounding = rounding
    if "elevation" in points and len(levelled := points.dropna()):
        slopes = np.diff(np.interp(along, levelled.chainage, levelled.elevation)) / np.diff(along)
        levels_rounding = _rounding(levelled.elevation.to_numpy())

    # The first and the last point have no curvature of their own, and take their neighbours'.
    return Axis(
        chainage=along,
        curvature=np.pad(_without_rounding(np.where(kinked, smooth, curvature), spacing, rounding), 1, "edge"),
        gradient=np.interp(along, middles, slopes),
        kinks=tuple(along[1:-1][first_of_each]),
        sag=np.pad(_without_rounding(np.diff(slopes) / spacing, spacing, levels_rounding), 1, "edge"),
    )


def _curvature(radius: float) -> float:
    """A radius of 0 stands for a straight."""
    return 1 / radius if radius else 0.0


def axis_of(project: Project) -> Axis | None:
    """The design axis of a `project`; None if it gives none.

    Raises:
        InputError: Its file of points cannot be read, or has fewer than three.
    """
    spec = project.alignment
    if spec.file:
        return _from_points(spec)
    knots = []
    chainage = spec.start_chainage_m or 0.0
    for element in spec.elements:
        end_radius = element.radius_m if element.end_radius_m is None else element.end_radius_m
        end_gradient = (
            element.gradient_percent if element.end_gradient_percent is None else element.end_gradient_percent
        )
        knots.append((chainage, _curvature(element.radius_m), element.gradient_percent / 100))
        chainage += element.length_m
        # An element ends just before the next begins, so that the curvature may step there.
        knots.append((chainage - 1e-3 * element.length_m, _curvature(end_radius), end_gradient / 100))
    return Axis(*np.array(knots).T) if knots else None


def chainage_of(log: Log) -> Float[np.ndarray, " rows"] | None:
    """The face's chainage [m] at each row of a `log`: as logged, else from the ring's number and width, else None."""
    spec = log.project.alignment
    width = log.project.ring.width_m
    if "chainage" in log:
        return pd.Series(log["chainage"]).ffill().bfill().to_numpy()
    if width is None or "ring" not in log:
        return None
    start = spec.start_chainage_m
    if start is None:
        start = axis.chainage[0] if spec.file and (axis := axis_of(log.project)) else 0.0
    return start + (np.asarray(resample.ring_numbers(log)) - spec.first_ring + 1) * width
