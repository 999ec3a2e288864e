"""Readings that leap. A leap may be a survey, which stays, or a spike, which comes back; the next reading tells which.

Until then it is held in *doubt*. Arrays are (series, equations) unless their type says otherwise.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from tbmjax.twin.estimator import penalty


@dataclass(frozen=True)
class LeapConfig:
    """How sharply leaps are told from moves, and surveys from spikes. A twin says how large a leap is.

    Attributes:
        sharpness: The power with which trust falls off, so that twice a leap's size leaves under 1% of it.
        surest: The largest share of either kind, so that no run of one rules the other out.
    """

    sharpness: int = 8
    surest: float = 0.98


CONFIG = LeapConfig()


def trust(score: Array, leap: float) -> Array:
    """The share of an error of `score` standard deviations that is believed at once. It is a half at `leap`."""
    return 1 / (1 + (score / leap) ** CONFIG.sharpness)


def share_leapt(doubt: Array, variance: Array, leap: float) -> Array:
    """From 0 to 1: how clearly the last reading leapt, given the `variance` of an error."""
    return doubt**2 / (doubt**2 + leap**2 * variance)


def chance_stayed(
    miss: Array, doubt: Array, variance: Array, staying: Float[Array, " equations"], freedom: float
) -> Array:
    """The chance that the leap in `doubt` has stayed.

    Args:
        miss: This reading less what is expected without the leap.
        doubt: The leap.
        variance: Of an error.
        staying: The share of the leaps so far that have stayed.
        freedom: Of Student's t for an error.
    """
    prior_odds = jnp.log(staying / (1 - staying))[None]
    return jax.nn.sigmoid(prior_odds + penalty(miss, variance, freedom) - penalty(miss - doubt, variance, freedom))


def staying_after(
    staying: Float[Array, " equations"], stayed: Array, leapt: Array, memory: float
) -> Float[Array, " equations"]:
    """The share of leaps that stay, over a `memory` of so many, after readings that `leapt` and may have `stayed`."""
    staying += jnp.sum(leapt * (stayed - staying[None]), 0) / memory
    return jnp.clip(staying, 1 - CONFIG.surest, CONFIG.surest)


def suggested(
    covariance: Float[Array, "series equations equations"],
    errors: Array,
    usable: Float[Array, "series equations equations"],
) -> Array:
    """Each error, as the other one that goes with it most closely suggests it: the head's by the tail's.

    Args:
        covariance: Of the errors.
        errors: As far as they are trusted.
        usable: From 0 to 1: how far each equation (second axis) may rely on each error (third axis).
    """
    variance = jnp.diagonal(covariance, axis1=1, axis2=2)[:, None] + 1e-12
    closeness = usable * covariance**2 / variance
    closest = jax.nn.one_hot(jnp.argmax(closeness, 2), errors.shape[1]) * (closeness > 0)
    return jnp.sum(closest * covariance / variance * errors[:, None], 2)
