"""The jacking-force paper's setting: three sections in layered ground that its theory knows, whose machine channels
shift from one section to the next.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tbmjax import engine, physics, site
from tbmjax.errors import InputError
from tbmjax.jacking.designing import inputs
from tbmjax.simulate.noise import between, wander
from tbmjax.simulate.pipes import LENGTHS
from tbmjax.simulate.tables import as_written, column_entries

_DIAMETER = 3.3  # m
# From the top down. Their means are near the paper's worked case. The clay is as unlike the silt as leaves a line in
# the distance a median R² of 0.5 on the held-out section: the paper's baselines reach 0.35 to 0.60 there.
_SOILS: dict[str, dict[str, Any]] = {
    "silt": {"friction_angle_deg": 27.0, "modulus_kpa": 6000.0, "firmness": 0.8, "kind": "silt"},
    "fine sand": {"friction_angle_deg": 36.0, "modulus_kpa": 12_000.0, "firmness": 0.6, "kind": "sand"},
    "clay": {"friction_angle_deg": 24.0, "modulus_kpa": 5000.0, "firmness": 0.95, "kind": "clay"},
}
# The rest is that of the worked case (its section 2.2.3).
_EVERY_SOIL = {"unit_weight_kn_m3": 18.76, "poisson": 0.35}
_MEAN_MODULUS = 7400.0  # kPa
_SPEED_MM_MIN = 75.0
_CLAY_THICKNESS = 30.0  # m: far below any pipe


@dataclass(frozen=True)
class Section:
    """One drive of the paper's Table 2.

    Attributes:
        length: From shaft to shaft [m].
        cover: Its mean, above the crown [m].
        levels: The elevation of the axis at the working shaft and at the receiving shaft [m].
    """

    length: float
    cover: float
    levels: tuple[float, float]


SECTIONS = (
    Section(length=LENGTHS[0], cover=7.72, levels=(67.6, 69.8)),
    Section(length=LENGTHS[1], cover=8.12, levels=(69.8, 69.8)),
    Section(length=LENGTHS[2], cover=7.94, levels=(65.1, 65.1)),
)


@dataclass(frozen=True)
class GroundConfig:
    """The strata, which all sections share. The paper names its soils and gives no profile, so this one is ours.

    Attributes:
        sand_top, sand_thickness: The sand's usual top and thickness [m]. They put the first two sections mostly in the
            silt above it and the third mostly in the clay below, as in the paper's Table 2.
        relief: The standard deviation of that top [m]. At about a diameter, a pipe changes its soil along a drive.
        thickness_scatter: That of the logarithm of the sand's thickness, which so ranges from a seam to a diameter.
        cover_scatter: That of the cover [m].
        borehole_spacing: Along a drive [m].
        memory: Over how many boreholes the strata keep their level. Faster changes would average out in the force,
            which sums the friction of all the ground behind the face.
    """

    sand_top: float = 68.0
    sand_thickness: float = 1.2
    relief: float = 3.0
    thickness_scatter: float = 0.7
    cover_scatter: float = 0.4
    borehole_spacing: float = 80.0
    memory: float = 6.0


@dataclass(frozen=True)
class SectionsConfig:
    """How the sections differ from the theory and from each other. The paper prints no readings to take sizes from.

    Attributes:
        lubrication: The true friction over the corrected theory's: the paper's site measured 1.42 kPa against 3.54.
        hidden_spread: In the harder case, a section's lubrication is off by up to this factor, either way.
        gain_spread: A channel's gain in a section is off by up to this factor, either way.
        scatter: Of a reading of the force, as a share. The paper's best models are off by 2 to 5%.
        channel_scatter: Of a reading of any other channel, as a share.
        chamber_share: Of the face force, which the chamber's pressure carries. The cutters carry the rest.
        chamber_scatter, pace_scatter: How much the crew lets that pressure and the speed wander, as shares.
        crew_memory: Over how many readings they do so.
        reading_spacing: Along a drive [m]. The paper has 634 rows in 2,017 m.
    """

    lubrication: float = 1.42 / 3.54
    hidden_spread: float = 1.5
    gain_spread: float = 1.25
    scatter: float = 0.03
    channel_scatter: float = 0.02
    chamber_share: float = 0.75
    chamber_scatter: float = 0.08
    pace_scatter: float = 0.15
    crew_memory: float = 3.0
    reading_spacing: float = 3.0


GROUND = GroundConfig()
CONFIG = SectionsConfig()


def _boreholes(rng: np.random.Generator, section: Section) -> list[dict[str, Any]]:
    """Where the strata lie along a section, as a project file's boreholes."""
    chainage = np.arange(0.0, section.length + GROUND.borehole_spacing, GROUND.borehole_spacing)
    level = np.interp(chainage, [0.0, section.length], section.levels)
    cover = section.cover + GROUND.cover_scatter * wander(rng, len(chainage), GROUND.memory)
    axis_depth = cover + _DIAMETER / 2
    relief = GROUND.relief * wander(rng, len(chainage), GROUND.memory)
    sand_top = GROUND.sand_top + relief - relief.mean()  # centred, so that a section keeps its main soil in every seed
    thickness = GROUND.sand_thickness * np.exp(GROUND.thickness_scatter * wander(rng, len(chainage), GROUND.memory))
    silt_bottom = np.maximum(axis_depth + level - sand_top, 1.0)  # a metre of silt always covers the site
    sand_bottom = silt_bottom + thickness
    rows = np.column_stack([chainage, axis_depth, silt_bottom, sand_bottom, sand_bottom + _CLAY_THICKNESS])
    return [
        {"chainage_m": place, "axis_depth_m": depth, "bottoms_m": dict(zip(_SOILS, bottoms, strict=True))}
        for place, depth, *bottoms in rows.tolist()
    ]


