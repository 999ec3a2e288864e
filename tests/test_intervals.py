import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tbmjax import Interval

sizes = st.floats(0.01, 100)


@given(st.floats(-100, 100), sizes, st.floats(-4, 4))
def test_a_normal_interval_and_its_chances_are_scipys(mean, spread, score):
    found, normal = Interval.normal(mean, spread), stats.norm(mean, spread)
    np.testing.assert_allclose(found, normal.ppf([0.5, 0.05, 0.95]), atol=1e-9)
    assert found.chance_above(mean + score * spread) == pytest.approx(normal.sf(mean + score * spread), abs=1e-4)


@given(sizes, sizes)
def test_the_chances_agree_with_the_ends_however_skewed(below, above):
    found = Interval(7.0, 7.0 - below, 7.0 + above)
    np.testing.assert_allclose(found.chance_above(np.array(found)), [0.5, 0.95, 0.05], atol=1e-9)


def test_draws_give_the_percentiles_and_nearly_the_chances_of_a_skewed_distribution():
    """The least gap of a ring whose offset is unsure: the mean gap less a Rayleigh variable."""
    offset = stats.rayleigh(scale=3.0)
    found = Interval.of_draws(30 - offset.rvs(200_000, random_state=0))
    np.testing.assert_allclose(found, 30 - offset.ppf([0.5, 0.95, 0.05]), atol=0.03)
    limits = np.linspace(15, 30, 31)
    error = np.abs(1 - found.chance_above(limits) - offset.sf(30 - limits))
    assert error[limits < found.predicted].max() < 0.02 and error.max() < 0.05


def test_the_other_sign_swaps_the_ends():
    assert Interval(2.0, 1.0, 5.0).mapped(lambda value: -10 * value) == (-20.0, -50.0, -10.0)


def test_a_certain_value_is_above_a_limit_or_not():
    assert Interval.normal(3.0, 0.0).chance_above(np.array([2.9, 3.1])).tolist() == [1.0, 0.0]
