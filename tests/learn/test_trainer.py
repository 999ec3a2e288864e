import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from flax import nnx

from tbmjax import InputError, learn

X = np.random.default_rng(0).uniform(-1, 1, (200, 2)).astype("f")
LINE = {"x": X, "y": X @ np.array([2, -1], "f") + 0.5}


def law(x):
    return x[:, 0] ** 2 - x[:, 1]


def test_a_physics_term_teaches_what_the_labels_leave_out():
    data, start = {"x": X, "y": np.where(np.arange(200) < 4, law(X), np.nan)}, learn.MLP([2, 16, 1])
    errors = [
        np.abs(
            learn.train(
                start,
                learn.squared_loss,
                data,
                steps=800,
                learning_rate=0.02,
                physics=[learn.Term(learn.ValueLoss(law), weight)],
            ).model(X)[:, 0]
            - law(X)
        ).mean()
        for weight in (0.0, 1.0)
    ]
    assert errors[1] < 0.02 < errors[0] / 3


def test_residual_losses_match_derivatives_by_hand():
    def model(x):
        return (x[:, 0] ** 3 + 5)[:, None]

    batch = {"x": X}
    by_first = np.mean((3 * X[:, 0] ** 2 - 2 * X[:, 0]) ** 2)
    assert learn.ODELoss(law, 0)(model, batch) == pytest.approx(by_first, rel=1e-5)
    assert learn.PDELoss(law)(model, batch) == pytest.approx(by_first + 1, rel=1e-5)
    assert learn.ODELoss(law, 0, order=2)(model, batch) == pytest.approx(np.mean((6 * X[:, 0] - 2) ** 2), rel=1e-5)


def test_gradient_reversal_is_the_identity_forward_and_minus_lambda_backward():
    np.testing.assert_array_equal(learn.reverse_gradient(jnp.asarray(X), 0.7), X)
    np.testing.assert_allclose(jax.grad(lambda x: jnp.sum(3 * learn.reverse_gradient(x, 0.7)))(X), -2.1, rtol=1e-6)


def test_an_ensembles_member_trains_as_it_would_alone():
    members, data = [learn.MLP([2, 8, 1], seed=seed) for seed in range(3)], {"x": X, "y": law(X)}
    ensemble = learn.Ensemble(members)
    together = learn.train(
        ensemble, learn.squared_loss, data, steps=50, batch_size=32, seed=[4, 5, 6], learning_rate=[0.01, 0.02, 0.03]
    )
    alone = learn.train(members[1], learn.squared_loss, data, steps=50, batch_size=32, seed=5, learning_rate=0.02)
    np.testing.assert_allclose(together.model[1](X), alone.model(X), atol=1e-4)


def fit_line(data=LINE, **options):
    return learn.train(learn.MLP([2, 1]), learn.squared_loss, data, **options)


def test_an_optimiser_takes_the_same_steps_as_in_a_loop_by_hand():
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(optax.linear_schedule(0.1, 0.01, 20)))
    weights = np.append(learn.MLP([2, 1]).layers[0].kernel[...], 0).astype("f")
    design = np.column_stack([X, np.ones(200, "f")])
    state = optimizer.init(weights)
    update_fn = jax.jit(optimizer.update)
    for _ in range(20):
        updates, state = update_fn(2 * design.T @ (design @ weights - LINE["y"]) / 200, state)
        weights = weights + np.asarray(updates)
    np.testing.assert_allclose(fit_line(steps=20, optimizer=optimizer).model(X)[:, 0], design @ weights, atol=1e-4)


def test_lbfgs_solves_least_squares_and_stays_there():
    trained = fit_line(steps=100, optimizer=optax.lbfgs())
    np.testing.assert_allclose(trained.model.layers[0].kernel[...].ravel(), [2, -1], atol=1e-4)


def test_validation_keeps_the_best_weights_and_stops_early():
    # On its way to the line, the model passes nearest to one of half the slope.
    validation = {"x": X, "y": LINE["y"] / 2}
    trained = fit_line(steps=5000, learning_rate=0.01, validation=validation, patience=50)
    history = trained.history
    assert len(history) == trained.best_step + 50 and history.validation.idxmin() == trained.best_step
    assert learn.squared_loss(trained.model, validation) == pytest.approx(history.validation.min(), rel=1e-4)
    assert trained._repr_png_().startswith(b"\x89PNG")


