"""Three simulated jacking drives of the paper's lengths and channels, which differ in ground and lubrication."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import engine, site
from tbmjax.errors import InputError
from tbmjax.jacking.designing import inputs
from tbmjax.simulate.noise import between, rare, wander
from tbmjax.simulate.results import Simulation
from tbmjax.simulate.sensors import SensorFault, plant
from tbmjax.simulate.stream import START
from tbmjax.simulate.tables import as_written, column_entries
from tbmjax.text import say

LENGTHS = (1025.0, 629.0, 363.0)  # m
_SPACING = 3.0  # m: a reading for each pipe
_SITE: dict[str, Any] = {
    "pipe": {
        "outer_diameter_m": 3.3,
        "wall_m": 0.25,
        "unit_weight_kn_m3": 26.0,
        "coating": 0.5,
        "strength_kpa": 23_100.0,
    },
    "jacking": {"bore_diameter_m": 3.36, "speed_mm_min": 75.0, "jacks_kn": 24_000.0},
    "ground": {
        "soils": {
            "loam": {
                "unit_weight_kn_m3": 18.8,
                "friction_angle_deg": 27.0,
                "modulus_kpa": 7400.0,
                "poisson": 0.35,
                "kind": "silt",
            }
        },
        "boreholes": [{"chainage_m": 0.0, "axis_depth_m": 9.5, "water_depth_m": 6.0}],
    },
}


@dataclass(frozen=True)
class PipesConfig:
    """How the drives depart from their project file. A pair is the range from which each draws its own.

    Attributes:
        layer_length: The mean distance between changes of ground [m].
        layer_spread: The standard deviation of the friction's logarithm between layers.
        lubrication: The share of the theory's friction that it leaves.
        stoppage_chance: For each pipe.
        stoppage_hours: The least and the most that one lasts.
        chamber_share: Of the face force that the chamber's pressure takes. The rest is cutting.
        sticking: The standard deviation of a reading's logarithm, which catches the string between stick and slip.
        unloaded_chance, unloaded_share: That a reading is taken with the jacks unloaded, and what it then shows.
    """

    layer_length: float = 150.0
    layer_spread: float = 0.6
    lubrication: tuple[float, float] = (0.25, 0.6)
    stoppage_chance: float = 0.08
    stoppage_hours: tuple[float, float] = (6.0, 60.0)
    chamber_share: float = 0.75
    sticking: tuple[float, float] = (0.09, 0.25)
    unloaded_chance: float = 0.02
    unloaded_share: float = 0.01


CONFIG = PipesConfig()


def _layers(rng: np.random.Generator, distance: Float[np.ndarray, " cells"]) -> Float[np.ndarray, " cells"]:
    """A factor that steps from layer to layer."""
    layer = np.cumsum(rng.random(len(distance)) < np.diff(distance, prepend=0.0) / CONFIG.layer_length)
    return np.exp(CONFIG.layer_spread * rng.standard_normal(layer[-1] + 1))[layer]


def _true_route(rng: np.random.Generator, cells: inputs.Cells, ground: Float[np.ndarray, " cells"]) -> engine.Route:
    """The route through the project's `cells`, under the layers' factor `ground` and with lubrication."""
    count = len(ground)
    lubrication = rng.uniform(*CONFIG.lubrication) * np.exp(0.15 * wander(rng, count, memory=25))
    met = replace(
        cells,
        cover=cells.cover * (1 + 0.04 * wander(rng, count, memory=150)),
        friction_angle=cells.friction_angle * ground**0.2,
        coating=cells.coating * lubrication * ground,
    )
    return engine.route_of(met.paper_case(), np.float64(cells.length), 0.0, cells.water)


def _drive(rng: np.random.Generator, length: float, project: site.Project) -> pd.DataFrame:
    """The log of one drive of `length` [m]."""
    cells = inputs.Cells.of(project, length)
    ground = _layers(rng, cells.distance)
    route = _true_route(rng, cells, ground)

    rows = round(length / _SPACING)
    distance = np.append(np.arange(1, rows) * _SPACING + rng.uniform(-1, 1, rows - 1), length)
    hours = np.abs(rare(rng, rows, CONFIG.stoppage_chance, *CONFIG.stoppage_hours))
    pushed = engine.push(route, distance, hours=hours, since=rng.uniform(0, 1, rows))
    face = np.asarray(pushed.face_force, float)
    drag = np.asarray(pushed.jacking_force - pushed.face_force, float)

    # Factors about 1, which the force shares with the machine's other channels.
    hardness = np.interp(distance, cells.distance, ground) ** 0.3
    chamber = 1 + 0.1 * wander(rng, rows, memory=2)
    pace = np.exp(0.2 * wander(rng, rows, memory=2))
    cutting = hardness * pace * np.exp(0.1 * rng.standard_normal(rows))

    force = face * (CONFIG.chamber_share * chamber + (1 - CONFIG.chamber_share) * cutting)
    force += drag * (1 + 0.03 * wander(rng, rows, memory=4))
    force *= np.exp(between(rng, *CONFIG.sticking) * wander(rng, rows, memory=0.5, heavy_tailed=True))
    force *= np.where(rng.random(rows) < CONFIG.unloaded_chance, CONFIG.unloaded_share, 1.0)
    speed = pace * project.jacking.speed_mm_min / 6e4
    pressure = CONFIG.chamber_share * chamber * face / (np.pi / 4 * cells.diameter[0] ** 2)
    laying_hours = rng.uniform(0.7, 1.3, rows)
    table = {
        "time": START + np.cumsum(_SPACING / speed + 3600 * (hours + laying_hours)),
        "distance": distance,
        "cutter_current": rng.uniform(90, 130) * (0.5 + 0.5 * cutting) * rng.normal(1, 0.03, rows),
        "rpm": rng.uniform(0.18, 0.26) * (1 + 0.03 * wander(rng, rows, memory=20)),
        "discharge_pressure": rng.uniform(0.7, 1.0) * pressure * rng.normal(1, 0.06, rows) + 0.05 * distance,
        "face_pressure": pressure * rng.normal(1, 0.02, rows),
        "speed": speed,
        "jacking_force": force,
    }
    return as_written(pd.DataFrame(table))


def jacking(seed: int = 0, *, sensor_faults: Iterable[str | SensorFault] = ()) -> Simulation:
    """Simulate three pipe-jacking drives at one site.

    Args:
        seed: It draws the ground, the lubrication and all noise.
        sensor_faults: To plant in each log, such as "unit:jacking_force:0.5".

    Returns:
        The tables drive-1.csv to drive-3.csv. Their project file knows one soil, and nothing of the layers or the
        lubrication.

    Raises:
        InputError: The seed is negative, or a sensor fault is unknown.
    """
    if seed < 0:
        raise InputError(f"The seed is {seed}; it must be 0 or more.")
    rng = np.random.default_rng(seed)
    known = site.read_project(_SITE)
    tables = {f"drive-{number}.csv": _drive(rng, length, known) for number, length in enumerate(LENGTHS, 1)}
    project = {"name": say("Simulated jacking drives, seed {seed}", seed=seed), "simulated": True, **_SITE}
    project["jacking"] = _SITE["jacking"] | {"length_m": LENGTHS[0]}
    project["columns"] = column_entries(tables["drive-1.csv"])
    return Simulation.of(plant(tables, sensor_faults, seed), project)
