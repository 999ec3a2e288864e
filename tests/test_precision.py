"""A GPU rounds a matrix product to 10 bits unless the program asks for more, so read what the programs ask."""

import equinox as eqx
import jax
import numpy as np
import pytest

from tbmjax import engine, physics, simulate, site
from tbmjax.simulate import advised
from tbmjax.site.scene import scenes_of
from tbmjax.twin import calibration, misfit


def products_for_cuda(fn, *arguments):
    arrays, rest = eqx.partition(arguments, eqx.is_array)
    traced = jax.jit(lambda arrays: fn(*eqx.combine(arrays, rest))).trace(arrays)
    program = traced.lower(lowering_platforms=("cuda",)).as_text()
    return [line for line in program.splitlines() if "stablehlo.dot_general" in line]


def steering_pressure():
    return physics.steering_pressure, np.array(2e4), np.array([900.0, 0.0]), 0.3, 2.8, np.arange(4) * np.pi / 2


def rollout_gradient():
    scene = engine.example("epb")
    gradient_fn = eqx.filter_grad(lambda scene, controls: engine.rollout(scene, controls).head_vertical.sum())
    return gradient_fn, scene, scene.neutral_controls(2)


def calibration_slopes():
    scenes = scenes_of(site.read_project({}), np.arange(4) * np.pi / 2, np.full(4, 0.25))
    logged = engine.Logged(scenes.scene.neutral_controls(64), np.zeros((64, 2, 2)))
    problem = calibration._problem(scenes, logged, np.ones((64, 3)), np.ones(64, bool))
    return misfit.linearise, np.zeros(misfit.EFFECTS.stop), problem


def engine_twin_and_planner():
    return advised._drive, advised._setup(simulate.draw_world(0, "epb", 12), True), "clearance", 6


@pytest.mark.parametrize("case", [steering_pressure, rollout_gradient, calibration_slopes, engine_twin_and_planner])
def test_every_matrix_product_asks_for_full_precision(case):
    products = products_for_cuda(*case())
    assert products
    assert [line for line in products if "HIGHEST" not in line] == []
