"""The twin of a jacking drive: the design's force, corrected reading by reading.

The main jacks push the face and the string's drag, less what any stations take. Each metre adds the design's friction
times a factor, which wanders from layer to layer and falls back toward the drive's usual one. A reading also holds a
passing excess, as after a stoppage, and heavy-tailed noise. Forces are in kN.

    state = twin.init(face_force, spread)
    state, innovation = twin.update(state, reading)
    path = twin.forecast(state, stretch)
"""

from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from tbmjax.twin import estimator
from tbmjax.twin.estimator import Belief, ErrorSize, Innovation

# The places in the belief. FRICTION and USUAL are factors on the design's friction; RELIEF is what stations take.
FACE, DRAG, FRICTION, USUAL, EXCESS, RELIEF = range(6)
_SIZE = 6


@dataclass(frozen=True)
class JackingConfig:
    """What all drives share.

    Attributes:
        freedom: Of the noise's t distribution. Readings that catch the jacks half loaded are common.
        passing_length: Over which an excess fades [m]: a few pipes.
        least_noise: As a share of the force. Below it the variances would cancel in float32.
        recent_memory, usual_memory: Of the noise's size, in readings.
        surprise, surprises: So many readings in a row, so many standard deviations off to one side, are a new level.
            No reading adds more than that many to the noise's size.
        least_friction: A factor on the design's friction, so that a drive without drag may still meet some.
        first_relief: The share of the force that a station is expected to take before a reading shows it.
        relief_spread: The doubt in what it takes, likewise. It is wide, so that the next reading decides.
        level_spread: The doubt in a new level, over the error that showed it; wide for the same reason.
        undone: A reading undoes a jump if it comes back to within this share of it.
    """

    freedom: float = 4.0
    passing_length: float = 8.0
    least_noise: float = 0.01
    recent_memory: float = 15.0
    usual_memory: float = 100.0
    surprise: float = 2.5
    surprises: int = 3
    least_friction: float = 0.3
    first_relief: float = 0.3
    relief_spread: float = 0.5
    level_spread: float = 2.0
    undone: float = 0.25


CONFIG = JackingConfig()


class Stretch(NamedTuple):
    """An advance of the face, and what the design expects of it.

    Attributes:
        length: [m], >= 0.
        drag: What it adds to the design's drag [kN].
        face_force: The change of the design's face force [kN].
    """

    length: ArrayLike
    drag: ArrayLike
    face_force: ArrayLike


class Reading(NamedTuple):
    """The main jacks' force after a `stretch`.

    Attributes:
        stretch: Since the reading before, or since the shaft.
        force: [kN]; NaN if there is none.
        stations: How many stations are at work.
    """

    stretch: Stretch
    force: ArrayLike
    stations: ArrayLike = 0.0


class State(NamedTuple):
    """What the twin knows.

    Attributes:
        belief: About FACE, DRAG, FRICTION, USUAL, EXCESS and RELIEF.
        noise: The variance of a reading, as a share of the force squared.
        stations: How many are at work.
        surprises: How many readings in a row lay far above (positive) or below (negative) what was expected.
        jump: The size of the last change to a new level [kN]. A reading that undoes it is believed at once.
        evidence: The logarithm of the likelihood of all readings so far.
        readings: How many there were.
    """

    belief: Belief
    noise: ErrorSize
    stations: Float[Array, ""]
    surprises: Float[Array, ""]
    jump: Float[Array, ""]
    evidence: Float[Array, ""]
    readings: Float[Array, ""]


class Outlook(NamedTuple):
    """A reading ahead, as the force that is there already plus what the new pipes add [kN].

    Attributes:
        level, level_variance: Of the first, with a reading's noise.
        growth, growth_variance: Of the second. The variance holds their covariance too.
    """

    level: Array
    level_variance: Array
    growth: Array
    growth_variance: Array

    def quantile(self, score: ArrayLike) -> Array:
        """The force [kN] at a normal `score`, such as 0 for the median. It is positive, and new pipes only add."""
        level = self.level * jnp.expm1(score * jnp.sqrt(self.level_variance) / self.level)
        growth = jnp.maximum(score * jnp.sqrt(self.growth_variance), -self.growth)
        return self.level + self.growth + jnp.sign(score) * jnp.hypot(level, growth)


