"""What an autoregression remembers of its signals, and the features that it makes of that."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int


@dataclass(frozen=True)
class PastConfig:
    """The tuned numbers, chosen on simulated drives and the first 80% of the two public posture logs.

    Attributes:
        lags: How many last moves of each signal are features.
        rates: Of the running means, per step. They let a few features span memories from 2 to 100 steps.
    """

    lags: int = 2
    rates: tuple[float, ...] = (0.5, 0.15, 0.01)


class Past(NamedTuple):
    """What is remembered of the signals.

    Attributes:
        level: Where each is believed to be.
        moves: Its last moves, the latest first.
        departures: Its level less each running mean.
        steps: How many have been seen.
    """

    level: Float[Array, "series signals"]
    moves: Float[Array, "lags series signals"]
    departures: Float[Array, "rates series signals"]
    steps: Float[Array, ""]


def empty_past(series: int, signals: int, config: PastConfig) -> Past:
    """Signals that have stood at zero."""
    shape = (series, signals)
    return Past(
        level=jnp.zeros(shape),
        moves=jnp.zeros((config.lags, *shape)),
        departures=jnp.zeros((len(config.rates), *shape)),
        steps=jnp.zeros(()),
    )


def moved(past: Past, move: Float[Array, "series signals"], config: PastConfig) -> Past:
    """The past after one more `move`. Until a running mean has its length, it is the mean of all so far."""
    rates = jnp.maximum(np.array(config.rates), 1 / (past.steps + 1))
    return Past(
        level=past.level + move,
        moves=jnp.concatenate([move[None], past.moves[:-1]]),
        departures=(1 - rates[:, None, None]) * (past.departures + move[None]),
        steps=past.steps + 1,
    )


def shifted(past: Past, shift: Float[Array, "series equations"], seen_before: Bool[Array, "series equations"]) -> Past:
    """The past after a `shift` that was no move: a survey, or whatever happened while a signal was not read.

    It does not change how the signal moves, so the last moves and the quick means go with it. The slowest mean stays:
    it stands for where a crew wants the signal, and the crew will steer back there.
    """
    padding = ((0, 0), (0, past.level.shape[1] - shift.shape[1]))  # plans have no equation, and never shift
    departures = past.departures.at[-1].add(jnp.pad(shift * seen_before, padding))
    return past._replace(level=past.level + jnp.pad(shift, padding), departures=departures)


def features(past: Past, coming: Float[Array, "series inputs"]) -> Float[Array, "series features"]:
    """Each signal's moves and departures, then the `coming` moves of the settings and plans."""
    remembered = jnp.concatenate([past.moves, past.departures]).transpose(1, 2, 0)
    return jnp.concatenate([remembered.reshape(len(coming), -1), coming], 1)


def feature_signals(signals: int, outputs: int, config: PastConfig) -> Int[np.ndarray, " features"]:
    """The signal that each feature is of."""
    return np.concatenate([np.repeat(np.arange(signals), config.lags + len(config.rates)), np.arange(outputs, signals)])
