import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tbmjax.twin.excavation import Excavation, Reading
from tbmjax.twin.rises import Ring, RiseTest


def readings(loads, conditions):
    return Reading(loads, conditions, np.zeros(loads.shape, bool), np.zeros(loads.shape[:-1], bool))


def test_the_twin_learns_an_exponent_and_its_intervals_hold():
    rng = np.random.default_rng(0)
    conditions = np.full((600, 6), np.nan)
    conditions[:, 2] = rng.normal(5, 0.2, 600)
    loads = 0.8 * conditions[:, 2:3] + rng.normal(0, 0.03, (600, 4))
    twin = Excavation()

    def step(state, reading):
        return twin.update(state, reading)[0], twin.forecast(state, reading.conditions)

    state, (mean, spread) = jax.lax.scan(step, twin.init(), readings(loads, conditions))
    np.testing.assert_allclose(state.belief.mean[:, 4], 0.8, atol=0.05)
    assert np.mean(np.abs(loads - mean)[300:] < 1.645 * spread[300:]) == pytest.approx(0.9, abs=0.07)


def test_many_drives_map_as_one_by_one_and_scores_have_gradients():
    loads = np.random.default_rng(0).normal(0, 0.03, (3, 80, 4)).astype("f")
    loads[1, 50:] += 0.5
    loads[:, :, 2] = np.nan
    test = RiseTest()

    def walk(loads):
        ring = Ring(readings(loads, jnp.zeros((80, 6))), jnp.arange(80) > 12, jnp.zeros(80, bool))
        return test.walk(test.init(), ring)[1]

    mapped = jax.vmap(walk)(loads)
    assert (mapped.score > mapped.threshold).any(1).tolist() == [False, True, False]
    np.testing.assert_allclose(mapped.score[1], walk(loads[1]).score, rtol=1e-3, atol=1e-3)
    slope = jax.grad(lambda loads: walk(loads).score[53])(loads[1])
    assert np.isfinite(slope).all() and slope[53, 0] > 0 and not slope[54:].any()