def _project(rng: np.random.Generator, section: Section) -> dict[str, Any]:
    return {
        "simulated": True,
        "pipe": {"outer_diameter_m": _DIAMETER, "wall_m": 0.25, "unit_weight_kn_m3": 26.0, "coating": 0.5},
        "jacking": {"length_m": section.length, "bore_diameter_m": 3.36, "speed_mm_min": _SPEED_MM_MIN},
        "ground": {
            "soils": {name: soil | _EVERY_SOIL for name, soil in _SOILS.items()},
            "boreholes": _boreholes(rng, section),
        },
    }


def _readings(rng: np.random.Generator, project: site.Project, length: float, lubrication: float) -> pd.DataFrame:
    """The paper's six channels and the force, along `length` [m], with the theory's friction times `lubrication`."""
    cells = inputs.Cells.of(project, length)
    rows = round(length / CONFIG.reading_spacing)
    distance = np.linspace(0, length, rows + 1)[1:]
    route = engine.route_of(cells.paper_case(), np.float64(cells.length), 0.0, cells.water)
    theory = engine.push(route, distance)
    face = np.asarray(theory.face_force, float)
    friction = lubrication * (np.asarray(theory.jacking_force, float) - face)

    # Each of these is a share of its usual value.
    chamber = 1 + CONFIG.chamber_scatter * wander(rng, rows, CONFIG.crew_memory)
    pace = np.exp(CONFIG.pace_scatter * wander(rng, rows, CONFIG.crew_memory))
    cutting = pace * np.sqrt(np.interp(distance, cells.distance, cells.modulus) / _MEAN_MODULUS)

    chamber_force = CONFIG.chamber_share * chamber * face
    cutter_force = (1 - CONFIG.chamber_share) * cutting * face
    force = (chamber_force + cutter_force + friction) * (1 + CONFIG.scatter * wander(rng, rows, 1))
    pressure = chamber_force / float(physics.face_area(_DIAMETER))
    channels = {
        "cutter_current": 55 * (1 + cutting),  # A: half of it turns the idle head
        "rpm": 0.22 * (1 + 0.03 * wander(rng, rows, 20)),  # rad/s
        "discharge_pressure": 0.85 * pressure + 0.05 * distance,  # kPa: the line's loss grows with its length
        "face_pressure": pressure,
        "speed": pace * _SPEED_MM_MIN / 6e4,
    }
    for name, values in channels.items():
        gain = between(rng, 1 / CONFIG.gain_spread, CONFIG.gain_spread)
        channels[name] = gain * values * rng.normal(1, CONFIG.channel_scatter, rows)
    return as_written(pd.DataFrame({"distance": distance, **channels, "jacking_force": force}))


def jacking_sections(seed: int = 0, *, hidden_lubrication: bool = False) -> list[site.Log]:
    """Three logs of the paper's lengths, levels and channels, each with its own boreholes in its project.

    Args:
        seed: It draws the ground, the channels' gains and the noise.
        hidden_lubrication: Also give each section a lubrication of its own, which no channel and no project file
            shows. All else stays the same.

    Returns:
        The source, the target and the section that the paper holds out.

    Raises:
        InputError: The seed is negative.
    """
    if seed < 0:
        raise InputError(f"The seed is {seed}; it must be 0 or more.")
    rng = np.random.default_rng([seed, 5])
    logs = []
    for number, section in enumerate(SECTIONS, 1):
        project = _project(rng, section) | {"name": f"Simulated jacking sections, seed {seed}"}
        hidden = between(rng, 1 / CONFIG.hidden_spread, CONFIG.hidden_spread)
        lubrication = CONFIG.lubrication * (hidden if hidden_lubrication else 1.0)
        table = _readings(rng, site.read_project(project), section.length, lubrication)
        logs.append(site.read_log(table, project | {"columns": column_entries(table)}, name=f"section-{number}.csv"))
    return logs
