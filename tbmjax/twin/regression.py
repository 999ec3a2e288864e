"""Linear regression: of all rows at once, or by the estimator row by row."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tbmjax.twin import estimator
from tbmjax.twin.estimator import Belief
from tbmjax.twin.walking import walk


def linear_fit(
    features: Float[np.ndarray, "rows features"],
    readings: Float[np.ndarray, " rows"],
    precision: Float[np.ndarray, " features"],
) -> tuple[Float[np.ndarray, " features"], Float[np.ndarray, " features"]]:
    """Least squares, with the coefficients' standard errors for readings whose own variance is 1.

    Args:
        features: What the coefficients multiply.
        readings: What that is to give.
        precision: Of each coefficient's prior about 0. It is above 0, however little, so that there is one answer.
    """
    covariance = np.linalg.inv(features.T @ features + np.diag(precision))
    return covariance @ features.T @ readings, np.sqrt(np.diag(covariance))


def _take_in(_: None, belief: Belief, row: tuple[Array, Array, Array]) -> tuple[Belief, Array]:
    after, _innovation = estimator.update(belief, *row)
    return after, belief.mean


def running_coefficients(
    features: Float[np.ndarray, "rows features"],
    readings: Float[np.ndarray, " rows"],
    noise: Float[np.ndarray, " rows"],
    prior_spread: float,
) -> Float[np.ndarray, "rows features"]:
    """The coefficients as they were known before each row.

    Args:
        features: What the coefficients multiply.
        readings: What that is to give; NaN for none.
        noise: The variance of each reading's own error.
        prior_spread: The standard deviation of a coefficient about 0 before any row.
    """
    count = features.shape[1]
    prior = Belief(jnp.asarray(np.zeros(count)), jnp.asarray(prior_spread**2 * np.eye(count)))
    _, coefficients = walk(_take_in, None, prior, (features, readings, noise))
    return coefficients.astype(float)
