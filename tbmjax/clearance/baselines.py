"""Networks without physics, to set the twin beside."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Array, Float

from tbmjax import learn

_CAPACITY = 4096  # cases are padded to it, so that each refit of a walk shares one program


@dataclass(frozen=True)
class NetworkConfig:
    """The baselines' sizes and training: small and strongly decayed, since a drive has only hundreds of rings.

    Attributes:
        hidden: The units of each of the MLP's hidden layers.
        last_gain: Factor on its last layer's first weights, so that it starts near the mean.
        lstm_units: Of the LSTM.
        steps, batch_size, learning_rate, weight_decay: As in `learn.train`.
    """

    hidden: tuple[int, ...] = (64, 64)
    last_gain: float = 0.1
    lstm_units: int = 32
    steps: int = 600
    batch_size: int = 64
    learning_rate: float = 5e-3
    weight_decay: float = 0.5


CONFIG = NetworkConfig()


def _last_step_loss(model: Any, batch: dict) -> Array:
    return learn.masked_mean(learn.soft_absolute, model(batch["x"])[:, -1], batch["y"])


def fit_network(
    name: str, x: Float[np.ndarray, "cases *rings inputs"], y: Float[np.ndarray, "cases outputs"], seed: int
) -> Callable:
    """Train a baseline network, and give its function from `x` to `y`.

    Args:
        name: "network" for an MLP, or "lstm" where each case has several rings.
        x: Each case's inputs, in any units.
        y: Each case's gaps.
        seed: For the initial weights and the batches.
    """
    inputs = x.shape[-1]
    outputs = y.shape[1]
    x_scaler = learn.Scaler.standard(x.reshape(-1, inputs))
    y_scaler = learn.Scaler.standard(y)
    data, rows = learn.padded({"x": x_scaler(x), "y": y_scaler(y)}, _CAPACITY)
    model: Any
    if name == "lstm":
        model = learn.LSTM(inputs, CONFIG.lstm_units, outputs, seed=seed)
    else:
        model = learn.MLP([inputs, *CONFIG.hidden, outputs], seed=seed, last_gain=CONFIG.last_gain)
    trained = learn.train(
        model,
        _last_step_loss if name == "lstm" else learn.robust_loss,
        data,
        rows=rows,
        steps=CONFIG.steps,
        batch_size=CONFIG.batch_size,
        learning_rate=CONFIG.learning_rate,
        weight_decay=CONFIG.weight_decay,
        seed=seed,
    )

    def predict(x: np.ndarray) -> np.ndarray:
        by_ring = learn.in_blocks(trained.model, x_scaler(x)).reshape(len(x), -1, outputs)
        return y_scaler.undo(by_ring[:, -1])

    return predict
