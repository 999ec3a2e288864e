"""A shield drive: each ring is a shove of a few balanced steps, and ends with the erection of its segments."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from tbmjax import physics, programs
from tbmjax.engine import limits
from tbmjax.engine.balance import advance_step, ring_offset_of, trace_at
from tbmjax.engine.loads import Shove, tail_gap
from tbmjax.engine.records import GAUGE_DEGREES, Controls, Disturbance, Drive, State, Status
from tbmjax.engine.scene import Scene, trim
from tbmjax.engine.section import ANGLES
from tbmjax.errors import InputError

_PAIRS = ("articulation", "copy_cutter", "moment", "force", "ovality", "misplacement")


@dataclass(frozen=True)
class ShieldConfig:
    """The numbers of the engine that belong to no scene.

    Attributes:
        max_tilt: Against the design axis [rad]. Beyond it small angles no longer hold.
        max_residual: The unbalanced force, over the machine's weight, above which a solve has failed.
        stroke_margin: Of stroke beyond a ring's width [m], to leave room for the key.
        roll_per_twist: The roll [rad] in a ring whose torque is all that the skin's drag can hold.
        roll_kept: The share of the roll that remains after a ring. Neither acts back on the steering.
    """

    max_tilt: float = 0.3
    max_residual: float = 1e-3
    stroke_margin: float = 0.5
    roll_per_twist: float = 2e-3
    roll_kept: float = 0.9


CONFIG = ShieldConfig()


class _Excavation(NamedTuple):
    """A shove's face pressure [kPa], speed [m/s] and torque [kN·m], and whether the drag took all of the thrust."""

    face_pressure: Float[Array, ""]
    speed: Float[Array, ""]
    torque: Float[Array, ""]
    stalled: Bool[Array, ""]


@programs.jit
def init(scene: Scene, head: tuple[float, float] | Float[Array, "2"] = (0.0, 0.0)) -> State:
    """A `scene`'s shield in trim at chainage 0, parallel to the design axis at the deviation `head` [m]."""
    tilt, _, _ = trim(scene, jnp.zeros(()))
    trace = jnp.zeros((2, limits.MEMORY_RINGS * scene.steps_per_ring + 1))
    half_turn = physics.taper_turn(scene.lining.taper, scene.lining.outer_diameter) / 2
    return State(
        chainage=jnp.zeros(()),
        head=jnp.asarray(head, float),
        tilt=tilt,
        articulation=jnp.zeros(2),
        widening=jnp.zeros(2),
        bore=trace,
        axis=trace,
        ring_centre=-tilt * scene.erection_distance,
        ring_distance=scene.erection_distance,
        ring_tilt=jnp.append(0.0, -half_turn),
        ovality=jnp.zeros(2),
        roll=jnp.zeros(()),
    )


def _erect(scene: Scene, state: State, key_position: Float[Array, ""], disturbance: Disturbance) -> State:
    """Build a ring on the last one."""
    lining = scene.lining
    key = physics.key_angle(key_position, lining.key_positions)
    turn = jnp.stack(physics.ring_turn(lining.taper, lining.outer_diameter, key))
    back = state.ring_centre + lining.centring * ring_offset_of(scene.machine, state) + disturbance.misplacement
    tilt = state.ring_tilt + lining.yielding * (state.tilt - state.ring_tilt)
    return replace(
        state,
        ring_centre=back + (tilt + turn / 2) * lining.width,
        ring_distance=scene.erection_distance,
        ring_tilt=tilt + turn,
        ovality=disturbance.ovality,
    )


def _bend(scene: Scene, state: State, controls: Controls) -> State:
    """Set the joint and the copy cutter, as far as the machine allows."""
    machine = scene.machine
    if controls.articulation is not None:
        angle = jnp.clip(controls.articulation, -machine.max_articulation, machine.max_articulation)
        # The rear body stays where it is, so the joint swings the cutterhead.
        swing = (angle - state.articulation) * machine.joint_distance
        state = replace(state, articulation=angle, ring_centre=state.ring_centre - swing)
    if controls.copy_cutter is not None:
        cut = jnp.clip(controls.copy_cutter, -machine.max_copy_cutter, machine.max_copy_cutter)
        share = jnp.minimum(2 * scene.lining.width / machine.length, 1.0)
        state = replace(state, widening=state.widening + share * (cut - state.widening))
    return state


