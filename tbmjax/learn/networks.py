"""Small networks of Flax's layers, and helpers to call and read any NNX model."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from tbmjax.errors import InputError

_UNROLLED = 12  # LSTM steps that are compiled as one, which trains the papers' short sequences faster


def _lecun_normal(rng: np.random.Generator, gain: float = 1.0) -> Callable:
    """An initialiser that draws with NumPy. Flax's compile for each shape: an MLP took 0.9 s to build, not 0.1 s."""
    return lambda key, shape, dtype: jnp.asarray((gain * rng.standard_normal(shape) / np.sqrt(shape[0])).astype(dtype))


def _zeros(key: Array, shape: tuple[int, ...], dtype: Any) -> Array:
    return jnp.asarray(np.zeros(shape, dtype))


class Dense(nnx.Linear):
    """Flax's linear layer in the current precision, with LeCun's initial weights.

    Args:
        inputs: The width before it.
        outputs: The width after it.
        rng: Draws the initial weights.
        gain: A factor on them.
    """

    bias: nnx.Param

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator, gain: float = 1.0) -> None:
        super().__init__(
            inputs,
            outputs,
            kernel_init=_lecun_normal(rng, gain),
            bias_init=_zeros,
            param_dtype=jnp.result_type(float),
            rngs=nnx.Rngs(0),
        )


class MLP(nnx.Module):
    """A multilayer perceptron.

    Args:
        sizes: The widths from the inputs to the outputs, such as `[2, 32, 32, 1]`.
        seed: For the initial weights.
        activation: Applied after each layer but the last.
        last_gain: A factor on the last layer's initial weights. At 0 the network starts as the function 0.
    """

    def __init__(
        self, sizes: Sequence[int], *, seed: int = 0, activation: Callable = jnp.tanh, last_gain: float = 1.0
    ) -> None:
        if len(sizes) < 2 or min(sizes) < 1:
            raise InputError(f"sizes is {list(sizes)}; give at least the numbers of inputs and outputs, each above 0.")
        rng = np.random.default_rng(seed)
        hidden = [Dense(inputs, outputs, rng) for inputs, outputs in pairwise(sizes[:-1])]
        self.layers = nnx.List([*hidden, Dense(sizes[-2], sizes[-1], rng, last_gain)])
        self.activation = activation

    def __call__(self, x: Float[Array, "*rows inputs"]) -> Float[Array, "*rows outputs"]:
        """The outputs for one row `x`, or for many."""
        *hidden, last = self.layers
        x = jnp.asarray(x)
        for layer in hidden:
            x = self.activation(layer(x))
        return last(x)


class Conv(nnx.Module):
    """A convolution of width 3 that keeps the length.

    As one matrix product it trains 12 times as fast as `nnx.Conv` on a CPU, at the jacking paper's size.

    Args:
        inputs: The channels before it.
        outputs: The channels after it.
        rng: Draws the initial weights.
    """

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.dense = Dense(3 * inputs, outputs, rng)

    def __call__(self, x: Float[Array, "rows length inputs"]) -> Float[Array, "rows length outputs"]:
        """The sequences `x` convolved, with zeros beyond both ends."""
        wide = jnp.pad(x, ((0, 0), (1, 1), (0, 0)))
        patches = jnp.concatenate([wide[:, :-2], x, wide[:, 2:]], 2)
        return self.dense(patches.reshape(-1, patches.shape[2])).reshape(*x.shape[:2], -1)


class LSTM(nnx.Module):
    """Flax's LSTM, with a linear output at each step.

    Args:
        inputs: The values of one step.
        hidden: The number of units.
        outputs: The values that it gives for each step.
        seed: For the initial weights.
    """

    def __init__(self, inputs: int, hidden: int, outputs: int, *, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.cell = nnx.OptimizedLSTMCell(
            inputs,
            hidden,
            kernel_init=_lecun_normal(rng),
            recurrent_kernel_init=_lecun_normal(rng),
            bias_init=_zeros,
            param_dtype=jnp.result_type(float),
            rngs=nnx.Rngs(0),
        )
        self.output = Dense(hidden, outputs, rng)

    def __call__(self, x: Float[Array, "rows steps inputs"]) -> Float[Array, "rows steps outputs"]:
        """The outputs after each step of the sequences `x`, each of which starts from a state of zeros."""
        start = jnp.zeros((len(x), self.output.in_features))
        steps = jnp.swapaxes(x, 0, 1)
        _, states = jax.lax.scan(lambda carry, step: self.cell(carry, step), (start, start), steps, unroll=_UNROLLED)
        return self.output(states.reshape(-1, states.shape[2])).reshape(*steps.shape[:2], -1).swapaxes(0, 1)


@jax.jit
def _call(model: Any, x: Array) -> Array:
    return model(x)


def in_blocks(model: nnx.Module, x: np.ndarray, axis: int = 0, block: int = 256) -> np.ndarray:
    """`model(x)` for any number of rows, compiled once.

    Args:
        model: Takes a batch of rows.
        x: The rows.
        axis: Where the output has its rows: 1 for an ensemble.
        block: The rows of one compiled call.
    """
    blocks = max(math.ceil(len(x) / block), 1)
    filled = np.zeros((blocks * block, *x.shape[1:]), jnp.result_type(float))
    filled[: len(x)] = x
    outputs = [_call(model, part) for part in np.split(filled, blocks)]
    return np.concatenate(outputs, axis).take(np.arange(len(x)), axis)


def weights_of(model: nnx.Module) -> dict[str, np.ndarray]:
    """A `model`'s arrays by name, without its random streams."""
    state = nnx.state(model, nnx.Not(nnx.RngState))
    return {"/".join(map(str, path)): np.asarray(variable[...]) for path, variable in nnx.to_flat_state(state)}
