"""All that is random in a simulated drive from ring to ring: the ground, the operator and the instruments.

Each size is drawn once a drive, from a range that is wide enough to hold the real drives of `validation.realism`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from tbmjax import engine, physics
from tbmjax.simulate.faults import Faults
from tbmjax.simulate.noise import between, rare, wander

METERS = ("thrust", "torque", "rpm", "speed", "penetration", "face_pressure")
Range = tuple[float, float]


@dataclass(frozen=True)
class InstrumentConfig:
    """The instruments' errors, as standard deviations. A pair is the range from which a drive draws its own.

    Attributes:
        drift: That the guidance adds in each ring [m].
        survey_chance: That a survey resets the drift in a ring.
        common_noise, own_noise: Of the guidance [m]: shared by head and tail, and of each alone.
        spike_chance: That a ring's sighting is wrong.
        spike: The least and the most by which it then is [m].
        clean_rings: At the start, which have no spike.
        attitude: Of pitch and roll [rad].
        meter: Of `METERS`, as a share.
        pressure, stroke, gap: [kPa], [m] and [m].
    """

    drift: Range = (5e-4, 1.8e-3)
    survey_chance: Range = (0.015, 0.04)
    common_noise: Range = (6e-4, 2.2e-3)
    own_noise: Range = (6e-4, 2e-3)
    spike_chance: Range = (5e-4, 6e-3)
    spike: Range = (0.06, 0.3)
    clean_rings: int = 20
    attitude: float = 2e-4
    meter: float = 0.005
    pressure: float = 30.0
    stroke: float = 0.002
    gap: float = 0.001


@dataclass(frozen=True)
class VariationConfig:
    """How the ground and the crew vary, as standard deviations. A pair is the range from which a drive draws its own.

    Attributes:
        quick_moment, slow_moment: The ground's moment, as the head's move after five rings of it [m].
        force: Its side force, as the shield's move after two rings [m].
        spells: Of the logarithm of their size, which is calm for some tens of rings and then rough.
        roughness, hardness_drift: Of the hardness's logarithm, from ring to ring and over tens of rings.
        boulder_chance: For each ring.
        boulder: The least and the most share that one adds to the hardness.
        careful_chance: That the operator begins to drive slowly, as under a building.
        careful_rings, careful_speed: For how long, and at what share of the speed.
        backing_off: The power of the hardness by which the operator lowers the speed.
        speed_noise, speed_drift: Of the speed's logarithm.
        rpm, support: Of the rotation and of the face pressure, as shares.
        ovality: Of a ring [m]. It also squats by as much on average.
        misplacement: Of a ring against the last [m].
        steering_whim, key_whim: As in `Conditions` [m].
        uneven_pressure: As in `Conditions`.
    """

    quick_moment: Range = (0.003, 0.008)
    slow_moment: Range = (0.002, 0.008)
    force: Range = (0.0007, 0.003)
    spells: float = 0.35
    roughness: Range = (0.025, 0.2)
    hardness_drift: float = 0.02
    boulder_chance: float = 0.012
    boulder: Range = (0.15, 0.35)
    careful_chance: float = 0.008
    careful_rings: int = 5
    careful_speed: float = 0.7
    backing_off: Range = (0.3, 1.0)
    speed_noise: Range = (0.025, 0.08)
    speed_drift: float = 0.06
    rpm: float = 0.07
    support: Range = (0.015, 0.05)
    ovality: float = 0.002
    misplacement: float = 0.0007
    steering_whim: Range = (1e-4, 4e-4)
    key_whim: float = 0.012
    uneven_pressure: Range = (0.04, 0.28)


INSTRUMENTS = InstrumentConfig()
VARIATION = VariationConfig()


class Errors(NamedTuple):
    """What the instruments add to the truth.

    Attributes:
        guidance: On the deviations [m].
        attitude: On pitch and roll [rad].
        meters: Shares of `METERS`.
        pressure, stroke: [kPa] and [m].
        gap, gap_before: [m].
    """

    guidance: Float[np.ndarray, "rings 4"]
    attitude: Float[np.ndarray, "rings 2"]
    meters: Float[np.ndarray, "rings meters"]
    pressure: Float[np.ndarray, "rings groups"]
    stroke: Float[np.ndarray, "rings groups"]
    gap: Float[np.ndarray, "rings gauges"]
    gap_before: Float[np.ndarray, "rings gauges"]


class Conditions(NamedTuple):
    """One row a ring.

    Attributes:
        disturbance: What the engine is given beyond the scene.
        speed, rpm: As the operator sets them [m/s, rad/s].
        support: The face pressure that is aimed at [kPa].
        face_thrust: The thrust that holds it and cuts the ground [kN]. The drag comes on top.
        curvature: Of the design axis, to the right and upward [1/m].
        steering_whim, key_whim: What the crew adds by feel [m].
        uneven_pressure: A pattern that gives neither thrust nor moment, over the mean pressure.
    """

    disturbance: engine.Disturbance
    speed: Float[np.ndarray, " rings"]
    rpm: Float[np.ndarray, " rings"]
    support: Float[np.ndarray, " rings"]
    face_thrust: Float[np.ndarray, " rings"]
    curvature: Float[np.ndarray, "rings 2"]
    steering_whim: Float[np.ndarray, "rings 2"]
    key_whim: Float[np.ndarray, "rings 2"]
    uneven_pressure: Float[np.ndarray, "rings groups"]
    errors: Errors


def _guidance_errors(rng: np.random.Generator, rings: int) -> Float[np.ndarray, "rings 4"]:
    """Noise and spikes, and a drift until a survey resets it. The tail is worked out from the shield's heading."""
    drift = np.cumsum(rng.normal(0, between(rng, *INSTRUMENTS.drift), (rings, 2)), 0)
    surveyed = rng.random(rings) < between(rng, *INSTRUMENTS.survey_chance)
    last_survey = np.maximum.accumulate(np.where(surveyed, np.arange(rings), 0))
    common = between(rng, *INSTRUMENTS.common_noise) * wander(rng, (rings, 2), memory=1.5, heavy_tailed=True)
    own = between(rng, *INSTRUMENTS.own_noise) * wander(rng, (rings, 4), memory=1.5, heavy_tailed=True)
    spikes = rare(rng, (rings, 1), between(rng, *INSTRUMENTS.spike_chance), *INSTRUMENTS.spike)
    spikes = spikes * rng.uniform(0.5, 1, (rings, 4))  # Each deviation takes its own share of a wrong sighting.
    spikes[: INSTRUMENTS.clean_rings] = 0.0
    return np.tile(drift - drift[last_survey] + common, 2) + own + spikes


