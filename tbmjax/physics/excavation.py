"""Thrust, torque and energy of a cutterhead. Rotation is in rad/s, and so penetration is in m/rad."""

import jax.numpy as jnp
from jax import Array

from tbmjax.physics._base import Value, safe_divide, safe_power

REFERENCE_PENETRATION = 0.02 / (2 * jnp.pi)  # 20 mm a turn


def face_area(diameter: Value) -> Array:
    """Area [m²] of a round face of `diameter` D [m]: πD²/4."""
    return jnp.asarray(jnp.pi / 4 * diameter**2)


def penetration(speed: Value, rotation: Value) -> Array:
    """Advance per radian of the cutterhead [m/rad], from `speed` [m/s] and `rotation` [rad/s]; 0 if it stands."""
    return safe_divide(speed, jnp.abs(rotation))


def cutting_stress(resistance: Value, penetration: Value, exponent: Value = 1.0) -> Array:
    """Stress [kPa] with which the tools press on the face: σ₂₀·(p/p₂₀)ⁿ.

    Args:
        resistance: The stress σ₂₀ at 20 mm a turn [kPa].
        penetration: p [m/rad].
        exponent: n, above 0. Under 1, a deeper cut takes less force for each millimetre.
    """
    return resistance * safe_power(penetration / REFERENCE_PENETRATION, exponent)


def uneven_cutting_force(diameter: Value, shear: Value, height: Value) -> Array:
    """Side force [kN] to the right on a cutterhead that turns clockwise, in ground that hardens evenly with height.

    It is −(2π/3)·τDh. The tools at the top move to the right, so harder ground there pushes the head to the left.

    Args:
        diameter: D [m].
        shear: The mean shear τ on the tools [kPa].
        height: Of the resultant of the ground's resistance, h, above the axis [m].
    """
    return jnp.asarray(-2 * jnp.pi / 3 * shear * diameter * height)


def excavation_thrust(diameter: Value, face_pressure: Value, cutting_stress: Value, drag: Value) -> Array:
    """Thrust [kN] against the `face_pressure` and `cutting_stress` [kPa] over a `diameter` [m], plus `drag` [kN]."""
    return face_area(diameter) * (face_pressure + cutting_stress) + drag


def excavation_torque(
    diameter: Value, face_pressure: Value, cutting_stress: Value, face_friction: Value, tool_friction: Value
) -> Array:
    """Torque [kN·m] of a uniform shear τ over the face: τπD³/12, with τ = μ_face·p + μ_tool·σ.

    Args:
        diameter: Of the cutterhead, D [m].
        face_pressure: p [kPa].
        cutting_stress: σ [kPa].
        face_friction, tool_friction: The coefficients μ_face and μ_tool.
    """
    return jnp.asarray(jnp.pi * diameter**3 / 12 * (face_friction * face_pressure + tool_friction * cutting_stress))


def excavation_power(thrust: Value, torque: Value, speed: Value, rotation: Value) -> Array:
    """Mechanical power [kW]: Fv + |Mω|.

    Args:
        thrust: F [kN].
        torque: M [kN·m].
        speed: v [m/s].
        rotation: ω [rad/s], of either sign.
    """
    return thrust * speed + jnp.abs(torque * rotation)


def specific_energy(diameter: Value, thrust: Value, torque: Value, speed: Value, rotation: Value) -> Array:
    """Teale's energy per volume [kJ/m³]: F/A + Mω/(Av). It is 0 at standstill, where nothing is dug.

    Args:
        diameter: Of the face [m], whose area is A.
        thrust: F [kN].
        torque: M [kN·m].
        speed: v [m/s].
        rotation: ω [rad/s], of either sign.
    """
    return safe_divide(excavation_power(thrust, torque, speed, rotation), face_area(diameter) * speed)
