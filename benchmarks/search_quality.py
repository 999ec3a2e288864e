"""Median hypervolume over 10 seeds as a share of pymoo's over 3, at equal evaluations.

pymoo has two MOEA/Ds, and the better one counts. Where its version of an algorithm has failed, a share of it would mean
nothing, so its best algorithm on that problem stands in, marked with a star.
"""

from contextlib import suppress

import jax
import numpy as np

from benchmarks.problems import PROBLEMS
from benchmarks.search_speed import pymoo_algorithm
from benchmarks.timing import header, row
from tbmjax import search

ALGORITHMS = ("nsga2", "nsga3", "moead", "agemoea2")
POPULATION = 55
SEEDS = range(10)
FAILED = 0.9  # a peer under this share of pymoo's best hypervolume has not reached the front


def peer_problem(name):
    from pymoo.problems import get_problem

    problem = get_problem(name)
    x = np.random.default_rng(0).uniform(problem.xl, problem.xu, (20, problem.n_var))
    np.testing.assert_allclose(jax.vmap(PROBLEMS[name][0])(x), problem.evaluate(x, return_values_of=["F"]), 1e-3, 1e-3)
    return problem


def pymoo_fronts(name, algorithm, count):
    """pymoo's MOEA/D takes no constraints, so its NSGA-II stands in for it there."""
    from pymoo.optimize import minimize

    problem, (_, constraints_fn, generations) = peer_problem(name), PROBLEMS[name]
    algorithm = "nsga2" if constraints_fn and algorithm.startswith("moead") else algorithm
    fronts = []
    for seed in range(100):
        with suppress(ZeroDivisionError):  # pymoo's AGE-MOEA2 fails on some seeds, and then gets another
            peer = pymoo_algorithm(algorithm, POPULATION, problem.n_obj)
            fronts.append(minimize(problem, peer, ("n_gen", generations), seed=seed).F)
        if len(fronts) == count:
            break
    return fronts


def our_fronts(name, algorithm):
    problem, (objectives_fn, constraints_fn, generations) = peer_problem(name), PROBLEMS[name]
    options = {"algorithm": algorithm, "population": POPULATION, "generations": generations}
    return [
        search.minimize(
            objectives_fn, problem.xl, problem.xu, key=jax.random.key(seed), constraints_fn=constraints_fn, **options
        ).f
        for seed in SEEDS
    ]


def main(peer_seeds=3, problems=PROBLEMS):
    header("problem", *ALGORITHMS)
    for name in problems:
        theirs = {
            algorithm: pymoo_fronts(name, algorithm, peer_seeds) for algorithm in (*ALGORITHMS, "moead_one_by_one")
        }
        # The reference point lies a tenth of the range beyond the worst of NSGA-II's median front.
        low, high = (np.median([bound(f, 0) for f in theirs["nsga2"]], 0) for bound in (np.min, np.max))

        def median_volume(fronts, reference=high + 0.1 * (high - low)):
            return np.median([search.hypervolume(f, reference) for f in fronts])

        volumes = {algorithm: median_volume(fronts) for algorithm, fronts in theirs.items()}
        volumes["moead"] = max(volumes["moead"], volumes.pop("moead_one_by_one"))
        best = max(volumes.values())
        cells = []
        for algorithm, peer in volumes.items():
            ours = median_volume(our_fronts(name, algorithm))
            cells.append(f"{ours / peer:.1%}" if peer >= FAILED * best else f"{ours / best:.1%}*")
        row(name, *cells)