def _excavate(shove: Shove, drag: Float[Array, ""]) -> _Excavation:
    """The face takes what the `drag` [kN] leaves of the thrust: first the tools, then the chamber."""
    machine = shove.machine
    at_face = (shove.thrust - drag) / physics.face_area(machine.diameter)
    cutting = jnp.clip(at_face, 0.0, shove.cutting_stress)
    face_pressure = jnp.maximum(at_face - cutting, 0.0)
    slowed = cutting < shove.cutting_stress
    cutting_share = jnp.where(slowed, cutting / jnp.where(slowed, shove.cutting_stress, 1.0), 1.0)
    speed = shove.controls.speed * physics.safe_power(cutting_share, 1 / machine.cutting_exponent)
    torque = physics.excavation_torque(
        machine.diameter,
        face_pressure,
        cutting,
        machine.face_friction * shove.disturbance.face_friction,
        machine.tool_friction * shove.disturbance.tool_friction,
    )
    return _Excavation(face_pressure, speed, torque, at_face <= 0)


def _status(
    scene: Scene, controls: Controls, shoved: State, residual: Float[Array, ""], stalled: Bool[Array, ""]
) -> Int[Array, ""]:
    failures = {
        Status.INVALID_SCENE: ~limits.all_hold(limits.scene_ranges(scene)),
        Status.INVALID_CONTROLS: ~limits.all_hold(limits.control_ranges(scene, controls)),
        Status.UNBALANCED: ~(residual < CONFIG.max_residual),
        Status.OFF_COURSE: jnp.max(jnp.abs(shoved.tilt)) > CONFIG.max_tilt,
        Status.STALLED: stalled,
    }
    return jnp.select(list(failures.values()), [int(status) for status in failures], int(Status.OK))


def _in_current_precision(records: Any) -> Any:
    """Records that were built before `jax.enable_x64` changed the precision still work after it."""
    return jax.tree.map(lambda leaf: leaf.astype(float) if eqx.is_inexact_array(leaf) else leaf, records)


@programs.jit
def _step(scene: Scene, state: State, controls: Controls, disturbance: Disturbance | None) -> tuple[State, Drive]:
    scene, state, controls, disturbance = _in_current_precision((scene, state, controls, disturbance))
    machine = scene.machine
    lining = scene.lining
    disturbance = Disturbance() if disturbance is None else disturbance
    state = _bend(scene, state, controls)
    shove = scene.shove(state.chainage + lining.width / 2, controls, disturbance)
    curvature = scene.alignment.curvature_over(state.chainage, lining.width)
    shoved, steps = lax.scan(partial(advance_step, scene, shove, curvature), state, length=scene.steps_per_ring)

    drag = jnp.mean(steps.drag)
    residual = jnp.max(steps.residual)
    dug = _excavate(shove, drag)
    twist = jnp.sign(controls.rpm) * dug.torque / jnp.maximum(drag * machine.diameter / 2, dug.torque + 1.0)
    built = _erect(scene, shoved, controls.key_position, disturbance)
    built = replace(built, roll=CONFIG.roll_kept * state.roll - CONFIG.roll_per_twist * twist)

    end_pose = jax.tree.map(lambda values: values[-1], steps.pose)
    built_pose = replace(
        end_pose,
        ring_offset=ring_offset_of(machine, built),
        ring_tilt=built.tilt - built.ring_tilt,
        ring_ovality=built.ovality,
    )
    gaps_in_shove = jax.vmap(lambda pose: tail_gap(shove, pose, ANGLES.copy()))(steps.pose)
    gaps_as_built = tail_gap(shove, built_pose, np.radians(np.arange(0, 360, 10)))
    design_at_tail = trace_at(shoved.axis, (machine.length / scene.advance)[None])[:, 0]
    tail = shoved.head + machine.axis_behind(shoved.tilt, shoved.articulation, machine.length) - design_at_tail
    mean_stroke = lining.width + CONFIG.stroke_margin
    return built, Drive(
        chainage=shoved.chainage,
        head_horizontal=shoved.head[0],
        head_vertical=shoved.head[1],
        tail_horizontal=tail[0],
        tail_vertical=tail[1],
        yaw=shoved.tilt[0],
        pitch=shoved.tilt[1] + scene.alignment.gradient_at(shoved.chainage),
        roll=built.roll,
        thrust=shove.thrust,
        torque=dug.torque,
        rpm=controls.rpm,
        speed=dug.speed,
        penetration=physics.penetration(dug.speed, controls.rpm),
        power=physics.excavation_power(shove.thrust, dug.torque, dug.speed, controls.rpm),
        energy=physics.specific_energy(machine.diameter, shove.thrust, dug.torque, dug.speed, controls.rpm),
        face_pressure=dug.face_pressure,
        jack_pressure=controls.jack_pressure,
        stroke=physics.jack_stroke(mean_stroke, machine.jack_lever, machine.jack_angle, *end_pose.ring_tilt),
        key_position=controls.key_position,
        gap=tail_gap(shove, built_pose, np.radians(GAUGE_DEGREES)),
        gap_before=tail_gap(shove, end_pose, np.radians(GAUGE_DEGREES)),
        smallest_gap=jnp.minimum(jnp.min(gaps_in_shove), jnp.min(gaps_as_built)),
        residual=residual,
        status=_status(scene, controls, shoved, residual, dug.stalled),
    )


