"""Hand formulas of pipe-jacking design: silo pressure, friction per metre, curves, restarts and capacities."""

import jax.numpy as jnp
from jax import Array

from tbmjax.physics._base import Value
from tbmjax.physics.earth import active_coefficient


def silo_pressure(unit_weight: Value, width: Value, cover: Value, cohesion: Value, wall_friction: Value) -> Array:
    """Vertical stress [kPa] under a silo: (γB − 2c)/(2k)·(1 − exp(−2kH/B)), k = K·tan δ, and never < 0.

    Args:
        unit_weight: The soil's, γ [kN/m³].
        width: Of the silo, B [m].
        cover: Its height, H [m].
        cohesion: c [kPa].
        wall_friction: k: the lateral pressure ratio K times the tangent of the friction angle δ on the silo's walls.
    """
    decay = 2 * wall_friction * cover / width
    small = decay < 1e-3
    share = jnp.where(small, 1 - decay / 2 + decay**2 / 6, -jnp.expm1(-decay) / jnp.where(small, 1.0, decay))
    return jnp.maximum(unit_weight - 2 * cohesion / width, 0.0) * cover * share


def silo_friction(diameter: Value, unit_weight: Value, pressure: Value, friction: Value, lateral: Value) -> Array:
    """Friction [kN/m] of a pipe under the vertical `pressure` σ: μπD(σ + γD/2)(1 + K₂)/2.

    Args:
        diameter: The pipe's outer one, D [m].
        unit_weight: The soil's, γ [kN/m³].
        pressure: σ at the crown [kPa].
        friction: The coefficient μ between pipe and soil.
        lateral: The ratio K₂ of horizontal to vertical stress beside the pipe.
    """
    return jnp.asarray(friction * jnp.pi * diameter * (pressure + unit_weight * diameter / 2) * (1 + lateral) / 2)


def staheli_friction(diameter: Value, unit_weight: Value, residual_angle: Value, friction: Value) -> Array:
    """Staheli's friction [kN/m] in granular soil: πDμγ(D/2)·cos(45° + φ/2)/tan φ.

    Args:
        diameter: The pipe's outer one, D [m].
        unit_weight: The soil's, γ [kN/m³].
        residual_angle: The soil's residual friction angle φ [rad], > 0.
        friction: The coefficient μ between pipe and soil.
    """
    stress = unit_weight * diameter / 2 * jnp.cos(jnp.pi / 4 + residual_angle / 2) / jnp.tan(residual_angle)
    return jnp.pi * diameter * friction * stress


def bennett_friction(
    diameter: Value, unit_weight: Value, residual_angle: Value, arching: Value, sliding: Value
) -> Array:
    """Bennett's friction [kN/m]: πD·Cₐγ′D·tan(C_f φ).

    Args:
        diameter: The pipe's outer one, D [m].
        unit_weight: The soil's effective one, γ′ [kN/m³].
        residual_angle: The soil's residual friction angle φ [rad].
        arching, sliding: The reduction factors Cₐ on the stress and C_f on the friction angle.
    """
    return jnp.pi * diameter**2 * arching * unit_weight * jnp.tan(sliding * residual_angle)


def jmta_friction(
    diameter: Value, pressure: Value, pipe_weight: Value, friction_angle: Value, adhesion: Value, reduction: Value
) -> Array:
    """The JMTA's friction [kN/m]: β[(πDq + W)·tan(φ/2) + πDC′].

    Args:
        diameter: The pipe's outer one, D [m].
        pressure: On the pipe, q [kPa].
        pipe_weight: W [kN/m].
        friction_angle: The soil's, φ [rad].
        adhesion: Between pipe and soil, C′ [kPa].
        reduction: The factor β for lubrication.
    """
    perimeter = jnp.pi * diameter
    return reduction * ((perimeter * pressure + pipe_weight) * jnp.tan(friction_angle / 2) + perimeter * adhesion)


def traffic_pressure(wheel_load: Value, cover: Value) -> Array:
    """Stress [kPa] at the depth `cover` H [m] under a lorry's rear wheels of `wheel_load` Q [kN] each.

    As in Japanese pipe design, the axle spreads over a lane of 2.75 m, and at 45° from a contact 0.2 m long:
    2Q(1 + i)·0.9/(2.75(0.2 + 2H)). The impact factor i = 0.65 − 0.1H lies between 0 and 0.5.
    """
    impact = jnp.clip(0.65 - 0.1 * cover, 0.0, 0.5)
    return 2 * wheel_load * (1 + impact) * 0.9 / (2.75 * (0.2 + 2 * cover))


def restart_factor(hours: Value, gain: Value, advance: Value = 0.0, diameter: Value = 1.0) -> Array:
    """Factor on the friction after a stoppage: 1 + a·ln(1 + t/1 h)·exp(−3s/D), gone within a diameter.

    Args:
        hours: The stoppage's length t [h].
        gain: a: the share that is added for each unit of ln(1 + t/1 h).
        advance: Since the restart, s [m].
        diameter: The pipe's outer one, D [m].
    """
    return 1 + gain * jnp.log1p(hours) * jnp.exp(-3 * advance / diameter)


def wall_capacity(
    width: Value, height: Value, top_depth: Value, unit_weight: Value, friction_angle: Value, cohesion: Value
) -> Array:
    """Rankine's passive force [kN] on a thrust wall: b(γh²Kₚ/2 + 2ch√Kₚ + γzhKₚ).

    Args:
        width, height: The wall's, b and h [m].
        top_depth: Of its top under the surface, z [m].
        unit_weight: The soil's, γ [kN/m³].
        friction_angle: The soil's [rad], which gives Kₚ.
        cohesion: c [kPa].
    """
    passive = 1 / active_coefficient(friction_angle)
    return width * height * (unit_weight * passive * (height / 2 + top_depth) + 2 * cohesion * jnp.sqrt(passive))


def open_joint_share(angle: Value, radius: Value, closure: Value) -> Array:
    """Share of its straight capacity that a thin-walled joint carries at an `angle`, at the same peak stress.

    The packer takes no tension, and `closure` is its compression at that stress. With the contact's half-angle ψ
    from 1 − cos ψ = closure/(angle·radius), the share is (sin ψ − ψ cos ψ)/(π(1 − cos ψ)).

    Args:
        angle: Between the two pipes' axes [rad], of either sign.
        radius: Of the packer's ring [m].
        closure: [m], > 0.
    """
    opening = jnp.abs(angle) * radius / closure
    closed = opening <= 0.5
    cosine = 1 - 1 / jnp.where(closed, 1.0, opening)
    half = jnp.arccos(cosine)
    return jnp.where(closed, 1 - opening, (jnp.sin(half) - half * cosine) / (jnp.pi * (1 - cosine)))
