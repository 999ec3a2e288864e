"""MOEA/D: Zhang and Li (2007), with a whole generation bred and evaluated at once."""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from tbmjax.search.directions import off_direction, reference_directions
from tbmjax.search.strategy import State, Strategy


@dataclass(frozen=True)
class MOEADConfig:
    """The first three are pymoo's defaults.

    Attributes:
        neighbours: Of each subproblem.
        neighbour_mating: The chance that both parents are neighbours.
        penalty: θ of the boundary intersection, on the distance from the direction.
        replaced: The subproblems that a child may take over besides the one that bred it. Few keep the members apart.
        uneven_ranges: Objectives are scaled only so far that their ranges differ by no more than this factor.
    """

    neighbours: int = 20
    neighbour_mating: float = 0.9
    penalty: float = 5.0
    replaced: int = 3
    uneven_ranges: int = 10


CONFIG = MOEADConfig()


@cache
def _neighbourhoods(objectives: int, count: int) -> Int[np.ndarray, "count neighbours"]:
    """The nearest subproblems of each."""
    from scipy.spatial import KDTree

    directions = reference_directions(objectives, count)
    if objectives == 1:  # the directions are all alike, so the neighbours lie on a circle
        return (np.arange(count)[:, None] + np.arange(min(CONFIG.neighbours, count))) % count
    return KDTree(directions).query(directions, np.arange(min(CONFIG.neighbours, count)) + 1)[1]


def _scalarise(
    points: Float[Array, "*cases objectives"],
    directions: Float[np.ndarray, "*cases objectives"] | Float[Array, "*cases objectives"],
) -> Float[Array, "*cases"]:
    """Tchebycheff's value for up to two objectives, and the penalised boundary intersection for more."""
    if points.shape[-1] <= 2:
        return jnp.max(points / jnp.maximum(directions, 1e-4), -1)
    along, off = off_direction(points, directions)
    return along + CONFIG.penalty * jnp.sqrt(off)


def _champions(
    children: Float[Array, "children objectives"],
    violation: Float[Array, " children"],
    directions: Float[np.ndarray, "members objectives"],
) -> Int[Array, " members"]:
    """For each direction, the best of the children that lie nearest to it; where none does, the child bred there."""
    home = jnp.argmin(off_direction(children[None], directions[:, None])[1], 0)
    value = jnp.where(violation == 0, _scalarise(children, jnp.asarray(directions)[home]), jnp.inf)
    best = value <= jax.ops.segment_min(value, home, len(directions))[home]
    found = jax.ops.segment_max(jnp.where(best, jnp.arange(len(children)), -1), home, len(directions))
    return jnp.where(found >= 0, found, np.arange(len(directions)) % len(children))


class MOEAD(Strategy):
    """Member i solves the subproblem of reference direction i.

    A child competes where it lies, not among its parents' neighbours, so that one good child cannot replace them all.
    """

    operator_settings: ClassVar[dict[str, Any]] = {"crossover_eta": 20.0, "crossover_rate": 1.0}

    def _parents(
        self, state: State, uniform: Float[Array, "4 members"]
    ) -> tuple[Int[Array, " members"], Int[Array, " members"]]:
        near = _neighbourhoods(state.fitness.shape[1], self.population_size)
        local = jnp.take_along_axis(jnp.asarray(near).T, (uniform[:2] * near.shape[1]).astype(jnp.int32), 0)
        anywhere = (uniform[:2] * self.population_size).astype(jnp.int32)
        first, second = jnp.where(uniform[2:3] < CONFIG.neighbour_mating, local, anywhere)
        return first, second

    def _survivors(self, key: PRNGKeyArray, pool: State) -> tuple[Int[Array, " members"], State]:
        size = self.population_size
        objectives = pool.fitness.shape[1]
        children = len(pool.fitness) - size
        directions = reference_directions(objectives, size)
        shifted = pool.fitness - jnp.where(jnp.isfinite(pool.ideal), pool.ideal, 0.0)[None]
        shifted = shifted / _scale(jnp.where(pool.violation[:, None] == 0, shifted, 0.0), children)[None]
        champions = _champions(shifted[:children], pool.violation[:children], directions)
        near = _neighbourhoods(objectives, size)[:, : CONFIG.replaced].T
        index = np.arange(size)[None]
        # For each subproblem: its neighbours' champions, its own child, and its present member.
        rivals = jnp.concatenate([champions[near], index % children, children + index])
        value = _scalarise(shifted[rivals], directions[None])
        violation = pool.violation[rivals]
        winner = jnp.argmin(jnp.where(violation == jnp.min(violation, 0, keepdims=True), value, jnp.inf), 0)
        return jnp.take_along_axis(rivals, winner[None], 0)[0], pool


def _scale(shifted: Float[Array, "pool objectives"], children: int) -> Float[Array, " objectives"]:
    """What to divide each objective by. The children count too, or a front could shrink for good."""
    own = jnp.max(shifted, 0)
    widest = jnp.max(shifted[children:])
    return jnp.where(own > 0, jnp.minimum(CONFIG.uneven_ranges * own / jnp.maximum(widest, 1e-30), 1.0), 1.0)
