"""Cutter wear, mud cake and harder ground as mechanisms, sized by what they do to the energy."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import engine, physics


@dataclass(frozen=True)
class Mechanism:
    """What one kind of event does. A pair is the range from which each event draws its own.

    Attributes:
        cutting, face_friction: How much the cutting resistance, and the friction on the face, grow at a severity of 1.
        tool_friction: The friction on the tools grows as 1 + severity to this power.
        slowing: The operator's speed falls as the same to this power.
        heating: Of the cutterhead at twice the usual energy [°C].
        peak_rise: The most by which the energy rises, as a share.
        rings: How long it takes to get there.
    """

    cutting: float
    face_friction: float
    tool_friction: float
    slowing: tuple[float, float]
    heating: tuple[float, float]
    peak_rise: tuple[float, float]
    rings: tuple[int, int]


MECHANISMS = {
    "cutter_wear": Mechanism(
        cutting=1.6,
        face_friction=0.0,
        tool_friction=-0.1,
        slowing=(0.05, 0.2),
        heating=(2, 8),
        peak_rise=(0.35, 1.4),
        rings=(35, 70),
    ),
    "mud_cake": Mechanism(
        cutting=0.4,
        face_friction=1.2,
        tool_friction=0.1,
        slowing=(0.15, 0.35),
        heating=(22, 45),
        peak_rise=(0.35, 1.4),
        rings=(12, 30),
    ),
    "ground_change": Mechanism(
        cutting=1.0,
        face_friction=0.0,
        tool_friction=0.1,
        slowing=(0.05, 0.25),
        heating=(5, 14),
        peak_rise=(0.35, 0.8),
        rings=(6, 15),
    ),
}


@dataclass(frozen=True)
class EventsConfig:
    """Where a drive's events lie, and how they are labelled. Lengths are in rings.

    Attributes:
        quiet_rings: At the start, from which a detector learns what is normal.
        slot_rings: For each event: room for the longest, after the latest start.
        latest_start: Of an event within its slot.
        wear_power: The range of the power of time with which wear grows. It speeds itself up.
        hard_rings, leaving_rings: For how long the face is wholly in a harder layer, and takes to leave it.
        hardness: Of that layer over the main soil's, on a drive that never meets it.
        onset: The rise in energy at which an event's label begins.
        settling_rings: That the label of a change of ground lasts once the face is wholly in the new one.
    """

    quiet_rings: int = 50
    slot_rings: int = 135
    latest_start: int = 30
    wear_power: tuple[float, float] = (1.2, 2.0)
    hard_rings: tuple[int, int] = (25, 45)
    leaving_rings: int = 25
    hardness: float = 2.0
    onset: float = 0.15
    settling_rings: int = 5


CONFIG = EventsConfig()
_SEVERITIES = np.linspace(0, 8, 200)  # at which the rise in energy is worked out, to be interpolated between


@dataclass
class Faults:
    """What a drive's events do in each ring.

    Attributes:
        cutting, face_friction, tool_friction, speed: Factors on those.
        heating: Of the cutterhead [°C].
        tool_change: 1 in a ring before which the tools were changed.
        hard_share: How far the hard layer has risen through the face, from 0 to 1.
        hardness: That layer's cutting resistance over the main soil's.
        events: The labels: start_ring, end_ring, scenario and peak_rise.
    """

    cutting: Float[np.ndarray, " rings"]
    face_friction: Float[np.ndarray, " rings"]
    tool_friction: Float[np.ndarray, " rings"]
    speed: Float[np.ndarray, " rings"]
    heating: Float[np.ndarray, " rings"]
    tool_change: Float[np.ndarray, " rings"]
    hard_share: Float[np.ndarray, " rings"]
    hardness: float
    events: pd.DataFrame


class _Factors(NamedTuple):
    """On the cutting resistance, on the two frictions, and on the speed to which the operator backs off."""

    cutting: Float[np.ndarray, " severities"]
    face_friction: Float[np.ndarray, " severities"]
    tool_friction: Float[np.ndarray, " severities"]
    speed: Float[np.ndarray, " severities"]


def _factors(mechanism: Mechanism, severity: Float[np.ndarray, " severities"], slowing: float) -> _Factors:
    return _Factors(
        cutting=1 + mechanism.cutting * severity,
        face_friction=1 + mechanism.face_friction * severity,
        tool_friction=(1 + severity) ** mechanism.tool_friction,
        speed=(1 + severity) ** -slowing,
    )


def _energy_rise(
    machine: engine.Machine, section: engine.Section, factors: _Factors
) -> Float[np.ndarray, " severities"]:
    """The share by which the energy rises under each of some factors, of which the first are all 1."""
    speed = machine.speed * factors.speed
    stress = machine.cutting_stress(section.cutting_resistance * factors.cutting, speed, machine.rpm)
    face_friction = machine.face_friction * factors.face_friction
    tool_friction = machine.tool_friction * factors.tool_friction
    torque = physics.excavation_torque(machine.diameter, section.support_pressure, stress, face_friction, tool_friction)
    thrust = physics.excavation_thrust(machine.diameter, section.support_pressure, stress, 0.0)
    energy = np.asarray(physics.specific_energy(machine.diameter, thrust, torque, speed, machine.rpm))
    return energy / energy[0] - 1


def _scenarios(rng: np.random.Generator, count: int) -> list[str]:
    """One of each kind in random order, and beyond those more wear and cake: a drive has only one hard layer."""
    more = rng.choice(["cutter_wear", "mud_cake"], max(count - len(MECHANISMS), 0))
    return rng.permutation([*MECHANISMS, *more])[:count].tolist()


def draw_faults(
    rng: np.random.Generator, scene: engine.Scene, section: engine.Section, rings: int, with_events: bool
) -> Faults:
    """Draw as many events as a drive has room for.

    Args:
        rng: The source of the draws.
        scene: The true one.
        section: Its usual ground, in which each event is sized.
        rings: The drive's length.
        with_events: False for a drive without any.
    """
    factors = _Factors(*np.ones((4, rings)))
    heating = np.zeros(rings)
    tool_change = np.zeros(rings)
    hard_share = np.zeros(rings)
    hardness = CONFIG.hardness
    events = []
    room = rings - CONFIG.quiet_rings
    slots = max(room // CONFIG.slot_rings, 0) if with_events else 0
    for slot, scenario in enumerate(_scenarios(rng, slots)):
        mechanism = MECHANISMS[scenario]
        slowing = rng.uniform(*mechanism.slowing)
        peak = rng.uniform(*mechanism.peak_rise)
        rises = _energy_rise(scene.machine, section, _factors(mechanism, _SEVERITIES, slowing))
        first = CONFIG.quiet_rings + slot * room // slots + int(rng.integers(0, CONFIG.latest_start))
        length = int(rng.integers(*mechanism.rings))
        growth = np.arange(1, length + 1) / length
        last = first + length - 1

        if scenario == "ground_change":
            within = np.ones(rng.integers(*CONFIG.hard_rings))
            share = np.concatenate([growth, within, np.linspace(1, 0, CONFIG.leaving_rings)])
            hard_share[first : first + len(share)] = share
            severity = share * np.interp(peak, rises, _SEVERITIES)
            hardness = 1 + severity.max()
            last += CONFIG.settling_rings
        elif scenario == "cutter_wear":
            severity = np.interp(peak * growth ** rng.uniform(*CONFIG.wear_power), rises, _SEVERITIES)
            tool_change[last + 1] = 1.0
        else:
            severity = np.interp(peak * growth, rises, _SEVERITIES)

        span = slice(first, first + len(severity))
        for whole, part in zip(factors, _factors(mechanism, severity, slowing), strict=True):
            whole[span] = part
        if scenario == "ground_change":
            factors.cutting[span] = 1.0  # The layer itself is harder.
        rise = np.interp(severity, _SEVERITIES, rises)
        heating[span] = rng.uniform(*mechanism.heating) * rise
        onset = first + int(np.argmax(rise >= CONFIG.onset))
        events.append((onset + 1, last + 1, scenario, round(peak, 2)))
    table = pd.DataFrame(events, columns=["start_ring", "end_ring", "scenario", "peak_rise"])
    return Faults(*factors, heating, tool_change, hard_share, hardness, table)
