"""A whole search as one compiled loop."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from tbmjax import parallel, tracing
from tbmjax.errors import InputError, refusing_untraceable
from tbmjax.search import ranking, variation
from tbmjax.search.agemoea2 import AGEMOEA2
from tbmjax.search.front import Front
from tbmjax.search.genetic import GeneticAlgorithm
from tbmjax.search.moead import MOEAD
from tbmjax.search.nsga2 import NSGA2
from tbmjax.search.nsga3 import NSGA3
from tbmjax.search.strategy import State, Strategy

ALGORITHMS = {"nsga2": NSGA2, "nsga3": NSGA3, "moead": MOEAD, "agemoea2": AGEMOEA2, "ga": GeneticAlgorithm}
PATIENCE = 25  # generations over which progress is measured


class Population(eqx.Module):
    """The last generation, at a fixed size.

    Attributes:
        x, f: The members and their objectives.
        violation: Each one's summed excess over the constraints; infinite if it could not be evaluated.
        optimal: Which are feasible and not dominated.
        generations: How many the search ran.
    """

    x: Float[Array, "members variables"]
    f: Float[Array, "members objectives"]
    violation: Float[Array, " members"]
    optimal: Bool[Array, " members"]
    generations: Int[Array, ""]

    def front(self) -> Front:
        """The optimal members, as NumPy arrays.

        Raises:
            InputError: No member could be evaluated.
        """
        x, f, violation, optimal = (np.asarray(part) for part in (self.x, self.f, self.violation, self.optimal))
        if np.isinf(violation).all():
            raise InputError("An objective or a constraint was NaN or infinite at every point tried. Check the bounds.")
        ordered = np.flatnonzero(optimal)[np.argsort(f[optimal, 0], kind="stable")]
        return Front(x[ordered], f[ordered], int(self.generations), float(violation.min()), x[violation.argmin()])


@cache
def _strategy(algorithm: str, population: int, variables: int) -> Strategy:
    if algorithm not in ALGORITHMS:
        raise InputError(f"There is no algorithm {algorithm!r}. Choose from: {', '.join(ALGORITHMS)}.")
    with jax.ensure_compile_time_eval():
        return ALGORITHMS[algorithm](population, np.zeros(variables), lower=0, upper=1)  # each run brings its own


def _progress(old: State, new: State) -> Float[Array, ""]:
    """How far `new` has pushed past `old`, as a share of the objectives' range. Infinite until both are feasible."""
    was = old.violation == 0
    now = new.violation == 0
    span = jnp.max(jnp.where(now[:, None], new.fitness, -jnp.inf), 0) - new.ideal
    span = jnp.where(span > 0, span, 1.0)
    gain = jnp.min((old.fitness[:, None] - new.fitness[None]) / span[None, None], 2)
    gain = jnp.max(jnp.where(was[:, None] & now[None], gain, 0.0), 1, initial=0.0)
    progress = jnp.maximum(jnp.sum(gain) / jnp.sum(was), jnp.max((old.ideal - new.ideal) / span))
    return jnp.where(jnp.any(was), progress, jnp.inf)


def _digest(functions: tuple[Callable, Callable | None], variables: int, args: tuple) -> str:
    """Of what the objectives and the constraints compute."""
    arrays, others = eqx.partition((functions, args), eqx.is_array)

    def evaluate(x: Float[Array, " variables"], arrays: tuple) -> list[Any]:
        functions, args = eqx.combine(arrays, others)
        return [fn(x, *args) for fn in functions if fn is not None]

    return tracing.digest(evaluate, np.zeros(variables), arrays)


@eqx.filter_jit
def _evolve(
    strategy: Strategy,
    functions: tuple[Callable, Callable | None],
    digest: str,
    space: tuple,
    operators: dict[str, Any],
    key: PRNGKeyArray,
    generations: Any,
    tolerance: Any,
    args: tuple,
    spread: bool,
) -> Population:
    params = variation.Params(*space, **(strategy.operator_settings | operators))
    shape = (strategy.population_size, strategy.num_dims)

    def evaluate(members: Float[Array, "members variables"]) -> list[Any]:
        """Each member's objectives and constraints; None for the latter if there are none."""
        members = parallel.spread(members) if spread else members
        return [fn and jax.vmap(lambda x, fn=fn: jnp.ravel(jnp.asarray(fn(x, *args))))(members) for fn in functions]

    first = variation.sample(variation.uniforms(key, shape)[0], params)
    seed = jax.random.key_data(key).ravel()

    def generation(count: Int[Array, ""], state: State) -> State:
        ask_key, tell_key = (variation.derive_key(seed, 2 * count + part) for part in (1, 2))
        # The first generation is told like any other, so that the loop's body is compiled only once.
        members = jnp.where(count == 0, first, strategy._ask(ask_key, state, params)[0])
        fitness, constraints = evaluate(members)
        return strategy.absorb(tell_key, members, fitness, constraints, state)

    state = strategy.empty_state(jax.eval_shape(evaluate, first)[0].shape[1])
    if tolerance is None:
        state = lax.fori_loop(jnp.int32(0), generations, generation, state)
    else:

        def stretch(carry: tuple[State, Bool[Array, ""]]) -> tuple[State, Bool[Array, ""]]:
            """`PATIENCE` generations, and whether to go on."""
            old = carry[0]
            end = jnp.minimum(old.generation_counter + PATIENCE, generations)
            new = lax.fori_loop(old.generation_counter, end, generation, old)
            return new, (end < generations) & (_progress(old, new) > tolerance)

        state, _ = lax.while_loop(lambda carry: carry[1], stretch, (state, jnp.asarray(True)))
    optimal = ranking.front_ranks(state.fitness, state.violation == 0, 1) == 0
    return Population(state.population, state.fitness, state.violation, optimal, state.generation_counter)


