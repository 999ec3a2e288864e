"""The engine's scenes for a log. What the project does not state comes from an example machine, with a wide doubt."""

from dataclasses import dataclass, replace

import jax
import numpy as np
from jaxtyping import Float

from tbmjax import engine, physics
from tbmjax.site.axis import axis_of
from tbmjax.site.geology import Geology, geology_of
from tbmjax.site.project import Project


@dataclass(frozen=True)
class Proportions:
    """What stands in for a dimension that a project lacks. The figures lie at or between the two example machines'.

    Attributes:
        large_diameter: From this one on [m], the slurry example is the nearer.
        groups_of_large: Where nothing else tells the size, a machine with so many jack groups is a large one.
        skin_and_gap: By which a shield is wider than its ring [m].
        gap: Between the ring and the tail [m].
        taper: Over the ring's diameter.
        jack_circle: The jacks' radius over the shield's diameter.
        rings_long: The least and the most of a shield's length, in rings.
        key_positions: Around a ring.
    """

    large_diameter: float = 9.0
    groups_of_large: int = 5
    skin_and_gap: float = 0.22
    gap: float = 0.04
    taper: float = 0.0055
    jack_circle: float = 0.44
    rings_long: tuple[float, float] = (4.0, 8.0)
    key_positions: int = 16


USUAL = Proportions()
_SOIL_KEYS = {
    "modulus": "subgrade_modulus_kn_m3",
    "cutting_resistance": "cutting_resistance_kpa",
    "cohesion": "cohesion_kpa",
}
# How an unstated size grows with another: as that one's power.
_GROWS_WITH = {
    "length": {"diameter": 0.65},
    "width": {"diameter": 0.8},
    "jack_area": {"diameter": 2.0},
    "axis_depth": {"diameter": 1.0},
    "weight": {"diameter": 2.0, "length": 1.0},
}


def _ground(geology: Geology, start: float, direction: float) -> engine.Ground:
    soil = engine.Soil(
        unit_weight=geology.property("unit_weight_kn_m3"),
        friction_angle=np.radians(geology.property("friction_angle_deg")),
        **{name: geology.property(key) for name, key in _SOIL_KEYS.items()},
    )
    along = direction * (geology.chainage - start)
    order = np.argsort(along)
    depths = (geology.bottoms[order, :-1], geology.axis_depth[order], geology.water_depth[order])
    return engine.Ground(soil, along[order], *depths)


def _alignment(project: Project, start: float, direction: float) -> engine.Alignment:
    axis = axis_of(project)
    if axis is None:
        return engine.Alignment()
    along = direction * (axis.chainage - start)
    order = np.argsort(along)
    return engine.Alignment(along[order], direction * axis.curvature[order], direction * axis.gradient[order])


def _stated_diameter(project: Project) -> float | None:
    inner = project.ring.outer_diameter_m or project.machine.tail_inner_diameter_m
    return project.machine.diameter_m or (inner and inner + USUAL.skin_and_gap)


def _parts(
    project: Project, example: engine.Scene, angles: Float[np.ndarray, " groups"], shares: Float[np.ndarray, " groups"]
) -> tuple[engine.Machine, engine.Lining]:
    """The project's machine and lining, filled in from the `example` at their size."""
    spec = project.machine
    ring = project.ring
    usual = example.machine
    diameter = _stated_diameter(project) or float(usual.diameter)
    size = diameter / float(usual.diameter)
    length = spec.length_m or float(usual.length) * size ** _GROWS_WITH["length"]["diameter"]
    width = ring.width_m or length * float(example.lining.width / usual.length)
    if not spec.length_m:
        length = float(np.clip(length, *np.multiply(USUAL.rings_long, width)))
    stretch = length / float(usual.length)
    around_ring = ring.outer_diameter_m and min(ring.outer_diameter_m + 2 * USUAL.gap, diameter)
    tail = spec.tail_inner_diameter_m or around_ring or float(usual.tail_inner_diameter) * size
    lever = spec.jack_radius_m or physics.group_lever(USUAL.jack_circle * diameter, 4, 2 * np.pi / max(len(angles), 3))
    limits_bar = project.limits.jack_pressure_bar
    machine = replace(
        usual,
        diameter=diameter,
        length=length,
        tail_inner_diameter=tail,
        overcut=usual.overcut if spec.overcut_m is None else spec.overcut_m,
        weight=spec.weight_kn or float(usual.weight) * size**2 * stretch,
        weight_distance=usual.weight_distance * stretch,
        seal_length=usual.seal_length * stretch,
        jack_angle=angles % (2 * np.pi),
        jack_area=(spec.jack_area_m2 or float(usual.jack_area.sum()) * size**2) * shares,
        jack_lever=np.full(len(angles), lever),
        max_pressure=100 * limits_bar[1] if limits_bar else usual.max_pressure,
        joint_distance=spec.joint_distance_m or 0.0,
        max_articulation=np.radians(spec.max_articulation_deg),
        max_copy_cutter=spec.max_copy_cutter_mm / 1e3,
    )
    outer_diameter = ring.outer_diameter_m or tail - 2 * USUAL.gap
    return machine, engine.Lining(outer_diameter, width, ring.taper_m or 0.0, ring.key_positions or USUAL.key_positions)


