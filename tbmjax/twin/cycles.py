"""A signal's cycle, such as a day's: its period, and its profile over one period.

`places` are rows on an even clock, and a period is in rows. It is infinite for a signal without a cycle.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

_POINTS = 576  # of a profile; a stored model has as many
Column = Float[np.ndarray, " rows"]
Profile = Float[np.ndarray, " points"]
ProfileFn = Callable[[Column, Column, float], Profile]


@dataclass(frozen=True)
class CycleConfig:
    """When a cycle is believed. Errors are mean squares on the last third of the rows, which the fit has not seen.

    Attributes:
        harmonics: Of a smooth profile.
        least_repeats, least_sharp_repeats: How often the rows must hold a smooth cycle, and one with edges.
        most_error: The share of the variance that a cycle may leave.
        longer_gain, sharp_gain: The share of the error that a multiple of the period, or edges, must get under.
        tie: Periods whose errors are within this factor are as good, and a whole number of rows is then preferred.
        most_rows: The latest rows in which the period is sought.
        slip, sharp_slip: By how many cycles over all rows a trial period may get out of step with the spectrum's
            line, and then with the smooth profile's period. Edges blur at a far smaller slip than a sine does.
    """

    harmonics: int = 6
    least_repeats: float = 1.9
    least_sharp_repeats: float = 3.0
    most_error: float = 0.5
    longer_gain: float = 0.8
    sharp_gain: float = 0.7
    tie: float = 1.1
    most_rows: int = 20_000
    slip: float = 0.1
    sharp_slip: float = 0.02


CONFIG = CycleConfig()


def expected(places: Column, period: float, profile: Profile) -> Column:
    """The cycle's value at each of the `places`."""
    return np.interp(places / period % 1 * _POINTS, np.arange(_POINTS + 1), np.append(profile, profile[0]))


def fit_cycle(places: Column, values: Column) -> tuple[float, Profile]:
    """The period and the profile of the `values`. Without a cycle, the profile is their mean."""
    rows = min(max(places[-1] - places[0], len(places)), CONFIG.most_rows)
    even_places = places[-1] - np.arange(rows)[::-1]
    period = _period(np.interp(even_places, places, values))
    if CONFIG.least_sharp_repeats * period <= rows:
        trials = [round(period), *_periods_near(period, rows, CONFIG.sharp_slip)]
        errors = np.array([_held_out_error(_sharp, places, values, trial) for trial in trials])
        if errors.min() < CONFIG.sharp_gain * _held_out_error(_smooth, places, values, period):
            period = trials[np.argmax(errors <= CONFIG.tie * errors.min())]
            return period, _sharp(places, values, period)
    return period, _smooth(places, values, period)


def _period(values: Column) -> float:
    """Of values on an even clock: the strongest line of their spectrum, or a multiple, if it foretells later rows."""
    rows = len(values)
    places = np.arange(rows)
    centred = values - np.polyval(np.polyfit(places, values, 1), places)
    frequencies = np.fft.rfftfreq(8 * rows)  # padded, for a finer grid
    power = np.where(frequencies >= CONFIG.least_repeats / rows, np.abs(np.fft.rfft(centred, 8 * rows)), 0.0)
    if not power.any() or np.ptp(values) == 0:
        return np.inf
    strongest = 1 / frequencies[np.argmax(power)]
    best = np.inf
    error_to_beat = CONFIG.most_error * np.var(centred[-(rows // 3) :])
    for multiple in (1, 2, 3):
        trials = multiple * _periods_near(strongest, rows, CONFIG.slip)
        misfits = [np.linalg.lstsq(_waves(places, trial), values, rcond=None)[1].sum() for trial in trials]
        trial = trials[np.argmin(misfits)]
        error = _held_out_error(_smooth, places, values, trial)
        if CONFIG.least_repeats * trial <= rows and error < error_to_beat:
            best = trial
            error_to_beat = CONFIG.longer_gain * error
    return best


def _periods_near(period: float, rows: int, slip: float) -> Float[np.ndarray, " trials"]:
    """Those that get out of step with `period` by up to `slip` cycles over the `rows`."""
    return period * (1 + np.linspace(-slip, slip, 21) * period / rows)


def _held_out_error(profile_fn: ProfileFn, places: Column, values: Column, period: float) -> float:
    split = 2 * len(places) // 3
    profile = profile_fn(places[:split], values[:split], period)
    return np.mean((expected(places[split:], period, profile) - values[split:]) ** 2)


def _waves(places: Column, period: float) -> Float[np.ndarray, "rows waves"]:
    """A constant, and the sine and cosine of each harmonic that the clock can show."""
    orders = np.arange(1, CONFIG.harmonics + 1)
    phases = 2 * np.pi * places[:, None] * orders[2 * orders < period] / period
    return np.column_stack([np.ones(len(places)), np.sin(phases), np.cos(phases)])


def _smooth(places: Column, values: Column, period: float) -> Profile:
    """A profile of a few harmonics."""
    if np.isinf(period):
        return np.full(_POINTS, values.mean())
    amplitudes = np.linalg.lstsq(_waves(places, period), values, rcond=None)[0]
    return _waves(np.arange(_POINTS) * period / _POINTS, period) @ amplitudes


def _sharp(places: Column, values: Column, period: float) -> Profile:
    """The mean at each phase, for a cycle with edges such as that of a shift."""
    count = min(round(period), _POINTS)
    bins = np.round(places / period * count).astype(int) % count
    seen = np.unique(bins)
    means = np.bincount(bins, values)[seen] / np.bincount(bins)[seen]
    return np.interp(np.arange(_POINTS) / _POINTS, seen / count, means, period=1)
