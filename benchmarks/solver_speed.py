"""The engine's own Newton solve, beside Optimistix's in its place. It stays only while it gains 1.5 times."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import jax
import lineax
import numpy as np
import optimistix

from benchmarks.timing import speed_header, speed_row, timed
from tbmjax import engine

DRIVES, RINGS = 256, 100
SETTINGS = {"atol": 1e-5, "rtol": 0.0, "linear_solver": lineax.LU()}
PEERS = {
    "Newton": optimistix.Newton(**SETTINGS),
    "Newton, stopping by its rate": optimistix.Newton(**SETTINGS, cauchy_termination=False),
    "Chord": optimistix.Chord(**SETTINGS),
}


def library_solve(solver, residual_fn, guess):
    residual_fn = jax.checkpoint(residual_fn)
    return optimistix.root_find(lambda x, _: residual_fn(x), solver, guess, max_steps=40, throw=False).value


def compare(work, fn, pressures):
    def measure():
        jax.clear_caches()
        compiled = jax.jit(fn)
        return timed(lambda: compiled(pressures), 9)

    first, warm, ours = measure()
    for name, solver in PEERS.items():
        with patch("tbmjax.engine.newton.solve", partial(library_solve, solver)):
            _, seconds, theirs = measure()
        difference = np.abs(ours - theirs).max() / np.abs(ours).max()
        speed_row(work, f"Optimistix: {name}", seconds, first, warm, f"agree to {difference:.0e} of the largest")


def main():
    scene = engine.example("epb")
    controls = scene.neutral_controls(RINGS)
    usual = np.asarray(controls.jack_pressure)
    rng = np.random.default_rng(0)
    rough = usual * rng.normal(1.0, 0.07, (DRIVES, *usual.shape))  # changes by about a tenth from ring to ring
    swing = 300 * np.cos(np.arange(RINGS) / 3) * rng.uniform(-1, 1, (DRIVES, 1))
    gentle = usual + swing[..., None] * np.array([0, 1, 0, -1])

    @jax.vmap
    def heads(pressure):
        return engine.rollout(scene, replace(controls, jack_pressure=pressure)).head_horizontal

    speed_header()
    compare(f"{DRIVES} drives of {RINGS} rings, steered gently", heads, gentle)
    compare("the same, with pressures that change by a tenth", heads, rough)
    compare("their gradient", jax.grad(lambda pressures: (heads(pressures) ** 2).sum()), rough)
