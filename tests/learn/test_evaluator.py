import numpy as np
import pandas as pd
import pytest

from tbmjax import learn


def test_intervals_cover_nine_in_ten_of_a_random_walk():
    walk = pd.DataFrame({"x": np.cumsum(np.random.default_rng(1).standard_t(4, 4000))})
    found = learn.walk_forward(walk, {}, horizons=[1, 5], start=1000)
    assert found.measured.between(found.lower, found.upper).groupby(found.horizon).mean().between(0.88, 0.93).all()
    np.testing.assert_array_equal(found.query("horizon == 5").predicted, walk.x[995:-5])


@pytest.mark.parametrize("scaler_fn", [learn.Scaler.standard, learn.Scaler.min_max])
def test_a_column_that_differs_only_by_rounding_scales_to_zero(scaler_fn):
    values = np.column_stack([np.resize([9600.1, np.nextafter(9600.1, 1e4)], 50_000), np.arange(50_000)])
    scaled = scaler_fn(values)(values)
    assert np.abs(scaled[:, 0]).max() < 1e-6 and np.ptp(scaled[:, 1]) >= 1


def test_scores_by_hand():
    found = learn.scores([10, 20, 30], [13, 23, 33])
    assert found == pytest.approx({"mae": 3, "rmse": 3, "r2": 1 - 9 / (200 / 3), "vaf": 1, "a20": 2 / 3})
