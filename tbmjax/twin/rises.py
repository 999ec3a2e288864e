"""A sequential test for a rise in the loads: a window-limited likelihood-ratio test on the twin's innovations.

Each of the last rings is a possible onset. What the innovations since then add up to is the rise above what the twin
expected at that onset. The rise is set against how far this drive wanders in as many rings, and the most unusual one
gives the score. A step shows in a short window, and a ramp in a long one.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from tbmjax.twin import excavation
from tbmjax.twin.excavation import LOADS, Excavation, Reading
from tbmjax.twin.walking import walk


class Ring(NamedTuple):
    """What the test takes for one ring.

    Attributes:
        reading: For the twin.
        watched: Whether the ring may raise an alarm. One that may not is still learnt from.
        clean_slate: Whether rises before this ring are forgotten, as after a tool change or a hole in the log.
    """

    reading: Reading
    watched: Bool[Array, ""]
    clean_slate: Bool[Array, ""]


class Verdict(NamedTuple):
    """The test's word on one ring.

    Attributes:
        score: The most unusual rise, in standard deviations; NaN if the ring is not watched or has no load.
        threshold: The ring is in alarm if its score is above this.
        window: The rings since that rise's onset, this one included.
        rise: Of each load since then, as a logarithm; NaN for a load without a reading.
        wander: The standard deviation of such a rise on this drive.
    """

    score: Float[Array, ""]
    threshold: Float[Array, ""]
    window: Int[Array, ""]
    rise: Float[Array, " loads"]
    wander: Float[Array, " loads"]


class State(NamedTuple):
    """What the test carries from ring to ring.

    Attributes:
        twin: The twin's own state.
        lasting, passing: The two parts of each load's rise. Row k is over the last k + 1 rings.
        reach: The longest window that may be judged: none reaches back into an event that is over.
        running: The rings since the one after the last long stoppage.
        alarm: Whether an event is open.
        adjustment: What this drive's own rate of events has added to the threshold.
    """

    twin: excavation.State
    lasting: Float[Array, "windows loads"]
    passing: Float[Array, "windows loads"]
    reach: Int[Array, ""]
    running: Int[Array, ""]
    alarm: Bool[Array, ""]
    adjustment: Float[Array, ""]


class RiseTest(eqx.Module):
    """The test. Call `init` and then `update` for each ring, or `walk`. All work under jit and vmap.

    Its numbers were chosen on simulated drives and on the first 80% of two real ones.

    Attributes:
        false_events: The events in 100 rings that a drive without faults is to have.
        twin: What expects the loads.
        windows: The longest window [rings]. Wear takes some tens of rings.
        mixes: Which of `LOADS` may rise together.
        handicaps: What each mix's score loses for being less likely. Most faults raise torque and thrust together,
            thrust alone mostly follows the cover and the steering, and the energy alone the operator's speed.
        growth: The power of the window's length with which each load's wander grows.
        least_wander: The least wander of each load that is believed, so that a trifle is no event on a calm drive.
        threshold_at_one, threshold_slope: The threshold for one false event in 100 rings, and what it gains where
            they are to be e times rarer. They are the line that fits the events counted on those real rings.
        adjustment_step: What each event adds to the threshold. Quiet rings take it back at the rate of `false_events`.
        most_adjustment: How far that may move the threshold either way, so that real faults cannot blind the test.
        hold: The share of the threshold under which an open event ends.
        dip_rings: A rise counts only as far as it also holds against so many rings before its onset.
        settling_rings: How long a load must have stopped rising before its level is the new normal.
        settling_evidence: The log-likelihood ratio that this takes, against the rise going on.
    """

    false_events: ArrayLike = 1.0
    twin: Excavation = Excavation()
    windows: int = eqx.field(static=True, default=60)
    mixes: tuple[tuple[str, ...], ...] = eqx.field(
        static=True,
        default=(("torque", "thrust"), ("power", "thrust"), ("torque",), ("power",), ("thrust",), ("energy",)),
    )
    handicaps: tuple[float, ...] = (0.0, 0.0, 0.5, 0.5, 1.5, 1.0)
    growth: tuple[float, ...] = (0.28, 0.35, 0.28, 0.28)
    least_wander: tuple[float, ...] = (0.02, 0.007, 0.02, 0.05)
    threshold_at_one: float = 2.15
    threshold_slope: float = 1.0
    adjustment_step: float = 0.02
    most_adjustment: float = 0.5
    hold: float = 0.9
    dip_rings: int = 3
    settling_rings: int = 5
    settling_evidence: float = 0.5

    def init(self) -> State:
        """The state before any ring."""
        rises = jnp.zeros((self.windows, len(LOADS)))
        return State(
            twin=self.twin.init(),
            lasting=rises,
            passing=rises,
            reach=jnp.zeros((), int),
            running=jnp.zeros((), int),
            alarm=jnp.zeros((), bool),
            adjustment=jnp.zeros(()),
        )

    def update(self, state: State, ring: Ring) -> tuple[State, Verdict]:
        """Judge the `ring` after the `state`. Nothing that is said of it rests on a later one."""
        twin, surprise = self.twin.update(state.twin, ring.reading)
        kept = jnp.where(ring.reading.restart, 0.0, 1.0)[None]
        lasting = _lengthened(kept * state.lasting, surprise.lasting)
        passing = _lengthened(self.twin.persistence * kept * state.passing, surprise.passing)
        running = jnp.where(ring.reading.stoppage, 0, state.running + 1)
        rises = self._without_recoveries(lasting + passing, running)
        wander = self._wander(self.twin.variance(state.twin))
        reach = jnp.where(ring.clean_slate, 0, state.reach) + 1
        read = ~jnp.isnan(ring.reading.loads)

        best, weights, score = self._most_unusual(rises, wander, read, reach)
        settled = state.alarm & self._has_settled(rises, wander, weights, best)
        score = jnp.where(settled, 0.0, score)
        rise = jnp.where(settled, 0.0, rises[best])

        threshold = self.threshold_at_one - self.threshold_slope * jnp.log(self.false_events) + state.adjustment
        threshold *= jnp.where(state.alarm, self.hold, 1.0)
        judged = ring.watched & read.any()
        alarm = jnp.where(judged, score > threshold, state.alarm & ~ring.clean_slate)
        opened = alarm & ~state.alarm
        surplus = jnp.where(judged, opened - self.false_events / 100, 0.0)
        adjustment = state.adjustment + self.adjustment_step * surplus

        following = State(
            twin=twin,
            lasting=lasting,
            passing=passing,
            reach=jnp.where(settled, 0, reach),
            running=running,
            alarm=alarm,
            adjustment=jnp.clip(adjustment, -self.most_adjustment, self.most_adjustment),
        )
        score = jnp.where(judged, score, jnp.nan)
        return following, Verdict(
            score, threshold, window=best + 1, rise=jnp.where(read, rise, jnp.nan), wander=wander[best]
        )

    @jax.jit
    def walk(self, state: State, rings: Ring) -> tuple[State, Verdict]:
        """`update` the `state` with each of the `rings`. Their arrays and the verdicts' have a first axis of rings."""
        return jax.lax.scan(lambda state, ring: self.update(state, ring), state, rings)

    def _lengths(self) -> Float[Array, " windows"]:
        return jnp.arange(1.0, self.windows + 1)

    def _without_recoveries(
        self, rises: Float[Array, "windows loads"], running: Int[Array, ""]
    ) -> Float[Array, "windows loads"]:
        """The way back from a short dip is no rise. A fall at a stoppage is no dip: the crew has mended something."""
        rows = jnp.arange(self.windows)
        last = jnp.where(rows < running, running, self.windows).clip(max=self.windows) - 1
        longer = jnp.minimum(rows + self.dip_rings, last)
        return jnp.minimum(rises, rises[longer])

    def _wander(self, variance: Float[Array, " loads"]) -> Float[Array, "windows loads"]:
        """The standard deviation of each load's rise over each window, from the `variance` of its innovations."""
        grown = variance[None] * self._lengths()[:, None] ** (2 * jnp.asarray(self.growth)[None])
        return jnp.sqrt(grown + jnp.asarray(self.least_wander)[None] ** 2)

    def _most_unusual(
        self,
        rises: Float[Array, "windows loads"],
        wander: Float[Array, "windows loads"],
        read: Bool[Array, " loads"],
        reach: Int[Array, ""],
    ) -> tuple[Int[Array, ""], Float[Array, " loads"], Float[Array, ""]]:
        """The row of the window with the highest score, the weights of the loads in it, and that score."""
        mixes = jnp.asarray([[load in mix for load in LOADS] for mix in self.mixes], float)
        mixes /= jnp.linalg.norm(mixes, axis=1, keepdims=True)
        scores = jnp.sum((rises / wander)[:, None] * mixes[None], 2) - jnp.asarray(self.handicaps)[None]
        complete = jnp.all((mixes == 0) | read[None], 1)
        scores = jnp.where((self._lengths() <= reach)[:, None] & complete[None], scores, -jnp.inf)
        best, mix = jnp.divmod(jnp.argmax(scores), len(mixes))
        return best, mixes[mix] / wander[best], scores[best, mix]

    def _has_settled(
        self,
        rises: Float[Array, "windows loads"],
        wander: Float[Array, "windows loads"],
        weights: Float[Array, " loads"],
        best: Int[Array, ""],
    ) -> Bool[Array, ""]:
        """Whether the later part of the `best` window is likelier level than rising at the whole window's pace."""
        lengths = self._lengths()
        risen = jnp.sum(rises * weights[None], 1)
        variance = jnp.sum((wander * weights[None]) ** 2, 1)
        at_pace = risen[best] * lengths / lengths[best]
        evidence = ((risen - at_pace) ** 2 - risen**2) / (2 * variance)
        later_part = (lengths >= self.settling_rings) & (lengths < lengths[best])
        return jnp.any(later_part & (evidence > self.settling_evidence))


def _lengthened(rises: Float[Array, "windows loads"], latest: Float[Array, " loads"]) -> Float[Array, "windows loads"]:
    """Each window with the `latest` ring added. A new one holds that ring alone, and the longest is dropped."""
    return jnp.pad(rises[:-1], ((1, 0), (0, 0))) + latest[None]


def walk_through(test: RiseTest, state: State, rings: Ring) -> tuple[State, Verdict]:
    """As `test.walk`, for NumPy arrays of any length: the `state` after the `rings`, and the verdict on each."""
    state, verdicts = walk(RiseTest.update, test, state, rings)
    return state, jax.tree.map(lambda values: values.astype(float), verdicts)
