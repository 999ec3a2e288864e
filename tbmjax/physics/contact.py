"""Persson's contact of a stiff pipe in a slightly larger bore. Equation numbers are the jacking-force paper's."""

import jax
import jax.numpy as jnp
from jax import Array

from tbmjax.physics._base import Value, quotient, safe_sqrt
from tbmjax.physics._trig import arctan, tan


def _coefficient(q: Array) -> Array:
    small = q < 1e-4
    guarded = jnp.where(small, 1.0, q)
    return (2 * q + jnp.where(small, 1 - q / 2 + q**2 / 3, jnp.log1p(guarded) / guarded)) / (1 + q)


def _inverse_slope(left: Array, q: Array) -> Array:
    """One over the slope in q of `left`·q(1 + q) + ln(1 + q) + 2q² − 1."""
    return quotient(1 + q, (left * (1 + 2 * q) + 4 * q) * (1 + q) + 1)


@jax.custom_jvp
def _solve_arc(left: Array) -> Array:
    """The q = tan²(ε/2) of `contact_half_angle`'s equation, from its `left` side."""
    # Start from the quadratic that ln(1 + q) ≈ 0.7q leaves; Newton's steps then reach the last digit.
    q = quotient(2, left + 0.7 + jnp.sqrt((left + 0.7) ** 2 + 4 * (left + 2)))
    for _ in range(2 if q.dtype == jnp.float32 else 3):
        excess = left * q * (1 + q) + jnp.log(1 + q) + 2 * q**2 - 1
        q = q - excess * _inverse_slope(left, q)
    return q


# Differentiate the equation, not Newton's steps.
_solve_arc.defjvps(lambda tangent, q, left: -tangent * q * (1 + q) * _inverse_slope(left, q))


def contact(modulus: Value, poisson: Value, gap: Value, load: Value) -> tuple[Array, Array]:
    """The `contact_half_angle` [rad] and its `contact_coefficient`, from one solve.

    Args:
        modulus, poisson: The ground's Young's modulus [kPa] and Poisson's ratio.
        gap: Radius of the bore less that of the pipe [m].
        load: With which the pipe bears [kN/m].
    """
    unloaded = load == 0
    looseness = jnp.pi * modulus * gap / ((1 - poisson**2) * jnp.where(unloaded, 1.0, jnp.abs(load)))
    left = looseness - (1 - 2 * poisson) / (1 - poisson)
    q = jnp.where(unloaded, 0.0, _solve_arc(left))
    return 2 * arctan(safe_sqrt(q)), _coefficient(q)


def contact_half_angle(modulus: Value, poisson: Value, gap: Value, load: Value) -> Array:
    """Half-angle ε [rad] of the arc on which a pipe bears: the root of Eq 10-11, with the Poisson term's sign mended.

    πEΔR/((1 − ν²)F) − (1 − 2ν)/(1 − ν) = (1 − ln(1 + q) − 2q²)/(q(1 + q)), with q = tan²(ε/2).

    Args:
        modulus: The ground's Young's modulus E [kPa].
        poisson: Its Poisson's ratio ν, 0 to 0.5.
        gap: Radius of the bore less that of the pipe, ΔR [m], >= 0.
        load: F [kN/m]. Only its size counts, since a floating pipe bears on the crown. No load gives 0.
    """
    return contact(modulus, poisson, gap, load)[0]


def contact_pressure(half_angle: Value, angle: Value) -> Array:
    """Force per radian and unit load at `angle` [rad] from the middle of an arc of `half_angle` (Eq 16, mended)."""
    q, e = tan(half_angle / 2) ** 2, tan(angle / 2) ** 2
    ratio = safe_sqrt((q - e) / (1 + q))
    return (2 * ratio / (1 + e) + jnp.arctanh(ratio) / (q * (1 + q))) / jnp.pi


def contact_coefficient(half_angle: Value) -> Array:
    """Total contact force over the load, C, on an arc of `half_angle` ε [rad], 0 <= ε < π.

    Eq 16 integrates to (2q + ln(1 + q)/q)/(1 + q), with q = tan²(ε/2).
    """
    return _coefficient(tan(half_angle / 2) ** 2)
