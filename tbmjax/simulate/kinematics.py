"""A plain kinematic ring report that shares no code with the engine: gaps, keys and jack pressures alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax.simulate.noise import wander
from tbmjax.simulate.results import Simulation

_GROUPS = {"A": 0, "B": 90, "C": 180, "D": 270}


@dataclass(frozen=True)
class KinematicConfig:
    """A metro tunnel. Noises are standard deviations, and a heading is the growth of the offset in a ring [mm].

    Attributes:
        key_positions: Around a ring.
        width_m, diameter_m, taper_m: Of a ring.
        gap_mm: Where the ring is centred.
        pressure_bar, steering_bar: The groups' mean pressure, and the usual size of its tilt.
        gain: The range of the heading's change [mm] for each bar of tilt.
        ovality_mm: Its usual size.
        offset_kept, heading_kept: The shares that remain after a ring is built.
        foresight_rings: The ring builder answers the offset that the heading would give so far ahead.
        whim_mm: The noise in that judgement.
        noise_mm: Of the heading and of the offset.
    """

    key_positions: int = 10
    width_m: float = 1.5
    diameter_m: float = 6.2
    taper_m: float = 0.04
    gap_mm: float = 35.0
    pressure_bar: float = 120.0
    steering_bar: float = 15.0
    gain: tuple[float, float] = (0.05, 0.15)
    ovality_mm: float = 1.5
    offset_kept: float = 0.85
    heading_kept: float = 0.9
    foresight_rings: float = 2.0
    whim_mm: float = 8.0
    noise_mm: float = 0.6


CONFIG = KinematicConfig()


def _directions(angles: Float[np.ndarray, " places"]) -> Float[np.ndarray, "2 places"]:
    """Unit vectors (right, up) at `angles` [rad] clockwise from the crown."""
    return np.stack([np.sin(angles), np.cos(angles)])


def kinematic(seed: int = 0, rings: int = 640, gauges: tuple[int, ...] = (0, 90, 180, 270)) -> Simulation:
    """Simulate shield and lining as two headings.

    The jacks turn one, the keys the other, and their difference moves the gap.

    Args:
        seed: It draws the steering and all noise.
        rings: The drive's length.
        gauges: Where the gap is measured, in degrees clockwise from the crown.

    Returns:
        The table rings.csv, with gaps in mm and pressures in bar, and its project file.
    """
    rng = np.random.default_rng(seed)
    positions = CONFIG.key_positions
    gauge_angles = np.radians(gauges)
    group_angles = np.radians(list(_GROUPS.values()))
    turn = 1e3 * CONFIG.taper_m * CONFIG.width_m / CONFIG.diameter_m  # of the heading, by one ring's taper
    gain = rng.uniform(*CONFIG.gain)
    steering = CONFIG.steering_bar * wander(rng, (rings, 2), memory=8)
    ovality = CONFIG.ovality_mm * wander(rng, (rings, 2), memory=10)

    offset = np.zeros(2)
    heading = np.zeros(2)
    key = positions
    rows = []
    for ring in range(rings):
        heading += gain * steering[ring] + rng.normal(0, CONFIG.noise_mm, 2)

        # The joints are staggered, so the key moves by an odd number of positions.
        allowed = (key + np.arange(1, positions, 2) - 1) % positions + 1
        toward = _directions(2 * np.pi * allowed / positions).T
        wanted = offset + CONFIG.foresight_rings * heading + rng.normal(0, CONFIG.whim_mm, 2)
        chosen = np.argmax(toward @ wanted)
        key = allowed[chosen]
        offset = CONFIG.offset_kept * offset + heading - turn / 2 * toward[chosen] + rng.normal(0, CONFIG.noise_mm, 2)
        heading = CONFIG.heading_kept * heading - turn * toward[chosen]

        gaps = CONFIG.gap_mm + offset @ _directions(gauge_angles) + ovality[ring] @ _directions(2 * gauge_angles)
        pressures = CONFIG.pressure_bar - steering[ring] @ _directions(group_angles)
        read_pressures = np.round(pressures + rng.normal(0, 1, len(pressures)), 1)
        read_gaps = np.round(gaps + rng.normal(0, 1, len(gaps)))
        rows.append([ring + 1, key, *read_gaps, *read_pressures])

    names = ["ring", "key_position"]
    names += [f"gap_{degrees}" for degrees in gauges]
    names += [f"jack_pressure_{name}" for name in _GROUPS]
    project = {
        "name": f"Simulated kinematic drive, seed {seed}",
        "simulated": True,
        "machine": {"jack_groups": _GROUPS},
        "ring": {"key_positions": positions},
    }
    return Simulation.of({"rings.csv": pd.DataFrame(rows, columns=names)}, project)
