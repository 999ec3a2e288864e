"""The twin of steering: the posture and the tail gaps of a shield, ring by ring.

It works in mm and bar. Pairs are (right, up). The *tilt* is the amplitude of the pressures' cosine around the ring,
positive where it turns the head to the right or lifts it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tbmjax import engine
from tbmjax.intervals import Interval
from tbmjax.physics import Value
from tbmjax.twin import autoregression, prior
from tbmjax.twin.autoregression import Autoregression, AutoregressionConfig, Prior
from tbmjax.twin.estimator import Innovation
from tbmjax.twin.past import features
from tbmjax.twin.walking import walk


@dataclass(frozen=True)
class ShapeConfig:
    """What is believed of the ring's shape at a gauge before any reading. The log soon overrules both.

    Attributes:
        noise: Its move from ring to ring [mm], which is about what a gauge can read.
        width: The doubt in each of its coefficients, wide enough for a move that is mostly a reading's error.
    """

    noise: float = 1.0
    width: float = 0.3


SHAPE = ShapeConfig()


class Reading(NamedTuple):
    """One ring's readings, with NaN for what is missing or doubted. The twin passes over those that it does not follow.

    Attributes:
        head, tail: The deviations.
        tilt: During the shove.
        turn: How much the design axis's step to the right, or upward, grew in this ring.
        key: The direction of the ring's narrowest point, as (sine, cosine).
        gaps: At each gauge, after erection.
        gap_before: The tail's offset from the last ring before erection.
        stroke: Half the difference of opposite strokes, positive where the shield points right or up against the ring.
        after_gap: Whether rings were left out before this one.
    """

    head: Value = np.full(2, np.nan)
    tail: Value = np.full(2, np.nan)
    tilt: Value = np.full(2, np.nan)
    turn: Value = np.zeros(2)
    key: Value = np.zeros(2)
    gaps: Value = np.zeros(0)
    gap_before: Value = np.full(2, np.nan)
    stroke: Value = np.full(2, np.nan)
    after_gap: Value = False


class Settings(NamedTuple):
    """The rings ahead, each field as (rings, 2) and as in a `Reading`. Where the tilt is NaN, the crew steers."""

    tilt: Value
    turn: Value
    key: Value

    @classmethod
    def straight(cls, rings: int) -> "Settings":
        """The crew steers along a straight, with untapered rings."""
        return cls(np.full((rings, 2), np.nan), np.zeros((rings, 2)), np.zeros((rings, 2)))


class State(NamedTuple):
    """The state of the two axes' `motion`, and of the gaps' `shape`; None without gauges."""

    motion: autoregression.State
    shape: autoregression.State | None


class Course(NamedTuple):
    """A forecast.

    Attributes:
        mean, spread: Of each of the twin's `signals` up to the tilt; the spread is a standard deviation.
        gaps, gap_covariance: At the gauges.
    """

    mean: Float[Array, "rings axes signals"]
    spread: Float[Array, "rings axes signals"]
    gaps: Float[Array, "rings gauges"]
    gap_covariance: Float[Array, "rings gauges gauges"]

    @property
    def deviations(self) -> Interval:
        """(rings, 4): the head's horizontal and vertical deviation, and then the tail's."""

        def of_ends(signals: Array) -> Array:
            return signals[..., :2].swapaxes(-1, -2).reshape(*signals.shape[:-2], 4)

        return Interval.normal(of_ends(self.mean), of_ends(self.spread))

    @property
    def gauges(self) -> Interval:
        """(rings, gauges): the gap at each."""
        return Interval.normal(self.gaps, self.gap_covariance.diagonal(0, -2, -1) ** 0.5)


def key_direction(keys: Value, positions: int, narrowest: Value) -> Value:
    """The `key` of a `Reading`: unit vectors (..., 2) toward each ring's narrowest point.

    Args:
        keys: Key positions, in a NumPy or a JAX array. The result is of the same kind, with 0 for a key that is NaN.
        positions: How many there are around a ring.
        narrowest: The angle from a key to its ring's narrowest point [rad].
    """
    angle = 2 * np.pi * keys / positions + narrowest
    arrays = angle.__array_namespace__()  # NumPy for a log's keys, which then compile nothing
    return arrays.nan_to_num(arrays.stack([arrays.sin(angle), arrays.cos(angle)], -1))


class SteeringTwin(eqx.Module):
    """Each axis is one autoregression of head, tail, the tail's offset from the ring, the strokes and the tilt.

    A gap is that offset seen from its gauge, plus the *shape* of the ring there: the mean gap and the ovality.

    Attributes:
        motion: The autoregression of the two axes.
        normals: (gauges, 2): the direction of each gauge from the centre.
        signals: Those of `prior.SIGNALS` that the log has.
    """

    motion: Autoregression
    normals: Float[Array, "gauges 2"]
    signals: tuple[str, ...] = eqx.field(static=True)

    @classmethod
    def of(cls, belief: Prior, signals: tuple[str, ...], gauge_angles: Value = ()) -> "SteeringTwin":
        """The twin with the prior `belief` about `signals`, and gauges at `gauge_angles` [rad] from the crown."""
        outputs = sum(name in prior.OUTPUTS for name in signals)
        settings = int("tilt" in signals)
        motion = Autoregression(
            belief, series=2, outputs=outputs, settings=settings, plans=len(signals) - outputs - settings
        )
        # Rounded, so that the angles of a stored model give the very same normals.
        normals = np.column_stack([np.sin(gauge_angles), np.cos(gauge_angles)]).round(6)
        return cls(motion, jnp.asarray(normals, float), signals)

    @classmethod
    def from_engine(
        cls, scenes: engine.SceneRange, signals: tuple[str, ...] = prior.POSTURE, gauge_angles: Value = ()
    ) -> "SteeringTwin":
        """The twin whose prior is the engine's linear response.

        Args:
            scenes: The machines and grounds that are possible.
            signals: Those of `prior.SIGNALS` to follow; by default the posture's.
            gauge_angles: Of the gap's gauges, clockwise from the crown [rad].
        """
        responses = engine.step_responses(scenes.draw(prior.CONFIG.machines))
        return cls.of(prior.from_responses(responses, signals), signals, gauge_angles)

    @property
    def shape(self) -> Autoregression | None:
        """The autoregression of the shape at each gauge. Its prior is that the shape stays as it is."""
        if not len(self.normals):
            return None
        config = AutoregressionConfig()
        size = config.lags + len(config.rates)
        belief = Prior(jnp.zeros((1, size)), SHAPE.width**2 * jnp.eye(size)[None], jnp.full((1, 1), SHAPE.noise**2))
        return Autoregression(belief, series=len(self.normals), outputs=1)

    def place(self, signal: str) -> int:
        """Where a signal is along the last axis of a `Course`."""
        return self.signals.index(signal)

    def init(self, earlier: State | None = None) -> State:
        """The state before a drive's first ring: the prior, or what was learnt on an `earlier` drive."""
        motion = self.motion.init(None if earlier is None else earlier.motion)
        if self.shape is None:
            return State(motion, None)
        return State(motion, self.shape.init(None if earlier is None else earlier.shape))

    def _offset(self, shape: autoregression.State, gaps: Float[Array, " gauges"]) -> Float[Array, " axes"]:
        """The tail's offset that explains the gaps best, given the ring's shape so far; NaN under three readings."""
        known = jnp.isfinite(shape.missed[:, 0])
        used = ~jnp.isnan(gaps) & (known | ~known.any())
        normals = self.normals * used[:, None]
        rest = jnp.where(used, jnp.nan_to_num(gaps) - shape.past.level[:, 0], 0.0)
        gram = jnp.sum(normals[:, :, None] * normals[:, None], 0) + 1e-6 * np.eye(2)
        offset = jnp.linalg.solve(gram, jnp.sum(normals * rest[:, None], 0))
        return jnp.where(jnp.sum(used) >= 3, offset, jnp.nan)

    def _stacked(self, reading: Reading, offset: Float[Array, " axes"] | None) -> Float[Array, "axes signals"]:
        values = reading._asdict() | {"gap": offset}
        return jnp.stack([jnp.asarray(values[name], float) for name in self.signals], 1)

    def update(self, state: State, reading: Reading) -> tuple[State, Innovation]:
        """The `state` after one more ring's `reading`, and the innovation (axes, signals up to the tilt)."""
        offset = None
        shape = state.shape
        if self.shape is not None and shape is not None:
            gaps = jnp.asarray(reading.gaps, float)
            offset = self._offset(shape, gaps)
            shape, _ = self.shape.update(shape, (gaps - jnp.sum(self.normals * offset[None], 1))[:, None])
        motion, innovation = self.motion.update(state.motion, self._stacked(reading, offset), reading.after_gap)
        return State(motion, shape), innovation

    def inputs(self, settings: Settings) -> Float[Array, "rings axes inputs"]:
        """The settings as the autoregression takes them."""
        return jnp.stack(
            [jnp.asarray(getattr(settings, name), float) for name in self.signals[self.motion.outputs :]], 2
        )

    def _course(self, state: State, path: autoregression.Path) -> Course:
        rings = len(path.mean)
        if self.shape is None or state.shape is None:
            return Course(path.mean, path.spread, jnp.zeros((rings, 0)), jnp.zeros((rings, 0, 0)))
        shape = self.shape.forecast(state.shape, jnp.zeros((rings, len(self.normals), 0)))
        offset = self.place("gap")
        gaps = shape.mean[..., 0] + jnp.sum(path.mean[:, None, :, offset] * self.normals[None], 2)
        by_axis = self.normals[None] * path.spread[:, None, :, offset]
        covariance = jnp.sum(by_axis[:, :, None] * by_axis[:, None], 3) + jax.vmap(jnp.diag)(shape.spread[..., 0] ** 2)
        return Course(path.mean, path.spread, gaps, covariance)

    def forecast(self, state: State, settings: Settings | int = 5) -> Course:
        """The course from a `state` under the `settings`; given a number, of so many rings as the crew steers."""
        if isinstance(settings, int):
            settings = Settings.straight(settings)
        return self._course(state, self.motion.forecast(state.motion, self.inputs(settings)))

    def nowcast(self, state: State, reading: Reading) -> Course:
        """The gaps one ring after the `state`, given all of that ring's `reading` but them.

        Without gauges, this is a what-if of the reading's settings.
        """
        one_ring = Settings(*(jnp.asarray(part)[None] for part in (reading.tilt, reading.turn, reading.key)))
        path = self.motion.forecast(state.motion, self.inputs(one_ring))
        if self.shape is not None:
            outputs = self._stacked(reading, jnp.full(2, jnp.nan))[:, : self.motion.outputs]
            path = self.motion.given(path, outputs)
        return self._course(state, path)


