"""Crossover and mutation for real, integer and categorical variables, shared by every algorithm."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from evosax import types
from flax import struct
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray, UInt32

from tbmjax.errors import InputError
from tbmjax.search.hashing import hashed_uniforms, scramble

KINDS = ("real", "integer", "categorical")
Members = Float[Array, "members variables"]
PerMember = Float[Array, "members 1"]


@struct.dataclass
class Params(types.Params):
    """The variables' bounds and kinds, and the operators' settings.

    Attributes:
        lower, upper: One value a variable, both included.
        kinds: An index into `KINDS` for each variable, or None if all are real.
        crossover_eta, mutation_eta: Distribution indices; a larger one keeps children nearer their parents.
        crossover_rate, mutation_rate: The chance that a pair is crossed, and that a child is mutated. The
            defaults of these four are pymoo's for NSGA-II.
    """

    lower: Float[Array, " variables"]
    upper: Float[Array, " variables"]
    kinds: Int[Array, " variables"] | None = None
    crossover_eta: float = 15.0
    crossover_rate: float = 0.9
    mutation_eta: float = 20.0
    mutation_rate: float = 0.9


def checked_space(lower: Any, upper: Any, kinds: Sequence[str] | None) -> tuple[Any, Any, Any]:
    """Check the variables of a search. Bounds that are being traced cannot be checked.

    Args:
        lower, upper, kinds: As in `minimize`.

    Returns:
        The bounds as float arrays of one shape, and the kinds as indices into `KINDS` or None.

    Raises:
        InputError: The bounds differ in length, are crossed or not finite, or a kind is unknown.
    """
    traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((lower, upper)))
    xp: Any = jnp if traced else np
    lower = xp.asarray(lower, float)
    upper = xp.asarray(upper, float)
    if lower.ndim == upper.ndim == 0 or (lower.ndim and upper.ndim and lower.shape[-1] != upper.shape[-1]):
        raise InputError(
            f"lower and upper need one value a variable; their shapes are {lower.shape} and {upper.shape}."
        )
    lower, upper = xp.broadcast_arrays(lower, upper)
    if not traced and (bad := ~(np.isfinite(lower) & np.isfinite(upper) & (lower <= upper))).any():
        place = tuple(np.argwhere(bad)[0])
        raise InputError(
            f"Variable {place[-1]} has the bounds {lower[place]:g} and {upper[place]:g}. "
            "They must be finite, with lower <= upper."
        )
    if kinds is None:
        return lower, upper, None
    if len(kinds) != lower.shape[-1] or not set(kinds) <= set(KINDS):
        raise InputError(f"kinds needs one of {', '.join(KINDS)} for each of the {lower.shape[-1]} variables.")
    codes = np.array([KINDS.index(kind) for kind in kinds])
    discrete = np.broadcast_to(codes > 0, lower.shape)
    lower = xp.where(discrete, xp.ceil(lower), lower)
    upper = xp.where(discrete, xp.floor(upper), upper)
    if not traced and (empty := lower > upper).any():
        raise InputError(f"Variable {np.argwhere(empty)[0][-1]} has no whole number between its bounds.")
    return lower, upper, codes


def uniforms(key: PRNGKeyArray, *shapes: tuple[int, ...]) -> list[Float[Array, "..."]]:
    """Arrays of those `shapes` with uniform numbers in (0, 1), from one hashed counter that `key` seeds."""
    seed = jax.random.key_data(key).ravel()
    starts = accumulate(map(math.prod, shapes), initial=0)
    return [hashed_uniforms(seed, shape, start) for shape, start in zip(shapes, starts, strict=False)]


def derive_key(seed: UInt32[Array, " words"], count: Int[Array, ""]) -> PRNGKeyArray:
    """A key for `uniforms` that differs with `count`, from the words `seed` of another key."""
    first = scramble(seed[0] + scramble(count.astype(jnp.uint32)))
    return jax.random.wrap_key_data(jnp.stack([first, scramble(first ^ seed[-1])]), impl="threefry2x32")


def _power(base: Members, exponent: float) -> Members:
    return jnp.exp(exponent * jnp.log(base))  # vectorised on a CPU, unlike `**`


def _bounds(params: Params) -> tuple[Float[Array, "1 variables"], Float[Array, "1 variables"]]:
    """Bounds within which every whole number has an equal share."""
    margin = 0.0 if params.kinds is None else 0.5 * (params.kinds > 0)
    return (params.lower - margin)[None], (params.upper + margin)[None]


def _settle(population: Members, params: Params) -> Members:
    """Within the bounds, and with whole numbers where they must be."""
    if params.kinds is not None:
        population = jnp.where(params.kinds[None] > 0, jnp.round(population), population)
    return jnp.clip(population, params.lower[None], params.upper[None])


def sample(uniform: Members, params: Params) -> Members:
    """Spread `uniform` numbers over the variables' ranges in `params`."""
    lower, upper = _bounds(params)
    return _settle(lower + uniform * (upper - lower), params)


