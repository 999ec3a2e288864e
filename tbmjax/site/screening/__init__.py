"""The one screening of readings. A reading is judged by its own row and the rows before it, never by a later one.

It marks what cannot be true. What is merely surprising stays, for an estimator to weigh.

Each check is a function of the `Readings`, which it marks. Some also take the masks that `motion.find_motion` gives:
the rows by which the machine had been `advancing`, and those in which it was `working` as they were read.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tbmjax.site.project import Project
from tbmjax.site.screening import balances, counter, levels, motion, positions, sensors
from tbmjax.site.screening.readings import Readings
from tbmjax.site.screening.tolerances import Tolerances

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


__all__ = ["Screened", "Tolerances", "screen"]


@dataclass(frozen=True)
class Screened:
    """One value a row in each array.

    Attributes:
        values: Each quantity's readings, with NaN for any that is not sound.
        verdicts: Each quantity's `Verdict`s.
        advancing: Whether the machine advanced.
        rings: The ring numbers, mended where the counter failed; None without a counter.
        onsets: For each quantity, the positions at which a change of its unit began.
    """

    values: dict[str, Float[np.ndarray, " rows"]]
    verdicts: dict[str, Int[np.ndarray, " rows"]]
    advancing: Bool[np.ndarray, " rows"]
    rings: Float[np.ndarray, " rows"] | None
    onsets: dict[str, list[int]]


def screen(values: dict[str, Float[np.ndarray, " rows"]], rows: int, project: Project) -> Screened:
    """Judge every reading of a log.

    Args:
        values: Each quantity's readings in the unit inside and in the order of driving, with NaN for none.
        rows: How many rows there are.
        project: It gives dimensions, and the columns that are not to be checked.
    """
    readings = Readings(values, rows, project, Tolerances())
    # Each check sees only the readings that passed those before it.
    counter.mark_wrong_numbers(readings)
    positions.mark_travel(readings)
    sensors.mark_out_of_range(readings)
    advancing, working = motion.find_motion(readings)
    sensors.mark_dead(readings, working)
    sensors.mark_dead_force(readings, advancing)
    levels.mark_changes_of_scale(readings, working)
    sensors.mark_frozen(readings, working, advancing)
    balances.mark_imbalances(readings, working)
    positions.mark_guidance(readings)
    positions.mark_strokes(readings, working)
    positions.mark_gaps(readings)
    rings = counter.mended_rings(readings, advancing)
    return Screened(readings.sound, readings.verdicts, advancing, rings, readings.onsets)
