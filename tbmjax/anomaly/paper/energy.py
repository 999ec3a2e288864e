"""The energy per advance every 5 mm, which the paper's method watches."""

import numpy as np
import pandas as pd

from tbmjax import site
from tbmjax.anomaly import rings
from tbmjax.errors import InputError
from tbmjax.site import resample

SPACING = 0.005  # m
CHANNELS = ("speed", "rpm", "thrust", "torque", "face_pressure")


def energy_per_advance(log: site.Log) -> pd.DataFrame:
    """The means over every 5 mm of steady digging. Rows without a sound power and speed are left out.

    Returns:
        The `advance` so far [m], the `ring`, the `energy` [kJ/m], and those of `CHANNELS` that the log has.

    Raises:
        InputError: The log lacks a column that is needed, or does not tell how far each row advanced.
    """
    rings.require_loads(log)
    row_advance = resample.advance(log)
    if row_advance is None:
        raise InputError(
            f"{log.name} does not tell how far each row advanced. It needs a time, a stroke or a chainage."
        )
    ring_numbers = rings.ring_numbers(log)
    channels = [name for name in CHANNELS if name in log]
    readings = log.data[channels].abs()
    if "power" in log:
        readings["power"] = log["power"]

    speed = readings.speed.where(readings.speed > 0).to_numpy()
    energy = rings.power_of(readings) / speed
    kept = rings.steady_rows(log, rings.ring_starts(ring_numbers)) & ~np.isnan(energy)
    filled = readings.loc[kept, channels].ffill().fillna(0.0)

    means, last_rows = resample.by_advance(np.column_stack([energy[kept], filled]), row_advance[kept], SPACING)
    samples = pd.DataFrame(means, columns=["energy", *channels])
    samples.insert(0, "advance", SPACING * np.arange(1, len(samples) + 1))
    samples.insert(1, "ring", ring_numbers[kept][last_rows])
    return samples