def stated_parameters(project: Project) -> set[str]:
    """Those of `engine.PARAMETERS` that the project gives."""
    spec = project.machine
    has_ground = bool(project.ground.boreholes or project.ground.file)
    given: dict[str, object] = {
        "diameter": _stated_diameter(project),
        "length": spec.length_m,
        "width": project.ring.width_m,
        "jack_area": spec.jack_area_m2,
        "overcut": spec.overcut_m is not None,
        "weight": spec.weight_kn,
        "axis_depth": has_ground,
    }
    soils = project.ground.soils.values()
    for name, key in _SOIL_KEYS.items():
        given[name] = has_ground and soils and all(key in soil.model_fields_set for soil in soils)
    return {name for name, value in given.items() if value}


def _root(stated: set[str]) -> Float[np.ndarray, "parameters parameters"]:
    """`SceneRange.root`: each parameter's own doubt, and what it takes over from the sizes that it hangs on."""
    spreads = [known.stated if name in stated else known.unstated for name, known in engine.PARAMETERS.items()]
    rows = dict(zip(engine.PARAMETERS, np.diag(spreads), strict=True))
    for name, powers in _GROWS_WITH.items():
        if name not in stated:
            rows[name] = rows[name] + sum(power * rows[size] for size, power in powers.items())
    return np.array(list(rows.values()))


def scenes_of(
    project: Project,
    angles: Float[np.ndarray, " groups"],
    shares: Float[np.ndarray, " groups"],
    start: float = 0.0,
    direction: float = 1.0,
) -> engine.SceneRange:
    """The scenes that a project allows.

    Args:
        project: What is known of the site.
        angles, shares: Each jack group's place [rad] and share of the piston area.
        start: The site's chainage of the face at the scene's chainage 0 [m].
        direction: 1 for a drive up the chainage, −1 for one down it.
    """
    diameter = _stated_diameter(project)
    large = diameter >= USUAL.large_diameter if diameter else len(angles) >= USUAL.groups_of_large
    example = jax.device_get(engine.example("slurry" if large else "epb"))
    machine, lining = _parts(project, example, angles, shares)
    if geology := geology_of(project):
        ground = _ground(geology, start, direction)
    else:
        depth = example.ground.axis_depth * machine.diameter / example.machine.diameter
        ground = replace(example.ground, axis_depth=depth)
    scene = engine.Scene(machine, lining, ground, _alignment(project, start, direction))
    return engine.SceneRange(scene, _root(stated_parameters(project)))


def typical(scenes: engine.SceneRange) -> engine.SceneRange:
    """The same `scenes` with four even jack groups, on a straight in their most common soil.

    They answer a tilt as the real ones do, and have the same shapes for every project, so they share one program.
    """
    machine, lining, ground = jax.device_get((scenes.scene.machine, scenes.scene.lining, scenes.scene.ground))
    layers = np.sum(ground.boundary_depth < ground.axis_depth[:, None], 1)
    layer = np.bincount(layers).argmax()
    uniform = engine.Ground(
        soil=jax.tree.map(lambda values: values[layer, None], ground.soil),
        chainage=np.zeros(1),
        boundary_depth=np.zeros((1, 0)),
        axis_depth=np.median(ground.axis_depth, keepdims=True),
        water_depth=np.median(ground.water_depth, keepdims=True),
        closing_length=ground.closing_length,
    )
    machine = replace(
        machine,
        jack_angle=np.radians([0, 90, 180, 270]),
        jack_area=np.full(4, machine.jack_area.sum() / 4),
        jack_lever=np.full(4, machine.jack_lever.mean()),
    )
    lining = replace(
        lining, key_positions=USUAL.key_positions, taper=lining.taper or USUAL.taper * lining.outer_diameter
    )
    return replace(scenes, scene=engine.Scene(machine, lining, uniform))
