"""A project's pipe and ground, cell by cell along the drive."""

from dataclasses import fields
from operator import attrgetter
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Float

from tbmjax import engine, physics, site
from tbmjax.errors import InputError
from tbmjax.jacking.designing.steps import GIVEN, Step
from tbmjax.site import SOIL_KINDS
from tbmjax.text import say

# Cells do not depend on the drive's length, so a longer drive meets the same ground first.
CELL = 2.0  # m
_FEWEST_CELLS = 1024  # doubled as needed, so that nearly all drives share one compiled program
_LEAST_SURVEYED = 0.5  # the share of a drive, under which a survey that lies behind the shaft shows its direction
_PIPE_WEIGHT = {"concrete": 25.0, "steel": 78.5}  # kN/m³
_SHOWN_IN = {"°": 180 / np.pi, "mm/min": 6e4, "Pa·sⁿ": 1e3}


def _input(symbol: str, name: str, unit: str = "") -> Any:
    return eqx.field(metadata={"symbol": symbol, "name": name, "unit": unit})


class Cells(eqx.Module):
    """The inputs of the design methods, with one value for each `CELL` from the shaft on.

    Values are in m, s, rad, kN and kPa; the unit beside a field is the one that it is shown in. The soil's properties
    are means over the pipe's height, but its unit weight is the mean over the cover.
    """

    diameter: Any = _input("D", say("outer diameter of the pipe"), "m")
    bore: Any = _input("D_g", say("diameter of the bore"), "m")
    wall: Any = _input("t", say("wall thickness"), "m")
    cover: Any = _input("H", say("cover above the crown"), "m")
    water: Any = _input("h_w", say("water table above the crown"), "m")
    unit_weight: Any = _input("γ", say("unit weight of the soil"), "kN/m³")
    friction_angle: Any = _input("φ", say("friction angle"), "°")
    cohesion: Any = _input("c", say("cohesion or undrained strength"), "kPa")
    modulus: Any = _input("E", say("modulus of the soil"), "kPa")
    poisson: Any = _input("ν", say("Poisson's ratio"))
    firmness: Any = _input("f_p", say("Protodyakonov's firmness"))
    spt_blows: Any = _input("N", say("SPT blow count"))
    clay: Any = _input("n_clay", say("share of clay"))
    silt: Any = _input("n_silt", say("share of silt"))
    sand: Any = _input("n_sand", say("share of sand"))
    gravel: Any = _input("n_gravel", say("share of gravel"))
    rock: Any = _input("n_rock", say("share of rock"))
    pipe_unit_weight: Any = _input("γ_p", say("unit weight of the pipe"), "kN/m³")
    coating: Any = _input("μ₂", say("factor for the pipe's coating"))
    dry: Any = _input("n_dry", say("1 without lubrication, else 0"))
    slurry_density: Any = _input("ρ", say("density of the slurry"), "t/m³")
    consistency: Any = _input("K", say("consistency of the slurry"), "Pa·sⁿ")
    flow_index: Any = _input("n", say("flow index of the slurry"))
    speed: Any = _input("V", say("jacking speed"), "mm/min")
    curvature: Any = _input("κ", say("curvature of the axis"), "1/m")

    @classmethod
    def of(cls, project: site.Project, length: float) -> "Cells":
        """The cells of at least `length` [m] of a project's drive.

        Raises:
            InputError: The project lacks the pipe or the ground, or they do not fit together.
        """
        pipe = project.pipe
        drive = project.jacking
        diameter, wall, bore = required(project, "pipe.outer_diameter_m", "pipe.wall_m", "jacking.bore_diameter_m")
        _require_growing_chainage(project)
        count = max(_FEWEST_CELLS, 2 ** int(np.ceil(np.log2(length / CELL + 1))))
        values: dict[str, Any] = _ground_values(project, middles(count), diameter) | {
            "diameter": diameter,
            "bore": bore,
            "wall": wall,
            "pipe_unit_weight": pipe.unit_weight_kn_m3 or _PIPE_WEIGHT[pipe.material],
            "coating": pipe.coating,
            "dry": not drive.lubricated,
            "slurry_density": drive.slurry_density_t_m3,
            "consistency": drive.slurry_consistency_pa_sn / 1e3,
            "flow_index": drive.slurry_flow_index,
            "speed": drive.speed_mm_min / 6e4,
            "curvature": curvature(project, middles(count)),
        }
        return cls(**{name: np.broadcast_to(value, count).astype(float) for name, value in values.items()})

    @property
    def distance(self) -> Float[np.ndarray, " cells"]:
        """Of each cell's middle from the shaft [m]."""
        return middles(len(self.cover))

    @property
    def length(self) -> float:
        """Of all cells together [m], which is more than the drive's."""
        return CELL * len(self.cover)

    def by_kind(self, values: dict[str, Any]) -> Float[ArrayLike, " cells"]:
        """The mean of `values` that are given by kind of soil, weighted by the kinds' shares."""
        return sum(getattr(self, kind) * value for kind, value in values.items())

    def steps(self) -> list[Step]:
        """Every input, as the first steps of a calculation."""
        steps = []
        for spec in fields(self):
            shown = spec.metadata
            value = getattr(self, spec.name) * _SHOWN_IN.get(shown["unit"], 1.0)
            steps.append(Step(shown["symbol"], shown["name"], GIVEN, shown["unit"], value))
        return steps

    def paper_case(self) -> physics.JackingCase:
        """The same inputs, for the jacking-force paper's theory."""
        shared = [spec.name for spec in fields(physics.JackingCase) if spec.name != "overcut"]
        overcut = (self.bore - self.diameter) / 2
        return physics.JackingCase(overcut=overcut, **{name: getattr(self, name) for name in shared})


