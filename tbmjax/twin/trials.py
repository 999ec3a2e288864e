"""Trial drives, to which the steering twin's prior is fitted.

In each, a simple driver steers one machine's linear response through random ground, and reads noisy instruments.
A trial has one axis. Lengths are in mm and the tilt is in bar.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from tbmjax import engine

# The signals, in the twin's order. The key is the sine of its angle.
OUTPUTS = ("head", "tail", "gap", "gap_before", "stroke")
SIGNALS = (*OUTPUTS, "tilt", "turn", "key")
_HEAD, _TAIL, _GAP = range(3)  # places among the signals
_TILT = SIGNALS.index("tilt")
_BY_TILT, _BY_FORCE, _BY_TURN, _BY_KEY = range(4)  # places among the causes of a move


@dataclass(frozen=True)
class PriorConfig:
    """The tuned numbers. A pair is the range from which each drive's size is drawn; they span the real logs'.

    Attributes:
        machines, rings: How many drives there are, and how long.
        push, wander: The ground's quick and slow moment, as the head's move in five rings [mm].
        force: Its side force, as the move that it gives in two rings [mm].
        whim: What the driver adds by feel, as for `push`.
        drift, noise: Of the guidance, a ring and a reading [mm].
        course_gain: The share of an unwanted course that the driver turns away in a ring.
        gauge_noise, ring_step: Of a gap or a stroke, and of a ring against the one before [mm].
        taper: Factor on the rings' effect, whose joints give way by an unknown amount.
        curve_rings: A drive's curves to the left and the right repeat every 2π times so many rings.
        curve_push: The tilt that the tightest curve takes, as for `push`.
        curve_feedforward: The share of a curve's tilt that the driver sets without waiting for a deviation.
        trim_rings: Over which the driver's corrections become a standing tilt, against a steady moment.
        key_gap: The tail's offset at which the key is mostly chosen against it, rather than at random [mm].
        ridge: The penalty on a fit's scaled coefficients, for features that nearly repeat each other.
        width: The doubt in a coefficient beyond the machines' scatter, as the share of an error that its feature could
            explain. It lets a log overrule the engine.
    """

    machines: int = 16
    rings: int = 1000
    push: tuple[float, float] = (2.0, 8.0)
    wander: tuple[float, float] = (2.0, 10.0)
    force: tuple[float, float] = (0.5, 2.5)
    whim: tuple[float, float] = (2.0, 8.0)
    drift: tuple[float, float] = (0.5, 2.5)
    noise: tuple[float, float] = (0.4, 1.6)
    course_gain: tuple[float, float] = (0.15, 0.35)
    gauge_noise: tuple[float, float] = (0.5, 1.5)
    ring_step: tuple[float, float] = (0.5, 1.5)
    taper: tuple[float, float] = (0.7, 1.4)
    curve_rings: tuple[float, float] = (25.0, 60.0)
    curve_push: float = 10.0
    curve_feedforward: float = 0.9
    trim_rings: float = 20.0
    key_gap: float = 10.0
    ridge: float = 1e-3
    width: float = 0.2


class _Noises(NamedTuple):
    """Each ring's random disturbances, as in `PriorConfig`, and the errors of its readings.

    `guidance` is the error that head and tail share, and `key` moves the choice of the key.
    """

    push: Float[np.ndarray, "*rings"]
    wander: Float[np.ndarray, "*rings"]
    force: Float[np.ndarray, "*rings"]
    whim: Float[np.ndarray, "*rings"]
    drift: Float[np.ndarray, "*rings"]
    ring_step: Float[np.ndarray, "*rings"]
    key: Float[np.ndarray, "*rings"]
    guidance: Float[np.ndarray, "*rings"]
    head: Float[np.ndarray, "*rings"]
    tail: Float[np.ndarray, "*rings"]
    gap: Float[np.ndarray, "*rings"]
    gap_before: Float[np.ndarray, "*rings"]
    stroke: Float[np.ndarray, "*rings"]


class Trial(NamedTuple):
    """What is drawn at random for one drive, or for several along a first axis.

    Attributes:
        noises: Of each ring.
        curve: The design axis's turn in each ring, from -1 to 1 times the tightest.
        course_gain: The driver's.
        taper: Factor on the keys' effect.
        averaged: 0 where the log has each ring's last deviations, and 0.5 where it has their means.
    """

    noises: _Noises
    curve: Float[np.ndarray, "*machines rings"]
    course_gain: Float[np.ndarray, "*machines"]
    taper: Float[np.ndarray, "*machines"]
    averaged: Float[np.ndarray, "*machines"]


@cache
def draw_trials(config: PriorConfig) -> Trial:
    """One trial for each of the `config`'s machines. They are the same on every call."""
    rng = np.random.default_rng(0)

    def sizes(bounds: tuple[float, float]) -> Float[np.ndarray, " machines"]:
        return np.exp(rng.permutation(np.linspace(np.log(bounds[0]), np.log(bounds[1]), config.machines)))

    def noise(bounds: tuple[float, float], memory_rings: float = 0.0) -> Float[np.ndarray, "machines rings"]:
        kernel = np.exp(-np.arange(config.rings) / max(memory_rings, 1e-3))
        shocks = rng.standard_normal((config.machines, config.rings))
        smooth = np.fft.irfft(np.fft.rfft(shocks) * np.fft.rfft(kernel / np.linalg.norm(kernel))[None], config.rings)
        return sizes(bounds)[:, None] * smooth

    noises = _Noises(
        push=noise(config.push, memory_rings=2),
        wander=noise(config.wander, memory_rings=80),
        force=noise(config.force, memory_rings=4),
        whim=noise(config.whim, memory_rings=2),
        drift=noise(config.drift, memory_rings=50) * 5,  # its steps are a fifth of its size
        ring_step=noise(config.ring_step),
        key=noise((1.0, 1.0)),
        guidance=noise(config.noise, memory_rings=1),
        head=noise(config.noise, memory_rings=1),
        tail=noise(config.noise, memory_rings=1),
        gap=noise(config.gauge_noise),
        gap_before=noise(config.gauge_noise),
        stroke=noise(config.gauge_noise),
    )
    phase = np.arange(config.rings)[None] / sizes(config.curve_rings)[:, None]
    return Trial(
        noises=noises,
        curve=np.clip(2 * np.sin(phase), -1, 1),
        course_gain=sizes(config.course_gain),
        taper=sizes(config.taper),
        averaged=np.arange(config.machines) % 2 / 2,
    )


