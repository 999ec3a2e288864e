"""What the equations share: the type of their arguments, record fields and guarded operations."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero

# A number, a NumPy or JAX array, or a pandas column. Arrays broadcast.
Value = Any


def as_float(value: Value) -> Array:
    if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value)):
        value = np.asarray(value, jnp.result_type(float))  # JAX would compile a conversion for each shape
    return jnp.asarray(value, dtype=float)


def taking_pandas(equation_fn: Callable) -> Callable:
    """`equation_fn` for Series and DataFrames too, which JAX refuses. Their rows are paired by position."""

    def plain(value: Value) -> Value:
        return value.to_numpy(float, na_value=float("nan")) if hasattr(value, "to_numpy") else value

    @wraps(equation_fn)
    def call(*args: Value, **named: Value) -> Any:
        return equation_fn(*map(plain, args), **{name: plain(value) for name, value in named.items()})

    call.__module__ = __package__  # where pickle finds it
    return call


def with_fused_slopes(equation_fn: Callable[..., Array]) -> Callable[..., Array]:
    """An elementwise `equation_fn` of a few float arrays, whose gradient takes one pass for each input that varies.

    Reverse mode would store every shared step as an array of its own, and writing those takes longer than the sums.
    """

    def slopes(inputs: tuple[Array, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
        terms = []
        for index, tangent in enumerate(tangents):
            if isinstance(tangent, SymbolicZero):
                continue
            inputs = jax.lax.optimization_barrier(inputs)  # or XLA would find the shared steps, and store them

            def along(value: Array, before: tuple = inputs[:index], after: tuple = inputs[index + 1 :]) -> Array:
                return equation_fn(*before, value, *after)

            _, slope = jax.jvp(along, (inputs[index],), (jnp.ones_like(inputs[index]),))
            terms.append(slope * tangent)
        return equation_fn(*jax.lax.optimization_barrier(inputs)), sum(terms[1:], terms[0])

    fused_fn = jax.custom_jvp(equation_fn)
    fused_fn.defjvp(slopes, symbolic_zeros=True)
    return fused_fn


def array_field(**options: Any) -> Any:
    """A record's field that holds a float array, so that it has a gradient even if given as `3`."""
    return eqx.field(converter=as_float, **options)


def quotient(numerator: Value, denominator: Value) -> Array:
    """For a quotient that is used twice. XLA would store a division's result, but it fuses a product into its users."""
    return numerator * (1 / denominator)


def safe_power(base: Value, exponent: Value) -> Array:
    """`base ** exponent`, and zero with a zero gradient where `base` <= 0. NaN passes through."""
    outside = base <= 0
    return jnp.where(outside, 0.0, jnp.exp(exponent * jnp.log(jnp.where(outside, 1.0, base))))


def safe_sqrt(square: Value) -> Array:
    """The square root, and zero with a zero gradient where `square` <= 0. NaN passes through."""
    outside = square <= 0
    return jnp.where(outside, 0.0, jnp.sqrt(jnp.where(outside, 1.0, square)))


def safe_divide(numerator: Value, denominator: Value) -> Array:
    """The quotient, and zero with a zero gradient where `denominator` is 0."""
    outside = denominator == 0
    return jnp.where(outside, 0.0, numerator / jnp.where(outside, 1.0, denominator))
