"""A log as the bank of twins has followed it. Every forecast, score and explanation of the force starts here."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float, Int

from tbmjax import site
from tbmjax.intervals import Interval
from tbmjax.jacking.prior import Prior
from tbmjax.jacking.readings import Readings, readings_of
from tbmjax.twin import bank
from tbmjax.twin.jacking import JackingTwin, Reading, State


@dataclass(frozen=True)
class Track:
    """A drive as the twins have followed it.

    Attributes:
        readings: The log's rows.
        prior: The design.
        twins: The bank.
        distance: The shaft, and then the face at each used reading [m].
        states: There; arrays are (places, twins, ...).
        weights: Of the twins there.
    """

    readings: Readings
    prior: Prior
    twins: JackingTwin
    distance: Float[np.ndarray, " places"]
    states: State
    weights: Float[np.ndarray, "places twins"]

    @classmethod
    def of(
        cls,
        log: site.Log,
        twins: JackingTwin,
        evidence: Float[np.ndarray, " twins"] | float = 0.0,
        *,
        learning: bool = True,
        reach: float = 0.0,
        prior: Prior | None = None,
    ) -> "Track":
        """Follow a log.

        Args:
            log: With the distance and the jacking force.
            twins: The bank.
            evidence: Each twin's log-likelihood on other drives.
            learning: Whether this log's readings move the twins' weights as well.
            reach: How far beyond the face forecasts will go [m], if that is beyond the project's length.
            prior: In place of the project's design.
        """
        readings = readings_of(log)
        length = max(readings.face[-1] + reach, log.project.jacking.length_m or 0.0)
        prior = prior or Prior.of(log.project, length)
        used = readings.used
        distance = np.append(0.0, readings.face[used])
        series = Reading(prior.stretch(distance[:-1], distance[1:]), readings.force[used], readings.stations[used])
        states = bank.follow(twins, prior.face_force[0], prior.spread, series)
        own = np.asarray(states.evidence, float) if learning else np.zeros(states.evidence.shape)
        return cls(readings, prior, twins, distance, states, bank.weights_of(evidence + own))

    @property
    def evidence(self) -> Float[np.ndarray, " twins"]:
        """Each twin's log-likelihood on the whole log."""
        return np.asarray(self.states.evidence[-1], float)

    @property
    def means(self) -> Float[np.ndarray, "places beliefs"]:
        """The bank's belief at each of `distance`."""
        return np.einsum("pt,ptb->pb", self.weights, self.states.belief.mean)

    def forecast(self, origins: Int[np.ndarray, " cases"], distance: Float[np.ndarray, " cases"]) -> Interval:
        """The force [kN] in each case.

        Args:
            origins: The position of the last row that each may know.
            distance: Where the face will be [m].
        """
        places = np.cumsum(self.readings.used)[origins]
        stretch = self.prior.stretch(self.distance[places], distance)
        states = jax.tree.map(lambda values: values[places], self.states)
        return bank.forecast(self.twins, states, stretch, self.weights[places])