class Noisy(nnx.Module):
    def __init__(self, seed=0):
        rng = np.random.default_rng(seed)
        self.first = learn.Dense(2, 8, rng)
        self.norm = nnx.BatchNorm(8, rngs=nnx.Rngs(seed))
        self.dropout = nnx.Dropout(0.1, rngs=nnx.Rngs(seed))
        self.last = learn.Dense(8, 1, rng)

    def __call__(self, x):
        return self.last(self.dropout(jnp.tanh(self.norm(self.first(x)))))


def test_resuming_equals_one_longer_run_with_dropout_batch_norm_and_drawn_points(compiling_nothing, capsys):
    slope = learn.Term(learn.ODELoss(law, 0), points=lambda key: jax.random.uniform(key, (16, 2)))
    options = {"batch_size": 32, "physics": [slope], "balance": True, "validation": LINE, "learning_rate": 0.01}
    whole = learn.train(Noisy(), learn.squared_loss, LINE, steps=300, **options)
    with compiling_nothing():
        part = learn.train(Noisy(), learn.squared_loss, LINE, steps=130, total_steps=300, progress=True, **options)
        rest = learn.train(Noisy(), learn.squared_loss, LINE, steps=170, total_steps=300, resume=part, **options)
    pd.testing.assert_frame_equal(rest.history, whole.history)
    np.testing.assert_array_equal(rest.model(X), whole.model(X))
    np.testing.assert_array_equal(whole.model(X), whole.model(X))
    assert "130/130" in capsys.readouterr().err


def test_a_physical_parameter_is_learned_in_any_unit():
    def theory(x, parameters):
        return parameters["stiffness"] / 4000 * x[:, 0] - x[:, 1] + 0.5

    points = np.random.default_rng(1).uniform(-3, 3, (50, 2))
    term = learn.Term(learn.ValueLoss(theory), points=points, name="theory")
    trained = fit_line(steps=1500, learning_rate=0.03, physics=[term], parameters={"stiffness": 3000.0})
    assert trained.parameters["stiffness"] == pytest.approx(8000, rel=0.01)
    np.testing.assert_allclose(trained.losses, trained.terms["squared_loss"] + trained.terms["theory"], 1e-4, 1e-9)


def test_balancing_evens_out_a_term_in_other_units():
    def magnified(model, batch):
        return 1000 * learn.squared_loss(model, batch)

    weights = fit_line(steps=20, physics=[learn.Term(magnified)], balance=True).weights
    assert weights["squared_loss"] / weights["magnified"] == pytest.approx(1000, rel=1e-3)


def test_dataframes_are_matched_by_label():
    x = pd.DataFrame(X.copy(), columns=["a", "b"])
    y = pd.Series(LINE["y"])
    trained = fit_line({"x": x, "y": y}, steps=500, learning_rate=0.05, validation={"x": x[["b", "a"]], "y": y})
    assert trained.history.validation.min() < 1e-6
    with pytest.raises(InputError, match="different orders"):
        fit_line({"x": x, "y": y[::-1]}, steps=1)
    x.loc[7, "b"] = np.nan
    with pytest.raises(InputError, match="row 7, column 'b'"):
        fit_line({"x": x, "y": y}, steps=1)


def test_a_run_that_goes_wrong_says_so():
    with pytest.raises(InputError, match="Lower the learning rate"):
        fit_line(steps=300, optimizer=optax.sgd(10.0))
    with pytest.warns(RuntimeWarning, match="loss rose"):
        fit_line(steps=100, optimizer=optax.scale_by_adam())
    gappy = {"x": X, "force": np.where(np.arange(200) == 3, np.nan, 1.0)}
    with pytest.raises(InputError, match=r"NaN in data\['force'\]"):
        learn.train(
            learn.MLP([2, 1]), lambda model, b: jnp.mean((model(b["x"])[:, 0] - b["force"]) ** 2), gappy, steps=5
        )
    with pytest.raises(InputError, match="default optimiser"):
        fit_line(steps=1, optimizer=optax.adam(0.1), learning_rate=0.1)


@pytest.mark.parametrize("loss_fn", [learn.ValueLoss(jnp.transpose), learn.PDELoss(jnp.transpose)])
def test_a_transposed_target_is_refused(loss_fn):
    with pytest.raises(InputError, match=r"\(2, 200\)"):
        loss_fn(lambda x: x, {"x": X})


