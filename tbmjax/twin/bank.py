"""A bank of jacking twins, which differ in how much they expect a drive to vary.

Each counts by how well it has foretold the readings, so the weights after a reading are those that a fit on the
readings up to it would give.
"""

from dataclasses import dataclass
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.special import softmax

from tbmjax import programs
from tbmjax.intervals import Interval
from tbmjax.twin.jacking import JackingTwin, Outlook, Reading, State, Stretch
from tbmjax.twin.walking import each_row, walk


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


@programs.jit
def _init(twins: JackingTwin, face_force: Float[Array, ""], spread: Float[Array, ""]) -> State:
    return jax.vmap(JackingTwin.init, (0, None, None))(twins, face_force, spread)


def _take_in(twins: JackingTwin, state: State, reading: Reading) -> tuple[State, State]:
    """Every twin's state after one reading, as both the state and the output of a step of `walk`."""
    state, _ = jax.vmap(JackingTwin.update, (0, 0, None))(twins, state, reading)
    return state, state


def follow(twins: JackingTwin, face_force: float, spread: float, readings: Reading) -> State:
    """Take the `twins` through a drive.

    Args:
        twins: The bank.
        face_force, spread: As in `JackingTwin.init`.
        readings: NumPy arrays with one row a reading.

    Returns:
        The states at the shaft and after each reading, as NumPy arrays (places, twins, ...).
    """
    first = jax.device_get(_init(twins, np.array(face_force), np.array(spread)))
    _, later = walk(_take_in, twins, first, readings)
    return jax.tree.map(lambda start, rest: np.concatenate([start[None], rest]), first, later)


def weights_of(evidence: Float[np.ndarray, "places twins"]) -> Float[np.ndarray, "places twins"]:
    """What each twin counts, from its log-likelihood `evidence`. They sum to 1 at each place."""
    return softmax(evidence, axis=1)


def _pooled(twins: JackingTwin, case: tuple[State, Stretch, Float[Array, " twins"]]) -> Interval:
    """The forecast that has the means and the variances of the twins' mixture."""
    states, stretch, weights = case
    outlooks = jax.vmap(JackingTwin.forecast, (0, 0, None))(twins, states, stretch)

    def moments(mean: Array, variance: Array) -> tuple[Array, Array]:
        centre = jnp.sum(weights * mean)
        return centre, jnp.sum(weights * (variance + (mean - centre) ** 2))

    level, level_variance = moments(outlooks.level, outlooks.level_variance)
    growth, growth_variance = moments(outlooks.growth, outlooks.growth_variance)
    return Interval.of(Outlook(level, level_variance, growth, growth_variance).quantile)


def forecast(
    twins: JackingTwin, states: State, stretches: Stretch, weights: Float[np.ndarray, "cases twins"]
) -> Interval:
    """The main jacks' force [kN] in each case, at the end of the `stretches`.

    The `twins` start from that case's `states`, and are pooled with its `weights`.
    """
    return each_row(_pooled, twins, (states, stretches, weights)).mapped(np.float64)
