"""The one estimator: a Kalman filter whose readings have heavy tails, and whose error size follows the drive.

A twin keeps a `Belief` about some coefficients and an `ErrorSize`. For each reading it lets the belief `relax` or
`drift`, and then calls `update` with the features that the coefficients multiply. All is pure, and works under jit,
vmap and grad.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float


class Belief(NamedTuple):
    """A normal distribution of coefficients."""

    mean: Float[Array, " coefficients"]
    covariance: Float[Array, "coefficients coefficients"]


class Innovation(NamedTuple):
    """How a reading differs from what was expected.

    Attributes:
        error: The reading less the expectation; 0 for a missing reading.
        variance: What its square was expected to be, from the noise and from the doubt in the coefficients.
    """

    error: Array
    variance: Array

    @property
    def score(self) -> Array:
        """The error in standard deviations."""
        return self.error / jnp.sqrt(self.variance)


class ErrorSize(NamedTuple):
    """The running variance of errors, or their running covariance. Arrays have any one shape.

    Attributes:
        recent, usual: With a short and with a long memory.
        readings: How many they rest on, with what the first guess is worth.
    """

    recent: Array
    usual: Array
    readings: Array

    @classmethod
    def of(cls, variance: ArrayLike, worth: float = 3.0) -> "ErrorSize":
        """From a first guess of the `variance` that is `worth` so many readings."""
        variance = jnp.asarray(variance, float)
        return cls(variance, variance, jnp.full_like(variance, worth))

    @property
    def variance(self) -> Array:
        """Rough and calm spells come and go, so the next error is expected halfway between the two."""
        return (self.recent + self.usual) / 2

    def following(self, square: Array, recent_memory: float, usual_memory: float) -> "ErrorSize":
        """The size after one more error.

        Args:
            square: Its square, or a product of errors. NaN leaves the size as it is.
            recent_memory: The readings over which the recent size is a mean.
            usual_memory: Likewise for the usual size.
        """
        read = ~jnp.isnan(square)
        count = self.readings + read

        def moved(mean: Array, memory: float) -> Array:
            return mean + read * (jnp.where(read, square, 0.0) - mean) / jnp.minimum(count, memory)

        return ErrorSize(moved(self.recent, recent_memory), moved(self.usual, usual_memory), count)


def penalty(error: ArrayLike, variance: ArrayLike, freedom: float) -> Array:
    """By how much an `error` is less likely than none, as a logarithm, under the t distribution that `update` assumes.

    Args:
        error: A reading less its expectation.
        variance: Of such errors.
        freedom: The degrees of freedom, above 2.
    """
    return (freedom + 1) / 2 * jnp.log1p(jnp.square(error) / variance / (freedom - 2))


def capped(innovation: Innovation, most: float) -> Array:
    """The error, limited to `most` standard deviations, so that one spike cannot blow up an `ErrorSize`."""
    limit = most * jnp.sqrt(innovation.variance)
    return jnp.clip(innovation.error, -limit, limit)


def relax(belief: Belief, prior: Belief, memory: ArrayLike) -> Belief:
    """One step on, for coefficients that wander within their `prior` and lose their past over `memory` steps."""
    keep = jnp.exp(-1 / memory)
    return Belief(
        prior.mean + keep * (belief.mean - prior.mean),
        prior.covariance + keep**2 * (belief.covariance - prior.covariance),
    )


def drift(
    belief: Belief,
    transition: Float[Array, "coefficients coefficients"],
    noise: Float[Array, "coefficients coefficients"],
) -> Belief:
    """One step on, for coefficients that move as x ← transition·x + w, where w has the covariance `noise`."""
    moved = jnp.matmul(transition, belief.covariance, precision="highest")
    covariance = jnp.matmul(moved, transition.T, precision="highest") + noise
    return Belief(jnp.sum(transition * belief.mean[None], 1), (covariance + covariance.T) / 2)


def expect(belief: Belief, features: Float[Array, " coefficients"]) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """The mean of features·coefficients, and its variance from the doubt in them."""
    shared = jnp.matmul(belief.covariance, features, precision="highest")
    return jnp.sum(belief.mean * features), jnp.maximum(jnp.sum(shared * features), 0.0)


def update(
    belief: Belief, features: Float[Array, " coefficients"], reading: ArrayLike, noise: ArrayLike, freedom: float = 5.0
) -> tuple[Belief, Innovation]:
    """Take in one reading of features·coefficients.

    The noise is Student's t: the further a reading lies out, the less it counts, so a spike changes next to nothing.

    Args:
        belief: Before the reading.
        features: What the coefficients multiply.
        reading: NaN if it is missing or doubted; the belief then stays as it is.
        noise: The variance of the reading's own error, above 0.
        freedom: The t distribution's degrees of freedom, above 2. Many make it normal.

    Returns:
        The belief after the reading, and how the reading differed from what was expected.
    """
    read = ~jnp.isnan(reading)
    shared = jnp.matmul(belief.covariance, features, precision="highest")
    doubt = jnp.maximum(jnp.sum(shared * features), 0.0)
    error = jnp.where(read, jnp.where(read, reading, 0.0) - jnp.sum(belief.mean * features), 0.0)

    scale_squared = noise * (freedom - 2) / freedom
    weight = (freedom + 1) / (freedom + error**2 / (scale_squared + doubt))
    gain = read / (doubt + scale_squared / weight)
    updated = Belief(belief.mean + gain * error * shared, belief.covariance - gain * jnp.outer(shared, shared))
    return updated, Innovation(error, doubt + noise)
