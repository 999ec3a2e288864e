"""The force in a row, from the twin's forecast and what the machine's other channels read in that same row."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float

from tbmjax.jacking.readings import CHANNELS
from tbmjax.jacking.tracking import MEDIAN, SCORES, UPPER, Track
from tbmjax.twin import estimator

_NAMES = (*CHANNELS, "stoppage")


@dataclass(frozen=True)
class NowcastConfig:
    """The regression of the twin's relative error on the channels' relative departures.

    Attributes:
        effect: The prior's standard deviation: a channel that doubles moves the force by about this share.
        rate: Of the running mean that a channel departs from, as long as a passing excess lasts.
    """

    effect: float = 0.15
    rate: float = 0.25


CONFIG = NowcastConfig()


@jax.jit
def _effects(
    features: Float[Array, "rows channels"], errors: Float[Array, " rows"], noise: Float[Array, " rows"]
) -> Float[Array, "rows channels"]:
    """The coefficients before each row."""

    def step(
        belief: estimator.Belief, row: tuple[Float[Array, " channels"], Float[Array, ""], Float[Array, ""]]
    ) -> tuple[estimator.Belief, Float[Array, " channels"]]:
        return estimator.update(belief, *row)[0], belief.mean

    prior = estimator.Belief(jnp.zeros(len(_NAMES)), CONFIG.effect**2 * jnp.eye(len(_NAMES)))
    return jax.lax.scan(step, prior, (features, errors, noise))[1]


@dataclass(frozen=True)
class Nowcast:
    """Each row's force, from the rows before it and its own channels.

    Attributes:
        forecast: The twin's quantiles, from the row before [kN].
        departures: Of each channel from its recent loaded readings, as a share of those.
        effects: The share by which each departure moves the force, as known before the row.
    """

    forecast: Float[np.ndarray, "rows scores"]
    departures: pd.DataFrame
    effects: Float[np.ndarray, "rows channels"]

    @classmethod
    def of(cls, track: Track, channels: pd.DataFrame) -> "Nowcast":
        """For the log that a `track` follows, with its `channels` from `readings.channels_of`."""
        readings = track.readings
        count = len(readings.force)
        forecast = track.quantiles(np.maximum(np.arange(count) - 1, 0), readings.distance)
        values = channels.reindex(columns=list(_NAMES)).astype(float).abs().reset_index(drop=True)
        usual = values[readings.used].ewm(alpha=CONFIG.rate).mean().reindex(values.index).ffill().shift()
        departures = (values / usual - 1).clip(-1, 1)
        departures["stoppage"] = values.stoppage - usual.stoppage  # It is a logarithm already.
        departures = departures.fillna(0.0)

        median = forecast[:, MEDIAN]
        errors = np.where(readings.used, readings.force / median - 1, np.nan)
        noise = (np.log(forecast[:, UPPER] / median) / SCORES[UPPER]) ** 2
        # Padded to a power of two, so that a growing log seldom compiles.
        rows = np.minimum(np.arange(max(512, 1 << count.bit_length())), count - 1)
        effects = np.asarray(_effects(departures.to_numpy()[rows], errors[rows], noise[rows]), float)
        return cls(forecast, departures, effects[:count])

    def quantiles(self) -> Float[np.ndarray, "rows scores"]:
        """The force [kN] at each of the tracking's `SCORES`."""
        return self.forecast * np.exp(np.sum(self.departures.to_numpy() * self.effects, 1))[:, None]
