import numpy as np
from scipy import stats

from tbmjax.twin.regression import linear_fit, running_coefficients
from tbmjax.twin.walking import BLOCK, each_row

RNG = np.random.default_rng(0)


def test_the_coefficients_are_found_despite_spikes_and_never_from_their_own_row():
    features = RNG.normal(size=(BLOCK + 44, 2))
    readings = features @ [0.5, -0.2] + RNG.normal(0, 0.05, len(features))
    readings[10::25] += 30
    noise = np.full(len(features), 0.05**2)
    found = running_coefficients(features, readings, noise, 1.0)
    np.testing.assert_allclose(found[-1], [0.5, -0.2], atol=0.01)

    readings[200:] = np.nan
    np.testing.assert_array_equal(running_coefficients(features, readings, noise, 1.0)[:201], found[:201])


def scaled_sum(factor, row):
    return factor * (row["first"] + row["second"].sum())


def test_each_row_is_a_plain_loop_across_blocks():
    rows = {"first": RNG.normal(size=2 * BLOCK + 3), "second": RNG.normal(size=(2 * BLOCK + 3, 4))}
    expected = 3 * (rows["first"] + rows["second"].sum(1))
    np.testing.assert_allclose(each_row(scaled_sum, np.array(3.0), rows), expected, atol=1e-5)


def test_a_linear_fit_has_scipys_slope_and_standard_error():
    x = RNG.normal(size=50)
    y = 2 - 0.7 * x + RNG.normal(size=50)
    line = stats.linregress(x, y)
    coefficients, errors = linear_fit(np.column_stack([x, np.ones(50)]), y, np.full(2, 1e-9))
    noise = np.std(y - line.intercept - line.slope * x, ddof=2)
    np.testing.assert_allclose([*coefficients, noise * errors[0]], [line.slope, line.intercept, line.stderr], 1e-6)
