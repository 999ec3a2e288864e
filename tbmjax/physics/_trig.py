"""Circular functions that vectorise.

On a CPU, XLA calls the C library for each element, which takes most of a formula's time.
"""

import jax
import jax.numpy as jnp
from jax import Array

from tbmjax.physics._base import Value, quotient


@jax.custom_jvp
@jax.jit
def _polynomials(angle: Array) -> tuple[Array, Array]:
    """Taylor's series on ±π/4, good to float32's last digit. π/2 is taken off in three exact parts."""
    quarters = jnp.round(angle * 0.6366197723675814)
    x = ((angle - quarters * 1.5703125) - quarters * 4.837512969970703e-4) - quarters * 7.549789954891882e-8
    square = x * x
    sine = x + x * square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040 + square * (1 / 362880))))
    cosine = 1 + square * (
        -1 / 2 + square * (1 / 24 + square * (-1 / 720 + square * (1 / 40320 - square * (1 / 3628800))))
    )
    turn = quarters.astype(jnp.int32)
    sine, cosine = jnp.where(turn & 1, cosine, sine), jnp.where(turn & 1, -sine, cosine)
    return jnp.where(turn & 2, -sine, sine), jnp.where(turn & 2, -cosine, cosine)


@_polynomials.defjvp
def _slopes(primals: tuple[Array], tangents: tuple[Array]) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    sine, cosine = _polynomials(*primals)
    return (sine, cosine), (cosine * tangents[0], -sine * tangents[0])


@jax.custom_jvp
def _arctan_series(slope: Array) -> Array:
    """Taylor's series on ±tan(π/8), after taking off the nearest multiple of π/4."""
    size = jnp.abs(slope)
    steep, middling = size > 2.414213562373095, size > 0.414213562373095
    x = quotient(jnp.where(steep, -1.0, size - middling), jnp.where(steep, size, 1 + size * middling))
    series = jnp.zeros_like(x)
    for power in range(17, 0, -2):
        series = 1 / power - x * x * series
    return jnp.copysign(x * series + jnp.where(steep, jnp.pi / 2, middling * (jnp.pi / 4)), slope)


_arctan_series.defjvps(lambda tangent, _, slope: tangent / (1 + slope * slope))


def arctan(slope: Value) -> Array:
    slope = jnp.asarray(slope, jnp.result_type(slope, float))
    return _arctan_series(slope) if slope.dtype == jnp.float32 else jnp.arctan(slope)


def sincos(angle: Value) -> tuple[Array, Array]:
    """For angles within ±10,000 rad."""
    angle = jnp.asarray(angle, jnp.result_type(angle, float))
    return _polynomials(angle) if angle.dtype == jnp.float32 else (jnp.sin(angle), jnp.cos(angle))


def tan(angle: Value) -> Array:
    sine, cosine = sincos(angle)
    return quotient(sine, cosine)
