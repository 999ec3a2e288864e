from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tbmjax import posture
from tbmjax.posture.paper import pipelines, selection


@pytest.fixture(scope="module")
def log(rings):
    return rings.select(slice(200))


@pytest.fixture(scope="module")
def model(log):
    return posture.paper.fit(log, population=4, generations=1, steps=100)


@pytest.mark.parametrize("kind", ["mlp", "svr", "boosting"])
def test_the_selection_keeps_the_input_that_matters_and_scores_a_free_run(kind):
    x = np.random.default_rng(0).uniform(-0.5, 0.5, (200, 3))
    y = x[:, 1]
    cases = pipelines.Cases(np.column_stack([x, np.roll(y, 1)]), y, np.ones(200, bool))
    found = selection.select(kind, cases, pipelines.Budget(8, 2, steps=200, trees=30))
    path = [y[149]]
    for row in x[150:]:
        path.append(found.pipeline(np.append(row, path[-1])[None])[0])
    assert found.history[-1] == pytest.approx(1 - np.mean((path[1:] - y[150:]) ** 2) / y[150:].var(), abs=1e-5)
    assert found.mask[1] and found.history[-1] > 0.5


def test_each_model_sees_only_its_own_deviation_and_a_free_run_none_after_its_start(log, model):
    inputs = posture.paper.Inputs.of(log)
    rows = np.arange(150, 160)
    x = inputs.at(rows, rows)
    moved = model.with_all_inputs().step(x, inputs.deviations[rows] + [0, 5, 0, 0])
    changed = moved != model.with_all_inputs().step(x, inputs.deviations[rows])
    assert changed.any(0).tolist() == [False, True, False, False]
    spoilt = replace(inputs, deviations=np.where(np.arange(200)[:, None] < 150, inputs.deviations, 99.0))
    np.testing.assert_array_equal(model.run_free(inputs, 150), model.run_free(spoilt, 150))


def test_the_controller_reads_all_inputs_and_moves_only_beyond_the_limit_on_a_grid_over_the_whole_range(log, model):
    controller = model.with_all_inputs()
    assert all(one.mask.all() for one in controller.selected) and not all(one.mask.all() for one in model.selected)
    logged = log.logged(log.family("jack_pressure"))[1:]

    def advised(limit):
        limits = log.project.limits.model_copy(update={"deviation_mm": limit})
        return pd.Series(controller.advise(replace(log, project=log.project.model_copy(update={"limits": limits}))))

    np.testing.assert_allclose(advised(500.0), logged.iloc[-1])
    settings = advised(0.1)
    steps = (50 * (settings - logged.min()) / (logged.max() - logged.min()))[~np.isclose(settings, logged.iloc[-1])]
    assert len(steps) and np.allclose(steps, steps.round()) and steps.round().between(0, 50).all()


def test_a_controlled_run_keeps_its_own_settings_and_never_reads_the_crews_later_ones(log, model):
    controller = model.with_all_inputs()
    inputs = posture.paper.Inputs.of(log)
    names = log.family("jack_pressure")
    columns = inputs.names.get_indexer(names).tolist()
    held, _ = controller.run_controlled(inputs, 190, columns, 500.0)
    assert (held[:, columns] == inputs.known[names].iloc[189].to_numpy()).all()

    x, path = controller.run_controlled(inputs, 190, columns, 0.1)
    assert (x[:, columns] != held[:, columns]).any()
    begun = held[1].copy()
    begun[columns] = x[0, columns]
    np.testing.assert_array_equal(x[1], controller.control(begun, path[0], columns, 0.1))
    spoilt = inputs.known.copy()
    spoilt.iloc[190:, columns] = 0.0
    np.testing.assert_array_equal(controller.run_controlled(replace(inputs, known=spoilt), 190, columns, 0.1)[1], path)


def test_rows_are_averaged_over_ten_minutes_and_geology_spans_three_diameters(drive, log):
    stream = drive.log("stream.csv").select(slice(2000))
    inputs = posture.paper.Inputs.on_clock(stream)
    periods = stream.data.groupby(stream["time"] // 600)
    np.testing.assert_allclose(inputs.measured.thrust, periods.thrust.mean())
    np.testing.assert_allclose(inputs.deviations[:, 0], 1e3 * periods.head_horizontal.last())
    assert np.allclose(posture.paper.geology_features(log).filter(like="thickness").sum(axis=1), 3 * 6.7)
