"""What a shield drive looks like in a few statistics, to set simulated drives and a user's log beside real ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import simulate, site
from tbmjax.errors import InputError
from tbmjax.metrics import robust_spread
from tbmjax.plan import Plant
from tbmjax.text import say

DRIVES = 20
MIN_RINGS = 100
_BAR = 100.0  # kPa


class Statistic(NamedTuple):
    """A statistic's `label`, and its value on the two public drives."""

    label: str
    zhanjiang: float
    tsjy: float


# Measured on the logs of two large slurry shields, which are in xuehao-in-studing/DARNN-transfer on GitHub.
STATISTICS = {
    "head_response": Statistic(say("head after 5 rings of a 10 bar tilt, mm"), 1.8, 5.3),
    "tail_response": Statistic(say("tail after 1 ring of it, mm"), -0.7, -0.8),
    "tail_steps": Statistic(say("spread of the tail's steps, mm"), 2.6, 3.0),
    "head_with_tail": Statistic(say("rank correlation of head and tail steps"), 0.40, 0.41),
    "tilt_spread": Statistic(say("spread of the tilt over the mean pressure"), 0.20, 0.13),
    "tilt_smoothness": Statistic(say("rank correlation of successive steps of the tilt"), 0.18, 0.14),
    "uneven_pressure": Statistic(say("pressure that no tilt explains, bar"), 24.0, 14.0),
    "thrust_with_penetration": Statistic(say("rank correlation of thrust and penetration steps"), -0.05, -0.09),
    "torque_steps": Statistic(say("spread of the torque's steps, %"), 9.6, 4.3),
}


def _rank_correlation(first: Float[np.ndarray, " rows *columns"], second: Float[np.ndarray, " rows *columns"]) -> float:
    """The mean over the columns."""
    pairs = zip(np.atleast_2d(first.T), np.atleast_2d(second.T), strict=True)
    return float(np.mean([pd.DataFrame({"a": a, "b": b}).corr("spearman").iloc[0, 1] for a, b in pairs]))


def statistics_of(log: site.Log) -> dict[str, float]:
    """The `STATISTICS` of a log, as means over the two axes; NaN where it lacks the thrust, penetration or torque.

    Raises:
        InputError: Without 100 rings, the four deviations, and three or more jack groups whose places are known.
    """
    log = site.by_ring(log, at_least=MIN_RINGS)
    log = log.select(log.advancing)
    posture = 1e3 * log.table(site.DEVIATIONS).reshape(-1, 2, 2)  # rings, head and tail, axes
    groups = log.family("jack_pressure")
    angles = log.angles(groups)
    if len(groups) < 3 or angles is None:
        raise InputError(
            f"{log.name}: the statistics need three or more jack pressures. Give their places under [machine] "
            "jack_groups in the project file."
        )
    pressure = log.table(groups) / _BAR
    plane = np.column_stack([np.ones(len(angles)), -np.sin(angles), -np.cos(angles)])
    fitted = pressure @ np.linalg.pinv(plane).T
    tilt = fitted[:, 1:]

    def steps_of(name: str) -> Float[np.ndarray, " steps"]:
        return np.diff(np.log(np.maximum(np.abs(log[name]), 1e-9))) if name in log else np.full(len(log) - 1, np.nan)

    response = 10 * Plant.fit(posture.swapaxes(1, 2), tilt).response(5).mean(1)
    steps = np.diff(posture, axis=0)
    tilt_steps = np.diff(tilt, axis=0)
    return {
        "head_response": response[4, 0],
        "tail_response": response[0, 1],
        "tail_steps": robust_spread(steps[:, 1]).mean(),
        "head_with_tail": _rank_correlation(steps[:, 0], steps[:, 1]),
        "tilt_spread": robust_spread(tilt).mean() / np.nanmedian(fitted[:, 0]),
        "tilt_smoothness": _rank_correlation(tilt_steps[1:], tilt_steps[:-1]),
        "uneven_pressure": np.nanstd(pressure - fitted @ plane.T),
        "thrust_with_penetration": _rank_correlation(steps_of("thrust"), steps_of("penetration")),
        "torque_steps": 100 * float(robust_spread(steps_of("torque"))) if "torque" in log else np.nan,
    }


def compare(own: dict[str, float] | None = None) -> pd.DataFrame:
    """Set simulated drives beside real ones.

    Args:
        own: The `statistics_of` a user's log, to be shown too.

    Returns:
        A row for each statistic: the two real drives, the range of 20 simulated slurry drives, and the log.
    """
    drives = [statistics_of(simulate.ShieldDrive(seed, "slurry").run().log()) for seed in range(DRIVES)]
    simulated = pd.DataFrame(drives)
    table = pd.DataFrame(STATISTICS.values(), list(STATISTICS)).rename(columns={"label": "statistic"})
    table["simulated_lowest"] = simulated.min()
    table["simulated_highest"] = simulated.max()
    if own is not None:
        table["this_log"] = pd.Series(own)
    return table.reset_index(drop=True)