def _cross(
    first: Members, second: Members, crossed: PerMember, choice: Members, uniform: Members, params: Params
) -> Members:
    """Deb and Agrawal's simulated binary crossover within bounds: one child of each pair.

    Half of the variables take part, and each falls on either parent's side. A category comes from either parent.

    Args:
        first, second: The parents.
        crossed, choice, uniform: Uniform numbers: whether a pair is crossed, whether and to which side a variable is,
            and how far.
        params: The bounds and the settings.
    """
    lower, upper = _bounds(params)
    low_side = choice < 0.25
    distance = jnp.abs(first - second)
    room = jnp.where(low_side, jnp.minimum(first, second) - lower, upper - jnp.maximum(first, second))
    exponent = params.crossover_eta + 1
    mass = uniform * (2 - _power(1 + 2 * jnp.maximum(room, 0.0) / jnp.maximum(distance, 1e-30), -exponent))
    spread = _power(jnp.where(mass <= 1, mass, 1 / (2 - mass)), 1 / exponent)
    child = (first + second) / 2 + jnp.where(low_side, -0.5, 0.5) * spread * distance
    if params.kinds is not None:
        child = jnp.where(params.kinds[None] == KINDS.index("categorical"), second, child)
    return jnp.clip(jnp.where((crossed < params.crossover_rate) & (choice < 0.5), child, first), lower, upper)


def _mutate(population: Members, mutated: PerMember, choice: Members, uniform: Members, params: Params) -> Members:
    """Deb's polynomial mutation within bounds. An integer moves by at least one, and a category is drawn anew.

    The uniform numbers `mutated`, `choice` and `uniform` decide as those of `_cross` do.
    """
    lower, upper = _bounds(params)
    span = upper - lower
    down = uniform < 0.5
    mass = 2 * jnp.where(down, uniform, 1 - uniform)
    room = jnp.where(down, population - lower, upper - population) / jnp.maximum(span, 1e-30)
    exponent = params.mutation_eta + 1
    size = span * (1 - _power(mass + (1 - mass) * _power(1 - room, exponent), 1 / exponent))
    size = jnp.where(room < 1e-4, span * room * (1 - mass), size)  # its limit at a bound, where 1 − room would cancel
    if params.kinds is not None:
        size = jnp.where(params.kinds[None] > 0, jnp.maximum(size, 1.0), size)
    moved = population + jnp.where(down, -size, size)
    if params.kinds is not None:
        moved = jnp.where(params.kinds[None] == KINDS.index("categorical"), lower + uniform * span, moved)
    chosen = (mutated < params.mutation_rate) & (choice < min(0.5, 1 / population.shape[1]))
    return jnp.where(chosen, moved, population)


def breed(key: PRNGKeyArray, population: Members, pick_parents_fn: Any, params: Params) -> Members:
    """One child for each member, by crossover and then mutation.

    Args:
        key: A JAX random key.
        population: The parents.
        pick_parents_fn: Turns uniform numbers (4, members) into two arrays of indices.
        params: The bounds and the settings.
    """
    per_variable = population.shape
    per_member = (len(population), 1)
    per_operator = (per_member, per_variable, per_variable)
    picks, *draws = uniforms(key, (4, len(population)), *per_operator, *per_operator)
    first, second = (population.at[index].get(mode="promise_in_bounds") for index in pick_parents_fn(picks))
    children = _cross(first, second, draws[0], draws[1], draws[2], params)
    return _settle(_mutate(children, draws[3], draws[4], draws[5], params), params)
