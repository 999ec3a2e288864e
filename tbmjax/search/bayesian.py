"""Bayesian optimisation with a Gaussian process and expected improvement, for costly ordinary Python functions.

The matrices have tens of rows and grow by one at each step, so this runs in NumPy and compiles nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float, PRNGKeyArray

from tbmjax.errors import InputError
from tbmjax.search.genetic import Best
from tbmjax.search.variation import KINDS, checked_space


@dataclass(frozen=True)
class BayesianConfig:
    """The Gaussian process and its search, with each variable scaled to 0 to 1 and the values to a variance of 1.

    Attributes:
        length, noise: The prior's length scale and noise variance: a smooth function that gives the same value twice.
        noise_spread: The prior's standard deviation of the noise's logarithm. That of a length's is 1.
        kernel_trials, kernel_spreads: How many kernels are tried around the best, in each round of narrowing.
        candidates: Of which the most promising is evaluated. Half lie anywhere, and half near the best point.
        nearby_decades: The range of the latter's distance, as powers of ten.
    """

    length: float = 0.5
    noise: float = 1e-4
    noise_spread: float = 5.0
    kernel_trials: int = 32
    kernel_spreads: tuple[float, ...] = (1.0, 0.5, 0.25)
    candidates: int = 2000
    nearby_decades: tuple[float, float] = (-2.5, -0.5)


CONFIG = BayesianConfig()
_JITTER = 1e-8  # on the covariance's diagonal, so that it can always be solved


def _matern(
    first: Float[np.ndarray, "n variables"],
    second: Float[np.ndarray, "m variables"],
    lengths: Float[np.ndarray, "kernels variables"],
    categorical: Bool[np.ndarray, " variables"],
) -> Float[np.ndarray, "kernels n m"]:
    """The Matérn 5/2 kernel for each row of `lengths`. Any two different categories are one unit apart."""
    apart = first[:, None] - second[None]
    squares = np.where(categorical, apart != 0, apart**2)
    distance = np.sqrt(5 * np.moveaxis(squares @ lengths.T**-2.0, -1, 0))
    return (1 + distance + distance**2 / 3) * np.exp(-distance)


def _prior_kernel(variables: int) -> Float[np.ndarray, " kernel"]:
    """A kernel is the logarithms of each variable's length scale, and lastly of the noise."""
    return np.append(np.full(variables, np.log(CONFIG.length)), np.log(CONFIG.noise))


def _fit_kernel(
    points: Float[np.ndarray, "n variables"],
    values: Float[np.ndarray, " n"],
    categorical: Bool[np.ndarray, " variables"],
    start: Float[np.ndarray, " kernel"],
    rng: np.random.Generator,
) -> Float[np.ndarray, " kernel"]:
    """The kernel that is likeliest under a weak prior, by a random search around `start`."""
    prior = _prior_kernel(points.shape[1])
    for spread in CONFIG.kernel_spreads:
        trials = np.vstack([start, start + spread * rng.standard_normal((CONFIG.kernel_trials, len(start)))])
        noise = (np.exp(trials[:, -1]) + _JITTER)[:, None, None] * np.eye(len(points))
        covariance = _matern(points, points, np.exp(trials[:, :-1]), categorical) + noise
        fit = np.linalg.solve(covariance, values) @ values
        deviance = len(values) * np.log(fit + 1e-12) + np.linalg.slogdet(covariance)[1]
        squares = (trials - prior) ** 2
        start = trials[np.argmin(deviance + np.sum(squares[:, :-1], 1) + squares[:, -1] / CONFIG.noise_spread**2)]
    return start


