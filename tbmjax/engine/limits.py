"""The ranges within which the engine holds. One table refuses a scene on the host and gives its status under jit."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool

from tbmjax.engine.records import Controls
from tbmjax.errors import InputError

if TYPE_CHECKING:
    from tbmjax.engine.scene import Scene

MEMORY_RINGS = 12  # how much of the bore is remembered; the shield must be no longer
_RIM_SPEED = 3.5  # m/s: the fastest cutterheads, in rock, reach about 3
_DEEPEST_CUT = 0.08  # m/rad: half a metre a turn
_TINY = 1e-9
_HUGE = 1e12


class Range(NamedTuple):
    """A field's `name` and `values`, and the `lowest` and `highest` that it may have in `unit`."""

    name: str
    values: Any
    lowest: Any
    highest: Any
    unit: str

    def holds(self) -> Any:
        """For each value, whether it is in range. NaN is not."""
        return (self.values >= self.lowest) & (self.values <= self.highest)


def scene_ranges(scene: "Scene") -> Iterator[Range]:
    """A `scene`'s ranges: wide enough for any real site, and narrow enough to catch degrees, millimetres and MPa."""
    machine = scene.machine
    lining = scene.lining
    soil = scene.ground.soil
    yield Range("machine.diameter", machine.diameter, 0.2, 30.0, "m")
    yield Range("lining.width", lining.width, 0.1, 10.0, "m")
    yield Range("machine.length", machine.length, 2 * lining.width, MEMORY_RINGS * lining.width, "m")
    yield Range("machine.tail_inner_diameter", machine.tail_inner_diameter, 0.1, machine.diameter, "m")
    yield Range("lining.outer_diameter", lining.outer_diameter, 0.1, machine.tail_inner_diameter, "m")
    yield Range("lining.taper", lining.taper, 0.0, lining.width / 2, "m")
    yield Range("lining.centring", lining.centring, 0.0, 1.0, "")
    yield Range("lining.yielding", lining.yielding, 0.0, 1.0, "")
    yield Range("machine.overcut", machine.overcut, 0.0, 0.5, "m")
    yield Range("machine.weight", machine.weight, _TINY, 1e6, "kN")
    yield Range("machine.weight_distance", machine.weight_distance, 0.0, machine.length, "m")
    yield Range("machine.jack_angle", machine.jack_angle, -6.3, 6.3, "rad")
    yield Range("machine.jack_area", machine.jack_area, _TINY, machine.diameter**2, "m²")
    yield Range("machine.jack_lever", machine.jack_lever, _TINY, machine.diameter / 2, "m")
    yield Range("machine.seal_length", machine.seal_length, 0.0, machine.length - lining.width, "m")
    yield Range("machine.seal_gap", machine.seal_gap, _TINY, 0.5, "m")
    yield Range("machine.speed", machine.speed, _TINY, 0.02, "m/s")
    yield Range("machine.max_articulation", machine.max_articulation, 0.0, 0.3, "rad")
    yield Range("machine.max_copy_cutter", machine.max_copy_cutter, 0.0, 0.5, "m")
    yield Range("machine.cutting_exponent", machine.cutting_exponent, 0.05, 2.0, "")
    for name in ("skin_friction", "face_friction", "tool_friction"):
        yield Range(f"machine.{name}", getattr(machine, name), 0.0, 5.0, "")
    for name, unit in (("side_cutting", "m"), ("seal_stiffness", "kN/m²"), ("shoe_stiffness", "kPa")):
        yield Range(f"machine.{name}", getattr(machine, name), 0.0, _HUGE, unit)
    yield Range("ground.soil.unit_weight", soil.unit_weight, 10.0, 35.0, "kN/m³")
    yield Range("ground.soil.friction_angle", soil.friction_angle, 0.0, 1.22, "rad")
    yield Range("ground.soil.cohesion", soil.cohesion, 0.0, 1e5, "kPa")
    yield Range("ground.soil.modulus", soil.modulus, 200.0, _HUGE, "kN/m³")
    yield Range("ground.soil.cutting_resistance", soil.cutting_resistance, _TINY, 1e5, "kPa")
    yield Range("ground.axis_depth", scene.ground.axis_depth, machine.diameter / 2, 3e3, "m")
    yield Range("ground.closing_length", scene.ground.closing_length, _TINY, _HUGE, "m")
    for name, knots in (("ground", scene.ground.chainage), ("alignment", scene.alignment.chainage)):
        yield Range(f"The rise of {name}.chainage", knots[1:] - knots[:-1], 0.0, _HUGE, "m")
    yield Range("alignment.curvature", scene.alignment.curvature, -0.1, 0.1, "1/m")
    yield Range("alignment.gradient", scene.alignment.gradient, -0.3, 0.3, "m/m")


def control_ranges(scene: "Scene", controls: Controls) -> Iterator[Range]:
    """The ranges of the `controls`: what the machine of a `scene` can be set to."""
    machine = scene.machine
    positions = scene.lining.key_positions
    yield Range("jack_pressure", controls.jack_pressure, 0.0, machine.max_pressure, "kPa")
    fastest = 2 * _RIM_SPEED / machine.diameter
    yield Range("rpm", controls.rpm, -fastest, fastest, "rad/s")
    yield Range("speed", controls.speed, 0.0, _DEEPEST_CUT * abs(controls.rpm), "m/s at that rpm")
    yield Range("key_position", controls.key_position, -positions, 2 * positions, "")
    for name, unit in (("articulation", "rad"), ("copy_cutter", "m")):
        if (values := getattr(controls, name)) is not None:
            most = getattr(machine, f"max_{name}")
            most = most + _HUGE * (most == 0)  # a machine that has none ignores it
            yield Range(name, values, -most, most, unit)


def all_hold(ranges: Iterator[Range]) -> Bool[Array, ""]:
    """Whether all `ranges` hold; it works under jit."""
    return jnp.all(jnp.stack([jnp.all(allowed.holds()) for allowed in ranges]))


def check(scene: "Scene", controls: Controls | None = None) -> None:
    """Refuse a scene, or `controls` for it, that the engine does not hold for. Traced values pass unchecked.

    Raises:
        InputError: With the first field that is out of range, its value and its range.
    """

    def on_host(leaf: Any) -> Any:
        return np.asarray(leaf) if isinstance(leaf, Array) and not isinstance(leaf, jax.core.Tracer) else leaf

    scene, controls = jax.tree.map(on_host, (scene, controls))
    ranges = list(scene_ranges(scene))
    if controls is not None:
        ranges += control_ranges(scene, controls)
    for allowed in ranges:
        holds = allowed.holds()
        if isinstance(holds, jax.core.Tracer) or holds.all():
            continue
        place = np.argwhere(~holds)[0].tolist()
        value, lowest, highest = (np.broadcast_to(part, holds.shape)[tuple(place)] for part in allowed[1:4])
        bounds = f"{lowest:.6g} and {highest:.6g} {allowed.unit}".rstrip()
        raise InputError(
            f"{allowed.name}{place or ''} is {value:.6g}; it must lie between {bounds}. The engine works in m, s, rad, "
            "kN and kPa."
        )