class _Machine(NamedTuple):
    """A machine's linear response, in a form that dies away and so can be cut off.

    Under a steady cause the head's course, which is its move in a ring, goes on turning, and the tail trails the head
    in proportion to the course. So `impulses` has the change of course in the head's place, and in the tail's place
    what the trailing leaves unexplained. The causes are the tilt, a side force, the design axis's turn and the key.

    Attributes:
        impulses: What a unit of each cause, for one ring, does to each output in that ring and the later ones.
        trail: How far the tail is behind the head [rings].
        bar_per_push: The tilt that moves the head by 1 mm in five rings.
        bar_per_turn: The tilt that in the end changes the course by 1 mm a ring, in each ring.
        move_per_force: The larger of the head's and the tail's move in two rings of a unit side force.
        gap_per_key: The change of the gap in the first ring with its key at the side, and at least 1 mm.
    """

    impulses: Float[Array, "lags outputs causes"]
    trail: Float[Array, ""]
    bar_per_push: Float[Array, ""]
    bar_per_turn: Float[Array, ""]
    move_per_force: Float[Array, ""]
    gap_per_key: Float[Array, ""]


def _per_ring(path: Float[Array, "lags *rest causes"]) -> Float[Array, "lags *rest causes"]:
    return jnp.diff(path, axis=0, prepend=0.0)


