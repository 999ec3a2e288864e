"""The one planner: continuous settings by Gauss-Newton, with limits as stiff residuals."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from tbmjax.physics import Value

_RELATIVE_TOLERANCE = 1e-4
_TOLERANCE = 1e-3  # of a setting and of a residual: a thousandth of a bar, or of a millimetre


def solve(
    residual_fn: Callable[[Float[Array, "*settings"]], Float[Array, " residuals"]],
    start: Float[Array, "*settings"],
    iterations: int,
) -> tuple[Float[Array, "*settings"], Float[Array, ""]]:
    """Find the settings that give the least sum of squares. It works under jit and vmap.

    Residuals that are linear but for their limits are solved exactly once the limits that bind are found. A full step
    finds those fastest, though it may raise the cost on the way, so the best of all steps is kept.

    Args:
        residual_fn: From settings to what is to be small. Each setting must move some residual.
        start: The settings to begin from.
        iterations: The most steps to take.

    Returns:
        The best settings, and the sum of their squared residuals.
    """
    # Here, since a command that finds its program on disk need not load them.
    import lineax
    import optimistix

    def residuals_twice(settings: Array, _: None) -> Any:
        """One to make small, and one to keep."""
        residuals = residual_fn(settings)
        return residuals, residuals

    steps: Any = optimistix.GaussNewton(_RELATIVE_TOLERANCE, _TOLERANCE, linear_solver=lineax.Normal(lineax.Cholesky()))
    with jax.default_matmul_precision("highest"):
        found: optimistix.Solution = optimistix.least_squares(
            residuals_twice,
            optimistix.BestSoFarLeastSquares(steps),
            start,
            has_aux=True,
            max_steps=iterations + 1,  # a step's cost is seen in the next one
            throw=False,
        )
    return found.value, jnp.sum(found.aux**2)


def excess(value: Array, lower: Value, upper: Value) -> Float[Array, " values"]:
    """How far each `value` lies below `lower` or above `upper`, as a vector; 0 within."""
    return (jnp.maximum(value - upper, 0.0) + jnp.maximum(lower - value, 0.0)).ravel()
