import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares, lsq_linear

from tbmjax import plan
from tbmjax.plan import keys, steering

ANGLES = np.radians([0, 90, 180, 270])
JACKS = plan.Actuators.of(ANGLES, np.full(4, 0.25), 20.0, 200.0, 15.0)
nearest = jax.jit(JACKS.nearest)
best_moves = jax.jit(steering.best_moves)


def test_with_stiff_limits_it_finds_the_bounded_least_squares():
    rng = np.random.default_rng(0)
    matrix, wanted = rng.normal(size=(12, 4)), 4 * rng.normal(size=12)

    def residuals(x):
        return jnp.concatenate([matrix @ x - wanted, 100 * plan.excess(x, -0.5, 0.5)])

    expected = lsq_linear(matrix, wanted, bounds=(-0.5, 0.5))
    assert expected.active_mask.any()
    np.testing.assert_allclose(plan.solve(residuals, jnp.zeros(4))[0], expected.x, atol=0.01)


@given(st.lists(st.floats(25, 195), min_size=4, max_size=4), st.floats(-80, 80), st.floats(-80, 80))
def test_pressures_stay_within_the_limits_at_the_same_thrust(current, right, up):
    current = np.array(current)
    found = np.asarray(nearest(current, JACKS.wanted(current, np.array([right, up]))))
    assert found.min() >= 20 - 1e-3 and found.max() <= 200 + 1e-3 and np.abs(found - current).max() <= 15 + 1e-3
    assert found.mean() == pytest.approx(current.mean(), abs=1e-3)


def problem(offset, variance=1.0):
    """A shield whose head and tail both move 0.2 mm a ring for each bar."""
    rings = steering.CONFIG.rings
    response = 0.2 * np.arange(1, rings + 1)[:, None, None] * np.ones((rings, 2, 2))
    now = np.array([offset, [0.0, 0.0]])
    policy = steering.Policy(JACKS, 5.0, 5.0, 30.0)
    held = np.broadcast_to(now, (rings, 2, 2))
    return steering.Problem(
        now, held, variance, steering.move_effect(response), 3.0, np.zeros(2), np.full(4, 100.0), policy
    )


def test_the_tail_counts_as_much_as_the_head():
    by_head, by_tail, opposed = (best_moves(problem(offset)) for offset in ([20.0, 0.0], [0.0, 20.0], [20.0, -20.0]))
    np.testing.assert_allclose(by_head, by_tail, atol=1e-3)
    assert by_head[0, 0] < 0 and not by_head[:, 1].any() and not opposed.any()


def test_a_gain_within_the_uncertainty_keeps_the_pressures():
    assert best_moves(problem([2.0, 2.0], variance=1.0)).any()
    assert not best_moves(problem([2.0, 2.0], variance=400.0)).any()


def test_far_from_the_line_the_step_limit_binds_and_the_head_returns_no_faster_than_allowed():
    far = problem([150.0, 150.0])
    far = far._replace(policy=far.policy._replace(actuators=JACKS._replace(step=np.full(4, 5.0))))
    moves = best_moves(far)
    found = steering.plan_of(far, moves)
    assert found.at_step.tolist() == [False, True, False, True]
    np.testing.assert_allclose(found.pressure, [100, 105, 100, 95], atol=1e-3)
    assert np.abs(np.diff(steering.course(far, moves)[:, 0, 0])).max() < 5


def test_runs_of_keys_are_every_sequence_of_shifts():
    runs = keys.Rules.runs_of([2, 5])
    assert runs.shape == (2, 8, 4) and set(np.diff(runs, prepend=0).ravel()) == {2, 5}
    assert len(np.unique(runs.reshape(-1, 4), axis=0)) == 16 and (runs[1, :, 0] == 5).all()


def test_plans_among_tight_limits_reach_the_least_cost():
    """Full Gauss-Newton steps can go round in a circle there."""
    rng = np.random.default_rng(0)
    start = np.zeros((len(steering.CONFIG.blocks), 2))
    residual_fn = jax.jit(lambda flat, case: steering.residuals(case, flat.reshape(start.shape)))
    slopes_fn = jax.jit(jax.jacfwd(residual_fn))
    cost_fn = jax.jit(lambda case: plan.solve(lambda moves: steering.residuals(case, moves), start)[1])
    for _ in range(40):
        case = problem([0.0, 0.0])._replace(current=rng.uniform(20, 30, 4), move_cost=rng.uniform(0.3, 3))
        case = case._replace(held=np.cumsum(np.cumsum(rng.normal(0, 2, case.held.shape), 0), 0))
        reference = least_squares(residual_fn, start.ravel(), slopes_fn, args=(case,))
        assert cost_fn(case) < 1.001 * 2 * reference.cost


def test_the_front_runs_from_no_change_to_the_whole_plan_and_hardly_moves_with_rounding():
    far = problem([20.0, 20.0])
    moves = np.asarray(best_moves(far))
    shares, found = steering.front(far, moves)
    assert found[:, 2].min() == 0 and shares[found[:, 0].argmin(), 0] == 1
    np.testing.assert_allclose(steering.front(far, 1.0001 * moves)[1], found, atol=0.01)


@pytest.mark.parametrize("start", [5, 1e4])
def test_a_step_into_nan_is_cut_short(start):
    found, cost = plan.solve(lambda x: jnp.log(x / 0.1), np.array([start]))
    assert found[0] == pytest.approx(0.1, abs=1e-3) and cost < 1e-4


def test_a_step_that_is_too_long_at_every_length_is_cut_further():
    found, _ = plan.solve(jnp.arctan, jnp.array([300.0]))
    assert found[0] == pytest.approx(0, abs=1e-3)
