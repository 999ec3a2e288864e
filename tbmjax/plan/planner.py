"""The one planner: continuous settings by Gauss-Newton, with limits as stiff residuals.

It is written out because it tries several lengths of a step at once. Mapped plans then run 1.7 to 3.4 times as fast as
with Optimistix's fastest solver (`benchmarks/solver_speed.py`).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from tbmjax.physics import Value


@dataclass(frozen=True)
class PlannerConfig:
    """How a solve goes. The numbers were tried on simulated drives and the first 80% of the two public posture logs.

    Attributes:
        lengths: How many lengths of a step are tried, each half of the one before. Fewer take more steps.
        tolerance: A full step that changes no setting by more is the last [bar].
        most_steps: Those plans take about 4 steps, and at most 12.
    """

    lengths: int = 8
    tolerance: float = 0.01
    most_steps: int = 30


CONFIG = PlannerConfig()


class _Search(NamedTuple):
    """The `settings` so far and their `cost`; the `size` of the last full step, and how many `steps` were taken.

    `reach` is the longest share of the next step that is tried. It is 1 unless the last step gained at no length.
    """

    settings: Float[Array, " settings"]
    cost: Float[Array, ""]
    size: Float[Array, ""]
    steps: Int[Array, ""]
    reach: Float[Array, ""]


def solve(
    residual_fn: Callable[[Float[Array, "*settings"]], Float[Array, " residuals"]], start: Float[Array, "*settings"]
) -> tuple[Float[Array, "*settings"], Float[Array, ""]]:
    """Find the settings that give the least sum of squares. It works under jit and vmap.

    Residuals that are linear but for their limits are solved exactly once the limits that bind are found. Full steps
    can go round in a circle among those, so each step is cut to the length that costs least.

    Args:
        residual_fn: From settings to what is to be small.
        start: The settings to begin from.

    Returns:
        The best settings that were found, which never cost more than the start, and the sum of their squared residuals.
    """
    start = jnp.asarray(start, float)
    lengths = 0.5 ** np.arange(CONFIG.lengths)

    def residuals_twice(flat: Array) -> tuple[Array, Array]:
        """One to differentiate, and one to keep."""
        residuals = residual_fn(flat.reshape(start.shape))
        return residuals, residuals

    def improve(search: _Search) -> _Search:
        slopes, residuals = jax.jacfwd(residuals_twice, has_aux=True)(search.settings)
        curvature = slopes.T @ slopes
        curvature += jnp.diag(1e-6 * jnp.diag(curvature) + 1e-9)  # for settings that nothing depends on
        step = jnp.nan_to_num(jax.scipy.linalg.solve(curvature, slopes.T @ residuals, assume_a="pos"))
        trials = search.settings[None] - search.reach * lengths[:, None] * step[None]
        costs = jnp.sum(jax.vmap(residuals_twice)(trials)[0] ** 2, 1)
        costs = jnp.where(jnp.isnan(costs), jnp.inf, costs)
        best = jnp.argmin(costs)
        cost = jnp.sum(residuals**2)
        gains = costs[best] < cost
        return _Search(
            settings=jnp.where(gains, trials[best], search.settings),
            cost=jnp.where(gains, costs[best], cost),
            size=search.reach * jnp.max(jnp.abs(step)),
            steps=search.steps + 1,
            reach=jnp.where(gains, 1.0, search.reach * lengths[-1] / 2),
        )

    def unfinished(search: _Search) -> Bool[Array, ""]:
        return (search.size > CONFIG.tolerance) & (search.steps < CONFIG.most_steps)

    unknown = jnp.asarray(np.inf, float)
    first = _Search(start.ravel(), cost=unknown, size=unknown, steps=jnp.zeros((), int), reach=jnp.ones(()))
    with jax.default_matmul_precision("highest"):
        found = lax.while_loop(unfinished, improve, first)
    return found.settings.reshape(start.shape), found.cost


def excess(value: Array, lower: Value, upper: Value) -> Float[Array, " values"]:
    """How far each `value` lies below `lower` or above `upper`, as a vector; 0 within."""
    return (jnp.maximum(value - upper, 0.0) + jnp.maximum(lower - value, 0.0)).ravel()
