"""A damped Newton solve for a few unknowns, differentiated through its solution.

It is written out because mapped drives and their gradients run 1.4 to 2 times as fast as with Optimistix's Newton. Its
chord method is about as fast as this, but fails in tight curves (`benchmarks/solver_speed.py`).
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

MAX_ITERATIONS = 40
MAX_STEP = 0.02  # m that one step may move the shield

Vector = Float[Array, " n"]


class _Search(NamedTuple):
    """The best `point` so far, the `step` to try from it, the `size` of its residual, and the `trials` made."""

    point: Vector
    step: Vector
    size: Float[Array, ""]
    trials: Int[Array, ""] | int


def _solve_linear(matrix: Float[Array, "n n"], vector: Float[Array, " n"]) -> Float[Array, " n"]:
    """Gauss-Jordan elimination without pivoting, which is safe for a stiffness matrix."""
    for index in range(len(vector)):
        is_pivot = jnp.arange(len(vector)) == index
        factor = (matrix[:, index] - is_pivot) / matrix[index, index]
        matrix = matrix - factor[:, None] * matrix[index][None]
        vector = vector - factor * vector[index]
    return vector


def solve(residual_fn: Callable[[Vector], Vector], guess: Vector) -> Vector:
    """The root of `residual_fn` near `guess` [m]. The caller checks the residual there.

    A step that raises the residual is halved.
    """
    # The last step [m]. The error after it is about its square over the scale of the ground's curve.
    tolerance = 1e-7 if guess.dtype == jnp.float64 else 1e-5

    def iterate(fn: Callable[[Vector], Vector], start: Vector) -> Vector:
        def advance(search: _Search) -> _Search:
            trial = search.point + search.step
            jacobian, residual = jax.jacfwd(lambda x: (fn(x),) * 2, has_aux=True)(trial)
            step = -_solve_linear(jacobian, residual)
            step *= jnp.minimum(1.0, MAX_STEP / jnp.max(jnp.abs(step)))
            size = jnp.sum(residual**2)
            better = size < search.size
            return _Search(
                point=jnp.where(better, trial, search.point),
                step=jnp.where(better, step, search.step / 2),
                size=jnp.where(better, size, search.size),
                trials=search.trials + 1,
            )

        def unfinished(search: _Search) -> Bool[Array, ""]:
            moving = jnp.max(jnp.abs(search.step)) > tolerance
            return (search.trials == 0) | (moving & (search.trials < MAX_ITERATIONS))

        first = _Search(start, jnp.zeros_like(start), jnp.asarray(jnp.inf, start.dtype), 0)
        last = lax.while_loop(unfinished, advance, first)
        return last.point + last.step

    def solve_tangent(linear_fn: Callable[[Vector], Vector], vector: Vector) -> Vector:
        return _solve_linear(jax.vmap(linear_fn, out_axes=1)(jnp.eye(len(vector))), vector)

    # A gradient is faster by a third if it works the loads out again than if it stores them.
    return lax.custom_root(jax.checkpoint(residual_fn), guess, iterate, solve_tangent)
