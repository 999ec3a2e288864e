"""Random numbers from a hashed counter.

The hash is a few integer operations that fuse into whatever uses them. On a CPU, drawing through `jax.random` takes
longer than all the rest of a small generation.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, UInt32


def scramble(word: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """MurmurHash3's finaliser: a bijection of 32-bit words in which each input bit moves every output bit."""
    word = (word ^ (word >> 16)) * np.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * np.uint32(0xC2B2AE35)
    return word ^ (word >> 16)


def hashed_uniforms(seed: UInt32[Array, " words"], shape: tuple[int, ...], start: int = 0) -> Float[Array, "*shape"]:
    """An array of a `shape` with uniform numbers in (0, 1), from the counts `start` on, for the two words `seed`."""
    counts = jnp.arange(start, start + int(np.prod(shape)), dtype=jnp.uint32)
    # Each word enters after a scramble of its own, so that near seeds do not give one stream in another order.
    word = scramble(scramble(counts + scramble(seed[0])) ^ scramble(seed[-1] + scramble(~seed[0])))
    # The top 23 bits, which a float32 holds exactly.
    return (((word >> 9).astype(jnp.int32) + 0.5) / 2**23).astype(float).reshape(shape)
