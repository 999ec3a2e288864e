"""Earth pressure, and the ground's reaction on a shield's skin."""

import jax.numpy as jnp
from jax import Array

from tbmjax.physics._base import Value, safe_sqrt

WATER_UNIT_WEIGHT = 9.81  # kN/m³


def effective_unit_weight(unit_weight: Value, water: Value, depth: Value) -> Array:
    """Mean effective weight [kN/m³] of a column of soil that stands partly under water.

    Args:
        unit_weight: The soil's total one [kN/m³].
        water: The water table's height above the column's foot [m].
        depth: The column's height [m], > 0.
    """
    return unit_weight - WATER_UNIT_WEIGHT * jnp.clip(water / depth, 0.0, 1.0)


def rest_coefficient(friction_angle: Value) -> Array:
    """Jaky's earth pressure at rest: K₀ = 1 − sin φ, for the `friction_angle` φ [rad]."""
    return 1 - jnp.sin(friction_angle)


def active_coefficient(friction_angle: Value) -> Array:
    """Rankine's (1 − sin φ)/(1 + sin φ), for the `friction_angle` φ [rad]. The passive coefficient is its inverse."""
    return (1 - jnp.sin(friction_angle)) / (1 + jnp.sin(friction_angle))


def stress_limits(vertical_stress: Value, friction_angle: Value, cohesion: Value) -> tuple[Array, Array]:
    """Rankine's active and passive stress [kPa]: Kσ ∓ 2c√K. The ground takes no tension.

    Args:
        vertical_stress: The effective one, σ [kPa].
        friction_angle: [rad], which gives K.
        cohesion: c [kPa].
    """
    active = active_coefficient(friction_angle)
    lowest = active * vertical_stress - 2 * cohesion * jnp.sqrt(active)
    return jnp.maximum(lowest, 0.0), vertical_stress / active + 2 * cohesion / jnp.sqrt(active)


def rest_stress(vertical_stress: Value, friction_angle: Value, angle: Value) -> Array:
    """Undisturbed radial stress [kPa] at `angle` from the crown: σ(cos²θ + K₀ sin²θ).

    Args:
        vertical_stress: σ [kPa].
        friction_angle: [rad], which gives K₀.
        angle: θ [rad].
    """
    return vertical_stress * (jnp.cos(angle) ** 2 + rest_coefficient(friction_angle) * jnp.sin(angle) ** 2)


def ground_reaction(displacement: Value, modulus: Value, rest: Value, active: Value, passive: Value) -> Array:
    """Stress [kPa] on a skin that has moved by `displacement` u [m] into the ground: σ₀ + Δ·tanh(ku/Δ).

    The curve has the form of Sugimoto and Sramoon's (2002). It leaves the stress at `rest` with the slope `modulus`
    k [kN/m³] and levels off at the `passive` stress, or at the `active` one where the skin draws back, as it does
    within an overcut. All three stresses are in kPa.
    """
    reach = jnp.maximum(jnp.where(displacement > 0, passive - rest, rest - active), 1e-3)
    return rest + reach * jnp.tanh(modulus * displacement / reach)


def open_overcut(overcut: Value, distance: Value, closing_length: Value) -> Array:
    """What is left [m] of an `overcut` [m] at `distance` [m] behind the face: δ·exp(−s/ℓ).

    The face holds the bore open near it. Further back the ground closes on the skin, over the `closing_length` ℓ [m].
    """
    return overcut * jnp.exp(-distance / closing_length)


def face_below(level: Value, radius: Value) -> tuple[Array, Array]:
    """Area [m²] of a face of `radius` [m] below `level` [m above its axis], and its first moment about that [m³]."""
    half_chord = safe_sqrt((radius - level) * (radius + level))
    area = radius**2 * (jnp.pi / 2 + jnp.arctan2(level, half_chord)) + level * half_chord
    return area, -2 / 3 * half_chord**3


def face_gradient_moment(unit_weight: Value, diameter: Value) -> Array:
    """Lifting moment [kN·m] on a face of `diameter` D [m]: −γπD⁴/64.

    The face pressure grows downward by the `unit_weight` γ [kN/m³].
    """
    return jnp.asarray(-unit_weight * jnp.pi * diameter**4 / 64)
