"""The gap between a lining ring and the shield's tail. Equation numbers are the tail-clearance paper's."""

import jax
import jax.numpy as jnp
from jax import Array

from tbmjax.physics._base import Value, as_float, quotient, safe_sqrt, with_fused_slopes
from tbmjax.physics._trig import sincos, tan


def tilt_offset(length: Value, alpha: Value) -> Array:
    """Shift of the tail [m] over `length` [m] at a tilt `alpha` [rad] against the last ring: l·tan α (Eq 1)."""
    return length * tan(alpha)


def curve_offset(length: Value, curvature: Value, diameter: Value) -> Array:
    """Sag [m] of a ring's inner side on a curve, with the sign of the `curvature` (Eq 2).

    l²k / (1 + √(1 − l²k²)), where k = κ / (1 − |κ|D/2) is the inner side's curvature. This form does not cancel in
    float32 and holds on a straight. Valid for radii above l + D/2.

    Args:
        length: Along the lining, l [m].
        curvature: Of the lining's axis, κ [1/m].
        diameter: Outer diameter of the ring, D [m].
    """
    inner = curvature / (1 - jnp.abs(curvature) * diameter / 2)
    sine = length * inner
    return length * sine / (1 + safe_sqrt((1 - sine) * (1 + sine)))


def gap_range(
    nominal_gap: Value, length: Value, alpha: Value, curvature: Value, diameter: Value
) -> tuple[Array, Array]:
    """The smallest and the largest gap [m] under tilt and curve in one plane: δ₀ ∓ |δ₁ − δ₂| (Eq 3-4).

    A shield that tilts into the curve relieves the sag, and one that tilts against it adds to it.

    Args:
        nominal_gap: Around a centred ring, δ₀ [m].
        length: Of the ring that lies in the tail [m].
        alpha: The shield's tilt against the last ring [rad].
        curvature: Of the lining [1/m], positive to the side of a positive `alpha`.
        diameter: Outer diameter of the ring [m].
    """
    shift = jnp.abs(tilt_offset(length, alpha) - curve_offset(length, curvature, diameter))
    return nominal_gap - shift, nominal_gap + shift


@jax.custom_jvp
def _root(quadratic: Array, half_linear: Array, constant: Array) -> Array:
    """The root x nearer zero of `quadratic`·x² + 2·`half_linear`·x = `constant`, in the form that does not cancel."""
    return quotient(constant, half_linear + safe_sqrt(half_linear**2 + quadratic * constant))


@_root.defjvp
def _root_slope(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    """Differentiate the equation, not the formula, which has far more steps to store."""
    quadratic, half_linear, _ = primals
    d_quadratic, d_half_linear, d_constant = tangents
    root = _root(*primals)
    imbalance = d_constant - root * (2 * d_half_linear + root * d_quadratic)
    return root, quotient(imbalance, 2 * (half_linear + quadratic * root))


def _ray_gap(
    shell_radius: Value,
    radius: Value,
    ovality: Value,
    centre_along: Value,
    centre_square: Value,
    tilt_along: Value,
    tilt_centre: Value,
) -> Array:
    """Distance from the ring to the shell along a ray u from the ring's centre.

    The shell's axis meets the ring's plane at c, and τ is the part of its unit direction in that plane. The last
    four arguments are c·u, c·c, τ·u and τ·c. A point p lies on the shell where |p − c|² − ((p − c)·τ)² = R². That
    quadratic is solved for the gap itself, so no two radii are subtracted after being squared.
    """
    lean = radius * tilt_along - tilt_centre
    quadratic = 1 - tilt_along**2
    half_linear = radius - centre_along - tilt_along * lean
    constant = (shell_radius - radius) * (shell_radius + radius) + 2 * radius * centre_along - centre_square + lean**2
    return _root(quadratic, half_linear, constant) - ovality


def ellipse_gap(shell_radius: Value, diameter: Value, alpha: Value, crown_gap: Value, beta: Value) -> Array:
    """Gap [m] at the angle `beta` between a ring and the elliptical section of a pitched shell (Eq 5-11).

    Args:
        shell_radius: Inner radius of the tail, R [m].
        diameter: Outer diameter of the ring, D [m].
        alpha: The shield's pitch against the last ring [rad], |α| < π/2.
        crown_gap: The gap at the crown [m].
        beta: Angle from the right-hand springline [rad]; π/2 is the crown.
    """
    return _ellipse_gap(*map(as_float, (shell_radius, diameter, alpha, crown_gap, beta)))


@with_fused_slopes
def _ellipse_gap(shell_radius: Array, diameter: Array, alpha: Array, crown_gap: Array, beta: Array) -> Array:
    radius = diameter / 2
    tilt, cosine = sincos(alpha)
    upward, _ = sincos(beta)
    centre = crown_gap - (shell_radius - radius) - quotient(shell_radius * tilt**2, cosine * (1 + cosine))
    return _ray_gap(shell_radius, radius, 0.0, centre * upward, centre**2, tilt * upward, tilt * centre)


def tail_gap(
    shell_radius: Value,
    diameter: Value,
    angle: Value,
    *,
    right: Value = 0.0,
    up: Value = 0.0,
    yaw: Value = 0.0,
    pitch: Value = 0.0,
    length: Value = 0.0,
    curvature: Value = 0.0,
    vertical_curvature: Value = 0.0,
    ovality: Value = 0.0,
    diagonal_ovality: Value = 0.0,
) -> Array:
    """Gap [m] at `angle` [rad, clockwise from the crown], `length` [m] behind the ring's leading face.

    Args:
        shell_radius: Inner radius of the tail [m].
        diameter: Outer diameter of the ring [m].
        right, up: The shield's axis against the centre of the ring's leading face [m].
        yaw, pitch: The shield's slope against the ring's axis [m/m, or rad if small], to the right and upward.
        curvature, vertical_curvature: The lining's curvature [1/m], turning right and upward.
        ovality: Growth of the ring's radius at crown and invert [m], as cos 2θ. A squat ring's is negative.
        diagonal_ovality: The same at 45° and 225°, as sin 2θ.
    """
    sine, cosine = sincos(angle)
    right = right - length * yaw - curve_offset(length, curvature, diameter)
    up = up - length * pitch - curve_offset(length, vertical_curvature, diameter)
    norm = 1 / jnp.sqrt(1 + yaw**2 + pitch**2)
    return _ray_gap(
        shell_radius,
        diameter / 2,
        ovality * (cosine**2 - sine**2) + diagonal_ovality * (2 * sine * cosine),
        right * sine + up * cosine,
        right**2 + up**2,
        (yaw * sine + pitch * cosine) * norm,
        (yaw * right + pitch * up) * norm,
    )


def tail_pressure(gap: Value, seal_gap: Value, stiffness: Value) -> Array:
    """Line load [kN/m] between tail and ring: k·(s − g)²/s once the `gap` g is under `seal_gap` s [m].

    The brushes stiffen as they flatten; `stiffness` k [kN/m²] is their secant stiffness when the gap has closed.
    """
    return stiffness * jnp.maximum(seal_gap - gap, 0.0) ** 2 / seal_gap
