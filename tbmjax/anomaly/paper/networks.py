"""The anomaly paper's networks: a VAE of short windows, and an LSTM that foretells each embedding from those before."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from tbmjax import learn

# These four are the paper's (its section 4.2).
WINDOW = 48  # samples that the VAE reads at once
LATENTS = 6  # numbers in a window's embedding
EMBEDDINGS = 12  # in a sequence of the LSTM
UNITS = 64  # of the LSTM
LAYERS = (WINDOW, 32, 24, 16)  # the paper gives their number, and not their widths


class VAE(nnx.Module):
    """Four layers each way. Calling it gives the embedding. Without `variational` it is a plain autoencoder."""

    def __init__(self, seed: int = 0, variational: bool = True) -> None:
        self.encoder = learn.MLP([*LAYERS, 2 * LATENTS], seed=seed, activation=jax.nn.relu)
        self.decoder = learn.MLP([LATENTS, *LAYERS[::-1]], seed=seed + 1, activation=jax.nn.relu)
        self.variational = nnx.Variable(np.asarray(variational, jnp.result_type(float)))

    def __call__(self, windows: Float[Array, "rows window"]) -> Float[Array, "rows latents"]:
        return self.encoder(windows)[:, :LATENTS]


def vae_loss(model: VAE, batch: dict[str, Array], key: Array) -> Float[Array, ""]:
    """Eq 2: the squared error of a window plus the KL divergence of its embedding."""
    mean, log_variance = jnp.split(model.encoder(batch["x"]), 2, 1)
    spread = jnp.exp(log_variance / 2)
    variational = model.variational[...]  # 1 or 0, so that both kinds share a compilation
    embedding = mean + variational * spread * jax.random.normal(key, mean.shape)
    error = model.decoder(embedding) - batch["x"]
    divergence = jnp.sum(mean**2 + spread**2 - 1 - log_variance) / 2
    return (jnp.sum(error**2) + variational * divergence) / len(mean)


def lstm_loss(model: learn.LSTM, batch: dict[str, Array]) -> Float[Array, ""]:
    """Eq 1: from the first 11 embeddings, each next one."""
    return jnp.mean((model(batch["x"][:, :-1]) - batch["x"][:, 1:]) ** 2)


class Rebuilder(nnx.Module):
    """From sequences of windows to the mean squared error with which the last window of each is rebuilt."""

    def __init__(self, vae: VAE, lstm: learn.LSTM | None) -> None:
        self.vae = vae
        self.lstm = nnx.data(lstm)

    def __call__(self, windows: Float[Array, "rows embeddings window"]) -> Float[Array, " rows"]:
        embedded = self.vae(windows.reshape(-1, WINDOW)).reshape(len(windows), EMBEDDINGS, LATENTS)
        last = embedded[:, -1] if self.lstm is None else self.lstm(embedded[:, :-1])[:, -1]
        return jnp.mean((self.vae.decoder(last) - windows[:, -1]) ** 2, 1)
