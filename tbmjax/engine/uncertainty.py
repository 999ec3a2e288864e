"""A range of scenes: what is known of a machine and its ground, with the doubt in each parameter."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from tbmjax import programs
from tbmjax.engine.limits import MEMORY_RINGS
from tbmjax.engine.scene import Scene
from tbmjax.physics import Value, array_field


class Parameter(NamedTuple):
    """A field of a scene that may be in doubt.

    Attributes:
        record: Where it is: "machine", "lining", "ground" or "soil".
        unit: Its unit.
        stated: The standard deviation of its logarithm where a project states it; 0 for a dimension.
        unstated: The same where the project does not, and an example machine stands in.
    """

    record: str
    unit: str
    stated: float
    unstated: float


# A site investigation gives a soil's stiffness within a factor of about 1.5, and soft grounds span a factor of 20.
PARAMETERS = {
    "modulus": Parameter("soil", "kN/m³", 0.4, 0.8),
    "cutting_resistance": Parameter("soil", "kPa", 0.4, 0.7),
    "cohesion": Parameter("soil", "kPa", 0.3, 0.7),
    "closing_length": Parameter("ground", "m", 0.5, 0.5),
    "skin_friction": Parameter("machine", "", 0.4, 0.4),
    "side_cutting": Parameter("machine", "m", 0.7, 0.7),
    "shoe_stiffness": Parameter("machine", "kPa", 1.1, 1.1),
    "overcut": Parameter("machine", "m", 0.2, 0.4),
    "weight": Parameter("machine", "kN", 0.08, 0.2),
    "weight_distance": Parameter("machine", "m", 0.08, 0.08),
    "face_friction": Parameter("machine", "", 0.5, 0.5),
    "tool_friction": Parameter("machine", "", 0.5, 0.5),
    "seal_stiffness": Parameter("machine", "kN/m²", 0.5, 0.5),
    "diameter": Parameter("machine", "m", 0.0, 0.2),
    "length": Parameter("machine", "m", 0.0, 0.15),
    "width": Parameter("lining", "m", 0.0, 0.12),
    "jack_area": Parameter("machine", "m²", 0.0, 0.3),
    "axis_depth": Parameter("ground", "m", 0.0, 0.35),
}


def value_of(scene: Scene, name: str) -> Float[Array, "..."]:
    """The field of a `scene` for one of `PARAMETERS`, by its `name`."""
    record = PARAMETERS[name].record
    return getattr(scene.ground.soil if record == "soil" else getattr(scene, record), name)


def scaled(scene: Scene, factors: Mapping[str, Value]) -> Scene:
    """The scene with some of `PARAMETERS` multiplied by `factors`, and the dimensions that hang on them.

    The shield stays under the ground, and within the number of rings that the engine can follow.
    """
    changes: dict[str, dict[str, Value]] = {"machine": {}, "lining": {}, "ground": {}, "soil": {}}
    for name, factor in factors.items():
        changes[PARAMETERS[name].record][name] = value_of(scene, name) * factor
    machine = replace(scene.machine, **changes["machine"])
    lining = replace(scene.lining, **changes["lining"])

    # The skin and the tail gap keep their thickness; places along and across the shield keep their proportion.
    growth = machine.diameter - scene.machine.diameter
    stretch = factors.get("length", 1.0)
    machine = replace(
        machine,
        tail_inner_diameter=machine.tail_inner_diameter + growth,
        jack_lever=machine.jack_lever * factors.get("diameter", 1.0),
        weight_distance=machine.weight_distance * stretch,
        joint_distance=machine.joint_distance * stretch,
    )
    lining = replace(lining, outer_diameter=lining.outer_diameter + growth)
    ground = replace(scene.ground, soil=replace(scene.ground.soil, **changes["soil"]), **changes["ground"])
    ground = replace(ground, axis_depth=jnp.maximum(ground.axis_depth, machine.diameter / 2))
    lining = replace(lining, width=jnp.clip(lining.width, 1.001 * machine.length / MEMORY_RINGS, machine.length / 2))
    return replace(scene, machine=machine, lining=lining, ground=ground)


class SceneRange(eqx.Module):
    """Scenes whose parameters are log-normal about those of `scene`.

    Attributes:
        root: (parameters, parameters): times standard normal numbers, it gives the logarithms of the factors on
            `PARAMETERS`.
    """

    scene: Scene
    root: Value = array_field()

    def at(self, normals: Value) -> Scene:
        """The scene for `normals`, a standard normal number for each of `PARAMETERS`. Zeros give `scene` itself."""
        factors = jnp.exp(jnp.sum(self.root * normals[None], 1))
        return scaled(self.scene, dict(zip(PARAMETERS, factors, strict=True)))

    def draw(self, count: int, seed: int = 0) -> Scene:
        """Many scenes as one, to be mapped over with `jax.vmap`.

        Args:
            count: How many. They come in opposite pairs, within two standard deviations.
            seed: The same one gives the same scenes.
        """
        half = np.random.default_rng(seed).standard_normal(((count + 1) // 2, len(PARAMETERS))).clip(-2, 2)
        return _draw(self, np.concatenate([half, -half])[:count])


@programs.jit
def _draw(scenes: SceneRange, normals: Value) -> Scene:
    return jax.vmap(scenes.at)(normals)