class Trace(NamedTuple):
    """What a twin made of each ring.

    Attributes:
        error: The innovation.
        features: What the ring's moves were forecast from.
        moves: Those moves, as far as they were believed.
        course: The forecast after the ring; None if none was asked for.
    """

    error: Float[Array, "rings axes equations"]
    features: Float[Array, "rings axes features"]
    moves: Float[Array, "rings axes signals"]
    course: Any


def _take_in(twin: SteeringTwin, state: State, ring: tuple[Reading, Settings | Reading | None]) -> tuple[State, Trace]:
    reading, coming = ring
    after, innovation = twin.update(state, reading)
    moves = after.motion.past.moves[0]
    regressors = features(state.motion.past, moves[:, twin.motion.outputs :])
    course = None
    if coming is not None:
        course = twin.nowcast(after, coming) if isinstance(coming, Reading) else twin.forecast(after, coming)
    return after, Trace(innovation.error, regressors, moves, course)


def walk_through(
    twin: SteeringTwin, state: State, readings: Reading, ahead: Settings | Reading | None = None
) -> tuple[State, Trace]:
    """Take in many rings.

    Args:
        twin: The twin of steering.
        state: Its state before them.
        readings: NumPy arrays with one row a ring.
        ahead: For each ring, the settings under which to forecast from it; or the next ring's reading, for a nowcast.

    Returns:
        The state after the last ring, and the trace of all, as NumPy arrays.
    """
    return walk(_take_in, twin, state, (readings, ahead))
