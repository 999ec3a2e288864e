"""The one planner: continuous settings by Gauss-Newton, with limits as stiff residuals.

It is written out because a fixed number of steps maps over plans and drives with no branch, and differentiates.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from tbmjax.physics import Value


def solve(
    residual_fn: Callable[[Float[Array, "*settings"]], Float[Array, " residuals"]],
    start: Float[Array, "*settings"],
    iterations: int,
) -> tuple[Float[Array, "*settings"], Float[Array, ""]]:
    """The settings near `start` that give the least sum of squares of `residual_fn(settings)`, and that sum.

    Residuals that are linear but for their limits are solved exactly once the limits that bind are found. A full step
    finds those fastest, though it may raise the cost on the way, so the best of all `iterations` is kept.
    """

    def residuals_twice(flat: Array) -> tuple[Array, Array]:
        """One to differentiate, and one to keep."""
        residuals = residual_fn(flat.reshape(start.shape))
        return residuals, residuals

    def improve(flat: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        slopes, residuals = jax.jacfwd(residuals_twice, has_aux=True)(flat)
        curvature = slopes.T @ slopes
        curvature += jnp.diag(1e-6 * jnp.diag(curvature) + 1e-9)  # for settings that nothing depends on
        step = jax.scipy.linalg.solve(curvature, slopes.T @ residuals, assume_a="pos")
        return flat - jnp.nan_to_num(step), (flat, jnp.sum(residuals**2))

    with jax.default_matmul_precision("highest"):
        _, (trials, costs) = lax.scan(improve, start.ravel(), length=iterations + 1)
    return trials[jnp.nanargmin(costs)].reshape(start.shape), jnp.nanmin(costs)


def excess(value: Array, lower: Value, upper: Value) -> Float[Array, " values"]:
    """How far each value lies outside its bounds, as a vector; 0 within."""
    return (jnp.maximum(value - upper, 0.0) + jnp.maximum(lower - value, 0.0)).ravel()