def test_a_sweep_takes_dropout_marks_divergence_and_notices_an_edited_loss(tmp_path):
    def swept(factor):
        def loss_fn(model, batch):
            return factor * learn.squared_loss(model, batch)

        return learn.sweep(Noisy, loss_fn, LINE, {"learning_rate": [0.03, 1e30]}, steps=200, checkpoint=tmp_path)

    first = swept(1.0)
    assert first.table.loss[0] < 0.1 and np.isnan(first.table.loss[1]) and "1 of 2" in first.warnings[0]
    assert learn.squared_loss(first.models[0], LINE) == pytest.approx(first.table.loss[0], rel=1e-3)
    pd.testing.assert_frame_equal(swept(1.0).table, first.table)
    assert len(list(tmp_path.iterdir())) == 1
    assert swept(100.0).table.loss[0] == pytest.approx(100 * first.table.loss[0], rel=0.2)


def test_data_without_a_single_label_are_refused_unless_a_term_teaches():
    unlabelled = {"x": X, "y": np.full(len(X), np.nan)}
    with pytest.raises(InputError, match="Every label"):
        learn.train(learn.MLP([2, 1]), learn.squared_loss, unlabelled, steps=5)
    physics = [learn.Term(learn.ValueLoss(law))]
    losses = learn.train(learn.MLP([2, 1]), learn.squared_loss, unlabelled, physics=physics, steps=5).losses
    assert losses[-1] < losses[0]


def test_a_parameter_that_no_term_reads_is_not_passed_off_as_learned():
    physics = [learn.Term(learn.ValueLoss(lambda x, parameters: parameters["slope"] * x[:, 0]))]
    parameters = {"slope": 3.0, "forgotten": 5.0}
    with pytest.warns(RuntimeWarning, match="forgotten"):
        trained = learn.train(
            learn.MLP([2, 1]), learn.squared_loss, LINE, physics=physics, parameters=parameters, steps=5
        )
    assert len(trained.warnings) == 1


def test_an_ensemble_refuses_members_that_it_would_run_as_the_first():
    with pytest.raises(InputError, match="Member 1"):
        learn.Ensemble([learn.MLP([2, 4, 1]), learn.MLP([2, 4, 1], activation=jax.nn.relu)])
    with pytest.raises(InputError, match="Member 1"):
        learn.Ensemble([nnx.Dropout(rate, rngs=nnx.Rngs(0)) for rate in (0.1, 0.5)])
    alike = [learn.MLP([2, 4, 1], seed=seed, activation=lambda x: x**2) for seed in range(2)]
    assert learn.Ensemble(alike)(X)[1] == pytest.approx(np.asarray(alike[1](X)), abs=1e-5)


def test_terms_that_share_the_models_outputs_train_as_those_that_call_it_themselves():
    calls = []

    def counted(x):
        calls.append(x.shape)
        return jnp.tanh(x)

    def own_loss(model, batch):
        predicted = model(batch["x"])[:, 0]
        return jnp.mean((predicted - batch["y"]) ** 2) + 0.5 * jnp.mean((predicted - law(batch["x"])) ** 2)

    start = learn.MLP([2, 8, 1], activation=counted)
    physics = [learn.Term(learn.ValueLoss(law), 0.5)]
    shared = learn.train(start, learn.squared_loss, LINE, steps=20, physics=physics, retrace=False)
    assert len(calls) == 1
    np.testing.assert_allclose(shared.losses, learn.train(start, own_loss, LINE, steps=20).losses, rtol=1e-4)


def test_a_wrapper_that_changes_the_batch_is_not_given_the_outputs_of_the_unchanged_one():
    @functools.wraps(learn.squared_loss)
    def magnified(model, batch, **named):
        return learn.squared_loss(model, batch | {"x": 10 * batch["x"]}, **named)

    start = learn.MLP([2, 8, 1])
    trained = learn.train(start, learn.squared_loss, LINE, steps=1, physics=[learn.Term(magnified, name="wide")])
    np.testing.assert_allclose(trained.terms["wide"][0], np.mean((start(10 * X)[:, 0] - LINE["y"]) ** 2), rtol=1e-4)
