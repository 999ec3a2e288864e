"""Three simulated jacking drives of the paper's lengths and channels, which differ in ground and lubrication."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tbmjax import engine, site
from tbmjax.errors import InputError
from tbmjax.jacking import inputs
from tbmjax.simulate.noise import between, rare, wander
from tbmjax.simulate.results import Simulation
from tbmjax.simulate.sensors import SensorFault, plant
from tbmjax.simulate.stream import START
from tbmjax.simulate.tables import as_written, column_entries
from tbmjax.text import say

LENGTHS = (1025.0, 629.0, 363.0)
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


def _layers(rng: np.random.Generator, distance: np.ndarray, spread: float) -> np.ndarray:
    """A factor that steps from layer to layer, about every 150 m."""
    layer = np.cumsum(rng.random(len(distance)) < np.diff(distance, prepend=0.0) / 150)
    return np.exp(spread * rng.standard_normal(layer[-1] + 1))[layer]


def _drive(rng: np.random.Generator, length: float, project: site.Project) -> pd.DataFrame:
    cells = inputs.Cells.of(project, length)
    count = len(cells.distance)
    ground = _layers(rng, cells.distance, 0.6)
    lubrication = rng.uniform(0.25, 0.6) * np.exp(0.15 * wander(rng, count, 25))
    met = replace(
        cells,
        cover=cells.cover * (1 + 0.04 * wander(rng, count, 150)),
        friction_angle=cells.friction_angle * ground**0.2,
        coating=cells.coating * lubrication * ground,
    )
    route = engine.route_of(met.paper_case(), np.float64(cells.length), 0.0, cells.water)

    rows = round(length / _SPACING)
    distance = np.append(np.arange(1, rows) * _SPACING + rng.uniform(-1, 1, rows - 1), length)
    hours = np.abs(rare(rng, rows, 0.08, 6, 60))
    pushed = engine.push(route, distance, None, hours, rng.uniform(0, 1, rows))
    face, drag = np.asarray(pushed.face_force, float), np.asarray(pushed.jacking_force - pushed.face_force, float)
    hardness, chamber, pace = (
        np.interp(distance, cells.distance, ground) ** 0.3,
        1 + 0.1 * wander(rng, rows, 2),
        np.exp(0.2 * wander(rng, rows, 2)),
    )
    cutting = hardness * pace * np.exp(0.1 * rng.standard_normal(rows))
    force = face * (0.75 * chamber + 0.25 * cutting) + drag * (1 + 0.03 * wander(rng, rows, 4))
    # A reading catches the string at any point between sticking and slipping. The drives differ in how much it sticks.
    force *= np.exp(between(rng, 0.09, 0.25) * wander(rng, rows, 0.5, heavy_tailed=True))
    force *= np.where(rng.random(rows) < 0.02, 0.01, 1.0)  # the jacks were unloaded
    speed, pressure = pace * 75 / 6e4, 0.75 * chamber * face / (np.pi / 4 * 3.3**2)
    table = {
        "time": START + np.cumsum(_SPACING / speed + 3600 * (hours + rng.uniform(0.7, 1.3, rows))),
        "distance": distance,
        "cutter_current": rng.uniform(90, 130) * (0.5 + 0.5 * cutting) * rng.normal(1, 0.03, rows),
        "rpm": rng.uniform(0.18, 0.26) * (1 + 0.03 * wander(rng, rows, 20)),
        "discharge_pressure": rng.uniform(0.7, 1.0) * pressure * rng.normal(1, 0.06, rows) + 0.05 * distance,
        "face_pressure": pressure * rng.normal(1, 0.02, rows),
        "speed": speed,
        "jacking_force": force,
    }
    return as_written(pd.DataFrame(table))


def jacking(seed: int = 0, *, sensor_faults: Iterable[str | SensorFault] = ()) -> Simulation:
    """drive-1.csv to drive-3.csv. The project file knows one soil, and nothing of the layers or the lubrication.

    Args:
        sensor_faults: To plant in each log, such as "unit:jacking_force:0.5".
    """
    if seed < 0:
        raise InputError(f"The seed is {seed}; it must be 0 or more.")
    rng, project = np.random.default_rng(seed), site.read_project(_SITE)
    tables = {f"drive-{number}.csv": _drive(rng, length, project) for number, length in enumerate(LENGTHS, 1)}
    named = {"name": say("Simulated jacking drives, seed {seed}", seed=seed), "simulated": True, **_SITE}
    return Simulation.of(
        plant(tables, sensor_faults, seed),
        named
        | {"jacking": _SITE["jacking"] | {"length_m": LENGTHS[0]}, "columns": column_entries(tables["drive-1.csv"])},
    )