def _only(place: int) -> Float[Array, " beliefs"]:
    """A vector that is 1 at this place of the belief, and 0 elsewhere."""
    return jnp.eye(_SIZE)[place]


def _features(stations: ArrayLike) -> Float[Array, " beliefs"]:
    """What adds up to the main jacks' force, with so many `stations` at work."""
    return _only(FACE) + _only(DRAG) + _only(EXCESS) - jnp.greater(stations, 0) * _only(RELIEF)


def _force(belief: Belief, stations: ArrayLike) -> Array:
    """The expected reading, and at least 1 kN, since it sets the scale of every doubt."""
    return jnp.maximum(jnp.sum(belief.mean * _features(stations)), 1.0)


class JackingTwin(eqx.Module):
    """How much a drive varies. Map over these fields to run several twins at once.

    Attributes:
        noise: A first guess of a reading's error, as a share of the force.
        excess: The size of a passing excess, likewise.
        drift: How fast the force on the buried string and the face wanders, as a share of it per √m.
        layer_spread: How much a layer's friction differs from the usual one, as a share of that.
        layer_length: The distance over which the ground changes [m].
    """

    noise: Float[Array, "*twins"]
    excess: Float[Array, "*twins"]
    drift: Float[Array, "*twins"]
    layer_spread: Float[Array, "*twins"]
    layer_length: Float[Array, "*twins"]

    def init(self, face_force: ArrayLike, spread: ArrayLike) -> State:
        """At the shaft, from the design's `face_force` [kN] and the `spread` of its friction's logarithm."""
        both = _only(FRICTION) + _only(USUAL)
        own = face_force * _only(FACE) + self.layer_spread * _only(FRICTION)
        covariance = jnp.expm1(spread**2) * jnp.outer(both, both) + jnp.diag(own**2)
        belief = Belief(face_force * _only(FACE) + both, covariance)
        zero = jnp.zeros(())
        return State(
            belief, ErrorSize.of(self.noise**2), stations=zero, surprises=zero, jump=zero, evidence=zero, readings=zero
        )

    def _advanced(self, belief: Belief, stretch: Stretch, stations: ArrayLike) -> Belief:
        """The exact step of an Ornstein-Uhlenbeck friction and its integral."""
        layers = jnp.asarray(stretch.length / self.layer_length)
        kept = jnp.exp(-layers)
        lasting = jnp.exp(stretch.length / -CONFIG.passing_length)
        short = layers < 0.05  # The closed forms cancel there.
        guarded = jnp.where(short, 1.0, layers)
        mean_kept = jnp.where(short, 1 - layers / 2 + layers**2 / 6, (1 - kept) / guarded)
        mean_wander = jnp.where(
            short, 2 * layers / 3 - layers**2 / 2, (2 * guarded - 3 + 4 * kept - kept**2) / guarded**2
        )
        friction_row = kept * _only(FRICTION) + (1 - kept) * _only(USUAL)
        drag_row = _only(DRAG) + stretch.drag * (mean_kept * _only(FRICTION) + (1 - mean_kept) * _only(USUAL))
        transition = jnp.stack(
            [_only(FACE), drag_row, friction_row, _only(USUAL), lasting * _only(EXCESS), _only(RELIEF)]
        )

        force = _force(belief, stations)
        layer = (self.layer_spread * jnp.maximum(belief.mean[USUAL], CONFIG.least_friction)) ** 2
        variances = (
            _only(FACE) * (self.drift * force) ** 2 * stretch.length
            + _only(DRAG) * layer * stretch.drag**2 * mean_wander
            + _only(FRICTION) * layer * (1 - kept**2)
            + _only(EXCESS) * (self.excess * force) ** 2 * (1 - lasting**2)
        )
        shared = layer * stretch.drag * mean_kept * (1 - kept) * jnp.outer(_only(DRAG), _only(FRICTION))
        moved = estimator.drift(belief, transition, jnp.diag(variances) + shared + shared.T)
        # A station at work takes the face, and with it any change of its force. No face loses more than it has.
        face_change = jnp.maximum(stretch.face_force, -jnp.maximum(belief.mean[FACE], 0.0) / 2)
        return moved._replace(mean=moved.mean + face_change * (_only(FACE) + jnp.greater(stations, 0) * _only(RELIEF)))

    def update(self, state: State, reading: Reading) -> tuple[State, Innovation]:
        """Advance the `state` over the `reading`'s stretch and take it in. The innovation is in kN."""
        belief = self._advanced(state.belief, reading.stretch, state.stations)
        before = _force(belief, state.stations)

        # When a station starts or stops, the main jacks push another section, whose load is yet to be read.
        changed = reading.stations != state.stations
        started = (state.stations == 0) & changed
        relief = jnp.where(started, CONFIG.first_relief * before, belief.mean[RELIEF])
        belief = belief._replace(mean=belief.mean.at[RELIEF].set(relief))
        features = _features(reading.stations)
        expected, doubt = estimator.expect(belief, features)
        read = ~jnp.isnan(reading.force)
        error = jnp.where(read, reading.force, expected) - expected

        force = jnp.maximum(_force(belief, reading.stations), jnp.where(state.readings == 0, expected + error, 0.0))
        noise = (state.noise.variance + CONFIG.least_noise**2) * force**2

        # Several surprises in a row on one side are a new level; so is one that undoes the last jump.
        side = jnp.sign(error) * (error**2 > CONFIG.surprise**2 * (doubt + noise))
        surprises = jnp.where(side * state.surprises > 0, state.surprises + side, side)
        jumped = jnp.abs(surprises) >= CONFIG.surprises
        returned = (side != 0) & (jnp.abs(error + state.jump) < CONFIG.undone * jnp.abs(state.jump))
        new_level = jumped | returned | (state.readings == 0)

        # A change of stations or a new level widens the belief, so that this reading is taken almost as it is.
        opening = jnp.where(changed, CONFIG.relief_spread**2 * before**2, 0.0)
        opening += jnp.where(new_level, CONFIG.level_spread**2 * error**2, 0.0)
        opened = jnp.where(jnp.greater(reading.stations, 0), _only(RELIEF), _only(FACE))
        belief = belief._replace(covariance=belief.covariance + jnp.diag(opening * opened))

        belief, innovation = estimator.update(belief, features, reading.force, noise, CONFIG.freedom)
        # The share of the error that is the reading's own, as a share of the force.
        own = estimator.capped(innovation, CONFIG.surprise) ** 2 * noise / innovation.variance / force**2
        size = state.noise.following(jnp.where(read, own, jnp.nan), CONFIG.recent_memory, CONFIG.usual_memory)
        penalty = estimator.penalty(innovation.error, innovation.variance, CONFIG.freedom)
        log_density = -jnp.log(innovation.variance) / 2 - penalty  # but for a constant
        updated = State(
            belief=belief,
            noise=size,
            stations=jnp.asarray(reading.stations, float),
            surprises=jnp.where(read, jnp.where(new_level, 0.0, surprises), state.surprises),
            jump=jnp.where(returned, 0.0, jnp.where(jumped, error, state.jump)),
            evidence=state.evidence + jnp.where(read, log_density, 0.0),
            readings=state.readings + read,
        )
        return updated, innovation

    def forecast(self, state: State, stretch: Stretch) -> Outlook:
        """The main jacks' force [kN] a `stretch` after the `state`, if no further station starts."""
        features = _features(state.stations)
        # Friction is never negative, so the drag cannot fall.
        belief = state.belief._replace(mean=state.belief.mean.at[FRICTION : USUAL + 1].max(0.0))
        level, doubt = estimator.expect(self._advanced(belief, stretch._replace(drag=0.0), state.stations), features)
        total, total_doubt = estimator.expect(self._advanced(belief, stretch, state.stations), features)
        level = jnp.maximum(level, 1.0)
        noise = state.noise.variance + CONFIG.least_noise**2
        growth = jnp.maximum(total - level, 0.0)
        growth_noise = noise * growth * (2 * level + growth)
        return Outlook(level, doubt + noise * level**2, growth, jnp.maximum(total_doubt - doubt, 0.0) + growth_noise)
