"""Models of one shape, stacked so that they train and predict as one program."""

import re
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from tbmjax.errors import InputError


class Ensemble(nnx.Module):
    """The `members`, stacked. Calling it gives every member's output along a new first axis.

    Raises:
        InputError: There is no member, or the members differ in more than the values of their arrays.
    """

    def __init__(self, members: Sequence[nnx.Module]) -> None:
        if not members:
            raise InputError("An ensemble needs at least one member.")
        graphs, states = zip(*map(nnx.split, members), strict=True)
        for index, graph in enumerate(graphs):
            if graph != graphs[0] and _described(graph) != _described(graphs[0]):
                raise InputError(
                    f"Member {index} differs from member 0 in a size, an activation or another setting, but all run as "
                    "one program. Train them apart, or hold a number that differs in an nnx.Variable."
                )
        self.stacked = nnx.merge(graphs[0], jax.tree.map(_stack, *states))

    @classmethod
    def of_stacked(cls, stacked: nnx.Module) -> "Ensemble":
        """The ensemble of one `stacked` model, whose arrays already have a first axis of members."""
        ensemble = cls([nnx.Module()])
        ensemble.stacked = stacked
        return ensemble

    def __len__(self) -> int:
        return len(jax.tree.leaves(self.stacked)[0])

    def __getitem__(self, index: Any) -> Any:
        """One member, as a model of its own."""
        if np.ndim(index) == 0 and not isinstance(index, jax.core.Tracer | slice):
            index = range(len(self))[index]  # JAX would clamp an index that is out of range
        graph, state = nnx.split(self.stacked)
        return nnx.merge(graph, jax.tree.map(lambda leaf: _take(leaf, index), state))

    def subset(self, indices: np.ndarray) -> "Ensemble":
        """The members with these `indices`, which may repeat."""
        return Ensemble.of_stacked(self[indices])

    def __call__(self, *inputs: Any) -> Any:
        graph, state = nnx.split(self.stacked)
        return jax.vmap(lambda state: nnx.merge(graph, state, copy=True)(*inputs))(state)


def _described(graph: Any) -> str:
    """A model's structure as text. Without addresses, a function that is made anew for each member counts as one."""
    return re.sub(r" at 0x\w+", "", repr(graph))


def _is_traced_or_key(leaf: Array) -> bool:
    """Any other array is cut and joined on the host, which compiles nothing."""
    return isinstance(leaf, jax.core.Tracer) or jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _take(leaf: Array, index: Any) -> Array:
    return leaf[index] if _is_traced_or_key(leaf) else jnp.asarray(np.asarray(leaf)[index])


def _stack(*leaves: Array) -> Array:
    return jnp.stack(leaves) if _is_traced_or_key(leaves[0]) else jnp.asarray(np.stack(leaves))
