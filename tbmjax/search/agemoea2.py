"""AGE-MOEA2: Panichella (2022)."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from tbmjax.search.directions import intercepts, off_direction
from tbmjax.search.nsga2 import crowding_distance
from tbmjax.search.strategy import State, Strategy

_NEWTON_STEPS = 5
_LEAST_P = 0.1  # A smaller p is a failed fit.
_MOST_P = 20.0  # A larger one gives the same square corner, and underflows.


def _norm(
    columns: Float[Array, "objectives members"] | list[Float[Array, " members"]], p: Float[Array, ""]
) -> Float[Array, " members"]:
    """The Lp norm of each column."""
    powers = sum(jnp.exp(p * jnp.log(jnp.maximum(row, 1e-30))) for row in columns)
    return jnp.maximum(jnp.exp(jnp.log(powers) / p), 1e-12)


def _length(columns: list[Float[Array, " members"]]) -> Float[Array, " members"]:
    return jnp.sqrt(sum(row**2 for row in columns))


def _corners(shifted: Float[Array, "members objectives"], front: Bool[Array, " members"]) -> Int[Array, " objectives"]:
    """The member of the front that is nearest to each axis, none taken twice."""
    _, distances = off_direction(shifted[None], np.eye(shifted.shape[1])[:, None])
    corners = []
    for distance in distances:
        corners.append(jnp.argmin(jnp.where(front, distance, jnp.inf)))
        front = front & (jnp.arange(len(front)) != corners[-1])
    return jnp.stack(corners)


def _curvature(point: Float[Array, " objectives"]) -> Float[Array, ""]:
    """The p for which `point` lies on the unit Lp sphere, by Newton's method; 1 where there is none."""
    logs = jnp.log(jnp.maximum(point, 1e-30))
    p = jnp.ones((), point.dtype)
    for _ in range(_NEWTON_STEPS):
        powers = jnp.exp(p * logs)
        p = p - jnp.log(jnp.sum(powers)) * jnp.sum(powers) / jnp.sum(powers * logs)
    return jnp.where(p > _LEAST_P, jnp.minimum(p, _MOST_P), 1.0)


class AGEMOEA2(Strategy):
    """Fits an Lp sphere to the first front, and spreads the members along it by geodesic distance."""

    def _priority(
        self, key: PRNGKeyArray, pool: State, ranks: Int[Array, " pool"]
    ) -> tuple[Float[Array, " pool"], State]:
        front = ranks == 0
        index = jnp.arange(len(ranks))
        ideal = jnp.min(jnp.where(front[:, None], pool.fitness, jnp.max(pool.fitness, 0, keepdims=True)), 0)
        shifted = jnp.maximum(pool.fitness - ideal[None], 0.0)
        widest = jnp.max(jnp.where(front[:, None], shifted, 0.0), 0)
        corners = _corners(shifted / jnp.where(widest > 0, widest, 1.0)[None], front)
        columns = (shifted / intercepts(shifted[corners], widest)[None]).T
        is_corner = front & jnp.any(index[None] == corners[:, None], 0)
        # The member nearest the diagonal tells the curvature best.
        _, aside = off_direction(columns.T, np.ones((1, len(columns))))
        p = _curvature(columns[:, jnp.argmin(jnp.where(front & ~is_corner, aside, jnp.inf))])
        proximity = _norm(columns, p)
        surface = list(columns / proximity[None])

        def pick(
            turn: Int[Array, ""], carry: tuple[Float[Array, " pool"], Float[Array, " pool"], Int[Array, " pool"]]
        ) -> tuple[Float[Array, " pool"], Float[Array, " pool"], Int[Array, " pool"]]:
            """Take the corners, then each time the member that is farthest from its two nearest among those taken."""
            nearest, second, turns = carry
            score = jnp.where(is_corner, jnp.inf, jnp.minimum(nearest + second, 1e30) / proximity)
            chosen = jnp.argmax(jnp.where(front & (turns == len(ranks)), score, -1.0))
            # Row by row, or XLA works out the norm again for each objective.
            ends = [(row, row[chosen]) for row in surface]
            shrink = 1 / _norm([own + other for own, other in ends], p)
            # The geodesic is taken as two chords, which meet on the sphere above the members' middle.
            from_own = [own - (own + other) * shrink for own, other in ends]
            from_other = [other - (own + other) * shrink for own, other in ends]
            distance = _length(from_own) + _length(from_other)
            second = jnp.minimum(second, jnp.maximum(nearest, distance))
            return jnp.minimum(nearest, distance), second, jnp.where(index == chosen, turn, turns)

        far = jnp.full(len(ranks), jnp.inf, columns.dtype)
        picks = jnp.minimum(jnp.sum(front), self.population_size).astype(jnp.int32)
        _, _, turns = lax.fori_loop(jnp.int32(0), picks, pick, (far, far, jnp.full_like(ranks, len(ranks))))
        return jnp.where(front, turns, -crowding_distance(pool.fitness, ranks)), pool
