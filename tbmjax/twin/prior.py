"""The steering twin's prior, from the engine's linearisation for a range of machines.

A plain controller drives each machine's linear response through random ground, with noisy instruments.
The twin's equations are fitted to each of those drives. Their mean and their scatter are the prior.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from tbmjax import engine
from tbmjax.twin.autoregression import AutoregressionConfig, Prior
from tbmjax.twin.past import Past, empty_past, feature_signals, features, moved

# The signals, in the twin's order. Lengths are in mm, the tilt in bar, and the key is the sine of its angle.
OUTPUTS = ("head", "tail", "gap", "gap_before", "stroke")
SIGNALS = (*OUTPUTS, "tilt", "turn", "key")
POSTURE = ("head", "tail", "tilt", "turn")  # all that head, tail and tilt may depend on
_NOISES = (
    "push",
    "wander",
    "force",
    "whim",
    "drift",
    "common",
    "head",
    "tail",
    "gap",
    "before",
    "stroke",
    "step",
    "key",
)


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
    width: float = 0.2


CONFIG = PriorConfig()


class _Drive(NamedTuple):
    """The random side of one drive.

    Attributes:
        noises: (rings, `_NOISES`), each at its size.
        curve: (rings,): the design axis's turn, in what the machine takes ten units of `push` to follow.
        course_gain: The driver's.
        taper: Factor on the keys' effect.
        averaged: 0 where the log has each ring's last deviations, and 0.5 where it has their means.
    """

    noises: np.ndarray
    curve: np.ndarray
    course_gain: np.ndarray
    taper: np.ndarray
    averaged: np.ndarray


@cache
def _drives(config: PriorConfig) -> _Drive:
    rng = np.random.default_rng(0)
    count = config.machines

    def sizes(bounds: tuple[float, float]) -> np.ndarray:
        return np.exp(rng.permutation(np.linspace(np.log(bounds[0]), np.log(bounds[1]), count)))

    def noise(bounds: tuple[float, float], memory: float = 0.0) -> np.ndarray:
        kernel = np.exp(-np.arange(config.rings) / max(memory, 1e-3))
        shocks = rng.standard_normal((count, config.rings))
        smooth = np.fft.irfft(np.fft.rfft(shocks) * np.fft.rfft(kernel / np.linalg.norm(kernel))[None], config.rings)
        return sizes(bounds)[:, None] * smooth

    noises = {
        "push": noise(config.push, 2),
        "wander": noise(config.wander, 80),
        "force": noise(config.force, 4),
        "whim": noise(config.whim, 2),
        "drift": noise(config.drift, 50) * 5,  # its steps are a fifth of its size
        "step": noise(config.ring_step),
        "key": noise((1.0, 1.0)),
    }
    noises |= {name: noise(config.noise, 1) for name in ("common", "head", "tail")}
    noises |= {name: noise(config.gauge_noise) for name in ("gap", "before", "stroke")}
    curve = np.clip(2 * np.sin(np.arange(config.rings)[None] / sizes((25.0, 60.0))[:, None]), -1, 1)
    stacked = np.stack([noises[name] for name in _NOISES], 2)
    return _Drive(stacked, curve, sizes(config.course_gain), sizes(config.taper), np.arange(count) % 2 / 2)


def _log(response: engine.Response, drive: _Drive) -> Array:
    """(rings, `SIGNALS`) of one axis, as its instruments would show them."""
    units = np.array([engine.TILT / 100, engine.TILT / 100, 1e3 * engine.TURN, 1.0])
    steps = 1e3 * jnp.stack(response[:4], 2) / units[None, None]  # rings, outputs, causes

    def differenced(path: Array) -> Array:
        return jnp.diff(path, axis=0, prepend=0.0)

    # The head's course goes on turning under a steady cause, and the tail trails by the course. The rest settles.
    course = differenced(steps[:, 0])
    turning = differenced(course)
    trail = differenced(steps[:, 0] - steps[:, 1])[-1, 0] / turning[-1, 0]
    settling = [turning, steps[:, 1] - steps[:, 0] + trail * course, *steps[:, 2:].swapaxes(0, 1)]
    impulses = differenced(jnp.stack(settling, 1))
    bar_per_push = 1 / steps[4, 0, 0]
    bar_per_turn = 1 / turning[-1, 0]

    def one_ring(carry: tuple, ring: tuple) -> tuple[tuple, Array]:
        causes, head, course, seen_course, habit, true, shown = carry
        noise = dict(zip(_NOISES, ring[0], strict=True))
        curve_tilt = 10 * bar_per_push * ring[1]
        correction = -drive.course_gain * (seen_course + drive.course_gain * shown[0] / 3) * bar_per_turn
        habit += correction / 20
        tilt = (shown[5] + habit + correction + 0.9 * curve_tilt + bar_per_push * noise["whim"]) / 2
        key = jnp.tanh(shown[2] / 10 + noise["key"])
        ground = bar_per_push * (noise["push"] + noise["wander"])
        force = noise["force"] / jnp.abs(steps[1, :2, 1]).max()
        turn = curve_tilt / bar_per_turn
        # A ring that is set a little aside acts on the gaps much as a trace of taper does.
        slip = noise["step"] / jnp.maximum(jnp.abs(steps[0, 2, 3]), 1.0) / 2
        causes = jnp.concatenate([jnp.stack([tilt + ground, force, turn, drive.taper * key + slip])[None], causes[:-1]])
        outputs = jnp.sum(impulses * causes[:, None], (0, 2))
        course += outputs[0]
        head += course
        now = jnp.stack([head, head - trail * course + outputs[1]])
        posture = now + drive.averaged * (true - now) + noise["drift"] + noise["common"]
        posture += jnp.stack([noise["head"], noise["tail"]])
        lining = outputs[2:] + jnp.stack([noise["gap"], noise["before"], noise["stroke"]])
        seen_course = (seen_course + posture[0] - shown[0]) / 2
        shown = jnp.concatenate([posture, lining, jnp.stack([tilt, turn, key])])
        return (causes, head, course, seen_course, habit, now, shown), shown

    zero = jnp.zeros(())
    start = (jnp.zeros((len(steps), 4)), zero, zero, zero, zero, jnp.zeros(2), jnp.zeros(len(SIGNALS)))
    return lax.scan(one_ring, start, (drive.noises, drive.curve))[1]


def allowed_features(signals: tuple[str, ...], config: AutoregressionConfig) -> np.ndarray:
    """(equations, features): what each equation may use. The crew cannot react to the tilt that it has yet to set."""
    outputs = sum(name in OUTPUTS for name in signals)
    sources = np.array(signals)[feature_signals(len(signals), outputs, config)]
    equations = [name for name in signals if name in (*OUTPUTS, "tilt")]
    allowed = np.array([np.isin(sources, POSTURE if name in POSTURE else SIGNALS) for name in equations])
    allowed[outputs:, outputs - len(signals)] = False
    return allowed


@eqx.filter_jit
def _fitted(
    responses: engine.Response,
    drives: _Drive,
    signals: tuple[str, ...],
    config: AutoregressionConfig,
    width: float,
) -> Prior:
    allowed = allowed_features(signals, config)
    equations = len(allowed)
    outputs = sum(name in OUTPUTS for name in signals)
    logs = jax.vmap(_log)(responses, drives)[:, :, np.array([SIGNALS.index(name) for name in signals])]
    moves = jnp.diff(logs, axis=1).swapaxes(0, 1)  # rings, machines, signals

    def remember(past: Past, move: Array) -> tuple[Past, Array]:
        return moved(past, move, config), features(past, move[:, outputs:])

    found = lax.scan(remember, empty_past(len(logs), len(signals), config), moves)[1]
    sizes = jnp.sqrt(jnp.mean(found**2, 0)) + 1e-6
    scaled = found / sizes[None]
    with jax.default_matmul_precision("highest"):
        gram = jnp.einsum("rmf,rmg->mfg", scaled, scaled) / len(scaled)
        moments = jnp.einsum("rmf,rme->mef", scaled, moves[:, :, :equations]) / len(scaled)
        systems = (
            gram[:, None] * (allowed[:, :, None] & allowed[:, None])[None] + 1e-3 * np.eye(len(gram[0]))[None, None]
        )
        weights = jnp.linalg.solve(systems, (moments * allowed[None])[..., None])[..., 0] / sizes[:, None]
        errors = moves[:, :, :equations] - jnp.einsum("rmf,mef->rme", found, weights)
        noise = jnp.median(jnp.mean(errors**2, 0), 0)
        away = weights - jnp.mean(weights, 0, keepdims=True)
        scatter = jnp.einsum("mef,meg->efg", away, away) / len(weights)
    beyond = width**2 * noise[:, None] * allowed / jnp.median(sizes, 0)[None] ** 2
    covariance = scatter + jax.vmap(jnp.diag)(beyond)
    return Prior(jnp.mean(weights, 0), covariance, jnp.diag(noise))


def from_responses(responses: engine.Response, signals: tuple[str, ...], config: PriorConfig = CONFIG) -> Prior:
    """The prior for a twin of some of `SIGNALS`, from the `responses` of `config.machines` machines."""
    return _fitted(responses, _drives(config), signals, AutoregressionConfig(), config.width)
