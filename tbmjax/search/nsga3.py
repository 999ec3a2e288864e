"""NSGA-III: Deb and Jain (2014)."""

from dataclasses import replace
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from tbmjax.search import ranking, variation
from tbmjax.search.directions import intercepts, off_direction, reference_directions
from tbmjax.search.strategy import State, Strategy


def _normalise(
    pool: State, ranks: Int[Array, " pool"]
) -> tuple[Float[Array, "pool objectives"], Float[Array, "objectives objectives"]]:
    """Objectives with the ideal point at 0 and the extreme points' plane at 1, and those points."""
    front = ranks == 0
    ideal = jnp.where(jnp.isfinite(pool.ideal), pool.ideal, 0.0)[None]
    shifted = pool.fitness - ideal
    widest = jnp.max(jnp.where(front[:, None], shifted, 0.0), 0)
    candidates = jnp.concatenate([pool.extremes, jnp.where(front[:, None], pool.fitness, jnp.inf)])
    scaled = (candidates - ideal) / jnp.where(widest > 0, widest, 1.0)[None]
    # What is within a thousandth of an axis counts as on it, so that the nearer of two such points wins.
    weights = np.where(np.eye(len(widest)), 1.0, 1e6)
    achievement = jnp.max(jnp.where(scaled < 1e-3, 0.0, scaled)[None] * weights[:, None], 2)
    extremes = candidates[jnp.argmin(achievement, 1)]
    worst = jnp.max(jnp.where((ranks < len(ranks))[:, None], shifted, 0.0), 0)
    # A first front of few members says little of the range, and scaling by it would crowd them closer still.
    plane = jnp.where(4 * jnp.sum(front) >= len(ranks), intercepts(extremes - ideal, widest), jnp.inf)
    scale = jnp.minimum(plane, jnp.where(worst > 0, worst, 1.0))
    return shifted / scale[None], extremes


class NSGA3(Strategy):
    """Keeps the best fronts, and fills up with the members whose reference directions have the fewest."""

    operator_settings: ClassVar[dict[str, Any]] = {"crossover_eta": 30.0, "crossover_rate": 1.0}

    def _parents(
        self, state: State, uniform: Float[Array, "4 members"]
    ) -> tuple[Int[Array, " members"], Int[Array, " members"]]:
        """Two binary tournaments, which only a smaller violation wins."""
        drawn = (uniform * self.population_size).astype(jnp.int32)
        winners = jnp.where(state.violation[drawn[:2]] <= state.violation[drawn[2:]], drawn[:2], drawn[2:])
        return winners[0], winners[1]

    def _priority(
        self, key: PRNGKeyArray, pool: State, ranks: Int[Array, " pool"]
    ) -> tuple[Float[Array, " pool"], State]:
        points, extremes = _normalise(pool, ranks)
        directions = reference_directions(points.shape[1], self.population_size)
        _, distances = off_direction(points[None], directions[:, None])
        niche = jnp.argmin(distances, 0)
        off = jnp.sqrt(off_direction(points, jnp.asarray(directions)[niche])[1])
        # Taking one member at a time from the emptiest niche is the same as sorting by place within the niche.
        place = ranking.place_in_group(niche, ranks + off / (1 + off))
        (lot,) = variation.uniforms(key, ranks.shape)
        return place + lot, replace(pool, extremes=extremes)
