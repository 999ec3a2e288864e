"""The engine's and the planner's own solvers, beside Optimistix's in their place."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from unittest.mock import patch

import jax
import lineax
import numpy as np
import optimistix

from benchmarks.drives import have_data, real
from benchmarks.timing import header, once, row, speed_header, speed_row, timed
from tbmjax import InputError, SolveError, engine, posture, simulate
from tbmjax.engine import newton
from tbmjax.plan import solve, steering
from tbmjax.shield import Decision

DRIVES, RINGS, PLANS, PLANS_AT_ONCE = 256, 100, 150, 25
TIGHT_RADIUS = 300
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
    """The solvers take turns, since they differ by less than a shared machine's speed does from minute to minute."""

    def compiled():
        jax.clear_caches()
        return jax.jit(fn).lower(pressures).compile()

    compiling, ours = once(compiled)
    programs = {"ours": ours}
    for name, solver in PEERS.items():
        with patch("tbmjax.engine.newton.solve", partial(library_solve, solver)):
            programs[name] = compiled()
    rounds = [[once(partial(program, pressures))[0] for program in programs.values()] for _ in range(31)]
    warm, *others = np.median(rounds, 0)
    for name, seconds in zip(PEERS, others, strict=True):
        difference = np.abs(ours(pressures) - programs[name](pressures)).max() / np.abs(ours(pressures)).max()
        quality = f"agree to {difference:.0e} of the largest"
        speed_row(work, f"Optimistix: {name}", seconds, compiling + warm, warm, quality)


def rollouts():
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

    compare(f"{DRIVES} drives of {RINGS} rings, steered gently", heads, gentle)
    compare("the same, with pressures that change by a tenth", heads, rough)
    compare("their gradient", jax.grad(lambda pressures: (heads(pressures) ** 2).sum()), rough)


def fails(seed, machine, radius):
    try:
        simulate.shield(seed, machine=machine, rings=120, radius=radius)
    except SolveError:
        return True
    return False


def failures(seeds=10):
    """A solver must also get through changes of ground and curves, which the timed drives do not have."""
    cases = list(product(range(seeds), ("epb", "slurry")))
    header("solver", f"failed, of {len(cases)} simulated drives", f"of the same with {TIGHT_RADIUS} m curves")
    solvers = {f"Optimistix: {name}": partial(library_solve, solver) for name, solver in PEERS.items()}
    for name, solve_fn in {"tbmjax": newton.solve, **solvers}.items():
        jax.clear_caches()
        with patch("tbmjax.engine.newton.solve", solve_fn):
            row(name, *(sum(fails(*case, radius) for case in cases) for radius in (None, TIGHT_RADIUS)))
    jax.clear_caches()


def library_plan(method, residual_fn, start):
    solver = method(1e-4, 1e-3, linear_solver=lineax.Normal(lineax.Cholesky()))
    found = optimistix.least_squares(lambda x, _: residual_fn(x), solver, start, max_steps=60, throw=False).value
    return found, (residual_fn(found) ** 2).sum()


def plans(name, log):
    """The plan after each of `PLANS` rings of the log's first 80%, in batches as in a closed loop."""
    model = posture.fit(log)
    problems = []
    for rings in np.linspace(60, 0.8 * len(log), PLANS + PLANS_AT_ONCE, dtype=int):
        with suppress(InputError):  # a last reading that is not believed
            problems.append(Decision.of(model, model.situation(log.select(slice(rings)))).problem)
    batches = [
        jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *problems[first : first + PLANS_AT_ONCE]))
        for first in range(0, PLANS, PLANS_AT_ONCE)
    ]
    start = jax.numpy.zeros((len(steering.CONFIG.blocks), 2))

    def measure(solve_fn):
        cost_fn = jax.jit(jax.vmap(lambda problem: solve_fn(partial(steering.residuals, problem), start)[1]))
        return timed(lambda: np.concatenate([cost_fn(batch) for batch in batches]), 9)

    first, warm, ours = measure(solve)
    for method in (optimistix.LevenbergMarquardt, optimistix.Dogleg):
        _, seconds, theirs = measure(partial(library_plan, method))
        quality = f"costs agree to {np.abs(theirs / ours - 1).max():.0e}"
        speed_row(f"{PLANS} plans, {name}", f"Optimistix: {method.__name__}", seconds, first, warm, quality)


def main():
    speed_header()
    rollouts()
    plans("simulated", simulate.shield(0).log("rings.csv"))
    if have_data():
        plans("Zhanjiang", real("posture/zhanjiang"))
    failures()
