"""NSGA-II: Deb, Pratap, Agarwal and Meyarivan (2002)."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from tbmjax.search import ranking
from tbmjax.search.strategy import State, Strategy


def crowding_distance(
    fitness: Float[Array, "members objectives"], ranks: Int[Array, " members"]
) -> Float[Array, " members"]:
    """The distance between each member's two neighbours in its front, summed over the objectives.

    Args:
        fitness: Each objective is scaled to its range in the front. A member at an end is infinitely far.
        ranks: Each member's front.
    """

    def along(values: Float[Array, " members"]) -> Float[Array, " members"]:
        ordered = ranking.order(ranks, values)
        values = values[ordered]
        fronts = ranks[ordered]
        inner = (fronts == jnp.roll(fronts, 1)) & (fronts == jnp.roll(fronts, -1))
        inner = inner.at[0].set(False).at[-1].set(False)
        span = jax.ops.segment_max(values, fronts, len(ranks) + 1) - jax.ops.segment_min(values, fronts, len(ranks) + 1)
        gap = (jnp.roll(values, -1) - jnp.roll(values, 1)) / jnp.maximum(span[fronts], 1e-30)
        return jnp.zeros_like(values).at[ordered].set(jnp.where(inner, gap, jnp.inf), unique_indices=True)

    return jnp.sum(jax.vmap(along)(fitness.T), 0)


class NSGA2(Strategy):
    """Keeps the best fronts, and of the last one its least crowded members."""

    def _priority(
        self, key: PRNGKeyArray, pool: State, ranks: Int[Array, " pool"]
    ) -> tuple[Float[Array, " pool"], State]:
        return -crowding_distance(pool.fitness, ranks), pool
