"""A genetic algorithm for one objective, and a loop that runs it on fitness that JAX cannot trace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from tbmjax.errors import InputError
from tbmjax.search import ranking, variation
from tbmjax.search.strategy import State, Strategy


@dataclass(frozen=True)
class Best:
    """The best point `x` with its value `f`, and all that were tried, in order."""

    x: Float[np.ndarray, " variables"]
    f: float
    tried_x: Float[np.ndarray, "tried variables"]
    tried_f: Float[np.ndarray, " tried"]

    @classmethod
    def of(cls, tried_x: Float[np.ndarray, "tried variables"], tried_f: Float[np.ndarray, " tried"]) -> "Best":
        """The best of the points `tried_x`, by their values `tried_f`.

        Raises:
            InputError: No value is finite.
        """
        if not np.isfinite(tried_f).any():
            raise InputError("The objective was NaN or infinite at every point tried. Check it within the bounds.")
        best = np.argmin(np.where(np.isfinite(tried_f), tried_f, np.inf))
        return cls(tried_x[best], float(tried_f[best]), tried_x, tried_f)


class GeneticAlgorithm(Strategy):
    """Keeps the fittest of parents and children. A member whose fitness repeats another's goes last."""

    operator_settings: ClassVar[dict[str, Any]] = {"crossover_eta": 3.0, "mutation_eta": 10.0}

    def _survivors(self, key: PRNGKeyArray, pool: State) -> tuple[Int[Array, " members"], State]:
        if pool.fitness.shape[1] != 1:
            raise InputError(f"The genetic algorithm takes one objective, not {pool.fitness.shape[1]}. Use NSGA-II.")
        fitness = pool.fitness[:, 0]
        repeats = ranking.place_in_group(fitness, pool.violation) > 0
        return ranking.order(pool.violation, repeats.astype(jnp.int32), fitness)[: self.population_size], pool


@cache
def _strategy(population: int, variables: int) -> GeneticAlgorithm:
    return GeneticAlgorithm(population, jnp.zeros(variables), lower=0, upper=1)  # each run brings its own


def genetic_minimize(
    population_fn: Callable[[Float[np.ndarray, "members variables"]], Any],
    lower: Any,
    upper: Any,
    *,
    key: PRNGKeyArray,
    kinds: Sequence[str] | None = None,
    population: int = 20,
    generations: int = 20,
) -> Best:
    """Minimise one objective with a genetic algorithm.

    Args:
        population_fn: Any Python function that gives a value for each member of a generation.
        lower, upper, key, kinds: As in `minimize`. For a feature mask, give each feature a "categorical" variable from
            0 to 1.
        population, generations: The run makes `population * generations` evaluations.

    Returns:
        The best point, and all that were tried.

    Raises:
        InputError: The bounds cannot be used, or no point had a finite value.
    """
    if generations < 1:
        raise InputError(f"generations is {generations}; it must be at least 1.")
    space = jax.tree.map(jnp.asarray, variation.checked_space(lower, upper, kinds))
    strategy = _strategy(population, len(space[0]))
    params = variation.Params(*space, **strategy.operator_settings)
    state = strategy.empty_state(1)
    tried_x = []
    tried_f = []
    for generation, generation_key in enumerate(jax.random.split(key, generations)):
        if generation:
            members, state = strategy.ask(generation_key, state, params)
        else:
            members = variation.sample(jax.random.uniform(generation_key, state.population.shape), params)
        tried_x.append(np.asarray(members))
        tried_f.append(np.asarray(population_fn(tried_x[-1]), float).reshape(population))
        state, _ = strategy.tell(generation_key, members, tried_f[-1], state, params)
    return Best.of(np.concatenate(tried_x), np.concatenate(tried_f))
