"""The paper's scenarios, as examples of their correlations, and the match of a section against them."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax.anomaly.results import UNKNOWN


@dataclass(frozen=True)
class Library:
    """Matches by Mahalanobis distance.

    Attributes:
        examples: A column for each correlation, indexed by scenario.
        shrinkage: How many examples the pooled variances are worth in each scenario's covariance. Fifteen
            correlations from a few rings would make it singular.
        farthest: The root mean square of standard deviations beyond which a section is the paper's "new scenario".
        sure: The probability that the best match needs.
    """

    examples: pd.DataFrame
    shrinkage: float = 8.0
    farthest: float = 2.5
    sure: float = 0.75

    @cached_property
    def _scenarios(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each one's mean and covariance."""
        groups = self.examples.groupby(level=0, sort=False)
        pooled = np.diag(groups.var().mean())
        scenarios = {}
        for name, values in groups:
            weight = len(values) / (len(values) + self.shrinkage)
            covariance = weight * values.cov().to_numpy() + (1 - weight) * pooled
            scenarios[str(name)] = values.mean().to_numpy(), covariance
        return scenarios

    def match(self, correlations: Float[np.ndarray, " pairs"]) -> tuple[str, dict[str, float]]:
        """The scenario, or `UNKNOWN` if it is far or unsure; and the distance to each. NaN is passed over."""
        known = ~np.isnan(correlations)
        if known.sum() < 2:
            return UNKNOWN, dict.fromkeys(self._scenarios, np.inf)
        distances = {}
        log_likelihoods = {}
        for name, (mean, covariance) in self._scenarios.items():
            apart = (correlations - mean)[known]
            spread = covariance[np.ix_(known, known)]
            square = apart @ np.linalg.solve(spread, apart)
            distances[name] = float(np.sqrt(square / known.sum()))
            log_likelihoods[name] = -(square + np.linalg.slogdet(spread)[1]) / 2
        best = max(log_likelihoods, key=log_likelihoods.__getitem__)
        chance = 1 / sum(np.exp(value - log_likelihoods[best]) for value in log_likelihoods.values())
        if distances[best] <= self.farthest and chance >= self.sure:
            return best, distances
        return UNKNOWN, distances


@cache
def built_in() -> Library:
    """From simulated drives, labelled by the simulator; `benchmarks/scenario_library.py` writes it."""
    with files(__package__).joinpath("correlations.csv").open("rb") as stream:
        return Library(pd.read_csv(stream, index_col="scenario").drop(columns="source"))