def _shaped(record: Any, rings: tuple[int, ...], groups: int) -> Any:
    """Controls or a disturbance with the leading shape `rings`. A field with one ring's value holds for all."""
    shapes: dict[str, tuple[int, ...]] = {"jack_pressure": (groups,), **dict.fromkeys(_PAIRS, (2,))}
    fields = {}
    for name, values in vars(record).items():
        if values is None:
            continue
        one_ring = shapes.get(name, ())
        if values.shape not in (one_ring, (*rings, *one_ring)):
            raise InputError(f"{name} has the shape {values.shape}; it must be {(*rings, *one_ring)}.")
        fields[name] = jnp.broadcast_to(values, (*rings, *one_ring))
    return replace(record, **fields)


def step(scene: Scene, state: State, controls: Controls, disturbance: Disturbance | None = None) -> tuple[State, Drive]:
    """Shove one ring's width and build a ring.

    Args:
        scene: The machine and the ground.
        state: From `init`, or from the step before.
        controls, disturbance: One ring's values.

    Returns:
        The next state, and that ring's readings. `Drive.check` raises if its solve failed.

    Raises:
        InputError: If a value is outside its range. Under jit, vmap or grad, read `Drive.status` instead.
    """
    groups = len(scene.machine.jack_angle)
    controls = _shaped(controls, (), groups)
    limits.check(scene, controls)
    return _step(scene, state, controls, disturbance and _shaped(disturbance, (), groups))


@programs.jit
def _rollout(scene: Scene, controls: Controls, disturbance: Disturbance | None, state: State | None) -> Drive:
    scene, state = _in_current_precision((scene, state))
    start = init(scene) if state is None else state
    return lax.scan(lambda state, ring: _step(scene, state, *ring), start, (controls, disturbance))[1]


def rollout(
    scene: Scene,
    controls: Controls,
    disturbance: Disturbance | None = None,
    *,
    state: State | None = None,
    check: bool = True,
) -> Drive:
    """Drive one ring for each row of `controls`.

    Args:
        scene: The machine and the ground.
        controls, disturbance: One row a ring. But for the pressures, a single ring's value holds for all.
        state: Where to start; by default `init(scene)`.
        check: Whether to raise. Without it, and under jit, vmap or grad, read `Drive.status` instead.

    Returns:
        The readings at the end of each ring, in m, s, rad, kN and kPa.

    Raises:
        InputError: If a value of the scene or a setting is outside its range, or a shape is wrong.
        SolveError: If a ring fails.
    """
    groups = len(scene.machine.jack_angle)
    shape = jnp.shape(controls.jack_pressure)
    if len(shape) != 2 or shape[1] != groups or not shape[0]:
        raise InputError(f"jack_pressure has the shape {shape}; it must be (rings, {groups}), with at least one ring.")
    controls = _shaped(controls, shape[:1], groups)
    disturbance = disturbance and _shaped(disturbance, shape[:1], groups)
    if check:
        limits.check(scene, controls)
    drive = _rollout(scene, controls, disturbance, state)
    if check and not isinstance(drive.residual, jax.core.Tracer):
        drive.check()
    return drive