def evolve(
    objectives_fn: Callable,
    lower: Any,
    upper: Any,
    *,
    key: PRNGKeyArray,
    algorithm: str = "nsga2",
    population: int = 50,
    generations: int = 1000,
    constraints_fn: Callable | None = None,
    kinds: Sequence[str] | None = None,
    tolerance: float | None = None,
    operators: Mapping[str, float] | None = None,
    args: tuple = (),
) -> Population:
    """`minimize` with a result of fixed shape, for use under jit and vmap. `minimize` describes each argument.

    Returns:
        The last generation. Its `front()` is what `minimize` gives.

    Raises:
        InputError: The bounds or the options cannot be used.
    """
    if isinstance(generations, int) and generations < 1:
        raise InputError(f"generations is {generations}; it must be at least 1.")
    space = variation.checked_space(lower, upper, kinds)
    if space[0].ndim != 1:
        raise InputError(
            f"The bounds have the shape {space[0].shape}; give one value a variable, or use minimize_many."
        )
    return _evolve(
        _strategy(algorithm, population, len(space[0])),
        (objectives_fn, constraints_fn),
        _digest((objectives_fn, constraints_fn), len(space[0]), args),
        space,
        {name: np.asarray(value, float) for name, value in (operators or {}).items()},
        key,
        np.asarray(generations, np.int32) if isinstance(generations, int) else generations,
        None if tolerance is None else np.asarray(tolerance, float),
        args,
        not isinstance(key, jax.core.Tracer),
    )


def minimize(objectives_fn: Callable, lower: Any, upper: Any, *, key: PRNGKeyArray, **options: Any) -> Front:
    """Find the Pareto front of `objectives_fn`, a JAX function from one vector to one vector.

    Args:
        objectives_fn: Less is better in each objective.
        lower, upper: One bound a variable, both included.
        key: A JAX random key.
        options:
            algorithm: "nsga2", "nsga3", "moead", "agemoea2", or "ga" for one objective.
            population, generations: The run makes `population * generations` evaluations.
            constraints_fn: One vector to one vector, which is met where all of it is at or below 0.
            kinds: "real", "integer" or "categorical" for each variable. All reach the functions as floats.
            tolerance: Stop once 25 generations improve the front by less than this share of its range.
            operators: Any of "crossover_rate", "mutation_rate", "crossover_eta" and "mutation_eta", as in pymoo.
            args: Passed to both functions after the vector. Arrays in it may change without a new compilation.

    Returns:
        The feasible solutions that no other beats in every objective.
    Raises:
        InputError: The bounds or options cannot be used, JAX cannot trace a function, or no point had finite values.
    """
    with refusing_untraceable():
        return evolve(objectives_fn, lower, upper, key=key, **options).front()


@eqx.filter_jit
def _evolve_many(
    objectives_fn: Callable,
    digest: str,
    lower: Float[Array, "problems variables"],
    upper: Float[Array, "problems variables"],
    keys: PRNGKeyArray,
    args: tuple,
    options: dict,
) -> Any:
    def one(
        lower: Float[Array, " variables"], upper: Float[Array, " variables"], key: PRNGKeyArray, args: tuple
    ) -> Population:
        return evolve(objectives_fn, lower, upper, key=key, args=args, **options)

    return eqx.filter_vmap(one)(lower, upper, keys, args)


def minimize_many(
    objectives_fn: Callable, lower: Any, upper: Any, *, key: PRNGKeyArray, args: tuple = (), **options: Any
) -> list[Front]:
    """`minimize` for many problems in one compiled call.

    Args:
        objectives_fn, key, options: As in `minimize`.
        lower, upper: One bound a variable, for all problems or in a row for each.
        args: Each array in it has one row a problem.

    Returns:
        A front for each problem.

    Raises:
        InputError: As `minimize`, or if the arrays do not agree on the number of problems.
    """
    lower, upper, _ = variation.checked_space(lower, upper, options.get("kinds"))
    counts = {len(leaf) for leaf in jax.tree.leaves(args) if eqx.is_array(leaf) and leaf.ndim} | set(lower.shape[:-1])
    if len(counts) != 1:
        raise InputError(f"args and the bounds must agree on the number of problems; they give {sorted(counts)}.")
    (count,) = counts
    lower, upper = (np.broadcast_to(bound, (count, bound.shape[-1])) for bound in (lower, upper))
    lower, upper, keys = parallel.shard((lower, upper, jax.random.split(key, count)))
    with refusing_untraceable():
        first_args = jax.tree.map(lambda leaf: leaf[0] if eqx.is_array(leaf) else leaf, args)
        digest = _digest((objectives_fn, options.get("constraints_fn")), lower.shape[1], first_args)
        found = jax.device_get(_evolve_many(objectives_fn, digest, lower, upper, keys, args, options))
    return [jax.tree.map(lambda part, index=index: part[index], found).front() for index in range(count)]
