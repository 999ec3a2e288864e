"""A bank of twins, taken through a log. Every forecast, score and explanation of the force starts here.

The twins differ in how much they expect a drive to vary. Each counts by how well it has foretold the readings, so the
weights at a row are those that a fit on the rows up to it would give.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.special import softmax

from tbmjax import programs, site
from tbmjax.jacking.prior import Prior
from tbmjax.jacking.readings import Readings, readings_of
from tbmjax.twin.jacking import JackingTwin, Reading, State, Stretch, pooled
from tbmjax.twin.walking import walk

# Normal scores at which a forecast is given: enough to read off a chance, with the 90% interval's ends among them.
SCORES = np.arange(-10, 11) * 1.6448536 / 5
# The places of the median and of those ends among them.
MEDIAN = 10
LOWER = 5
UPPER = 15
_BLOCK = 128  # rows in one call, so that a log of any length uses one compiled program


@dataclass(frozen=True)
class BankConfig:
    """The values of a `JackingTwin`'s fields; the bank has every combination. They were chosen on simulated drives.

    Attributes:
        noise: A first guess only, since each twin follows the size of its errors.
        excess: From a drive that hardly sticks to one that often does.
        drift: From 2% to 12% of the force over 100 m.
        layer_spread: From uniform ground to layers that double the friction.
        layer_length: Boreholes are about this far apart [m].
    """

    noise: tuple[float, ...] = (0.12,)
    excess: tuple[float, ...] = (0.01, 0.1)
    drift: tuple[float, ...] = (0.002, 0.005, 0.012)
    layer_spread: tuple[float, ...] = (0.4, 0.8, 1.4)
    layer_length: tuple[float, ...] = (100.0,)

    def twins(self) -> JackingTwin:
        """One twin whose fields have a value for each member."""
        members = product(self.noise, self.excess, self.drift, self.layer_spread, self.layer_length)
        return JackingTwin(*np.array(list(members)).T)


@jax.jit
def _init(twins: JackingTwin, face_force: float, spread: float) -> State:
    return jax.vmap(JackingTwin.init, (0, None, None))(twins, face_force, spread)


def _take_in(twins: JackingTwin, state: State, reading: Reading) -> tuple[State, State]:
    """Every twin's state after one reading, as both the state and the output of a step of `walk`."""
    state, _ = jax.vmap(JackingTwin.update, (0, 0, None))(twins, state, reading)
    return state, state


@programs.jit
def _quantiles(
    twins: JackingTwin, cases: tuple[State, Stretch, Float[Array, "cases twins"]]
) -> Float[Array, "cases scores"]:
    def one(state: State, stretch: Stretch, weights: Float[Array, " twins"]) -> Float[Array, " scores"]:
        outlooks = jax.vmap(JackingTwin.forecast, (0, 0, None))(twins, state, stretch)
        return pooled(outlooks, weights).quantile(jnp.array(SCORES.tolist()))

    return jax.vmap(one)(*cases)


def _rows_of(tree: Any, rows: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[rows], tree)


def _in_blocks(block_fn: Callable[[Int[np.ndarray, " block"]], Any], count: int) -> Any:
    """Join what `block_fn` gives for each block of rows. The last block is filled up with the last row."""
    blocks = np.minimum(np.arange(-(-count // _BLOCK) * _BLOCK), count - 1).reshape(-1, _BLOCK)
    parts = [jax.device_get(block_fn(rows)) for rows in blocks]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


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
        first = jax.device_get(_init(twins, float(prior.face_force[0]), float(prior.spread)))
        _, later = walk(_take_in, twins, first, series)
        states = jax.tree.map(lambda start, rest: np.concatenate([start[None], rest]), first, later)
        own = states.evidence.astype(float) if learning else np.zeros(states.evidence.shape)
        return cls(readings, prior, twins, distance, states, softmax(evidence + own, axis=1))

    @property
    def evidence(self) -> Float[np.ndarray, " twins"]:
        """Each twin's log-likelihood on the whole log."""
        return np.asarray(self.states.evidence[-1], float)

    @property
    def means(self) -> Float[np.ndarray, "places beliefs"]:
        """The bank's belief at each of `distance`."""
        return np.einsum("pt,ptb->pb", self.weights, self.states.belief.mean)

    def quantiles(
        self, origins: Int[np.ndarray, " cases"], distance: Float[np.ndarray, " cases"]
    ) -> Float[np.ndarray, "cases scores"]:
        """Forecasts of the force [kN], each at all of `SCORES`.

        Args:
            origins: The position of the last row that each may know.
            distance: Where the face will be [m].
        """
        places = np.cumsum(self.readings.used)[origins]
        stretch = self.prior.stretch(self.distance[places], distance)

        def block(rows: Int[np.ndarray, " block"]) -> Float[Array, "block scores"]:
            cases = (_rows_of(self.states, places[rows]), _rows_of(stretch, rows), self.weights[places[rows]])
            return _quantiles(self.twins, cases)

        return _in_blocks(block, len(places)).astype(float)
