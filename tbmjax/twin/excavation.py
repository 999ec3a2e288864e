"""The twin of excavation: the loads on the cutterhead that the operator's settings and the ground lead one to expect.

The engine's cutting law is a power of the penetration, so in logarithms each load is linear in its conditions:

    log load = level + passing + exponents · conditions + noise

The level is the ground and the state of the tools, and wanders. The passing part is ground that is behind the machine
within a few rings. The exponents start from the engine's, and each ring moves them.

The energy per advance is followed as a load too, but the operator's settings do not explain it: where a crew holds the
torque and slows down instead, only the energy shows the trouble.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from tbmjax.twin import estimator
from tbmjax.twin.estimator import Belief, ErrorSize, Innovation

LOADS = ("torque", "thrust", "power", "energy")
CONDITIONS = ("speed", "rpm", "face_pressure", "cutting_resistance", "friction_angle", "cohesion")
_SETTINGS = 2  # the first conditions, which the operator chooses
_LEVEL, _PASSING, _EXPONENTS = range(3)  # places among the coefficients; the exponents take the rest


class Reading(NamedTuple):
    """One ring.

    Attributes:
        loads: The logarithms of `LOADS`, in any unit; NaN where there is no sound reading.
        conditions: The logarithms of `CONDITIONS`. One that is NaN is taken to be as in the ring before.
        restart: For each load, whether it follows a hole in its readings. Its next reading then sets its level.
        stoppage: Whether the ring follows a long one. The ground closes in meanwhile, so the levels are set afresh.
    """

    loads: Float[Array, " loads"]
    conditions: Float[Array, " conditions"]
    restart: Bool[Array, " loads"]
    stoppage: Bool[Array, ""]


class Surprise(NamedTuple):
    """What a ring showed of each load, in logarithms.

    Attributes:
        innovation: The reading against the expectation. Its error is 0 for a missing reading, and at a restart.
        lasting, passing: How far that moved the level, and the passing part.
    """

    innovation: Innovation
    lasting: Float[Array, " loads"]
    passing: Float[Array, " loads"]


class State(NamedTuple):
    """What the twin knows after a ring. All but `conditions` has a first axis of loads.

    Attributes:
        belief: Of the level at the last conditions, the passing part and the exponents.
        size: Of the innovations.
        leap: The variance by which the load may move at the next ring, after an outlier.
        unset: Whether the level waits for a reading to set it.
        conditions: The last that were read.
    """

    belief: Belief
    size: ErrorSize
    leap: Float[Array, " loads"]
    unset: Bool[Array, " loads"]
    conditions: Float[Array, " conditions"]


class Excavation(eqx.Module):
    """The twin. Call `init`, then `update` for each ring; both work under jit, vmap and grad.

    Shares are of the innovations' variance, which is learnt from the drive. Shares, spreads and memories were chosen
    on simulated drives and on the first 80% of two real ones.

    Attributes:
        exponents: For each load, the prior exponent of each condition. Cutting goes as the square root of speed over
            rpm, and makes about half of the torque and a tenth of the thrust. Face pressure makes half of each.
        exponent_spreads: How far each condition's exponent may be from that, in units of the load's `scatter`. The
            speed's is held close: an operator slows in hard ground, so a free fit would explain faults away.
        scatter: A first guess of each load's innovation, as a share of the load.
        scatter_worth: How many rings that guess is worth, so that the launch does not set the size.
        scatter_memory: Rings over which the size is learnt.
        scatter_cap: An innovation counts toward the size with at most so many standard deviations.
        least_scatter: The least size that is believed, since no meter is better.
        level_share, passing_share, noise_share: What moves the level, what renews the passing part, and the rest.
        persistence: The share of the passing part that is left after a ring.
        exponent_memory: Rings over which an exponent may wander by its spread.
        outlier: Standard deviations beyond which a reading is a spike or a leap. The next ring tells which.
        lasting_leap: The variance of a leap that lasts, over that of one that passes.
    """

    exponents: tuple[tuple[float, ...], ...] = (
        (0.25, -0.25, 0.5, 0.25, 0.0, 0.0),
        (0.05, -0.05, 0.5, 0.05, 0.0, 0.0),
        (0.3, 0.7, 0.5, 0.25, 0.0, 0.0),
        (0.0, 0.0, 0.5, 0.25, 0.0, 0.0),
    )
    exponent_spreads: tuple[float, ...] = (0.5, 1.0, 3.0, 2.0, 2.0, 0.5)
    scatter: tuple[float, ...] = (0.07, 0.025, 0.07, 0.1)
    scatter_worth: float = 15.0
    scatter_memory: float = 100.0
    scatter_cap: float = 2.0
    least_scatter: float = 0.005
    level_share: float = 0.01
    passing_share: float = 0.4
    noise_share: float = 0.3
    persistence: float = 0.65
    exponent_memory: float = 1000.0
    outlier: float = 3.0
    lasting_leap: float = 0.25

    def init(self) -> State:
        """The state before any ring."""
        return State(
            belief=self._prior(),
            size=ErrorSize.of(jnp.asarray(self.scatter) ** 2, self.scatter_worth),
            leap=jnp.zeros(len(LOADS)),
            unset=jnp.ones(len(LOADS), bool),
            conditions=jnp.full(len(CONDITIONS), jnp.nan, float),
        )

    def update(self, state: State, reading: Reading) -> tuple[State, Surprise]:
        """The `state` after one more ring's `reading`, and what was new in that."""
        read = ~jnp.isnan(reading.loads)
        variance = self.variance(state)
        expected = self._ahead(state, reading.conditions)
        unknown = state.unset | reading.restart
        unset = unknown | reading.stoppage
        # A fall at a stoppage is kept on record, so that a rise from before it is not overstated.
        fall = jnp.minimum(jnp.nan_to_num(reading.loads) - expected.mean[:, _LEVEL] - expected.mean[:, _PASSING], 0.0)
        fall = jnp.where(reading.stoppage & read & ~unknown, fall, 0.0)
        expected = jax.vmap(_with_level)(expected, reading.loads, variance, read & unset)

        update_fn = jax.vmap(estimator.update, (0, None, 0, 0))
        belief, innovation = update_fn(expected, _features(), reading.loads, self.noise_share * variance)
        moved = belief.mean - expected.mean

        capped = estimator.capped(Innovation(innovation.error, variance), self.scatter_cap)
        square = jnp.where(read & ~unset, capped**2, jnp.nan)
        following = State(
            belief=belief,
            size=state.size.following(square, self.scatter_memory, self.scatter_memory),
            leap=jnp.maximum(innovation.error**2 - self.outlier**2 * innovation.variance, 0.0),
            unset=unset & ~read,
            conditions=jnp.where(jnp.isnan(reading.conditions), state.conditions, reading.conditions),
        )
        return following, Surprise(innovation, moved[:, _LEVEL] + fall, moved[:, _PASSING])

    def forecast(
        self, state: State, conditions: Float[Array, " conditions"]
    ) -> tuple[Float[Array, " loads"], Float[Array, " loads"]]:
        """The mean and the standard deviation of the log loads one ring after the `state`, at log `conditions`.

        The mean is NaN for a load that has had no reading.
        """
        mean, doubt = jax.vmap(estimator.expect, (0, None))(self._ahead(state, conditions), _features())
        return jnp.where(state.unset, jnp.nan, mean), jnp.sqrt(doubt + self.noise_share * self.variance(state))

    def variance(self, state: State) -> Float[Array, " loads"]:
        """The usual square of each load's innovation on this drive, up to the `state`."""
        return jnp.maximum(state.size.variance, self.least_scatter**2)

    def _prior(self) -> Belief:
        spreads = jnp.outer(jnp.asarray(self.scatter), jnp.asarray([0.0, 1.0, *self.exponent_spreads]))
        spreads = spreads.at[LOADS.index("energy"), _EXPONENTS : _EXPONENTS + _SETTINGS].set(0.0)
        mean = jnp.pad(jnp.asarray(self.exponents), ((0, 0), (_EXPONENTS, 0)))
        return Belief(mean, jax.vmap(jnp.diag)(spreads**2))

    def _ahead(self, state: State, conditions: Float[Array, " conditions"]) -> Belief:
        """The belief a ring later, with the level moved to these `conditions`."""
        transition = jnp.eye(_EXPONENTS + len(CONDITIONS)).at[_PASSING, _PASSING].set(self.persistence)
        transition = transition.at[_LEVEL, _EXPONENTS:].set(jnp.nan_to_num(conditions - state.conditions))

        variance = self.variance(state)
        noise = jax.vmap(jnp.diag)(self._prior().covariance) / self.exponent_memory
        noise = noise.at[:, _LEVEL].set(self.level_share * variance + self.lasting_leap * state.leap)
        noise = noise.at[:, _PASSING].set(self.passing_share * variance + state.leap)
        return jax.vmap(estimator.drift, (0, None, 0))(state.belief, transition, jax.vmap(jnp.diag)(noise))


def _features() -> Float[Array, " coefficients"]:
    """A load is its level plus its passing part. The exponents act through the level."""
    return jnp.zeros(_EXPONENTS + len(CONDITIONS)).at[:_EXPONENTS].set(1.0)


def _with_level(belief: Belief, load: Float[Array, ""], variance: Float[Array, ""], afresh: Bool[Array, ""]) -> Belief:
    """One load's belief. If it starts `afresh`, its level is that `load`, give or take an innovation's `variance`."""
    mean = belief.mean.at[_LEVEL].set(jnp.nan_to_num(load)).at[_PASSING].set(0.0)
    kept = 1 - _features()
    covariance = belief.covariance * jnp.outer(kept, kept) + jnp.diag(variance * _features())
    return Belief(jnp.where(afresh, mean, belief.mean), jnp.where(afresh, covariance, belief.covariance))
