"""The engine run along a log: it forecasts each ring from its settings, and is then corrected toward the reading.

Left to itself the engine would drift off the logged line, as any shield does. The corrections are those of a Kalman
filter in its steady state, with gains that are fitted along with the scene.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from tbmjax.engine.records import Controls, Disturbance, Drive, State
from tbmjax.engine.scene import Scene, trim
from tbmjax.engine.shield import init, step
from tbmjax.physics import Value


@dataclass(frozen=True)
class TrackingConfig:
    """How the engine takes up a log.

    Attributes:
        settling_rings: The first ones, whose mean jack moment is taken to hold the line.
        leap: In usual steps. What a reading leaps beyond that, as at a survey, moves the levels but not the course.
    """

    settling_rings: int = 12
    leap: float = 4.0


CONFIG = TrackingConfig()


class Gains(NamedTuple):
    """Corrections for each metre by which a forecast missed. The first three are pairs, for the head's and the tail's.

    Attributes:
        head, tail: Of their places [m/m].
        course: Of the head's step a ring [m/m].
        moment: Of the ground's unseen moment, for the head's miss [kN·m/m].
    """

    head: Float[Array, "2"]
    tail: Float[Array, "2"]
    course: Float[Array, "2"]
    moment: Float[Array, ""]


class Logged(NamedTuple):
    """One row a ring.

    Attributes:
        controls: The settings.
        posture: (rings, 2, 2): head and tail, each (right, up) [m]; NaN for no reading, but not in the first ring.
    """

    controls: Controls
    posture: Value


class _Estimate(NamedTuple):
    """The engine's state, the ground's unseen moment [kN·m], and the guidance's offset at the tail [m]."""

    state: State
    moment: Float[Array, "2"]
    tail_offset: Float[Array, "2"]


def track(
    scene: Scene, logged: Logged, gains: Gains, usual_step: Float[Array, ""], jack_effect: Float[Array, "3"]
) -> tuple[Float[Array, "rings 2 2"], Drive]:
    """Forecast each ring of a log from the rings before it and its own settings.

    Args:
        scene: The machine and the ground.
        logged: Each ring's settings and readings.
        gains: How the engine is corrected after each reading.
        usual_step: The size of a deviation's change in a ring [m].
        jack_effect: Factors on each axis's changes of jack moment, and on those changes turned clockwise by a
            right angle. They are 1, 1 and 0, but the slopes by them tell whether the log bears out the jacks' effect.

    Returns:
        The forecast posture [m] of head and tail, each (right, up), and the engine's own readings.
    """
    machine = scene.machine
    usual_moment = machine.jack_load(jnp.mean(logged.controls.jack_pressure[: CONFIG.settling_rings], 0))[1]

    def one_ring(estimate: _Estimate, ring: Logged) -> tuple[_Estimate, tuple[Float[Array, "2 2"], Drive]]:
        steering = machine.jack_load(ring.controls.jack_pressure)[1] - usual_moment
        turned = jnp.stack([steering[1], -steering[0]])
        unseen = Disturbance(moment=estimate.moment + (jack_effect[:2] - 1) * steering + jack_effect[2] * turned)
        state, drive = step(scene, estimate.state, ring.controls, unseen)
        head = jnp.stack([drive.head_horizontal, drive.head_vertical])
        tail = jnp.stack([drive.tail_horizontal, drive.tail_vertical]) + estimate.tail_offset
        forecast = jnp.stack([head, tail])

        read = ~jnp.isnan(ring.posture)
        miss = jnp.where(read, jnp.nan_to_num(ring.posture) - forecast, 0.0)
        usual = CONFIG.leap * usual_step * jnp.tanh(miss / (CONFIG.leap * usual_step))
        leap = miss - usual
        shift = jnp.sum(gains.head[:, None] * usual, 0) + leap[0]
        tail_shift = jnp.sum(gains.tail[:, None] * usual, 0) + leap[1]
        turn = jnp.sum(gains.course[:, None] * usual, 0) / scene.lining.width
        corrected = _Estimate(
            state=state.moved(shift, turn, scene.advance),
            moment=estimate.moment + gains.moment * usual[0],
            tail_offset=estimate.tail_offset + tail_shift - (shift - turn * machine.length),
        )
        return corrected, (forecast, drive)

    head, tail = logged.posture[0]
    tilt, _, neutral = trim(scene, jnp.zeros(()))
    first = _Estimate(replace(init(scene), head=head), neutral - usual_moment, tail - head + tilt * machine.length)
    return lax.scan(one_ring, first, logged)[1]
