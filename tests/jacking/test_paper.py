import numpy as np
import pytest

from tbmjax import learn, simulate
from tbmjax.jacking import paper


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