def middles(count: int) -> Float[np.ndarray, " cells"]:
    """The distance [m] from the shaft to the middle of each of `count` cells."""
    return (np.arange(count) + 0.5) * CELL


def required(project: site.Project, *keys: str) -> list[float]:
    """The values of a `project`'s `keys`, such as "pipe.wall_m".

    Raises:
        InputError: It names those that the project lacks.
    """
    values = [attrgetter(key)(project) for key in keys]
    if lacking := [key for key, value in zip(keys, values, strict=True) if value is None]:
        raise InputError(f"A design needs these in the project file: {', '.join(lacking)}.")
    return values


def geology(project: site.Project) -> site.Geology:
    """A `project`'s boreholes, or else its first soil, under `jacking.cover_m` and above the water.

    Raises:
        InputError: It gives neither.
    """
    if found := site.geology_of(project):
        return found
    if project.jacking.cover_m is None or not project.ground.soils:
        raise InputError(
            "The project needs its ground: boreholes, or jacking.cover_m and one soil under [ground.soils]."
        )
    depth = np.array([project.jacking.cover_m + (project.pipe.outer_diameter_m or 0) / 2])
    first_soil = dict(list(project.ground.soils.items())[:1])
    return site.Geology(
        first_soil, chainage=np.zeros(1), axis_depth=depth, water_depth=1e3 + depth, bottoms=2 * depth[None]
    )


def _require_growing_chainage(project: site.Project) -> None:
    """Refuse a drive whose surveys lie behind its shaft, since it would be given the shaft's ground throughout."""
    start = project.alignment.start_chainage_m
    length = project.jacking.length_m
    if start is None or length is None:
        return
    for survey, (first, last) in site.surveyed_spans(project).items():
        ahead = min(last, start + length) - max(first, start)
        behind = min(last, start) - max(first, start - length)
        if ahead < _LEAST_SURVEYED * length and behind > max(ahead, 0.0):
            raise InputError(
                f"The shaft is at chainage {start:,.0f} m, with {survey} mostly behind it, from {first:,.0f} to "
                f"{last:,.0f} m. Chainage must grow in the direction of the drive. If the drive runs against it, give "
                "every chainage as the distance from the shaft; if not, extend the survey to the drive's end."
            )


def _ground_values(
    project: site.Project, distance: Float[np.ndarray, " cells"], diameter: float
) -> dict[str, Float[np.ndarray, " cells"]]:
    """The fields of `Cells` that describe the ground, at each `distance` from the shaft [m]."""
    ground = geology(project)
    if len(shallow := ground.chainage[ground.axis_depth <= diameter / 2]):
        raise InputError(
            f"The borehole at {shallow[0]:g} m gives a negative cover: axis_depth_m must exceed the pipe's radius."
        )
    chainage = site.shaft_of(project).chainage + distance
    depth = ground.at(chainage, ground.axis_depth)
    cover = depth - diameter / 2
    around = ground.thickness(chainage, diameter / 2, diameter / 2) / diameter
    above = ground.thickness(chainage, depth, -diameter / 2) / cover[:, None]
    values = {
        "cover": cover,
        # Water below the invert has no effect.
        "water": np.maximum(cover - ground.at(chainage, ground.water_depth), -diameter),
        "unit_weight": above @ ground.property("unit_weight_kn_m3"),
        "friction_angle": np.radians(around @ ground.property("friction_angle_deg")),
        "cohesion": around @ ground.property("cohesion_kpa"),
        "modulus": around @ ground.property("modulus_kpa"),
        "poisson": around @ ground.property("poisson"),
        "firmness": around @ ground.property("firmness"),
        "spt_blows": around @ ground.property("spt_blows"),
    }
    if np.any((values["water"] > 0) & (values["unit_weight"] <= physics.WATER_UNIT_WEIGHT)):
        raise InputError(
            "A soil under the water table is lighter than water. Give unit_weight_kn_m3 as the total weight."
        )
    return values | {kind: around @ (ground.property("kind") == kind) for kind in SOIL_KINDS}


def curvature(project: site.Project, distance: Float[np.ndarray, " places"]) -> Float[np.ndarray, " places"]:
    """A `project`'s curvature [1/m] in plan and section together, over the `CELL` around each `distance` [m]."""
    axis = site.axis_of(project)
    if axis is None:
        return np.zeros(len(distance))
    # Elements begin at the shaft, whatever its chainage.
    start = site.shaft_of(project).chainage if project.alignment.file else axis.chainage[0]
    return axis.bend(start + distance, CELL)


def theory(project: site.Project, distance: Float[np.ndarray, " places"]) -> Float[np.ndarray, " places"]:
    """The jacking-force paper's force [kN], corrected, at each `distance` [m] of a `project`'s drive."""
    cells = Cells.of(project, float(distance.max()))
    route = engine.route_of(cells.paper_case(), jnp.asarray(cells.length), cells.curvature, cells.water)
    return np.interp(distance, cells.distance, engine.push(route, cells.distance).jacking_force)
