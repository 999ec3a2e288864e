"""Simulated drives as the files that a site would have."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tbmjax import engine
from tbmjax.simulate.drive import ShieldDrive
from tbmjax.simulate.results import Simulation
from tbmjax.simulate.sensors import SensorFault, plant
from tbmjax.simulate.stream import stream_of
from tbmjax.simulate.tables import as_written, column_entries
from tbmjax.text import say

_STRAYED = 0.1  # m: the usual limit for a finished tunnel


def _warnings(truth: engine.Drive) -> tuple[str, ...]:
    warnings = []
    if (furthest := np.abs([truth.head_horizontal, truth.head_vertical]).max()) > _STRAYED:
        warnings.append(say("The crew strayed {far:.0f} mm off line, more than a site accepts.", far=1e3 * furthest))
    if truth.smallest_gap.min() < 0:
        warnings.append(say("The simulated crew let the tail gap close, which would damage a real ring."))
    return tuple(warnings)


def shield(
    seed: int = 0,
    machine: str = "epb",
    rings: int = 640,
    *,
    stream: bool = True,
    sensor_faults: Iterable[str | SensorFault] = (),
    **options: Any,
) -> Simulation:
    """Simulate a shield drive under its crew.

    Args:
        seed, machine, rings, options: Those of `ShieldDrive`.
        stream: Whether to write the machine's own log too, with a row every ten seconds.
        sensor_faults: To plant in the logs, such as "dead:speed". sensor-faults.csv then lists their rows.

    Returns:
        The tables rings.csv, stream.csv and events.csv in a site's usual units, and their project file.

    Raises:
        InputError: An argument is out of range, or a sensor fault is unknown.
    """
    drive = ShieldDrive(seed, machine, rings, **options).run()
    tables = {"rings.csv": as_written(drive.data)}
    project = drive.project
    if stream:
        tables["stream.csv"] = as_written(stream_of(drive, seed))
        project["columns"] |= column_entries(tables["stream.csv"])
    tables = plant(tables, sensor_faults, seed)
    return Simulation.of(tables | {"events.csv": drive.world.faults.events}, project, _warnings(drive.truth))
