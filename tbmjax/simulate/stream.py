"""The machine's own log of a simulated drive: a row every few seconds, with stops, ramps and sensor noise."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from tbmjax import physics
from tbmjax.simulate.drive import ShieldDrive
from tbmjax.simulate.noise import rare, wander
from tbmjax.site import DEVIATIONS

START = pd.Timestamp("2026-03-02 08:00").timestamp()


@dataclass(frozen=True)
class StreamConfig:
    """How a machine works within a ring. A pair is the least and the most.

    Attributes:
        ramp_rows: In which it comes up to speed.
        standing_rows: That are logged before the logger pauses for the ring to be built.
        standing_thrust: The share of the thrust that holds the face then.
        building_seconds: For a ring.
        breakdown_chance, breakdown_seconds: For each row, and how long the stop lasts.
        tool_change_seconds: A day.
        jam_chance, jam_torque: That the cutterhead catches in a row, and the share that this adds to the torque.
        efficiency: Of the drives: the mechanical power over the metered.
        temperature, warming: Of the cutterhead at a ring's start, and its rise until the end [°C].
        guidance_error: The most of the ring report's error [m] that the stream shares, so that it has no spikes.
    """

    ramp_rows: int = 3
    standing_rows: int = 6
    standing_thrust: float = 0.4
    building_seconds: tuple[float, float] = (1500.0, 3600.0)
    breakdown_chance: float = 3e-4
    breakdown_seconds: tuple[float, float] = (600.0, 30_000.0)
    tool_change_seconds: float = 86_400.0
    jam_chance: float = 2e-4
    jam_torque: tuple[float, float] = (1.0, 3.0)
    efficiency: float = 0.85
    temperature: float = 28.0
    warming: float = 3.0
    guidance_error: float = 0.01


CONFIG = StreamConfig()


class _Rows(NamedTuple):
    """Where each row of a stream lies.

    Attributes:
        ring: Counted from 0.
        first: Whether it begins its ring.
        moving: Whether the machine advances.
        ramp: The share of its speed that it has reached.
        done: The share of the ring's width that it has driven.
    """

    ring: Int[np.ndarray, " rows"]
    first: Bool[np.ndarray, " rows"]
    moving: Bool[np.ndarray, " rows"]
    ramp: Float[np.ndarray, " rows"]
    done: Float[np.ndarray, " rows"]


def _rows(ring_seconds: Float[np.ndarray, " rings"], seconds: float) -> _Rows:
    """Rows that are `seconds` apart, for shoves that last `ring_seconds`."""
    moving_rows = np.ceil(ring_seconds / seconds).astype(int) + 1
    counts = moving_rows + CONFIG.standing_rows
    ring = np.repeat(np.arange(len(counts)), counts)
    row_in_ring = np.arange(len(ring)) - np.repeat(np.cumsum(counts) - counts, counts)
    moving = row_in_ring < moving_rows[ring]
    return _Rows(
        ring=ring,
        first=row_in_ring == 0,
        moving=moving,
        ramp=np.minimum((row_in_ring + 1) / CONFIG.ramp_rows, 1.0) * moving,
        done=np.minimum((row_in_ring + 1) / moving_rows[ring], 1.0),
    )


def _flutter(
    rng: np.random.Generator, rows: _Rows, size: float | Float[np.ndarray, " rows"], memory: float
) -> Float[np.ndarray, " rows"]:
    """A factor about 1, with the standard deviation `size`."""
    return 1 + size * wander(rng, len(rows.ring), memory)


def _excavation(rng: np.random.Generator, drive: ShieldDrive, rows: _Rows) -> dict[str, Float[np.ndarray, " rows"]]:
    """The speed, the rotation with its sign, the torque, the thrust and the face pressure."""
    truth = drive.truth
    machine = drive.world.scene.machine
    conditions = drive.world.conditions
    ring = rows.ring
    area = float(physics.face_area(machine.diameter))
    flutter = partial(_flutter, rng, rows)

    pace = flutter(0.08, memory=6)
    # Hard ground makes the tools chatter, most of all while it fills only a part of the face.
    hard = drive.world.faults.hard_share[ring]
    chatter = np.abs(flutter(0.08 + 0.08 * hard + 0.4 * hard * (1 - hard), memory=1.5))
    speed = truth.speed[ring] * pace * rows.ramp
    rpm = conditions.rpm[ring] * flutter(0.005, memory=3) * rows.moving
    pressure = truth.face_pressure[ring] * flutter(0.03, memory=15)

    # Of torque and thrust, one part follows the face pressure, and another the cutting stress, by the factor `cut`.
    cut = (pace * rows.ramp) ** float(machine.cutting_exponent) * chatter
    shear = truth.face_pressure * float(machine.face_friction) * conditions.disturbance.face_friction[: len(drive)]
    face_torque = np.asarray(physics.excavation_torque(machine.diameter, shear, 0.0, 1.0, 0.0))
    torque = face_torque[ring] * pressure / truth.face_pressure[ring] + (truth.torque - face_torque)[ring] * cut
    noise = flutter(0.02, memory=0.3)
    jams = np.abs(rare(rng, len(ring), CONFIG.jam_chance, *CONFIG.jam_torque))
    torque *= noise * rows.moving * (1 + jams)
    cutting_force = (conditions.face_thrust - conditions.support * area)[ring]
    thrust = truth.thrust[ring] + cutting_force * (cut - 1) + (pressure - truth.face_pressure[ring]) * area
    thrust *= flutter(0.005, memory=0.3) * np.where(rows.moving, 1.0, CONFIG.standing_thrust)
    return {"speed": speed, "rpm": rpm, "torque": torque, "thrust": thrust, "face_pressure": pressure}


def _pauses(
    rng: np.random.Generator, rows: _Rows, tool_change: Float[np.ndarray, " rows"]
) -> Float[np.ndarray, " rows"]:
    """The time [s] for which nothing was logged before each row."""
    count = len(rows.ring)
    building = np.where(rows.first, rng.uniform(*CONFIG.building_seconds, count), 0)
    breakdowns = np.abs(rare(rng, count, CONFIG.breakdown_chance, *CONFIG.breakdown_seconds))
    return building + breakdowns + tool_change * CONFIG.tool_change_seconds


def stream_of(drive: ShieldDrive, seed: int, seconds: float = 10.0) -> pd.DataFrame:
    """The machine's own log, in m, s, rad, kN and kPa. Its ring means follow the drive's own.

    Args:
        drive: One that has been run.
        seed: It draws the noise within the rings.
        seconds: Between two rows.
    """
    rng = np.random.default_rng([seed, 3])
    truth = drive.truth
    faults = drive.world.faults
    width = float(drive.world.scene.lining.width)
    rows = _rows(width / np.asarray(truth.speed), seconds)
    ring = rows.ring
    flutter = partial(_flutter, rng, rows)

    dug = _excavation(rng, drive, rows)
    tool_change = faults.tool_change[ring] * rows.first
    pauses = _pauses(rng, rows, tool_change)
    heating = pd.Series(faults.heating[ring]).ewm(halflife=10).mean().to_numpy()
    heating = heating + 1.5 * wander(rng, len(drive), memory=40)[ring]
    power = np.asarray(physics.excavation_power(dug["thrust"], dug["torque"], dug["speed"], dug["rpm"]))
    power = power / CONFIG.efficiency * flutter(0.01, memory=0.3)
    temperature = CONFIG.temperature + CONFIG.warming * rows.done + heating
    temperature += 0.8 * rng.standard_normal(len(drive))[ring]
    temperature += flutter(0.3, memory=2)
    table = {
        "time": START + np.cumsum(seconds + np.round(pauses)),
        "ring": ring + 1,
        "speed": dug["speed"],
        "rpm": np.abs(dug["rpm"]),
        "torque": dug["torque"] * np.sign(dug["rpm"]),
        "thrust": dug["thrust"],
        "power": power,
        "face_pressure": dug["face_pressure"],
        "cutterhead_temperature": temperature,
        "tool_change": tool_change,
    }
    for index, group in enumerate(drive.groups):
        pressure = truth.jack_pressure[ring, index] * dug["thrust"] / truth.thrust[ring]
        table[f"jack_pressure_{group}"] = pressure * flutter(0.02, memory=4)
        table[f"stroke_{group}"] = truth.stroke[ring, index] - width * (1 - rows.done)
    errors = drive.world.conditions.errors.guidance.clip(-CONFIG.guidance_error, CONFIG.guidance_error)
    for index, name in enumerate(DEVIATIONS):
        ends = np.append(getattr(truth, name)[0], getattr(truth, name))
        path = np.interp(ring + rows.done, np.arange(len(ends)), ends)
        table[name] = path + errors[ring, index] + 0.0007 * wander(rng, len(ring), memory=2)
    return pd.DataFrame(table)
