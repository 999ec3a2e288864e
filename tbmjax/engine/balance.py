"""One step of advance: the pose in which all loads on the shield balance."""

from dataclasses import replace
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from tbmjax.engine import newton
from tbmjax.engine.loads import STATIONS, Load, Pose, Shove
from tbmjax.engine.parts import Machine
from tbmjax.engine.records import State
from tbmjax.engine.scene import Scene


class Balanced(NamedTuple):
    """One step's pose, the drag in it [kN], and the force that is left unbalanced, over the machine's weight."""

    pose: Pose
    drag: Float[Array, ""]
    residual: Float[Array, ""]


def trace_at(trace: Float[Array, "2 steps"], steps_back: Float[Array, " places"]) -> Float[Array, "2 places"]:
    """A `trace` of the state, interpolated at fractional `steps_back` from the face."""
    whole = jnp.clip(steps_back.astype(int), 0, trace.shape[1] - 2)
    nearer = trace[:, whole]
    return nearer + (steps_back - whole)[None] * (trace[:, whole + 1] - nearer)


def ring_offset_of(machine: Machine, state: State) -> Float[Array, "2"]:
    """The `machine`'s axis against the centre of the last ring's leading face [m], in a `state`."""
    return machine.axis_behind(state.tilt, state.articulation, state.ring_distance) - state.ring_centre


def _unbalanced(machine: Machine, load: Load) -> Float[Array, "4"]:
    """A load as forces at the head and at the tail, over the machine's weight."""
    at_tail = -load.moment / machine.length
    return jnp.concatenate([load.force - at_tail, at_tail]) / machine.weight


def _carried_along(state: State, curvature: Float[Array, "2"], advance: Float[Array, ""]) -> State:
    """The state one step on, with the cutterhead still at its deviation.

    The frame turns with the design axis, which swings all that lies behind.
    """
    turn = curvature * advance
    swing = turn[:, None] * (jnp.arange(state.bore.shape[1] - 1)[None] + 0.5) * advance
    return replace(
        state,
        chainage=state.chainage + advance,
        bore=jnp.pad(state.bore[:, :-1] + swing, ((0, 0), (1, 0))),
        axis=jnp.pad(state.axis[:, :-1] + swing, ((0, 0), (1, 0))),
        ring_centre=state.ring_centre + turn * (state.ring_distance + advance / 2),
        ring_distance=state.ring_distance + advance,
        ring_tilt=state.ring_tilt - turn,
    )


def advance_step(
    scene: Scene, shove: Shove, curvature: Float[Array, "2"], before: State, _: None
) -> tuple[State, Balanced]:
    """Advance by one step, as the body of a `lax.scan`.

    The unknowns are the places of head and tail, against the head's last one [m].

    Args:
        scene, shove: What stays the same in this ring.
        curvature: Of the design axis, (right, up) [1/m].
        before: The state after the last step.
    """
    machine = scene.machine
    advance = scene.advance
    state = _carried_along(before, curvature, advance)
    offset_before = ring_offset_of(machine, before)
    stations = STATIONS.copy() * machine.length
    bore_at_stations = trace_at(state.bore, stations / advance)
    following = jnp.minimum(stations / advance, 1.0)  # the bore within the newest step moves with the head

    def placed(unknowns: Float[Array, "4"]) -> State:
        shift = unknowns[:2]
        tilt = (shift - unknowns[2:]) / machine.length
        return replace(state, head=state.head + shift, tilt=tilt, ring_centre=state.ring_centre - shift)

    def pose_at(unknowns: Float[Array, "4"]) -> Pose:
        shift = unknowns[:2]
        trial = placed(unknowns)
        behind_head = machine.axis_behind(trial.tilt, state.articulation, stations)
        axis_at_stations = shift[:, None] * following[None] + behind_head
        ring_offset = ring_offset_of(machine, trial)
        return Pose(
            head=trial.head,
            tilt=trial.tilt,
            articulation=state.articulation,
            # A second-order backward difference.
            course=(3 * shift - 4 * state.bore[:, 1] + state.bore[:, 2]) / (2 * advance),
            skin_offset=axis_at_stations - bore_at_stations,
            widening=state.widening,
            ring_distance=state.ring_distance,
            ring_offset=ring_offset,
            ring_tilt=trial.tilt - state.ring_tilt,
            ring_ovality=state.ovality,
            tail_slip=(ring_offset - offset_before) / advance,
        )

    last_shift = -before.bore[:, 1]
    guess = jnp.concatenate([last_shift, last_shift - state.tilt * machine.length])
    unknowns = newton.solve(lambda trial: _unbalanced(machine, scene.total_load(shove, pose_at(trial))), guess)
    pose = pose_at(unknowns)
    load = scene.total_load(shove, pose)
    after = replace(placed(unknowns), bore=(state.bore - unknowns[:2, None]).at[:, 0].set(0.0))
    return after, Balanced(pose, load.drag, jnp.max(jnp.abs(_unbalanced(machine, load))))
