"""From jack pressures to a turn. A moment is a pair: the one that turns the head right, and the one that lifts it."""

import jax
import jax.numpy as jnp
from jax import Array

from tbmjax.physics._base import Value, safe_divide


def group_lever(radius: Value, jacks: Value, span: Value) -> Array:
    """Lever arm [m] of a group of `jacks` spread evenly over `span` [rad] of a circle of `radius` [m]."""
    return radius * jnp.sinc(span / (2 * jnp.pi)) / jnp.sinc(span / (2 * jnp.pi * jacks))


def jack_load(pressure: Value, area: Value, lever: Value, angle: Value) -> tuple[Array, Array]:
    """Thrust [kN] and moment [kN·m] of the jack groups, which run along the last axis: ΣpA and −ΣpAr(sin θ, cos θ).

    Pressure on the right turns the head left. Units: `pressure` kPa, piston `area` m², `lever` m, `angle` rad.
    """
    force, lever, angle = jnp.broadcast_arrays(pressure * area, lever, angle)
    moment = [-jnp.sum(force * lever * part(angle), -1) for part in (jnp.sin, jnp.cos)]
    return jnp.sum(force, -1), jnp.stack(moment, -1)


def jack_eccentricity(pressure: Value, angle: Value) -> Array:
    """The jacks' moment over thrust and lever arm, for equal groups. It needs no dimension of the machine.

    Args:
        pressure: Of each group, along the last axis, in any unit.
        angle: Of each group, clockwise from the crown [rad].
    """
    thrust, moment = jack_load(pressure, 1.0, 1.0, angle)
    return safe_divide(moment, jnp.broadcast_to(thrust[..., None], moment.shape))


def steering_pressure(thrust: Value, moment: Value, area: Value, lever: Value, angle: Value) -> Array:
    """The most even group pressures [kPa] that give `thrust` and `moment`: the inverse of `jack_load`, for one case.

    Args:
        thrust: [kN].
        moment: The pair [kN·m].
        area: Of each group's pistons [m²].
        lever: Each group's arm [m].
        angle: Of each group, clockwise from the crown [rad].
    """
    unit_thrust, unit_moment = jack_load(jnp.eye(len(angle)), jnp.broadcast_to(area, (1, len(angle))), lever, angle)
    loads = jnp.column_stack([unit_thrust, unit_moment])
    even = thrust / jnp.sum(unit_thrust)
    missing = jnp.append(0.0, moment - even * jnp.sum(unit_moment, 0))
    with jax.default_matmul_precision("highest"):  # a GPU would otherwise round to 10 bits
        return even + loads @ jnp.linalg.solve(loads.T @ loads, missing)


def side_cutting_force(stiffness: Value, course: Value, tilt: Value) -> Array:
    """Side force [kN] on a cutterhead whose `course` differs from the `tilt` of its axis [rad]; `stiffness` kN/rad."""
    return jnp.asarray(stiffness * (tilt - course))


def articulation_angle(length: Value, curvature: Value) -> Array:
    """Angle [rad] at which both bodies of a shield of `length` [m] are chords of a `curvature` [1/m]: κL/2."""
    return jnp.asarray(curvature * length / 2)


def curve_overcut(length: Value, curvature: Value) -> Array:
    """Overcut [m] that a straight body of `length` [m] needs on the inside of a `curvature` [1/m]: κl²/8."""
    return jnp.asarray(curvature * length**2 / 8)
