"""From a twin's situation to the `Standing` that the ring sheet shows."""

import numpy as np
import pandas as pd

from tbmjax import site
from tbmjax.shield.model import Situation
from tbmjax.shield.results import Standing
from tbmjax.shield.rings import Rings
from tbmjax.shield.sensors import BAR
from tbmjax.site import AXES, DEVIATIONS

_PATH_RINGS = 40  # whose deviations are kept
_RECORD_RINGS = 20  # over which the forecasts are compared with what happened


def standing_of(situation: Situation) -> Standing:
    """How the shield stands after the last ring of the `situation`."""
    rings = situation.rings
    log = rings.log
    has_jacks = "tilt" in rings.signals
    jack_degrees = {}
    if has_jacks and rings.jacks.known:
        jack_degrees = dict(zip(rings.jacks.names, np.degrees(rings.jacks.angles).tolist(), strict=True))
    deviations = _deviations(rings)
    gaps = pd.DataFrame(rings.readings.gaps[-_PATH_RINGS:], columns=np.degrees(rings.gauges.angles))
    return Standing(
        deviations=deviations,
        per_logged_unit={str(name): 1 / log.as_logged(str(name), 1e-3) for name in deviations},
        deviation_limit=log.project.limits.deviation_mm,
        gaps=gaps.ffill().iloc[-1],
        jack_degrees=jack_degrees,
        one_bar=log.as_logged(rings.jacks.names[0], BAR) if has_jacks else 1.0,
        key_positions=log.project.ring.key_positions,
        track_record=_track_record(situation),
    )


def _deviations(rings: Rings) -> pd.DataFrame:
    if "head" not in rings.signals:
        return pd.DataFrame()
    numbers = np.arange(1 - len(rings), 1) if rings.log.next_ring is None else site.resample.ring_numbers(rings.log)
    table = pd.DataFrame(np.hstack([rings.readings.head, rings.readings.tail]), numbers, list(DEVIATIONS))
    return table.iloc[-_PATH_RINGS:]


def _track_record(situation: Situation) -> pd.DataFrame:
    """The twin's errors are those of its forecasts, since it makes each before it takes the ring in."""
    rings = situation.rings
    count = min(_RECORD_RINGS, len(rings) - 1)
    if not count:
        return pd.DataFrame()
    rows = {}
    for signal in (name for name in ("head", "tail", "gap") if name in rings.signals):
        place = rings.signals.index(signal)
        errors = situation.trace.error[-count:, :, place].astype(float)
        if signal == "gap":
            # The tail's offset in the ring is not logged, but found from the gaps by the twin.
            measured = np.full(2, np.nan)
            moves = np.where(errors == 0, np.nan, situation.trace.moves[-count:, :, place])
        else:
            readings = getattr(rings.readings, signal)[-count - 1 :]
            measured = readings[-1]
            moves = np.diff(readings, axis=0)
        for axis, name in enumerate(AXES):
            compared = np.isfinite(moves[:, axis]) & ~np.asarray(rings.readings.after_gap)[-count:]
            if compared.any():
                rows[f"{signal}_{name}"] = {
                    "forecast": measured[axis] - errors[-1, axis] if compared[-1] else np.nan,
                    "measured": measured[axis],
                    "rings": compared.sum(),
                    "error": np.abs(errors[compared, axis]).mean(),
                    "last_value_error": np.abs(moves[compared, axis]).mean(),
                }
    return pd.DataFrame.from_dict(rows, orient="index")
