"""The ground as a shield meets it at one chainage."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from tbmjax import physics
from tbmjax.engine.parts import Ground, Machine

# Points around the skin and the tail. They lie in mirror pairs, so the engine has no handedness.
ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_BLEND = 0.3  # m over which the skin passes from one layer to the next


class Section(eqx.Module):
    """The ground around the skin, at `ANGLES`, and on the face.

    Attributes:
        modulus: Of subgrade reaction [kN/m³].
        rest, active, passive: The effective stress on the skin if undisturbed, and its least and most [kPa].
        cutting_resistance: Mean over the face [kPa].
        cutting_height: Of that resistance's resultant, above the axis [m].
        support_pressure: Earth pressure at rest plus water pressure, at the axis [kPa].
        submerged: Share of the shield under the water table.
        closing_length: The ground's [m].
    """

    modulus: Float[Array, " angles"]
    rest: Float[Array, " angles"]
    active: Float[Array, " angles"]
    passive: Float[Array, " angles"]
    cutting_resistance: Float[Array, ""]
    cutting_height: Float[Array, ""]
    support_pressure: Float[Array, ""]
    submerged: Float[Array, ""]
    closing_length: Float[Array, ""]


def section_at(machine: Machine, ground: Ground, chainage: Float[Array, ""]) -> Section:
    """The `ground` around and ahead of a `machine` whose face is at `chainage` [m]."""
    soil = ground.soil
    radius = machine.diameter / 2
    depths = jnp.column_stack([ground.axis_depth, ground.water_depth, ground.boundary_depth])
    depths = jax.vmap(jnp.interp, (None, None, 1))(chainage, ground.chainage, depths)
    axis = depths[0]
    water = depths[1]
    boundaries = depths[2:]

    # The effective vertical stress at the axis.
    tops = jnp.concatenate([jnp.zeros(1), jnp.clip(boundaries, 0.0, axis), axis[None]])
    water_pressure = physics.WATER_UNIT_WEIGHT * jnp.maximum(axis - water, 0.0)
    vertical = jnp.sum(jnp.diff(tops) * soil.unit_weight) - water_pressure

    # Each layer's part of the face, from the heights of the boundaries above the axis.
    levels = jnp.concatenate([radius[None], axis - boundaries, -radius[None]])
    area, first_moment = (-jnp.diff(part) for part in physics.face_below(levels, radius))
    share = area / physics.face_area(machine.diameter)
    resistance = jnp.sum(share * soil.cutting_resistance)

    # How far each point of the skin lies beneath each boundary, from 0 to 1.
    beneath = jax.nn.sigmoid((levels[None, 1:-1] - radius * np.cos(ANGLES)[:, None]) / _BLEND)

    def around(values: Float[Array, " layers"]) -> Float[Array, " angles"]:
        return values[0] + jnp.sum(beneath * jnp.diff(values)[None], 1)

    friction_angle = around(soil.friction_angle)
    active, passive = physics.stress_limits(vertical, friction_angle, around(soil.cohesion))
    return Section(
        modulus=around(soil.modulus),
        rest=physics.rest_stress(vertical, friction_angle, ANGLES.copy()),
        active=active,
        passive=passive,
        cutting_resistance=resistance,
        cutting_height=jnp.sum(first_moment * soil.cutting_resistance) / jnp.sum(area * soil.cutting_resistance),
        support_pressure=water_pressure + vertical * jnp.sum(share * physics.rest_coefficient(soil.friction_angle)),
        submerged=physics.face_below(axis - water, radius)[0] / physics.face_area(machine.diameter),
        closing_length=ground.closing_length,
    )
