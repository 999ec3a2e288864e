"""The engine linearised about a straight run: how the shield answers a cause that sets in and stays."""

from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from tbmjax import programs
from tbmjax.engine.parts import Alignment, Ground
from tbmjax.engine.records import GAUGE_DEGREES, Disturbance
from tbmjax.engine.scene import Scene
from tbmjax.engine.shield import rollout
from tbmjax.physics import Value

TILT = 1000.0  # kPa: 10 bar, the tilt of the pressures for which a response is given
TURN = 2e-4  # m by which the design axis's step to the right grows in each ring, likewise
_RIGHT = GAUGE_DEGREES.index(90)
_LEFT = GAUGE_DEGREES.index(270)


class Response(NamedTuple):
    """Moves to the right [m] at the end of each ring, as (rings, 5).

    The five are the head; the tail; the tail against the new ring, and against the old one before erection; and half of
    the strokes' difference, left less right.

    Attributes:
        to_tilt: Under pressures that are `TILT` higher on the left and as much lower on the right.
        to_force: Under a side force of that tilt's moment over the shield's length.
        to_curve: Where the design axis bends to the right by `TURN`.
        to_key: Where every ring has its narrowest point on the right.
        moment: That tilt's moment [kN·m].
    """

    to_tilt: Value
    to_force: Value
    to_curve: Value
    to_key: Value
    moment: Value


def _first_ground(ground: Ground) -> Ground:
    """The ground at chainage 0, all the way."""

    def at_start(depths: Float[Array, " boreholes"]) -> Float[Array, ""]:
        return jnp.interp(0.0, ground.chainage, depths)

    return replace(
        ground,
        chainage=jnp.zeros(1),
        boundary_depth=jax.vmap(at_start, 1)(ground.boundary_depth)[None],
        axis_depth=at_start(ground.axis_depth)[None],
        water_depth=at_start(ground.water_depth)[None],
    )


@programs.jit
def step_response(scene: Scene, rings: int = 20) -> Response:
    """The response over `rings` rings in the scene's first ground, with the tail clear of the seals."""
    machine = scene.machine
    loads = {name: load_fn for name, load_fn in scene.loads.items() if name != "seals"}
    straight = replace(scene, ground=_first_ground(scene.ground), alignment=Alignment(), loads=loads)
    controls = straight.neutral_controls(rings)
    leftness = -jnp.sin(machine.jack_angle)
    moment = machine.jack_load(TILT * leftness)[1][0]
    rightward = np.array([1.0, 0.0])

    def moves(causes: Value) -> Float[Array, "rings 5"]:
        tilt, force, curve, key = causes
        pushed = Disturbance(moment=tilt * moment * rightward, force=force * moment / machine.length * rightward)
        alignment = Alignment(curvature=jnp.full(2, curve * TURN / scene.lining.width**2))
        keys = jnp.where(key > 0, scene.lining.key_positions / 4, controls.key_position)
        drive = rollout(
            replace(straight, alignment=alignment), replace(controls, key_position=keys), pushed, check=False
        )
        offsets = [(gap[:, _RIGHT] - gap[:, _LEFT]) / 2 for gap in (drive.gap, drive.gap_before)]
        strokes = drive.stroke - jnp.mean(drive.stroke, 1, keepdims=True)
        stroke_tilt = jnp.sum(strokes * leftness[None], 1) / jnp.sum(leftness**2)
        return jnp.column_stack([drive.head_horizontal, drive.tail_horizontal, *offsets, stroke_tilt])

    none_then_each = np.vstack([np.zeros(4), np.eye(4)])
    unloaded, *loaded = jax.vmap(moves)(none_then_each)
    to_tilt, to_force, to_curve, to_key = (path - unloaded for path in loaded)
    return Response(to_tilt, to_force, to_curve, to_key, moment)


@programs.jit
def step_responses(scenes: Scene, rings: int = 20) -> Response:
    """The `step_response` over `rings` rings of each of many `scenes`, as `SceneRange.draw` gives them."""
    return eqx.filter_vmap(lambda scene: step_response(scene, rings))(scenes)
