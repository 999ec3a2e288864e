"""A jacking drive: the force on a string of pipes through layered ground, with curves, restarts and stations."""

from dataclasses import replace
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float

from tbmjax import physics
from tbmjax.physics import Value, array_field


class Route(eqx.Module):
    """A drive in cells of equal length, from the shaft on. Each field but `length` holds one value a cell, or one for
    all.

    Attributes:
        length: Of the drive [m].
        face_force: With the face in the cell's middle [kN]; it changes evenly from one middle to the next.
        friction: On a pipe that lies in the cell [kN/m].
        bend: μ|κ| [1/m]: on a curve the force presses the pipes outward, and so grows at this rate.
        diameter: Of the pipe [m].
        restart_gain: As in `physics.restart_factor`.
    """

    length: Value = array_field()
    face_force: Value = array_field()
    friction: Value = array_field()
    bend: Value = array_field(default=0.0)
    diameter: Value = array_field(default=1.0)
    restart_gain: Value = array_field(default=0.12)


class Push(eqx.Module):
    """The forces on a string of pipes.

    Attributes:
        distance: Of the face from the shaft [m].
        jacking_force: In all, as if the main jacks worked alone [kN].
        face_force: The part of it that is on the face [kN].
        sections: What each station carries, from the face backward, and lastly the main jacks [kN].
    """

    distance: Float[Array, " distances"]
    jacking_force: Float[Array, " distances"]
    face_force: Float[Array, " distances"]
    sections: Float[Array, "distances sections"]


@partial(jax.jit, static_argnames="as_printed")
def route_of(
    case: physics.JackingCase,
    length: Float[Array, ""],
    curvature: ArrayLike = 0.0,
    water: ArrayLike = 0.0,
    *,
    as_printed: bool = False,
) -> Route:
    """The route by the jacking-force paper's theory.

    Args:
        case: The pipe and the ground. Its fields, `curvature` and `water` have one value a cell or one for all.
        curvature: Of the axis [1/m].
        water: The water table's height above the crown [m]. It lightens the arch, but not the load on the face.
        length: Of the drive [m].
        as_printed: Follow the paper's equations as they are printed, without the corrections.
    """
    lightened = physics.effective_unit_weight(case.unit_weight, water, case.cover)
    return Route(
        length=length,
        face_force=physics.face_force(case.unit_weight, case.cover, case.diameter),
        friction=physics.pipe_friction(replace(case, unit_weight=lightened), as_printed=as_printed).total,
        bend=jnp.tan(case.friction_angle / 3) * case.coating * jnp.abs(curvature),
        diameter=case.diameter,
    )


@jax.jit
def push(
    route: Route,
    distance: Float[Array, " distances"],
    stations: Float[Array, " stations"] | None = None,
    hours: ArrayLike = 0.0,
    since: ArrayLike = 0.0,
) -> Push:
    """Solve dF/ds = f + μ|κ|F from the face backward, exactly within each cell, at each `distance` [m] of the face.

    Args:
        route: The ground along the drive.
        distance: Of the face from the shaft [m].
        stations: How far each intermediate station lies behind the face [m], rising.
        hours, since: The last stoppage [h] and the advance since then [m], at each distance.
    """
    face, friction, bend = jnp.broadcast_arrays(*map(jnp.atleast_1d, (route.face_force, route.friction, route.bend)))
    distance = jnp.atleast_1d(jnp.asarray(distance, float))
    cell = route.length / len(face)

    def grown(turn: Float[Array, " places"]) -> Float[Array, " places"]:
        """(exp(t) − 1)/t."""
        small = turn < 1e-3
        return jnp.where(small, 1 + turn / 2 + turn**2 / 6, jnp.expm1(turn) / jnp.where(small, 1.0, turn))

    def before(parts: Float[Array, " cells"]) -> Float[Array, " cells"]:
        """For each cell, the sum over those before it."""
        return jnp.pad(jnp.cumsum(parts)[:-1], (1, 0))

    # With the turn t = ∫μ|κ|ds from the shaft, a force at any place reaches the shaft grown by exp(t).
    turns = before(bend * cell)
    drags = before(friction * jnp.exp(turns) * cell * grown(bend * cell))

    def up_to(place: Float[Array, "*places"]) -> tuple[Float[Array, "*places"], Float[Array, "*places"]]:
        """From the shaft to a place: the turn, and the drag as the shaft feels it."""
        index = jnp.clip((place / cell).astype(int), 0, len(face) - 1)
        within = place - index * cell
        drag = drags[index] + friction[index] * jnp.exp(turns[index]) * within * grown(bend[index] * within)
        return turns[index] + bend[index] * within, drag

    restart = physics.restart_factor(hours, route.restart_gain, since, jnp.mean(route.diameter))
    restart = restart * jnp.ones_like(distance)
    turn, drag = up_to(distance)
    face_force = jnp.interp(distance, (jnp.arange(len(face)) + 0.5) * cell, face)
    at_face = face_force * jnp.exp(turn)

    # Each station, and lastly the shaft, carries what lies between it and the one ahead.
    behind = jnp.zeros(0) if stations is None else jnp.asarray(stations, float)
    launched = distance[:, None] > behind[None]
    station_places = jnp.maximum(distance[:, None] - behind[None], 0.0)
    back_turn, back_drag = up_to(jnp.pad(station_places, ((0, 0), (0, 1))))
    ahead = -jnp.diff(jnp.column_stack([drag, back_drag]), axis=1) * restart[:, None]
    loads = ahead.at[:, 0].add(at_face) * jnp.exp(-back_turn)
    # Until a station has left the shaft, the main jacks do its work.
    waiting = jnp.sum(jnp.where(launched, 0.0, loads[:, :-1]), 1)
    sections = jnp.column_stack([jnp.where(launched, loads[:, :-1], 0.0), loads[:, -1] + waiting])
    return Push(distance, at_face + restart * drag, face_force, sections)
