"""The anomaly paper's first stage: a VAE-LSTM that is retrained after each normal ring, and its dynamic threshold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from tbmjax import learn
from tbmjax.anomaly.paper.networks import EMBEDDINGS, LATENTS, UNITS, VAE, WINDOW, Rebuilder, lstm_loss, vae_loss

SPAN = EMBEDDINGS * WINDOW  # samples in one sequence of the LSTM


@dataclass(frozen=True)
class RollingConfig:
    """How the networks are trained and read. The paper gives only the first number.

    Attributes:
        normal_samples: The latest normal ones, which are the training set.
        smoothing: Samples in the running mean: 25 mm of advance, which is short against a window.
        batch_size, learning_rate: Adam's. The rate stays constant, since the training never ends.
        vae_steps, lstm_steps: In one round of training. One follows each normal ring, which renews about an eighth of
            the training set, so few are needed.
        first_rounds: Before the first ring is judged, when the networks know nothing yet.
        stride: Samples between two sequences that are scored. Neighbours share nearly all their samples.
        alarm_share: Of a ring's sequences that must pass the threshold: the paper reports only lasting anomalies.
        multiples: The candidates for b in Eq 4.
    """

    normal_samples: int = 2000
    smoothing: int = 5
    batch_size: int = 32
    learning_rate: float = 2e-3
    vae_steps: int = 40
    lstm_steps: int = 10
    first_rounds: int = 10
    stride: int = 8
    alarm_share: float = 0.5
    multiples: tuple[float, ...] = tuple(np.arange(2.0, 8.5, 0.5).tolist())


CONFIG = RollingConfig()


def dynamic_threshold(errors: Float[np.ndarray, " samples"]) -> float:
    """Eq 4-5: the μ + bσ that lowers mean and spread the most for each error above it; the highest if none is above."""
    thresholds = errors.mean() + np.array(CONFIG.multiples) * errors.std()

    def gain(threshold: float) -> float:
        under = errors[errors <= threshold]
        above = len(errors) - len(under)
        if not above:
            return 0.0
        return (2 - under.mean() / errors.mean() - under.std() / errors.std()) / above

    return float(max(thresholds[::-1], key=gain))


def sequences(
    values: Float[np.ndarray, " samples"], ends: Int[np.ndarray, " ends"]
) -> Float[np.ndarray, "ends embeddings window"]:
    """The windows, side by side, up to and including each of the `ends`."""
    return sliding_window_view(values, SPAN)[ends - SPAN + 1].reshape(-1, EMBEDDINGS, WINDOW)


@dataclass
class Rolling:
    """The networks, carried on from ring to ring.

    Attributes:
        vae, lstm: The networks. The VAE alone has no LSTM.
        seed: Of the last training's batches.
        moments: Adam's state for each network.
    """

    vae: Any
    lstm: Any
    seed: int = 0
    moments: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, method: str, seed: int = 0) -> "Rolling":
        """The untrained networks of one of the paper's methods."""
        lstm = None if method == "paper_vae" else learn.LSTM(LATENTS, UNITS, LATENTS, seed=seed)
        return cls(VAE(seed, variational=method != "paper_ae"), lstm, seed)

    def _train(self, name: str, loss_fn: Callable, x: np.ndarray, steps: int) -> None:
        self.seed += 1
        found = learn.train(
            getattr(self, name),
            loss_fn,
            {"x": x},
            steps=steps,
            seed=self.seed,
            batch_size=CONFIG.batch_size,
            learning_rate=CONFIG.learning_rate,
            final_rate_share=1.0,
            retrace=False,  # the losses read nothing that changes, and tracing would take most of the time
            resume=self.moments.get(name),
        )
        self.moments[name] = found.optimizer_state
        setattr(self, name, found.model)

    def train(self, normal: Float[np.ndarray, " samples"]) -> None:
        """One round on scaled `normal` samples: the VAE, and then the LSTM on its embeddings."""
        windows = np.ascontiguousarray(sliding_window_view(normal, WINDOW))
        self._train("vae", vae_loss, windows, CONFIG.vae_steps)
        if self.lstm is not None:
            embedded = learn.in_blocks(self.vae, windows, block=2048)
            side_by_side = np.arange(len(normal) - SPAN + 1)[:, None] + WINDOW * np.arange(EMBEDDINGS)
            self._train("lstm", lstm_loss, embedded[side_by_side], CONFIG.lstm_steps)

    def errors(self, windows: Float[np.ndarray, "rows embeddings window"]) -> Float[np.ndarray, " rows"]:
        """Eq 3, as a mean over the last window of each sequence."""
        return learn.in_blocks(Rebuilder(self.vae, self.lstm), windows)


def watch(
    values: Float[np.ndarray, " samples"],
    bounds: Int[np.ndarray, " stretches+1"],
    rolling: Any,
    fixed: bool,
    progress: learn.ProgressFn | None = None,
) -> Float[np.ndarray, "stretches 2"]:
    """Judge one stretch after another, and learn each that was normal.

    Args:
        values: A smoothed signal, in any unit.
        bounds: Of the stretches. All before the first is taken as normal.
        rolling: A `Rolling`, which is trained in place.
        fixed: Keep the largest error of the first training as the threshold, in place of the dynamic one.
        progress: Called with a label, the stretches that are done, and their number.

    Returns:
        Each stretch's median error, and its threshold.
    """
    # The latest samples, repeated backwards if they are too few.
    normal = np.resize(values[: bounds[0]][::-1], CONFIG.normal_samples)[::-1]
    scaler = learn.Scaler.standard(normal)
    values = scaler(values).astype(np.float32)
    normal = scaler(normal).astype(np.float32)
    verdicts: list[tuple[float, float]] = []
    rounds = CONFIG.first_rounds
    for start, end in pairwise(bounds):
        if progress:
            progress("Retraining ring by ring", len(verdicts), len(bounds) - 1)
        for _ in range(rounds):
            rolling.train(normal)
        known = sequences(normal, np.arange(SPAN - 1, CONFIG.normal_samples, CONFIG.stride))
        new = sequences(values, np.arange(end - 1, start - 1, -CONFIG.stride))
        known_errors, new_errors = np.split(rolling.errors(np.concatenate([known, new])), [len(known)])
        if not fixed:
            threshold = dynamic_threshold(known_errors)
        elif not verdicts:
            threshold = float(known_errors.max())
        error = float(np.quantile(new_errors, 1 - CONFIG.alarm_share))
        verdicts.append((error, threshold))
        rounds = 0
        if error <= threshold:
            normal = np.append(normal, values[start:end])[-CONFIG.normal_samples :]
            rounds = 1
    return np.array(verdicts, float)
