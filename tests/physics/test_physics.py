from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tbmjax import physics


def reference(name):
    return pd.read_csv(Path(__file__).parents[1] / "reference" / f"{name}.csv").astype(float).to_numpy().T


@pytest.mark.parametrize(("double", "tolerance"), [(False, 2e-6), (True, 1e-9)])
def test_gaps_match_the_reference(double, tolerance):
    with jax.enable_x64(double):
        *arguments, offset, _ = reference("curve_offset")
        np.testing.assert_allclose(jax.jit(physics.curve_offset)(*arguments), offset, atol=tolerance, rtol=0)
        *arguments, gap, _, _ = reference("ellipse_gap")
        np.testing.assert_allclose(jax.jit(physics.ellipse_gap)(*arguments), gap, atol=tolerance, rtol=0)


def test_derivatives_match_the_reference():
    with jax.enable_x64(True):
        *arguments, _, slope = reference("curve_offset")
        np.testing.assert_allclose(jax.vmap(jax.grad(physics.curve_offset, 1))(*arguments), slope, rtol=1e-5)
        *arguments, _, by_tilt, by_gap = reference("ellipse_gap")
        found = jax.vmap(jax.grad(physics.ellipse_gap, (2, 3)))(*arguments)
        np.testing.assert_allclose(found, [by_tilt, by_gap], rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize(("double", "tolerance"), [(False, 1e-4), (True, 1e-7)])
def test_contact_matches_the_reference(double, tolerance):
    with jax.enable_x64(double):
        *arguments, angle, coefficient = reference("persson_contact")
        np.testing.assert_allclose(physics.contact_half_angle(*arguments), angle, atol=tolerance)
        np.testing.assert_allclose(physics.contact_coefficient(angle), coefficient, atol=tolerance)


def test_hand_calculations():
    assert physics.smallest_radius(1.5, 6.2, 0.04) == pytest.approx(232.5)
    assert np.degrees(physics.taper_turn(0.04, 6.2)) == pytest.approx(0.370, abs=5e-4)
    assert physics.specific_energy(6.7, 15e3, 3e3, 0.04 / 60, 1.5 * np.pi / 30) == pytest.approx(20_470, rel=1e-3)
    assert physics.silo_pressure(18, 3**0.5 * 2, 8, 0, 0.5 * np.tan(np.radians(15))) == pytest.approx(107.4, abs=0.05)
    assert physics.free_key_shifts(np.radians([15, 64.5, 72, 72, 72, 64.5]), 10) == [1, 3, 5, 7, 9]


@given(st.floats(-0.02, 0.02), st.floats(-0.02, 0.02), st.floats(-0.01, 0.01), st.floats(0, 6.28))
def test_the_tail_gap_has_no_handedness(right, up, yaw, angle):
    gap = float(physics.tail_gap(3.28, 6.48, angle, right=right, up=up, yaw=yaw, length=1.0))
    assert physics.tail_gap(3.28, 6.48, -angle, right=-right, up=up, yaw=-yaw, length=1.0) == pytest.approx(
        gap, abs=1e-6
    )


@given(st.floats(-1e4, 1e4, width=32))
def test_the_fast_sine_and_cosine_are_accurate(angle):
    from tbmjax.physics._trig import sincos

    np.testing.assert_allclose(
        sincos(jnp.float32(angle)), [np.sin(angle), np.cos(angle)], atol=2e-7 + 1e-10 * abs(angle)
    )


@given(st.floats(allow_nan=False, allow_subnormal=False, width=32))
def test_the_fast_arctangent_is_accurate(slope):
    from tbmjax.physics._trig import arctan

    np.testing.assert_allclose(arctan(jnp.float32(slope)), np.arctan(slope), rtol=3e-7)


def test_a_mapped_product_is_right_at_full_size():
    """jaxlib 0.10.2 gets this wrong without a word."""
    rng = np.random.default_rng(0)
    x, matrix = rng.standard_normal((40_001, 16)).astype("f"), rng.standard_normal((16, 16)).astype("f")
    found = jax.jit(jax.vmap(lambda row: jnp.sum(jnp.matmul(matrix, row, precision="highest"))))(x)
    np.testing.assert_allclose(found, (x @ matrix.T).sum(1), atol=1e-3)


def test_the_power_takes_thrust_torque_speed_and_rotation_in_that_order():
    assert physics.excavation_power(10_000.0, 2_000.0, 0.001, -0.15) == pytest.approx(10 + 300)
