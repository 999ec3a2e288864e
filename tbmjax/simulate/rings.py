"""One ring of a simulated drive as a pure function, so that a controller can be compiled into the same loop."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from tbmjax import engine, physics, programs, site
from tbmjax.simulate.conditions import METERS, Conditions, Errors
from tbmjax.simulate.crew import CONFIG as CREW_CONFIG
from tbmjax.simulate.crew import Crew, Memory, choose_key, steer


class Orders(NamedTuple):
    """Settings for one ring, as in `engine.Controls`. The crew chooses whatever is NaN."""

    jack_pressure: Float[Array, " groups"] | Float[np.ndarray, " groups"]
    key_position: physics.Value = np.nan
    articulation: Float[Array, "2"] | Float[np.ndarray, "2"] = np.full(2, np.nan)
    copy_cutter: Float[Array, "2"] | Float[np.ndarray, "2"] = np.full(2, np.nan)


class Progress(NamedTuple):
    """A simulated drive between two rings.

    Attributes:
        shield: The engine's state.
        memory: The driver's.
        last: The last ring's reading.
        drag: What the hydraulics allow for the skin's drag [kN].
    """

    shield: engine.State
    memory: Memory
    last: engine.Drive
    drag: Float[Array, ""]


class Ring(NamedTuple):
    """What was set, what really happened, and what the instruments showed."""

    controls: engine.Controls
    truth: engine.Drive
    reading: engine.Drive


@programs.jit
def start(scene: engine.Scene, crew: Crew) -> Progress:
    """The drive of a `scene` under a `crew` before its first ring, with the shield on the line and in trim."""
    machine = scene.machine
    tilt, thrust, _ = engine.trim(scene, jnp.zeros(()))
    section = engine.section_at(machine, scene.ground, jnp.zeros(()))
    cutting = machine.cutting_stress(section.cutting_resistance, machine.speed, machine.rpm)
    drag = thrust - physics.excavation_thrust(machine.diameter, section.support_pressure, cutting, 0.0)
    memory = Memory(
        shown=jnp.zeros((2, 2)),
        believed=jnp.zeros((2, 2)),
        crab=tilt * scene.lining.width,
        habit=jnp.zeros(2),
        moment=jnp.asarray(crew.neutral),
    )
    groups = len(machine.jack_angle)
    gauges = len(engine.GAUGE_DEGREES)
    sizes = {"jack_pressure": (groups,), "stroke": (groups,), "gap": (gauges,), "gap_before": (gauges,)}
    blank = {name: jnp.zeros(sizes.get(name, ())) for name in engine.Drive.__dataclass_fields__}
    return Progress(engine.init(scene), memory, engine.Drive(**blank | {"status": jnp.zeros((), int)}), drag)


def _as_read(truth: engine.Drive, errors: Errors) -> engine.Drive:
    """What the instruments show. Gaps are measured to the millimetre."""
    read = {name: getattr(truth, name) + error for name, error in zip(site.DEVIATIONS, errors.guidance, strict=True)}
    read |= {
        name: jnp.abs(getattr(truth, name)) * (1 + error) for name, error in zip(METERS, errors.meters, strict=True)
    }
    return replace(
        truth,
        pitch=truth.pitch + errors.attitude[0],
        roll=truth.roll + errors.attitude[1],
        jack_pressure=jnp.maximum(truth.jack_pressure + errors.pressure, 0.0),
        stroke=truth.stroke + errors.stroke,
        gap=jnp.round(truth.gap + errors.gap, 3),
        gap_before=jnp.round(truth.gap_before + errors.gap_before, 3),
        **read,
    )


def _or_else(ordered: physics.Value, chosen: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return jnp.where(jnp.isnan(ordered), chosen, ordered)


def advance(
    scene: engine.Scene, crew: Crew, progress: Progress, conditions: Conditions, orders: Orders
) -> tuple[Progress, Ring]:
    """Drive one ring. It works under jit and vmap.

    Args:
        scene, crew: Those of the `World`.
        progress: From `start`, or from the ring before.
        conditions: This ring's row of them.
        orders: The settings that are not left to the crew.
    """
    machine = scene.machine
    width = scene.lining.width
    last = progress.last
    shown = jnp.stack([getattr(last, name) for name in site.DEVIATIONS]).reshape(2, 2)
    curve_turn = conditions.curvature * width**2
    memory, moment = steer(crew, progress.memory, shown, machine.length / width, curve_turn, conditions.steering_whim)

    # The hydraulics keep the speed, so the ground sets the total thrust and the operator only its spread.
    thrust = conditions.face_thrust + progress.drag
    area = jnp.sum(machine.jack_area)
    pressure = machine.jack_pressure(thrust, moment) + thrust / area * conditions.uneven_pressure
    least = CREW_CONFIG.least_pressure * thrust / area
    pressure = least + least * jax.nn.softplus(pressure / least - 1)  # a smooth floor
    pressure = _or_else(orders.jack_pressure, pressure * thrust / jnp.sum(pressure * machine.jack_area))
    pressure += (thrust - jnp.sum(pressure * machine.jack_area)) / area
    pressure = jnp.clip(pressure, 0.0, machine.max_pressure)

    articulation = _or_else(orders.articulation, physics.articulation_angle(machine.length, conditions.curvature))
    copy_cutter = _or_else(orders.copy_cutter, physics.curve_overcut(machine.length / 2, conditions.curvature))
    controls = engine.Controls(
        jack_pressure=pressure,
        speed=conditions.speed,
        rpm=conditions.rpm,
        key_position=_or_else(orders.key_position, choose_key(crew, last, machine.jack_angle, conditions.key_whim)),
        articulation=jnp.clip(articulation, -machine.max_articulation, machine.max_articulation),
        copy_cutter=jnp.clip(copy_cutter, -machine.max_copy_cutter, machine.max_copy_cutter),
    )
    shield, truth = engine.step(scene, progress.shield, controls, conditions.disturbance)
    reading = _as_read(truth, conditions.errors)
    lacking_pressure = conditions.support - truth.face_pressure
    drag = progress.drag + CREW_CONFIG.drag_rate * lacking_pressure * physics.face_area(machine.diameter)

    # A driver who takes over again goes on from the pressures as they were left.
    memory = memory._replace(moment=machine.jack_load(pressure)[1])
    return Progress(shield, memory, reading, drag), Ring(controls, truth, reading)


@programs.jit
def advance_some(
    scene: engine.Scene, crew: Crew, progress: Progress, conditions: Conditions, orders: Orders, count: physics.Value
) -> tuple[Progress, Ring]:
    """`advance` for the first `count` rows of `conditions`; the others come back as zeros.

    One compiled program serves any count.
    """

    def drive(progress: Progress, row: Conditions) -> tuple[Progress, Ring]:
        after, ring = advance(scene, crew, progress, row, orders)
        return jax.tree.map(lambda new, old: new.astype(old.dtype), after, progress), ring

    def one_ring(progress: Progress, indexed: tuple[Int[Array, ""], Conditions]) -> tuple[Progress, Ring]:
        index, row = indexed
        blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(drive, progress, row)[1])
        return jax.lax.cond(index < count, drive, lambda progress, _: (progress, blank), progress, row)

    return jax.lax.scan(one_ring, progress, (jnp.arange(len(conditions.speed)), conditions))
