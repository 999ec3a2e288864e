import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tbmjax import Interval
from tbmjax.twin import bank
from tbmjax.twin.jacking import JackingTwin, Reading, Stretch

TWIN = JackingTwin(*jnp.array([0.05, 0.0, 0.0, 0.5, 100.0]))


@pytest.mark.parametrize("steps", [3, 150])
def test_the_drags_variance_is_the_integral_of_the_frictions_however_the_drive_is_cut(steps):
    length = 300 / steps
    unread = Reading(Stretch(length, 10 * length, 0.0), jnp.nan)
    state = jax.lax.scan(lambda state, _: TWIN.update(state, unread), TWIN.init(500.0, 0.0), length=steps)[0]
    places = np.arange(0.5, 300)
    expected = np.sum((10 * 0.5) ** 2 * np.exp(-np.abs(places[:, None] - places) / 100))
    np.testing.assert_allclose([state.belief.mean[1], state.belief.covariance[1, 1]], [3000, expected], rtol=2e-3)


def test_a_forecasts_gradient_by_the_reading_is_that_of_differences():
    @jax.jit
    def ahead(force):
        state, _ = TWIN.update(TWIN.init(500.0, 0.7), Reading(Stretch(0.0, 0.0, 0.0), 520.0))
        state, _ = TWIN.update(state, Reading(Stretch(10.0, 100.0, 0.0), force))
        return TWIN.forecast(state, Stretch(30.0, 300.0, 0.0)).quantile(1.0)

    assert float(jax.grad(ahead)(650.0)) == pytest.approx(float(ahead(652.0) - ahead(648.0)) / 4, rel=0.01)


def test_a_bank_follows_as_its_twins_do_alone_and_forecasts_as_the_one_that_has_all_the_weight():
    twins = bank.BankConfig().twins()
    forces = np.array([620.0, 700.0, 1500.0, 930.0])
    stretches = Stretch(np.full(4, 10.0), np.full(4, 100.0), np.zeros(4))
    states = bank.follow(twins, 500.0, 0.7, Reading(stretches, forces, np.zeros(4)))
    weights = np.tile(np.arange(len(twins.noise)) == 7, (4, 1)).astype(float)
    found = bank.forecast(twins, jax.tree.map(lambda values: values[1:], states), stretches, weights)

    alone = jax.tree.map(lambda values: values[7], twins)
    state = alone.init(500.0, 0.7)
    for force in forces:
        state, _ = jax.jit(JackingTwin.update)(alone, state, Reading(Stretch(10.0, 100.0, 0.0), force))
    expected = Interval.of(alone.forecast(state, Stretch(10.0, 100.0, 0.0)).quantile)
    np.testing.assert_allclose(np.stack(found)[:, -1], expected, rtol=1e-4)
