import numpy as np
import pytest

from tbmjax import jacking, learn, simulate
from tbmjax.jacking import paper
from tbmjax.jacking.paper.pool import histories


@pytest.fixture(scope="module")
def drives():
    return paper.drives_of(simulate.jacking_sections(0)[:2])


def test_the_lstm_trains_on_consecutive_rows_of_one_drive_when_the_pool_has_gaps(drives):
    pool = paper.Pool.of([drive.only(np.arange(0, len(drive.x), 3)) for drive in drives])
    distances = pool.x_scaler.undo(pool.data["history"])[..., -2]
    steps = np.diff(distances)
    assert np.diff(distances[:, -1]).max() > 8
    assert np.all(np.isclose(steps, 3.0, atol=0.1) | np.isclose(steps, 0.0))
    assert np.isclose(steps[distances[:, -1] > 16], 3.0, atol=0.1).all()
    np.testing.assert_allclose(pool.data["history"][:, -1], pool.data["x"])


def test_every_network_trains_by_one_recipe_with_one_regressor(drives, monkeypatch):
    calls = []

    def record(*tables, recipe, steps, architecture, **others):
        calls.append((recipe, steps, architecture.head_fn))
        raise InterruptedError

    monkeypatch.setattr(learn, "adapt", record)
    pool = paper.Pool.of(drives)
    for name in (*paper.VARIANTS, "cnn", "mlp", "lstm"):
        with pytest.raises(InterruptedError):
            paper.fit(pool, name, steps=7)
    assert len(calls) == 7
    assert len(set(calls)) == 1


@pytest.mark.parametrize("horizon", [0, 10])
def test_the_lstm_is_scored_with_the_true_earlier_rows(monkeypatch, horizon):
    def oldest_distance(x):
        return histories(x)[:, 0, -2]

    monkeypatch.setattr(paper, "fit", lambda pool, name, seed: oldest_distance)
    log = simulate.jacking_sections(0)[0]
    found = jacking.evaluate(log, horizons=[horizon], start=10, methods="lstm").predictions
    found = found[found.model == "lstm"]
    distance = paper.drives_of([log])[0].readings.distance
    np.testing.assert_allclose(found.predicted, distance[found.row - 4])


def test_a_forecasts_history_ends_at_its_origin(drives):
    history = drives[0].histories_at(np.array([12]), np.array([8]), 10)[0]
    np.testing.assert_array_equal(history[:, :-2], drives[0].x[4:9, :-2])
