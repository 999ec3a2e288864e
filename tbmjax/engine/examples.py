"""Two typical machines. They are of realistic size but describe no real project."""

import numpy as np

from tbmjax import physics
from tbmjax.engine.parts import Ground, Lining, Machine, Soil
from tbmjax.engine.scene import Scene
from tbmjax.errors import InputError

_MM_PER_MINUTE = 1e-3 / 60
_RPM = 2 * np.pi / 60


def _jacks(groups: int, jacks: int, radius: float, max_thrust: float) -> dict:
    """A `Machine`'s fields for even `groups` of so many `jacks` each, on a circle of `radius` [m]."""
    max_pressure = 35_000.0  # kPa
    return {
        "jack_angle": np.linspace(0, 2 * np.pi, groups, endpoint=False),
        "jack_area": np.full(groups, max_thrust / max_pressure / groups),
        "jack_lever": np.full(groups, physics.group_lever(radius, jacks, 2 * np.pi / groups)),
        "max_pressure": max_pressure,
    }


def _uniform_ground(soil: Soil, axis_depth: float) -> Ground:
    return Ground(
        soil, chainage=[0.0, 1.0], boundary_depth=np.zeros((2, 0)), axis_depth=[axis_depth] * 2, water_depth=[2.0] * 2
    )


def _epb() -> Scene:
    machine = Machine(
        diameter=6.7,
        length=8.0,
        tail_inner_diameter=6.56,
        overcut=0.025,
        weight=3000.0,
        weight_distance=3.4,
        **_jacks(groups=4, jacks=4, radius=2.85, max_thrust=42_000.0),
        skin_friction=0.2,
        side_cutting=0.8,
        chamber_unit_weight=14.0,
        face_friction=0.1,
        tool_friction=0.2,
        seal_length=0.7,
        seal_gap=0.012,
        seal_stiffness=80_000.0,
        speed=40 * _MM_PER_MINUTE,
        rpm=1.5 * _RPM,
        joint_distance=4.0,
        max_articulation=np.radians(1.5),
        max_copy_cutter=0.05,
    )
    soil = Soil(
        unit_weight=[18.5],
        friction_angle=[np.radians(22)],
        cohesion=[12.0],
        modulus=[4000.0],
        cutting_resistance=[60.0],
    )
    lining = Lining(outer_diameter=6.48, width=1.2, taper=0.04, key_positions=16)
    return Scene(machine, lining, _uniform_ground(soil, axis_depth=16.0))


def _slurry() -> Scene:
    machine = Machine(
        diameter=12.5,
        length=12.0,
        tail_inner_diameter=12.19,
        overcut=0.035,
        weight=15_300.0,
        weight_distance=5.2,
        **_jacks(groups=6, jacks=4, radius=5.75, max_thrust=160_000.0),
        skin_friction=0.2,
        side_cutting=1.4,
        chamber_unit_weight=12.0,
        face_friction=0.015,
        tool_friction=0.1,
        seal_length=1.0,
        seal_gap=0.015,
        seal_stiffness=150_000.0,
        speed=25 * _MM_PER_MINUTE,
        rpm=1.1 * _RPM,
    )
    soil = Soil(
        unit_weight=[19.5],
        friction_angle=[np.radians(30)],
        cohesion=[4.0],
        modulus=[12_000.0],
        cutting_resistance=[70.0],
    )
    lining = Lining(outer_diameter=12.1, width=2.0, taper=0.055, key_positions=16)
    return Scene(machine, lining, _uniform_ground(soil, axis_depth=26.0))


def example(name: str = "epb") -> Scene:
    """A typical shield on a straight, level line in uniform ground.

    Args:
        name: "epb" for an earth-pressure-balance shield of 6.7 m, or "slurry" for a slurry shield of 12.5 m.

    Raises:
        InputError: The name is neither.
    """
    scenes = {"epb": _epb, "slurry": _slurry}
    if name not in scenes:
        raise InputError(f"There is no example machine {name!r}. Choose from: {', '.join(scenes)}.")
    return scenes[name]()