def _machine(response: engine.Response) -> _Machine:
    tilt_bar = engine.TILT / 100
    cause_sizes = np.array([tilt_bar, tilt_bar, 1e3 * engine.TURN, 1.0])
    by_cause = [response.to_tilt, response.to_force, response.to_curve, response.to_key]
    steps = 1e3 * jnp.stack(by_cause, 2) / cause_sizes[None, None]  # lags, outputs, causes
    head = steps[:, _HEAD]
    tail = steps[:, _TAIL]
    lining = steps[:, _GAP:].swapaxes(0, 1)

    course = _per_ring(head)
    turning = _per_ring(course)
    trail = _per_ring(head - tail)[-1, _BY_TILT] / turning[-1, _BY_TILT]
    settling = jnp.stack([turning, tail - head + trail * course, *lining], 1)
    return _Machine(
        impulses=_per_ring(settling),
        trail=trail,
        bar_per_push=1 / head[4, _BY_TILT],
        bar_per_turn=1 / turning[-1, _BY_TILT],
        move_per_force=jnp.abs(steps[1, :_GAP, _BY_FORCE]).max(),
        gap_per_key=jnp.maximum(jnp.abs(steps[0, _GAP, _BY_KEY]), 1.0),
    )


class _State(NamedTuple):
    """A trial after a ring.

    Attributes:
        causes: Of the last rings, the latest first.
        posture: Where head and tail really are.
        course: The head's real move in the ring.
        seen_course: The driver's running mean of the moves that were shown.
        trim: The driver's standing tilt.
        shown: The ring's row of the log.
    """

    causes: Float[Array, "lags causes"]
    posture: Float[Array, " 2"]
    course: Float[Array, ""]
    seen_course: Float[Array, ""]
    trim: Float[Array, ""]
    shown: Float[Array, " signals"]


def trial_log(response: engine.Response, trial: Trial, config: PriorConfig) -> Float[Array, "rings signals"]:
    """The `SIGNALS` that the instruments show, when the machine with this `response` drives one `trial`."""
    machine = _machine(response)

    def one_ring(last: _State, ring: tuple[_Noises, Float[np.ndarray, ""]]) -> tuple[_State, Array]:
        noise, curve = ring

        # The driver turns against the course and the deviation, and goes half of the way to the tilt that this asks.
        curve_tilt = config.curve_push * machine.bar_per_push * curve
        unwanted_course = last.seen_course + trial.course_gain * last.shown[_HEAD] / 3
        correction = -trial.course_gain * unwanted_course * machine.bar_per_turn
        trim = last.trim + correction / config.trim_rings
        feedforward = config.curve_feedforward * curve_tilt
        tilt = (last.shown[_TILT] + trim + correction + feedforward + machine.bar_per_push * noise.whim) / 2
        key = jnp.tanh(last.shown[_GAP] / config.key_gap + noise.key)

        # The machine answers. A ring that is set a little aside acts on the gaps much as a trace of taper does.
        ground_tilt = machine.bar_per_push * (noise.push + noise.wander)
        force = noise.force / machine.move_per_force
        turn = curve_tilt / machine.bar_per_turn
        slip = noise.ring_step / machine.gap_per_key / 2
        latest = jnp.stack([tilt + ground_tilt, force, turn, trial.taper * key + slip])
        causes = jnp.concatenate([latest[None], last.causes[:-1]])
        outputs = jnp.sum(machine.impulses * causes[:, None], (0, 2))
        course = last.course + outputs[_HEAD]
        head = last.posture[_HEAD] + course
        posture = jnp.stack([head, head - machine.trail * course + outputs[_TAIL]])

        # The instruments show it.
        deviations = posture + trial.averaged * (last.posture - posture) + noise.drift + noise.guidance
        deviations += jnp.stack([noise.head, noise.tail])
        lining = outputs[_GAP:] + jnp.stack([noise.gap, noise.gap_before, noise.stroke])
        seen_course = (last.seen_course + deviations[_HEAD] - last.shown[_HEAD]) / 2
        shown = jnp.concatenate([deviations, lining, jnp.stack([tilt, turn, key])])
        return _State(causes, posture, course, seen_course, trim, shown), shown

    start = _State(
        causes=jnp.zeros_like(machine.impulses[:, _HEAD]),
        posture=jnp.zeros(2),
        course=jnp.zeros(()),
        seen_course=jnp.zeros(()),
        trim=jnp.zeros(()),
        shown=jnp.zeros(len(SIGNALS)),
    )
    _, log = lax.scan(one_ring, start, (trial.noises, trial.curve))
    return log
