"""A competent driver and ring builder, who react to what the instruments show."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from tbmjax import engine, physics
from tbmjax.simulate.noise import between

SEGMENT_DEGREES = [22.5, *[67.5] * 5]
BANNED_KEYS = [8]  # the invert


@dataclass(frozen=True)
class CrewConfig:
    """How crews behave. A pair is the range from which a `Crew`'s field is drawn.

    The ranges are wide enough to hold the real drives of `validation.realism`.

    Attributes:
        course_gain, habit_rate, promptness, crab_rate, foresight: As in `Crew`, on an agile and rigid machine.
        return_share: `Crew.return_rate` over the course's gain.
        articulated_foresight: The share of the foresight that remains where the joint takes the curve.
        wild_leap: A reading that leaps by more [m] is not believed.
        far_off: From further off [m], the driver comes back no faster.
        stroke_weight: Of the strokes against the gaps, in the choice of a key.
        least_pressure: The share of the mean that a driver leaves on every group, to hold the segments.
        drag_rate: The share of a miss of the face pressure that the next ring's thrust makes up.
    """

    course_gain: tuple[float, float] = (0.2, 0.35)
    habit_rate: tuple[float, float] = (0.03, 0.08)
    promptness: tuple[float, float] = (0.4, 0.8)
    crab_rate: tuple[float, float] = (0.05, 0.2)
    foresight: tuple[float, float] = (0.85, 1.0)
    return_share: tuple[float, float] = (0.25, 0.45)
    articulated_foresight: float = 0.1
    wild_leap: float = 0.055
    far_off: float = 0.05
    stroke_weight: float = 0.5
    least_pressure: float = 0.15
    drag_rate: float = 0.8


CONFIG = CrewConfig()


class Crew(NamedTuple):
    """A crew's habits. A turn is how much the head's step changes from one ring to the next [m].

    Attributes:
        neutral: The jack moment that held the line at the start [kN·m].
        stiffness: The moment for a turn of 1 m [kN·m/m].
        return_rate: The share of a deviation that the driver wants to make up in a ring.
        course_gain: The turn for each metre by which the head's step differs from that.
        habit_rate: The share of each such turn that is kept from then on.
        promptness: The share of a wanted change of moment that is made in one ring.
        crab_rate: How fast the driver learns the tilt at which the shield runs straight, per ring.
        foresight: The share of a curve's moment that is given in advance.
        allowed_keys: Whether the second key may follow the first, both counted from 1.
    """

    neutral: Float[np.ndarray, "2"]
    stiffness: float
    return_rate: float
    course_gain: float
    habit_rate: float
    promptness: float
    crab_rate: float
    foresight: float
    allowed_keys: Bool[np.ndarray, "positions positions"]


class Memory(NamedTuple):
    """What the driver has in mind. Pairs are (right, up).

    Attributes:
        shown, believed: The last reading of head and tail, and the last that was believed [m].
        crab: The part of the shield's tilt that does not move the head [m a ring].
        habit: The turn that has come to be given all the time [m].
        moment: The last jack moment [kN·m].
    """

    shown: Float[Array, "2 2"]
    believed: Float[Array, "2 2"]
    crab: Float[Array, "2"]
    habit: Float[Array, "2"]
    moment: Float[Array, "2"]


def draw_crew(
    rng: np.random.Generator, scene: engine.Scene, stiffness: float, agility: float, articulated: bool
) -> Crew:
    """A crew that knows its machine roughly.

    Args:
        rng: The source of the draws.
        scene: The true one.
        stiffness: The moment for a turn of 1 m [kN·m/m].
        agility: 1, or less on a machine so stiff that the driver must come back to the line more slowly.
        articulated: Whether the machine has a joint.
    """
    positions = scene.lining.key_positions
    keys = np.arange(1, positions + 1)
    shifts = physics.free_key_shifts(np.radians(SEGMENT_DEGREES).tolist(), positions)
    allowed = np.isin((keys[None] - keys[:, None]) % positions, shifts) & ~np.isin(keys, BANNED_KEYS)[None]
    course_gain = between(rng, *CONFIG.course_gain) * agility**0.5
    return Crew(
        neutral=np.asarray(engine.trim(scene, jnp.zeros(()))[2]),
        stiffness=stiffness,
        return_rate=course_gain * rng.uniform(*CONFIG.return_share),
        course_gain=course_gain,
        habit_rate=between(rng, *CONFIG.habit_rate) * agility**0.5,
        promptness=rng.uniform(*CONFIG.promptness),
        crab_rate=between(rng, *CONFIG.crab_rate),
        foresight=rng.uniform(*CONFIG.foresight) * (CONFIG.articulated_foresight if articulated else 1.0),
        allowed_keys=allowed,
    )


def steer(
    crew: Crew,
    memory: Memory,
    shown: Float[Array, "2 2"],
    rings_long: Float[Array, ""],
    curve_turn: Float[Array, "2"],
    whim: physics.Value,
) -> tuple[Memory, Float[Array, "2"]]:
    """The driver's memory and jack moment [kN·m] for the next ring.

    Args:
        crew: Its habits.
        memory: From the ring before.
        shown: Head and tail as the guidance has them after the last ring [m].
        rings_long: The shield's length over a ring's width.
        curve_turn: The turn of the design axis [m].
        whim: A turn that the driver adds by feel [m].
    """
    believed = jnp.where(jnp.max(jnp.abs(shown - memory.shown)) < CONFIG.wild_leap, shown, memory.believed)
    head, tail = believed
    trend = (head - tail) / rings_long
    crab = memory.crab + crew.crab_rate * (trend - (head - memory.believed[0]) - memory.crab)
    wanted_step = -crew.return_rate * jnp.clip(head, -CONFIG.far_off, CONFIG.far_off)
    correction = crew.course_gain * (wanted_step - (trend - crab))
    habit = memory.habit + crew.habit_rate * correction
    turn = habit + correction + whim
    wanted = crew.neutral + crew.stiffness * (turn + crew.foresight * curve_turn)
    moment = memory.moment + crew.promptness * (wanted - memory.moment)
    return Memory(shown, believed, crab, habit, moment), moment


def choose_key(
    crew: Crew, last: engine.Drive, jack_angle: Float[Array, " groups"], whim: physics.Value
) -> Float[Array, ""]:
    """The next ring's key. Its wide side goes toward the last ring's tightest gap and longest stroke.

    Args:
        crew: It knows which keys may follow each other.
        last: The last ring's readings.
        jack_angle: Each group's place [rad].
        whim: What the ring builder adds by feel, (right, up) [m].
    """

    def leaning(
        values: Float[Array, " places"], angles: Float[Array, " places"] | Float[np.ndarray, " places"]
    ) -> Float[Array, "2"]:
        """By how much the `values` are larger on the right, and at the top, than on average."""
        return 2 * jnp.stack([jnp.mean(values * jnp.sin(angles)), jnp.mean(values * jnp.cos(angles))])

    wanted = leaning(last.gap, np.radians(engine.GAUGE_DEGREES)) + whim
    wanted -= CONFIG.stroke_weight * leaning(last.stroke, jack_angle)
    positions = len(crew.allowed_keys)
    angles = 2 * np.pi * np.arange(1, positions + 1) / positions
    fit = wanted[0] * np.sin(angles) + wanted[1] * np.cos(angles)
    allowed = jnp.asarray(crew.allowed_keys)[(last.key_position.astype(int) - 1) % positions]
    return 1.0 + jnp.argmax(jnp.where(allowed, fit, -jnp.inf))
