"""The tail-clearance paper's network for one gap, and those of all gaps as one JAX function."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float

from tbmjax import learn

HIDDEN = 64  # the most units in a layer


class Tuning(NamedTuple):
    """What Bayesian optimisation chooses: the units in each hidden layer, and the steps of a training."""

    first: int = HIDDEN
    second: int = HIDDEN
    steps: int = 2000


class Network(nnx.Module):
    """Two hidden ReLU layers with Xavier's initial weights, on the inputs that are `seen`.

    Units beyond the tuning's are switched off, so that retuning compiles nothing.
    """

    def __init__(self, seen: Bool[np.ndarray, " inputs"], tuning: Tuning, seed: int) -> None:
        rng = np.random.default_rng(seed)
        shapes = [(len(seen), HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, 1)]
        xavier_gains = [(2 * inputs / (inputs + outputs)) ** 0.5 for inputs, outputs in shapes]
        self.layers = nnx.List(
            [learn.Dense(*shape, rng, gain) for shape, gain in zip(shapes, xavier_gains, strict=True)]
        )
        masks = [seen, np.arange(HIDDEN) < tuning.first, np.arange(HIDDEN) < tuning.second]
        self.masks = nnx.List([nnx.Variable(mask.astype(jnp.result_type(float))[None]) for mask in masks])

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows 1"]:
        for layer, mask in zip(self.layers[:2], self.masks[:2], strict=True):
            x = jax.nn.relu(layer(x * mask[...]))
        return self.layers[2](x * self.masks[2][...])


class GapsFn(NamedTuple):
    """From one row of a table's inputs to its gaps [mm]. It is a pytree, so new weights compile nothing.

    Attributes:
        graph, state: Of an ensemble with a `Network` for each gauge.
        x_scale, y_scale: The centres and the spreads of the inputs, and of the gaps.
    """

    graph: Any
    state: Any
    x_scale: Float[np.ndarray, "2 inputs"]
    y_scale: Float[np.ndarray, "2 gauges"]

    def __call__(self, x: Float[Array, " inputs"]) -> Float[Array, " gauges"]:
        scaled = (x - self.x_scale[0]) / self.x_scale[1]
        networks = nnx.merge(self.graph, self.state)
        return networks(scaled[None])[:, 0, 0] * self.y_scale[1] + self.y_scale[0]