def _errors(rng: np.random.Generator, rings: int, groups: int) -> Errors:
    gauges = len(engine.GAUGE_DEGREES)
    return Errors(
        guidance=_guidance_errors(rng, rings),
        attitude=rng.normal(0, INSTRUMENTS.attitude, (rings, 2)),
        meters=rng.normal(0, INSTRUMENTS.meter, (rings, len(METERS))),
        pressure=rng.normal(0, INSTRUMENTS.pressure, (rings, groups)),
        stroke=rng.normal(0, INSTRUMENTS.stroke, (rings, groups)),
        gap=rng.normal(0, INSTRUMENTS.gap, (rings, gauges)),
        gap_before=rng.normal(0, INSTRUMENTS.gap, (rings, gauges)),
    )


def _uneven_pressure(
    rng: np.random.Generator, rings: int, machine: engine.Machine
) -> Float[np.ndarray, "rings groups"]:
    """Real groups lie on no plane: a driver leans on some of them, by habit and from day to day."""
    groups = len(machine.jack_angle)
    habit = 0.7 * rng.standard_normal((1, groups))
    slow = 0.6 * wander(rng, (rings, groups), memory=150)
    quick = 0.5 * wander(rng, (rings, groups), memory=3)
    pattern = habit + slow + quick
    levers = machine.jack_lever * np.stack([np.sin(machine.jack_angle), np.cos(machine.jack_angle)])
    loads = np.vstack([np.ones(groups), levers]) * machine.jack_area
    pattern -= pattern @ np.linalg.pinv(loads) @ loads  # What is left gives no thrust and no moment.
    return between(rng, *VARIATION.uneven_pressure) * pattern / pattern.std()


