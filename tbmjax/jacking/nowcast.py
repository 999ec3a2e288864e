"""The force in a row, from the twin's forecast and what the machine's other channels read in that same row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax.intervals import REACH, Interval
from tbmjax.jacking.readings import CHANNELS
from tbmjax.jacking.tracking import Track
from tbmjax.twin import running_coefficients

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


@dataclass(frozen=True)
class Nowcast:
    """Each row's force, from the rows before it and its own channels.

    Attributes:
        forecast: The twin's, from the row before [kN].
        departures: Of each channel from its recent loaded readings, as a share of those.
        effects: The share by which each departure moves the force, as known before the row.
    """

    forecast: Interval
    departures: pd.DataFrame
    effects: Float[np.ndarray, "rows channels"]

    @classmethod
    def of(cls, track: Track, channels: pd.DataFrame) -> "Nowcast":
        """For the log that a `track` follows, with its `channels` from `readings.channels_of`."""
        readings = track.readings
        count = len(readings.force)
        forecast = track.forecast(np.maximum(np.arange(count) - 1, 0), readings.distance)
        values = channels.reindex(columns=list(_NAMES)).astype(float).abs().reset_index(drop=True)
        usual = values[readings.used].ewm(alpha=CONFIG.rate).mean().reindex(values.index).ffill().shift()
        departures = (values / usual - 1).clip(-1, 1)
        departures["stoppage"] = values.stoppage - usual.stoppage  # It is a logarithm already.
        departures = departures.fillna(0.0)

        errors = np.where(readings.used, readings.force / forecast.predicted - 1, np.nan)
        noise = (np.log(forecast.upper / forecast.predicted) / REACH) ** 2
        return cls(forecast, departures, running_coefficients(departures.to_numpy(), errors, noise, CONFIG.effect))

    @property
    def force(self) -> Interval:
        """In each row [kN]."""
        factor = np.exp(np.sum(self.departures.to_numpy() * self.effects, 1))
        return self.forecast.mapped(lambda force: factor * force)
