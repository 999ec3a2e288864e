import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tbmjax.intervals import REACH
from tbmjax.twin import Autoregression, Prior

STEPS = 1500
FEATURES = 11  # two signals with five each, and the setting's coming move
ALLOWED = np.ones((2, FEATURES))
ALLOWED[1, -1] = 0
TWIN = Autoregression(Prior(jnp.zeros((2, FEATURES)), jax.vmap(jnp.diag)(0.3 * ALLOWED), jnp.eye(2)), 1, 1, 1)


@eqx.filter_jit
def walked(readings):
    """Every state, and the forecast from it as the crew steers."""

    def step(state, reading):
        state, _ = TWIN.update(state, reading)
        return state, (state, TWIN.forecast(state, jnp.full((4, 1, 1), jnp.nan)))

    return jax.lax.scan(step, TWIN.init(), readings[:, None])[1]


def last(states):
    return jax.tree.map(lambda values: values[-1], states)


@pytest.fixture(scope="module")
def readings():
    """A unit of the setting moves the output by +0.5 for good, and the crew answers a rise by lowering the setting."""
    rng = np.random.default_rng(0)
    moves = np.zeros((STEPS, 2))
    for step in range(1, STEPS):
        moves[step, 1] = -1.5 * moves[step - 1, 0] + rng.normal()
        moves[step, 0] = 0.8 * moves[step - 1, 0] + 0.5 * moves[step, 1] - 0.4 * moves[step - 1, 1] + rng.normal()
    return moves.cumsum(0)


def test_a_crews_reaction_is_not_taken_for_an_effect(readings):
    plain_slope = np.polyfit(*np.diff(readings, axis=0).T[::-1], 1)[0]
    response = TWIN.step_responses(last(walked(readings)[0]), 2)[:, 0, 0, 0]
    assert plain_slope < 0.3
    np.testing.assert_allclose(response, 0.5, atol=0.1)


def test_the_interval_holds_nine_in_ten_at_each_horizon_and_follows_the_noise(readings):
    rougher = np.vstack([readings[:700], readings[699] + 3 * (readings[700:] - readings[699])])
    path = walked(rougher)[1]
    origins = np.arange(100, STEPS - 4)
    for horizon in (1, 4):
        errors = np.abs(rougher[origins + horizon, 0] - path.mean[origins, horizon - 1, 0, 0])
        assert 0.85 < np.mean(errors < REACH * path.spread[origins, horizon - 1, 0, 0]) < 0.95
    assert float(path.spread[-1, 0, 0, 0] / path.spread[690, 0, 0, 0]) == pytest.approx(3, rel=0.3)


@pytest.mark.parametrize(("rows", "kept"), [(slice(-2, -1), 0), (slice(-2, None), 40)], ids=["a spike", "a survey"])
def test_a_leap_waits_for_the_next_reading(readings, rows, kept):
    leapt = readings.copy()
    leapt[rows, 0] += 40
    shift = walked(leapt)[0].past.level[-2:, 0, 0] - walked(readings)[0].past.level[-2:, 0, 0]
    assert abs(shift[0]) < 2.5 and float(shift[1]) == pytest.approx(kept, abs=1.5)


def test_missing_readings_widen_the_forecast_and_teach_nothing(readings):
    blind = readings.copy()
    blind[-3:, 0] = np.nan
    states, path = walked(blind)
    assert path.spread[-1, 0, 0, 0] > 1.5 * path.spread[-4, 0, 0, 0]
    np.testing.assert_allclose(states.belief.mean[-1, 0], states.belief.mean[-4, 0], atol=1e-3)


def test_only_changes_matter(readings):
    np.testing.assert_allclose(walked(readings + 100)[1].mean[-1], walked(readings)[1].mean[-1] + 100, atol=0.02)


def test_a_survey_moves_the_signal_away_from_where_the_crew_wants_it_but_is_no_move(readings):
    surveyed = readings.copy()
    surveyed[-2:, 0] += 40
    before, after = (last(walked(values)[0]).past for values in (readings, surveyed))
    quick, _, slow = (after.departures - before.departures)[:, 0, 0]
    assert float(slow) == pytest.approx(40, abs=2) and abs(quick) < 2
    assert np.abs(after.moves - before.moves).max() < 4
