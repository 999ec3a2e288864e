import numpy as np
import pytest
from scipy import stats

from tbmjax import jacking
from tbmjax.jacking.designing import cases


def test_the_posterior_is_that_of_sampling_every_unknown_from_its_prior():
    """By importance sampling on three drives, with nothing integrated out."""
    drives = cases.published()[1:4]
    known = cases.drives_of(drives)
    formula = np.log(np.asarray(known.formula()))
    rng = np.random.default_rng(0)
    count = 400_000
    weight = rng.beta(2, 3, count)
    scatter = rng.lognormal(np.log(0.5), 0.4, count)
    kinds = np.abs(rng.normal(0, 0.4, (count, 1))) * rng.normal(size=(count, 5))
    coefficients = np.column_stack([rng.normal(np.log([2.5, 1, 2.5]), [1, 0.25, 0.3], (count, 3)), kinds])
    expected = coefficients @ np.asarray(known.features()).T + weight[:, None] * (formula - formula.mean())
    chance = stats.norm.pdf(np.log(cases.measured_friction(drives)), expected, scatter[:, None]).prod(1)
    found = cases.experience_of(drives)
    np.testing.assert_allclose(found.mean, np.average(coefficients, 0, chance), atol=0.02)
    np.testing.assert_allclose(found.covariance, np.cov(coefficients.T, aweights=chance), atol=0.015)
    assert found.weight == pytest.approx(np.average(weight, weights=chance), abs=0.01)


def test_a_drive_that_is_left_out_has_no_say_in_its_own_band():
    first, *others = cases.published()[:4]
    table = jacking.left_out([first, *others])
    changed = jacking.left_out([first.model_copy(update={"friction_kn_per_m": 100.0}), *others])
    assert table.measured_kpa[0] == pytest.approx(6.79 / (np.pi * 1.08))
    assert changed.p90_kpa[0] == table.p90_kpa[0] and not changed.within[0]
    assert (changed.p90_kpa[1:] > table.p90_kpa[1:]).all()
