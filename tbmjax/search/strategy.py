"""What the algorithms share as evosax strategies: the state, constraint handling and elitist survival."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from evosax.algorithms.population_based import base
from flax import struct
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray, Shaped

from tbmjax.errors import InputError
from tbmjax.search import ranking, variation
from tbmjax.search.variation import Params


@struct.dataclass
class State(base.State):
    """evosax's state, with several objectives.

    Attributes:
        violation: Each member's summed constraint excess: 0 if feasible, and infinite if it could not be evaluated.
        ideal: The least value of each objective that a feasible member has had.
        extremes: The points that scale NSGA-III's objectives.
    """

    best_solution: Float[Array, " variables"]
    best_fitness: Float[Array, " objectives"]
    generation_counter: Int[Array, ""]
    population: Float[Array, "members variables"]
    fitness: Float[Array, "members objectives"]
    violation: Float[Array, " members"]
    ideal: Float[Array, " objectives"]
    extremes: Float[Array, "objectives objectives"]


def violation_of(
    fitness: Float[Array, "members objectives"], constraints: Float[Array, "members constraints"] | None
) -> Float[Array, " members"]:
    """The summed excess of `constraints` over 0; infinite where anything is NaN or a `fitness` infinite."""
    excess = 0.0 if constraints is None else jnp.sum(jnp.maximum(constraints.reshape(len(fitness), -1), 0.0), 1)
    return jnp.where(jnp.all(jnp.isfinite(fitness), 1) & ~jnp.isnan(excess), excess, jnp.inf).astype(fitness.dtype)


def compromise(fitness: Float[Array, "members objectives"], violation: Float[Array, " members"]) -> Int[Array, ""]:
    """`front.nearest_to_ideal` under jit: by `fitness`, among the non-dominated members of least `violation`."""
    front = ranking.front_ranks(fitness, violation == jnp.min(violation), 1) == 0
    low = jnp.min(jnp.where(front[:, None], fitness, jnp.inf), 0, keepdims=True)
    span = jnp.max(jnp.where(front[:, None], fitness, -jnp.inf), 0, keepdims=True) - low
    scaled = (fitness - low) / jnp.where(span > 0, span, 1.0)
    return jnp.argmin(jnp.where(front, jnp.sum(scaled**2, 1), jnp.inf))


def _metrics(
    key: PRNGKeyArray,
    population: Float[Array, "members variables"],
    fitness: Float[Array, "members objectives"],
    state: State,
    params: Params,
) -> dict[str, Shaped[Array, "..."]]:
    return {
        "generation_counter": state.generation_counter,
        "ideal": state.ideal,
        "feasible": jnp.sum(state.violation == 0),
        "best_solution": state.best_solution,
        "best_fitness": state.best_fitness,
    }


def _flat_bound(bound: Any, solution: Any) -> Float[np.ndarray, " variables"]:
    """One value for each variable, in the order in which evosax flattens `solution`."""
    if bound is None:
        raise InputError("Give lower= and upper=: crossover and mutation take their scale from the bounds.")
    try:
        parts = jax.tree.map(
            lambda leaf, part: np.broadcast_to(np.asarray(part, float), np.shape(leaf)), solution, bound
        )
        return np.concatenate([part.ravel() for part in jax.tree.leaves(parts)])
    except (TypeError, ValueError):
        variables = sum(map(np.size, jax.tree.leaves(solution)))
    try:
        return np.broadcast_to(np.asarray(bound, float), variables)
    except (TypeError, ValueError):
        raise InputError(f"A bound must be a number, {variables} numbers, or shaped like the solution.") from None


class Strategy(base.PopulationBasedAlgorithm):
    """An elitist algorithm that minimises several objectives within bounds.

    `init` and `tell` take `fitness` of shape (members, objectives), and optionally `constraints` of shape (members, k),
    which are met at or below 0. A feasible member beats any infeasible one, and of two infeasible ones the smaller
    violation wins. The state's best solution is the member nearest to the ideal point.

    Args:
        population_size: Members of a generation.
        solution: An example of a solution: an array, or any pytree of arrays.
        lower, upper: The bounds, both included. Each is one number for all variables, one for each of the flattened
            variables, or a pytree like `solution` whose leaves broadcast to its own.
        kinds: "real", "integer" or "categorical" for each of the flattened variables.

    Raises:
        InputError: The bounds are missing, crossed or of another shape.
    """

    operator_settings: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        population_size: int,
        solution: Any,
        *,
        lower: Any = None,
        upper: Any = None,
        kinds: Sequence[str] | None = None,
        metrics_fn: Callable = _metrics,
    ) -> None:
        if population_size < 1:
            raise InputError(f"The population is {population_size}; it must be at least 1.")
        super().__init__(population_size, solution, metrics_fn=metrics_fn)
        self._space = variation.checked_space(_flat_bound(lower, solution), _flat_bound(upper, solution), kinds)

    @property
    def _default_params(self) -> Params:
        return Params(*jax.tree.map(jnp.asarray, self._space), **self.operator_settings)

    @partial(jax.jit, static_argnames="self")
    def init(
        self,
        key: PRNGKeyArray,
        population: Any,
        fitness: Float[Array, "members objectives"],
        params: Params,
        constraints: Any = None,
    ) -> State:
        """The state after a first `population`. The arguments are those of `tell`."""
        empty = self.empty_state(fitness.size // len(fitness))
        state, _ = self.tell(key, population, fitness, empty, params, constraints)
        return replace(state, generation_counter=empty.generation_counter)

    @partial(jax.jit, static_argnames="self")
    def tell(
        self,
        key: PRNGKeyArray,
        population: Any,
        fitness: Float[Array, "members objectives"],
        state: State,
        params: Params,
        constraints: Any = None,
    ) -> tuple[State, Any]:
        """Let a generation compete with the members so far.

        Args:
            key: A JAX random key.
            population: As `ask` gave it.
            fitness: Its objectives.
            state, params: As in evosax.
            constraints: (members, k), which are met at or below 0.

        Returns:
            The next state, and what `metrics_fn` gives.
        """
        population = jax.vmap(self._ravel_solution)(population)
        state = self.absorb(key, population, fitness, constraints, state)
        best = compromise(state.fitness, state.violation)
        state = replace(state, best_solution=state.population[best], best_fitness=state.fitness[best])
        return state, self.metrics_fn(key, population, fitness, state, params)

    def get_best_solution(self, state: State) -> Any:
        """The member of a `state` that is nearest to the ideal point, shaped like the example solution."""
        return self._unravel_solution(state.best_solution)

    def empty_state(self, objectives: int) -> State:
        """A state for so many `objectives`, whose members lose to any others."""
        size = self.population_size
        variables = self.num_dims
        return State(
            best_solution=jnp.zeros(variables),
            best_fitness=jnp.zeros(objectives),
            generation_counter=jnp.zeros((), jnp.int32),
            population=jnp.zeros((size, variables)),
            fitness=jnp.zeros((size, objectives)),
            violation=jnp.full(size, jnp.inf, float),
            ideal=jnp.full(objectives, jnp.inf, float),
            extremes=jnp.full((objectives, objectives), jnp.inf, float),
        )

    def absorb(
        self,
        key: PRNGKeyArray,
        population: Float[Array, "members variables"],
        fitness: Float[Array, "members objectives"],
        constraints: Any,
        state: State,
    ) -> State:
        """`tell` for flat solutions, without the search for the best one."""
        fitness = jnp.asarray(fitness, float).reshape(len(population), -1)
        violation = violation_of(fitness, constraints)
        fitness = jnp.where(jnp.isfinite(fitness), fitness, 0.0)
        ideal = jnp.minimum(state.ideal, jnp.min(jnp.where(violation[:, None] == 0, fitness, jnp.inf), 0))
        # Children come first, so that they win ties and the search drifts across plateaus.
        pool = replace(
            state,
            population=jnp.concatenate([population.astype(float), state.population]),
            fitness=jnp.concatenate([fitness, state.fitness]),
            violation=jnp.concatenate([violation, state.violation]),
            ideal=ideal,
        )
        kept, pool = self._survivors(key, pool)
        population, fitness, violation = (
            part.at[kept].get(mode="promise_in_bounds") for part in (pool.population, pool.fitness, pool.violation)
        )
        counter = state.generation_counter + 1
        return replace(pool, population=population, fitness=fitness, violation=violation, generation_counter=counter)

    def _ask(self, key: PRNGKeyArray, state: State, params: Params) -> tuple[Float[Array, "members variables"], State]:
        return variation.breed(key, state.population, partial(self._parents, state), params), state

    def _parents(
        self, state: State, uniform: Float[Array, "4 members"]
    ) -> tuple[Int[Array, " members"], Int[Array, " members"]]:
        """Two binary tournaments. The members are in order of merit, so the lower index wins."""
        drawn = (uniform * self.population_size).astype(jnp.int32)
        return jnp.minimum(drawn[0], drawn[1]), jnp.minimum(drawn[2], drawn[3])

    def _survivors(self, key: PRNGKeyArray, pool: State) -> tuple[Int[Array, " members"], State]:
        """Which of the children and parents in `pool` live on, best first."""
        ranks = ranking.front_ranks(ranking.without_rounding(pool.fitness), pool.violation == 0, self.population_size)
        priority, pool = self._priority(key, pool, ranks)
        infeasible = pool.violation > 0
        ordered = ranking.order(ranks + infeasible, jnp.where(infeasible, pool.violation, priority))
        return ordered[: self.population_size], pool

    def _priority(
        self, key: PRNGKeyArray, pool: State, ranks: Int[Array, " pool"]
    ) -> tuple[Float[Array, " pool"], State]:
        """The order within each front: the lower value is kept first."""
        raise NotImplementedError
