import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tbmjax import InputError, search
from tbmjax.search.hashing import hashed_uniforms

KEY = jax.random.key(0)


def zdt1(x):
    g = 1 + 9 * jnp.mean(x[1:])
    return jnp.stack([x[0], g * (1 - jnp.sqrt(x[0] / g))])


def above_half(x):
    return 0.5 - x[:1]


@pytest.mark.parametrize("algorithm", ["nsga2", "nsga3", "moead", "agemoea2"])
def test_each_algorithm_reaches_the_known_front_within_a_constraint(algorithm):
    front = search.minimize(
        zdt1,
        np.zeros(6),
        np.ones(6),
        key=KEY,
        algorithm=algorithm,
        population=37,
        generations=250,
        constraints_fn=above_half,
    )
    assert front.x[:, 0].min() >= 0.5 and front.f[:, 0].max() > 0.9
    np.testing.assert_allclose(front.f[:, 1], 1 - np.sqrt(front.f[:, 0]), atol=0.03)
    assert not ((front.f[:, None] <= front.f[None]).all(2) & (front.f[:, None] < front.f[None]).any(2)).any()


def test_a_second_call_compiles_nothing_and_repeats_itself(compiling_nothing):
    first = search.minimize(zdt1, np.zeros(6), np.ones(6), key=KEY, generations=200)
    with compiling_nothing():
        again = search.minimize(zdt1, np.zeros(6), np.ones(6), key=KEY, generations=200)
    np.testing.assert_array_equal(first.x, again.x)
    assert first.hypervolume([1, 1]) == pytest.approx(2 / 3, abs=0.02)


def test_whole_variables_nan_and_the_stop_on_tolerance():
    def objectives(x):
        return jnp.where(
            x[2] > 0.5, jnp.nan, jnp.stack([(x[0] - 3) ** 2 + (x[1] != 2) + x[2], (x[0] - 5) ** 2 + (x[1] != 2) + x[2]])
        )

    front = search.minimize(
        objectives, [0, 0, 0], [9, 4, 1], key=KEY, kinds=["integer", "categorical", "real"], tolerance=1e-3
    )
    assert set(front.x[:, 0]) == {3, 4, 5} and set(front.x[:, 1]) == {2} and front.generations < 1000
    assert front.pick()[0][0] == 4


def test_many_problems_in_one_call():
    centres = np.array([0.2, 0.5, 0.8])
    fronts = search.minimize_many(
        lambda x, centre: (x - centre) ** 2, [0], [1], key=KEY, args=(centres,), algorithm="ga", generations=40
    )
    np.testing.assert_allclose([front.x[0, 0] for front in fronts], centres, atol=0.01)


def test_ask_and_tell():
    strategy = search.NSGA2(20, jnp.zeros(4), lower=0, upper=1)
    params, members = strategy.default_params, jax.random.uniform(KEY, (20, 4))
    state = strategy.init(KEY, members, jax.vmap(zdt1)(members), params)
    start = search.hypervolume(state.fitness, [1, 10])
    for key in jax.random.split(KEY, 30):
        members, state = strategy.ask(key, state, params)
        state, _ = strategy.tell(key, members, jax.vmap(zdt1)(members), state, params)
    assert state.generation_counter == 30 and search.hypervolume(state.fitness, [1, 10]) > max(start, 9.3)


def test_the_genetic_algorithm_finds_a_mask_and_bayesian_optimisation_a_minimum():
    wanted = np.arange(12) % 3 == 0
    best = search.genetic_minimize(
        lambda masks: (masks != wanted).sum(1), [0] * 12, [1] * 12, key=KEY, kinds=["categorical"] * 12, generations=30
    )
    assert best.f == 0
    found = search.bayesian_minimize(
        lambda x: np.sum((x - [0.3, -0.6]) ** 2), [-2, -2], [2, 2], key=KEY, evaluations=25
    )
    assert found.f < 0.01


def test_crossed_bounds_are_refused():
    with pytest.raises(InputError):
        search.minimize(zdt1, [1, 1], [0, 2], key=KEY)


def test_an_objective_that_jax_cannot_trace_is_refused():
    with pytest.raises(InputError, match="cannot trace"):
        search.minimize(lambda x: np.asarray(x), [0, 0], [1, 1], key=KEY)


def test_rounding_at_a_right_angle_keeps_no_poor_member_in_the_first_front():
    from tbmjax.search import ranking

    fitness = jnp.array(
        [[0.0, 1.0], [3 * jnp.cos(jnp.float32(jnp.pi / 2)), 3.0], [0.7, 0.7], [1.0, 0.0], [0.5, 0.9]]
        + [[0.6, 0.8]] * 45
    )
    assert fitness[1, 0] < 0 and ranking.front_ranks(ranking.without_rounding(fitness), jnp.ones(50, bool), 50)[1] > 0


def test_a_variable_closes_in_on_its_bound_beyond_float32s_step_at_one():
    front = search.minimize(lambda x: jnp.mean(x, keepdims=True), [0] * 4, [1] * 4, key=KEY, generations=300)
    assert front.f.max() < 1e-12


def test_bounds_are_needed_and_may_be_shaped_like_a_pytree_solution():
    solution = {"rpm": jnp.zeros(()), "pressure": jnp.zeros((2, 2))}
    with pytest.raises(InputError, match="lower="):
        search.NSGA2(8, solution)
    params = search.NSGA2(8, solution, lower=-1, upper={"rpm": 3, "pressure": [10, 20]}).default_params
    assert params.upper.tolist() == [10, 20, 10, 20, 3] and params.lower.tolist() == [-1] * 5
    with pytest.raises(InputError, match="5 numbers"):
        search.NSGA2(8, solution, lower=0, upper={"rpm": 3})


def test_near_seeds_give_different_numbers_and_not_the_same_in_another_order():
    streams = [hashed_uniforms(jnp.array(seed, jnp.uint32), (1024,)) for seed in ((0, 0), (1, 0), (0, 1), (1, 1))]
    assert len(np.unique(streams)) > 4080


def test_a_front_draws_itself():
    f = np.array([[0.0, 1.0], [0.4, 0.4], [1.0, 0.0]])
    front = search.Front(f, f, 1, 0.0, f[0])
    assert front.plot().axes[0].lines[1].get_xydata().tolist() == [[0.4, 0.4]] and front._repr_png_()


def test_without_crossover_and_mutation_no_generation_improves_on_the_first():
    def best(generations, **operators):
        options = {"key": jax.random.key(0), "generations": generations, "operators": operators}
        return search.minimize(jnp.square, [-1], [1], **options).f.min()

    still = {"crossover_rate": 0.0, "mutation_rate": 0.0}
    assert best(30, **still) == best(1, **still) > 10 * best(30, crossover_rate=0.9, mutation_rate=0.9)
