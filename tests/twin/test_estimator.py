import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tbmjax.twin import Belief, ErrorSize, estimator

PRIOR = Belief(jnp.zeros(3), 4.0 * jnp.eye(3))


@jax.jit
def fitted(features, readings, freedom):
    return jax.lax.scan(lambda belief, row: estimator.update(belief, *row, 0.25, freedom), PRIOR, (features, readings))[
        0
    ]


def sample(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(200, 3))
    return features, features @ [1.0, -2.0, 0.5] + rng.normal(0, 0.5, 200)


@given(st.integers(0, 1000))
def test_with_normal_noise_it_is_ridge_regression(seed):
    features, readings = sample(seed)
    belief = fitted(features, readings, 1e6)
    covariance = np.linalg.inv(features.T @ features / 0.25 + np.eye(3) / 4)
    np.testing.assert_allclose(belief.mean, covariance @ features.T @ readings / 0.25, atol=1e-3)
    np.testing.assert_allclose(belief.covariance, covariance, atol=1e-5)


@given(st.integers(20, 199), st.floats(30, 1e4))
def test_a_spike_counts_like_a_missing_reading(row, size):
    features, readings = sample(0)
    spiked, missing = readings.copy(), readings.copy()
    spiked[row] += size
    missing[row] = np.nan
    np.testing.assert_allclose(fitted(features, spiked, 5.0).mean, fitted(features, missing, 5.0).mean, atol=0.01)


def test_a_missing_reading_leaves_the_gradient_finite():
    features, readings = sample(0)
    readings[5] = np.nan
    slopes = jax.grad(lambda readings: fitted(features, readings, 5.0).mean[0])(jnp.asarray(readings))
    assert np.isfinite(slopes).all() and slopes[5] == 0 and np.count_nonzero(slopes) == 199


def test_a_belief_relaxes_to_its_prior_and_drifts_as_a_kalman_filter_does():
    sure = Belief(jnp.ones(3), jnp.zeros((3, 3)))
    np.testing.assert_allclose(estimator.relax(sure, PRIOR, 1e-3).covariance, PRIOR.covariance)
    np.testing.assert_allclose(estimator.relax(sure, PRIOR, 1.0).mean, np.exp(-1), rtol=1e-6)
    moved = estimator.drift(PRIOR, jnp.triu(jnp.ones((3, 3))), jnp.eye(3))
    np.testing.assert_allclose(np.diag(moved.covariance), [13.0, 9.0, 5.0])


def test_the_error_size_is_the_mean_square_until_its_memory_is_full():
    size = ErrorSize.of(1.0, worth=1.0)
    for square in (3.0, np.nan, 8.0):
        size = size.following(jnp.array(square), 2.0, 100.0)
    assert float(size.usual) == pytest.approx(4.0) and float(size.recent) == pytest.approx(5.0)


@pytest.mark.parametrize("freedom", [4.0, 5.0, 30.0])
def test_the_penalty_is_students_log_density_with_that_variance(freedom):
    errors = np.array([-9.0, -0.4, 0.0, 2.5])
    student = stats.t(freedom, scale=np.sqrt(3.0 * (freedom - 2) / freedom))
    assert student.var() == pytest.approx(3.0)
    np.testing.assert_allclose(
        estimator.penalty(errors, 3.0, freedom), student.logpdf(0) - student.logpdf(errors), 1e-5
    )