def _predict(
    points: Float[np.ndarray, "n variables"],
    values: Float[np.ndarray, " n"],
    categorical: Bool[np.ndarray, " variables"],
    kernel: Float[np.ndarray, " kernel"],
    candidates: Float[np.ndarray, "m variables"],
) -> tuple[Float[np.ndarray, " m"], Float[np.ndarray, " m"]]:
    """The process's mean and standard deviation at the `candidates`."""
    lengths = np.exp(kernel[None, :-1])
    noise = (np.exp(kernel[-1]) + _JITTER) * np.eye(len(points))
    covariance = _matern(points, points, lengths, categorical)[0] + noise
    across = _matern(points, candidates, lengths, categorical)[0]
    weights = np.linalg.solve(covariance, across)
    amplitude = values @ np.linalg.solve(covariance, values) / len(values)
    variance = amplitude * (1 - np.sum(across * weights, 0))
    return values @ weights, np.sqrt(np.maximum(variance, 1e-18))


def expected_improvement(
    mean: Float[np.ndarray, "*points"], deviation: Float[np.ndarray, "*points"], best: float
) -> Float[np.ndarray, "*points"]:
    """The mean of max(`best` − y, 0) for a normal y with that `mean` and standard `deviation`."""
    from scipy.special import ndtr

    z = (best - mean) / deviation
    return deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


def bayesian_minimize(
    objective_fn: Callable[[Float[np.ndarray, " variables"]], float],
    lower: Any,
    upper: Any,
    *,
    key: PRNGKeyArray,
    kinds: Sequence[str] | None = None,
    evaluations: int = 30,
    initial: int | None = None,
) -> Best:
    """Minimise a function that is costly to call.

    Args:
        objective_fn: Any Python function of one vector. Where it gives NaN, the point counts as the worst so far.
        lower, upper, key, kinds: As in `minimize`.
        evaluations: How often it is called in all.
        initial: How many of those calls form a Latin hypercube; by default twice the variables and one, or at most
            half.

    Returns:
        The best point, and all that were tried.

    Raises:
        InputError: The bounds cannot be used, or no point had a finite value.
    """
    if evaluations < 1:
        raise InputError(f"evaluations is {evaluations}; it must be at least 1.")
    lower, upper, codes = checked_space(lower, upper, kinds)
    codes = np.zeros(len(lower)) if codes is None else codes
    discrete = codes > 0
    categorical = codes == KINDS.index("categorical")
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    start = lower - discrete / 2
    span = np.maximum(upper - lower + discrete, 1e-300)

    def place(unit: Float[np.ndarray, "n variables"]) -> Float[np.ndarray, "n variables"]:
        """From the unit cube to the variables' own ranges, with whole numbers where they must be."""
        points = start + unit * span
        return np.clip(np.where(discrete, np.round(points), points), lower, upper)

    initial = min(evaluations, max(2, initial or min(2 * len(lower) + 1, evaluations // 2)))
    strata = rng.permuted(np.tile(np.arange(initial)[:, None], len(lower)), axis=0)
    tried = place((strata + rng.random(strata.shape)) / initial)
    values = np.array([float(objective_fn(point)) for point in tried])
    kernel = _prior_kernel(len(lower))
    while len(tried) < evaluations:
        finite = np.isfinite(values)
        scores = np.where(finite, values, values[finite].max() if finite.any() else 0.0)
        scores = (scores - scores.mean()) / (scores.std() or 1.0)
        known = (tried - start) / span
        kernel = _fit_kernel(known, scores, categorical, kernel, rng)

        shape = (CONFIG.candidates // 2, len(lower))
        steps = rng.standard_normal(shape) * 10 ** rng.uniform(*CONFIG.nearby_decades, (shape[0], 1))
        nearby = known[np.argmin(scores)] + steps
        candidates = place(np.vstack([rng.random(shape), nearby]))
        mean, deviation = _predict(known, scores, categorical, kernel, (candidates - start) / span)
        gain = expected_improvement(mean, deviation, scores.min())
        is_new = ~(candidates[:, None] == tried[None]).all(2).any(1)
        point = candidates[np.argmax(np.where(is_new, gain, -1.0))]
        tried = np.vstack([tried, point])
        values = np.append(values, float(objective_fn(point)))
    return Best.of(tried, values)
