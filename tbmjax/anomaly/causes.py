"""The probability of each cause of an event: a naive Bayes classifier over examples, with heavy tails."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax.anomaly.results import SIGNATURE, UNKNOWN

SITE = "site"  # the source of a site's own examples
Signature = Float[np.ndarray, " parts"]


class Evidence(NamedTuple):
    """What was observed of an event.

    Attributes:
        signature: The parts of `SIGNATURE`; NaN for one that was not seen, which then counts for nothing.
        tool_change: Whether one ended the event.
        boundary: Whether the boreholes or the logged soil change there.
    """

    signature: Signature
    tool_change: bool = False
    boundary: bool = False


@dataclass(frozen=True)
class Classifier:
    """The built-in causes, a site's own, and `UNKNOWN` for any other. The odds are judgements, not fitted figures.

    Attributes:
        widening: The spread that is allowed a cause, over that of its simulated examples. Real faults vary more.
        other_widening: The spread of any other cause, over that of all examples together.
        freedom: Of the t distributions, so that no single part can decide alone.
        site_odds: The prior odds of a site's own cause against a built-in one. What happened here is likely to recur.
        record_odds: What a tool change does to the odds of wear, and a boundary to those of a change of ground.
        sure: The probability from which a cause is named.
        possible: The probability from which one is said to remain.
    """

    widening: float = 1.25
    other_widening: float = 2.0
    freedom: float = 4.0
    site_odds: float = 20.0
    record_odds: float = 10.0
    sure: float = 0.7
    possible: float = 0.1

    def _log_density(self, values: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """Of each part, up to a constant."""
        return -(self.freedom + 1) / 2 * np.log1p(((values - centre) / spread) ** 2 / self.freedom) - np.log(spread)

    def _odds(
        self,
        signature: Signature,
        centres: Float[np.ndarray, "causes parts"],
        spreads: Float[np.ndarray, "*causes parts"],
    ) -> Float[np.ndarray, " causes"]:
        """Of a cause around each of the `centres`, against any other."""
        known = _simulated()
        other = self._log_density(signature, known.overall_centre, self.other_widening * known.overall_spread)
        return np.exp(np.nansum(self._log_density(signature, centres, self.widening * spreads) - other, axis=1))

    def _built_in_odds(self, signature: Signature) -> pd.Series:
        """Of each built-in cause, and 1 for `UNKNOWN`."""
        known = _simulated()
        odds = self._odds(signature, known.centres.to_numpy(), known.spreads.to_numpy())
        return pd.Series([*odds, 1.0], [*known.centres.index, UNKNOWN])

    def _same_kind(self, signature: Signature, other: Signature) -> float:
        """The probability that two events have the same built-in cause, or that both have none."""
        first = self._built_in_odds(signature)
        second = self._built_in_odds(other)
        return float(first @ second / (first.sum() * second.sum()))

    def probabilities(self, evidence: Evidence, own: pd.DataFrame) -> pd.Series:
        """By cause, the likeliest first. `own` has a site's examples: their scenario and the parts of `SIGNATURE`."""
        odds = self._built_in_odds(evidence.signature)
        if evidence.tool_change:
            odds["cutter_wear"] *= self.record_odds
        if evidence.boundary:
            odds["ground_change"] *= self.record_odds

        # A site's cause is as likely as its nearest example. It may be its name for wear or new ground, and is
        # preferred only as far as the two events are of one kind: a name for a cake must not take over from wear.
        prior = self.site_odds * (self.record_odds if evidence.tool_change or evidence.boundary else 1.0)
        examples = own[list(SIGNATURE)].to_numpy(float)
        same_kind = np.array([self._same_kind(evidence.signature, example) for example in examples])
        likeness = self._odds(evidence.signature, examples, _simulated().spreads.mean().to_numpy())
        nearest = pd.Series(prior * same_kind * likeness, own.scenario.to_numpy()).groupby(level=0).max()
        odds = pd.concat([odds, nearest]).groupby(level=0).sum()
        return (odds / odds.sum()).sort_values(ascending=False)

    def name(self, probabilities: pd.Series) -> str:
        """The likeliest cause if it is sure enough, else `UNKNOWN`."""
        return str(probabilities.idxmax()) if probabilities.max() >= self.sure else UNKNOWN

    def remaining(self, probabilities: pd.Series) -> pd.Series:
        """The causes that cannot be ruled out."""
        return probabilities[probabilities >= self.possible]


class _BuiltIn(NamedTuple):
    """The mean and the standard deviation of a signature: in a row for each built-in cause, and over all of them."""

    centres: pd.DataFrame
    spreads: pd.DataFrame
    overall_centre: Signature
    overall_spread: Signature


@cache
def _simulated() -> _BuiltIn:
    """From examples on simulated drives, labelled by the simulator; `benchmarks/scenario_library.py` writes them."""
    with files(__package__).joinpath("signatures.csv").open("rb") as stream:
        examples = pd.read_csv(stream, index_col="scenario")[list(SIGNATURE)]
    causes = examples.groupby(level=0)
    return _BuiltIn(causes.mean(), causes.std(), examples.mean().to_numpy(), examples.std().to_numpy())
