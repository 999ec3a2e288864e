"""Multi-objective and single-objective search, for any function.

`run.minimize` is the whole search. Each algorithm is a `Strategy` that says only who breeds and who survives. They
share the operators of `variation` and the sorting of `ranking`.
"""

from tbmjax.search.agemoea2 import AGEMOEA2
from tbmjax.search.bayesian import bayesian_minimize, expected_improvement
from tbmjax.search.directions import reference_directions
from tbmjax.search.front import Front, hypervolume, nearest_to_ideal
from tbmjax.search.genetic import Best, GeneticAlgorithm, genetic_minimize
from tbmjax.search.moead import MOEAD
from tbmjax.search.nsga2 import NSGA2
from tbmjax.search.nsga3 import NSGA3
from tbmjax.search.run import ALGORITHMS, Population, evolve, minimize, minimize_many

__all__ = [
    "AGEMOEA2",
    "ALGORITHMS",
    "MOEAD",
    "NSGA2",
    "NSGA3",
    "Best",
    "Front",
    "GeneticAlgorithm",
    "Population",
    "bayesian_minimize",
    "evolve",
    "expected_improvement",
    "genetic_minimize",
    "hypervolume",
    "minimize",
    "minimize_many",
    "nearest_to_ideal",
    "reference_directions",
]
