"""Ordering and non-dominated sorting, at fixed shapes."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int, Shaped, UInt32

_COUNTING_LIMIT = 256  # up to this size, comparing all pairs beats XLA's sort
_WORD = 32


def order(*keys: Shaped[Array, " members"]) -> Int[Array, " members"]:
    """Indices that sort by the first of the `keys`, then the second, and so on, keeping ties in place."""
    index = jnp.arange(len(keys[0]), dtype=jnp.int32)
    if len(index) > _COUNTING_LIMIT:
        return lax.sort((*keys, index), num_keys=len(keys) + 1, is_stable=False)[-1]
    before = index[:, None] < index[None]
    for key in reversed(keys):
        before = (key[:, None] < key[None]) | ((key[:, None] == key[None]) & before)
    place = jnp.sum(before, 0, dtype=jnp.int32)
    return index.at[place].set(index, unique_indices=True, mode="promise_in_bounds")


def place_in_group(group: Shaped[Array, " members"], key: Shaped[Array, " members"]) -> Int[Array, " members"]:
    """How many members of its own `group` come before each one by `key`."""
    index = jnp.arange(len(group), dtype=jnp.int32)
    if len(index) <= _COUNTING_LIMIT:
        before = (key[:, None] < key[None]) | ((key[:, None] == key[None]) & (index[:, None] < index[None]))
        return jnp.sum(before & (group[:, None] == group[None]), 0, dtype=jnp.int32)
    ordered = order(group, key)
    starts = lax.cummax(jnp.where(group[ordered] != jnp.roll(group[ordered], 1), index, 0))
    return index.at[ordered].set(index - starts)


def without_rounding(fitness: Float[Array, "members objectives"]) -> Float[Array, "members objectives"]:
    """`fitness` with 0 for what is 0 but for rounding. Else a poor member at cos(π/2) = −4e-8 is never dominated."""
    size = jnp.abs(fitness)
    usual = jnp.mean(jnp.sqrt(jnp.sqrt(size)), 0, keepdims=True) ** 4  # swayed by neither zeros nor outliers
    share = size / jnp.maximum(usual, 1e-30)
    return jnp.where(share < 100 * jnp.finfo(size.dtype).eps * jnp.max(share, 1, keepdims=True), 0.0, fitness)


def _dominators(fitness: Float[Array, "members objectives"]) -> UInt32[Array, "words members"]:
    """Bit b of word w says that member 32w + b dominates the column's member.

    Of two equal members the earlier dominates, so copies fall to later fronts and cannot crowd out the rest.
    """
    size = len(fitness)
    words = -(-size // _WORD)
    columns = fitness.T
    padded = jnp.pad(columns, ((0, 0), (0, words * _WORD - size)), constant_values=jnp.inf)
    index = jnp.arange(words * _WORD, dtype=jnp.int32)
    no_worse = jnp.asarray(True)
    better = index.reshape(words, _WORD, 1) < index[None, None, :size]
    for others, own in zip(padded, columns, strict=True):
        others = others.reshape(words, _WORD, 1)
        own = own[None, None]
        no_worse = no_worse & (others <= own)
        better = better | (others < own)
    return _pack(no_worse & better)


def _pack(bits: Bool[Array, "words 32 *others"]) -> UInt32[Array, " words *others"]:
    """Pack the second axis, of length 32, into words."""
    values = (np.uint32(1) << np.arange(_WORD, dtype=np.uint32)).reshape(1, _WORD, *[1] * (bits.ndim - 2))
    return jnp.sum(jnp.where(bits, values, np.uint32(0)), 1, dtype=jnp.uint32)


def front_ranks(
    fitness: Float[Array, "members objectives"], feasible: Bool[Array, " members"], needed: int
) -> Int[Array, " members"]:
    """The front of each member, counted from 0.

    Args:
        fitness: Less is better in each objective.
        feasible: The other members get the rank `len(fitness)`.
        needed: Once so many members have a front, the rest get that rank too.
    """
    size = len(fitness)
    dominators = _dominators(fitness)

    def peel(carry: tuple[Int[Array, " members"], Int[Array, ""]]) -> tuple[Int[Array, " members"], Int[Array, ""]]:
        ranks, front = carry
        waiting = feasible & (ranks == size)
        mask = _pack(jnp.pad(waiting, (0, -size % _WORD)).reshape(-1, _WORD))
        dominated = jnp.max(dominators & mask[:, None], 0) != 0
        return jnp.where(waiting & ~dominated, front, ranks), front + 1

    wanted = jnp.minimum(jnp.sum(feasible), needed)
    start = jnp.full(size, size, jnp.int32), jnp.int32(0)
    return lax.while_loop(lambda carry: jnp.sum(carry[0] < size) < wanted, peel, start)[0]
