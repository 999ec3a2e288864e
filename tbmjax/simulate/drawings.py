"""A simulated site's project file: what drawings and boreholes would tell, which is only part of the truth."""

from typing import Any

import jax
import numpy as np

from tbmjax import engine
from tbmjax.simulate.crew import BANNED_KEYS, SEGMENT_DEGREES

_BOREHOLE_SPACING = 100.0  # m
_BOREHOLE_ERROR = 0.4  # m, of a layer's depth
_SOILS = ("fill", "main", "hard")


def _stated(record: Any, **names: str) -> dict[str, Any]:
    """Some fields of a record as a project file gives them, by key: a field's mean, to four decimals."""
    return {key: round(float(np.mean(getattr(record, name))), 4) for key, name in names.items()}


def _machine(machine: engine.Machine) -> dict[str, Any]:
    spec = _stated(
        machine,
        diameter_m="diameter",
        length_m="length",
        overcut_m="overcut",
        weight_kn="weight",
        tail_inner_diameter_m="tail_inner_diameter",
        jack_radius_m="jack_lever",
    )
    spec["jack_area_m2"] = round(float(machine.jack_area.sum()), 4)
    spec["jack_groups"] = {"ABCDEF"[index]: round(np.degrees(angle)) for index, angle in enumerate(machine.jack_angle)}
    if machine.max_articulation > 0:
        spec |= _stated(machine, joint_distance_m="joint_distance")
        spec["max_articulation_deg"] = round(float(np.degrees(machine.max_articulation)), 2)
        spec["max_copy_cutter_mm"] = round(1e3 * float(machine.max_copy_cutter), 1)
    return spec


def _soils(soil: engine.Soil) -> dict[str, Any]:
    soils = {}
    for index, name in enumerate(_SOILS):
        layer = jax.tree.map(lambda values, index=index: values[index], soil)
        soils[name] = _stated(
            layer,
            unit_weight_kn_m3="unit_weight",
            cohesion_kpa="cohesion",
            subgrade_modulus_kn_m3="modulus",
            cutting_resistance_kpa="cutting_resistance",
        )
        soils[name]["friction_angle_deg"] = round(float(np.degrees(layer.friction_angle)), 1)
    return soils


def _boreholes(rng: np.random.Generator, ground: engine.Ground, rings: int, width: float) -> list[dict[str, Any]]:
    boreholes = []
    for index in range(0, rings, round(_BOREHOLE_SPACING / width)):
        depths = np.sort(ground.boundary_depth[index] + rng.normal(0, _BOREHOLE_ERROR, 2)).clip(0.0)
        boreholes.append(
            {
                "chainage_m": round(float(ground.chainage[index]), 1),
                "axis_depth_m": round(float(ground.axis_depth[index]), 1),
                "water_depth_m": round(float(ground.water_depth[index]), 1),
                "bottoms_m": dict(zip(_SOILS, np.round([*depths, depths[1] + 20], 1).tolist(), strict=True)),
            }
        )
    return boreholes


def project_of(rng: np.random.Generator, drawn: engine.Scene, rings: int) -> dict[str, Any]:
    """The tables of a project file.

    Args:
        rng: It draws the boreholes' errors.
        drawn: The scene as it was drawn up, before the ground surprised anyone.
        rings: The drive's length.
    """
    machine, lining, ground = jax.device_get((drawn.machine, drawn.lining, drawn.ground))
    ring = _stated(lining, outer_diameter_m="outer_diameter", width_m="width", taper_m="taper")
    ring |= {"key_positions": lining.key_positions, "segment_angles_deg": SEGMENT_DEGREES, "banned_keys": BANNED_KEYS}
    return {
        "machine": _machine(machine),
        "ring": ring,
        "limits": {"jack_pressure_bar": [5.0, 350.0], "jack_pressure_step_bar": 40.0},
        "ground": {"soils": _soils(ground.soil), "boreholes": _boreholes(rng, ground, rings, float(lining.width))},
    }