def _side_loads(
    rng: np.random.Generator, rings: int, response: engine.Response, length: float, agility: float
) -> dict[str, Float[np.ndarray, "rings 2"]]:
    """The ground's moment and force, each sized by how far it moves the shield."""
    moment_per_metre = agility * response.moment / response.to_tilt[4, 0]  # of the head, after five rings
    force_per_metre = response.moment / length / np.abs(response.to_force[1, :2]).max()
    spells = np.exp(VARIATION.spells * wander(rng, (rings, 1), memory=40))
    quick = between(rng, *VARIATION.quick_moment) * wander(rng, (rings, 2), memory=2, heavy_tailed=True)
    slow = between(rng, *VARIATION.slow_moment) * wander(rng, (rings, 2), memory=80, heavy_tailed=True)
    force = between(rng, *VARIATION.force) * wander(rng, (rings, 2), memory=4, heavy_tailed=True)
    return {"moment": moment_per_metre * (spells * quick + slow - slow[0]), "force": force_per_metre * spells * force}


def _hardness(rng: np.random.Generator, rings: int) -> Float[np.ndarray, " rings"]:
    """The ground's own scatter, with a boulder now and then, as a factor."""
    quick = between(rng, *VARIATION.roughness) * wander(rng, rings, memory=1.5, heavy_tailed=True)
    slow = VARIATION.hardness_drift * wander(rng, rings, memory=25)
    boulders = np.abs(rare(rng, rings, VARIATION.boulder_chance, *VARIATION.boulder))
    return np.exp(quick + slow) * (1 + boulders)


def _speed(
    rng: np.random.Generator, usual: Float[np.ndarray, " rings"], hardness: Float[np.ndarray, " rings"]
) -> Float[np.ndarray, " rings"]:
    """The speed that the operator sets [m/s], who backs off as the ground gets harder."""
    rings = len(hardness)
    begins_care = rng.random(rings) < VARIATION.careful_chance
    careful = np.convolve(begins_care, np.ones(VARIATION.careful_rings))[:rings] > 0
    speed = usual * np.where(careful, VARIATION.careful_speed, 1.0) * hardness ** -rng.uniform(*VARIATION.backing_off)
    quick = between(rng, *VARIATION.speed_noise) * wander(rng, rings, memory=1.5)
    slow = VARIATION.speed_drift * wander(rng, rings, memory=20)
    return speed * np.exp(quick + slow)


def draw_conditions(
    rng: np.random.Generator,
    machine: engine.Machine,
    sections: engine.Section,
    curvature: Float[np.ndarray, "rings 2"],
    response: engine.Response,
    faults: Faults,
    agility: float,
) -> Conditions:
    """Draw every ring's conditions. All records hold NumPy arrays.

    Args:
        rng: The source of the draws.
        machine: The true one.
        sections: The ground at each ring.
        curvature: Of the design axis there [1/m].
        response: The machine's, by which the ground's side loads are sized.
        faults: The drive's wear, cake and harder ground.
        agility: As in `crew.draw_crew`. The ground's moment stays within what the jacks can answer.
    """
    rings = len(curvature)
    hardness = _hardness(rng, rings)
    speed = _speed(rng, machine.speed * faults.speed, hardness)
    direction = (-1) ** np.arange(rings)  # The cutterhead is reversed for each ring, against the roll.
    rpm = machine.rpm * np.round(1 + VARIATION.rpm * wander(rng, rings, memory=30), 1) * direction

    disturbance = engine.Disturbance(
        cutting=faults.cutting * hardness,
        face_friction=faults.face_friction * hardness,
        tool_friction=faults.tool_friction,
        ovality=VARIATION.ovality * wander(rng, (rings, 2), memory=8) + [-VARIATION.ovality, 0.0],
        misplacement=VARIATION.misplacement * rng.standard_normal((rings, 2)),
        **_side_loads(rng, rings, response, machine.length, agility),
    )
    cutting = machine.cutting_stress(sections.cutting_resistance * disturbance.cutting, speed, rpm)
    support = sections.support_pressure * (1 + between(rng, *VARIATION.support) * wander(rng, rings, memory=5))
    whim = between(rng, *VARIATION.steering_whim) * wander(rng, (rings, 2), memory=between(rng, 0.5, 4))
    return Conditions(
        disturbance=jax.device_get(disturbance),
        speed=speed,
        rpm=rpm,
        support=support,
        face_thrust=np.asarray(physics.excavation_thrust(machine.diameter, support, cutting, 0.0)),
        curvature=curvature,
        steering_whim=whim,
        key_whim=rng.normal(0, VARIATION.key_whim, (rings, 2)),
        uneven_pressure=_uneven_pressure(rng, rings, machine),
        errors=_errors(rng, rings, len(machine.jack_angle)),
    )
