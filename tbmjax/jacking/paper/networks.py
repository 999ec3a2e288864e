"""The jacking-force paper's networks, as parts for `learn.adapt`, and the one recipe that trains them all.

They differ only in their extractor. Each ends in the same dropout and the same regressor.
"""

from functools import partial

import jax
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from tbmjax import learn

CHANNELS = 128  # the paper's, as are the next two
WIDTH = 64
DROPOUT = 0.2
_SEGMENTS = 4  # the discriminator reads the features as a sequence of this length
LSTM_ROWS = 5  # that the LSTM reads: a row and those before it. The paper gives no number.

# The rate is the paper's, which names none of the rest. Without the decay, the dropout leaves a network's forces
# about a fifth too flat, even on its training rows. For the discriminator's speed, see `learn.Recipe`.
RECIPE = learn.Recipe(steps=600, batch_size=32, learning_rate=1e-3, weight_decay=3.0, discriminator_speed=10.0)


class ConvExtractor(nnx.Module):
    """Two convolutions along the inputs, and a dense layer.

    The last input is the theory's force. Without `with_theory` it is switched off, so that all variants have one shape.
    """

    def __init__(self, inputs: int, seed: int, with_theory: bool) -> None:
        rng = np.random.default_rng(seed)
        self.convolutions = nnx.List([learn.Conv(1, CHANNELS, rng), learn.Conv(CHANNELS, CHANNELS, rng)])
        self.condense = learn.Dense(inputs * CHANNELS, WIDTH, rng)
        self.dropout = nnx.Dropout(DROPOUT, rngs=nnx.Rngs(seed))
        self.mask = nnx.Variable(np.append(np.ones(inputs - 1), with_theory).astype("f")[None])

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows width"]:
        x = (x * self.mask[...])[..., None]
        for layer in self.convolutions:
            x = jax.nn.relu(layer(x))
        return self.dropout(jax.nn.relu(self.condense(x.reshape(len(x), -1))))


class DenseExtractor(nnx.Module):
    """The MLP's: a dense layer in place of each of the convolutions."""

    def __init__(self, inputs: int, seed: int) -> None:
        self.layers = learn.MLP([inputs, WIDTH, WIDTH, WIDTH], seed=seed, activation=jax.nn.relu)
        self.dropout = nnx.Dropout(DROPOUT, rngs=nnx.Rngs(seed))

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows width"]:
        return self.dropout(jax.nn.relu(self.layers(x)))


class RecurrentExtractor(nnx.Module):
    """The LSTM's. Its inputs are those of `LSTM_ROWS` consecutive rows, side by side and the oldest first."""

    def __init__(self, inputs: int, seed: int) -> None:
        self.lstm = learn.LSTM(inputs // LSTM_ROWS, WIDTH, WIDTH, seed=seed)
        self.dropout = nnx.Dropout(DROPOUT, rngs=nnx.Rngs(seed))

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows width"]:
        last = self.lstm(x.reshape(len(x), LSTM_ROWS, -1))[:, -1]
        return self.dropout(jax.nn.relu(last))


class Discriminator(nnx.Module):
    """Two convolutions along the features, and two dense layers that name the drive."""

    def __init__(self, features: int, drives: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        channels = WIDTH // 2
        self.convolutions = nnx.List(
            [learn.Conv(features // _SEGMENTS, channels, rng), learn.Conv(channels, channels, rng)]
        )
        self.dropout = nnx.Dropout(DROPOUT, rngs=nnx.Rngs(seed))
        self.dense = learn.MLP(
            [_SEGMENTS * channels, WIDTH, drives], seed=seed + 1, activation=jax.nn.relu, last_gain=0.1
        )

    def __call__(self, features: Float[Array, "rows width"]) -> Float[Array, "rows drives"]:
        x = features.reshape(len(features), _SEGMENTS, -1)
        for layer in self.convolutions:
            x = jax.nn.relu(layer(x))
        return self.dense(self.dropout(x.reshape(len(x), -1)))


def _regressor(features: int, outputs: int, seed: int) -> nnx.Module:
    return learn.MLP([features, WIDTH, WIDTH, WIDTH, outputs], seed=seed, activation=jax.nn.relu, last_gain=0.1)


def _idle_discriminator(features: int, drives: int, seed: int) -> nnx.Module:
    """The cheapest that `learn.adapt` takes, for a network that has no adversary."""
    return learn.MLP([features, drives], seed=seed)


def architecture(with_theory: bool) -> learn.Architecture:
    """The paper's DANN, with or without the theory's force as an input."""
    return learn.Architecture(partial(ConvExtractor, with_theory=with_theory), _regressor, Discriminator)


# The baselines. The CNN is the DANN itself, so the two share a compilation.
PLAIN = {
    "cnn": architecture(with_theory=False),
    "mlp": learn.Architecture(DenseExtractor, _regressor, _idle_discriminator),
    "lstm": learn.Architecture(RecurrentExtractor, _regressor, _idle_discriminator),
}
