"""The ground along a drive, from a project's boreholes or from a table of them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tbmjax.errors import InputError
from tbmjax.site.project import Project
from tbmjax.site.schema import nearest, validated
from tbmjax.site.sections import Borehole, SoilSpec
from tbmjax.site.survey import read_table

if TYPE_CHECKING:
    from jaxtyping import Float, Shaped


_NO_WATER = 1e3  # m: the depth of a water table that a borehole does not give


@dataclass(frozen=True)
class Geology:
    """A long section, linear between boreholes and constant beyond them. Depths are below the surface.

    Attributes:
        soils: By name, from the top down.
        chainage: Of each borehole [m], rising.
        axis_depth, water_depth: At each borehole [m].
        bottoms: The depth at which each soil ends there [m].
    """

    soils: dict[str, SoilSpec]
    chainage: Float[np.ndarray, " boreholes"]
    axis_depth: Float[np.ndarray, " boreholes"]
    water_depth: Float[np.ndarray, " boreholes"]
    bottoms: Float[np.ndarray, "boreholes soils"]

    def property(self, name: str) -> Shaped[np.ndarray, " soils"]:
        """Each soil's value of the `SoilSpec` field `name`."""
        return np.array([getattr(soil, name) for soil in self.soils.values()])

    def at(
        self, chainage: Float[np.ndarray, " places"], depths: Float[np.ndarray, " boreholes"]
    ) -> Float[np.ndarray, " places"]:
        """The boreholes' `depths` [m], interpolated at each `chainage` [m]."""
        return np.interp(chainage, self.chainage, depths)

    def thickness(
        self, chainage: Float[np.ndarray, " places"], above: Float[np.ndarray, " places"] | float, below: float
    ) -> Float[np.ndarray, "places soils"]:
        """At each `chainage`, how much of each soil lies from `above` the axis to `below` it. All are in m."""
        axis = self.at(chainage, self.axis_depth)
        inner = [self.at(chainage, bottom) for bottom in self.bottoms.T[:-1]]
        # The last soil has no bottom.
        levels = np.column_stack([np.zeros_like(axis), *inner, np.full_like(axis, np.inf)])
        return np.diff(np.clip(levels, (axis - above)[:, None], (axis + below)[:, None]))


def _boreholes(path: str, sheet: str | None) -> list[Borehole]:
    layers = read_table(path, sheet, ["chainage", "soil", "bottom_depth", "axis_depth"], ["water_depth"])
    layers["chainage"] = layers.chainage.ffill()
    holes = []
    for chainage, part in layers.groupby("chainage"):
        axis = part.axis_depth.max()
        water = part.water_depth.max() if "water_depth" in part else np.nan
        if not (axis > 0 and (part.bottom_depth >= 0).all()) or part.soil.duplicated().any():
            raise InputError(
                f"{Path(path).name}, row {part.index[0]}: the borehole at {chainage:g} m needs a positive axis depth, "
                "and each soil once with its bottom depth. Give a soil that recurs a second name."
            )
        bottoms = dict(zip(part.soil, part.bottom_depth, strict=True))
        water = None if np.isnan(water) else water
        hole = {"chainage_m": chainage, "axis_depth_m": axis, "water_depth_m": water, "bottoms_m": bottoms}
        holes.append(validated(Borehole, hole, f"{Path(path).name}, row {part.index[0]}"))
    return holes


def geology_of(project: Project) -> Geology | None:
    """The ground of a `project`; None if it has no boreholes.

    Raises:
        InputError: A borehole names an unknown soil or has its soils out of order, or their file cannot be read.
    """
    spec = project.ground
    holes = _boreholes(spec.file, spec.sheet) if spec.file else spec.boreholes
    holes = sorted(holes, key=lambda hole: hole.chainage_m)
    if not holes:
        return None
    bottoms = []
    for hole in holes:
        place = f"The borehole at {hole.chainage_m:g} m"
        for name in hole.bottoms_m:
            if name not in spec.soils:
                hint = nearest(name, spec.soils)
                raise InputError(f"{place} names the soil {name!r}, which [ground.soils] lacks. {hint}")
        if np.any(np.diff([hole.bottoms_m[name] for name in spec.soils if name in hole.bottoms_m]) < 0):
            raise InputError(
                f"{place} has its soils in another order than [ground.soils]. List them from the top down."
            )
        # A soil that a borehole lacks has no thickness there, and the deepest that it has goes on down.
        depths = np.maximum.accumulate([hole.bottoms_m.get(name, 0.0) for name in spec.soils] or [0.0])
        bottoms.append(np.where(depths == depths[-1], max(depths[-1], 2 * hole.axis_depth_m), depths))
    return Geology(
        soils=spec.soils or {"soil": SoilSpec()},
        chainage=np.array([hole.chainage_m for hole in holes]),
        axis_depth=np.array([hole.axis_depth_m for hole in holes]),
        water_depth=np.array([_NO_WATER if hole.water_depth_m is None else hole.water_depth_m for hole in holes]),
        bottoms=np.array(bottoms),
    )
