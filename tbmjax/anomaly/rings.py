"""From a machine's rows at any rate to one row a ring."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from tbmjax import physics, site
from tbmjax.errors import InputError
from tbmjax.site import resample
from tbmjax.text import say

DRIVES = ("thrust", "torque", "speed", "rpm")
MEANS = (*DRIVES, "power", "face_pressure", "cutterhead_temperature", "friction_angle", "cohesion")
COLUMNS = ("ring", "rows", "began", *MEANS, "chatter", "tool_change", "cutting_resistance")


@dataclass(frozen=True)
class RingConfig:
    """How a machine's rows become the rings that are judged. The numbers are judgements, not fitted figures.

    Attributes:
        ramp: The share of its ring's mean speed under which a row is starting or stopping.
        warm_up: The first rings, which only show what is normal.
        least_cohesion: Is added before the logarithm, since sand has none [kPa].
        recent_rings: Whose faulty readings a ring sheet warns of.
        most_skipped: Rings from a detector's stored rows to a log's first, for the two to be screened as one.
    """

    ramp: float = 0.4
    warm_up: int = 12
    least_cohesion: float = 10.0
    recent_rings: int = 20
    most_skipped: int = 10


CONFIG = RingConfig()


def ring_numbers(log: site.Log) -> Float[np.ndarray, " rows"]:
    """Each row's ring in a `log`. Where nothing tells rings apart, each row is one."""
    rings = resample.ring_numbers(log)
    return np.arange(1.0, len(log) + 1) if rings is None else rings


def ring_starts(rings: Float[np.ndarray, " rows"]) -> Int[np.ndarray, " rings"]:
    """The position of each ring's first row."""
    return np.flatnonzero(np.diff(rings, prepend=np.nan) != 0)


def require_loads(log: site.Log) -> None:
    """Refuse a log without a speed, or without either its power or its torque and rpm."""
    has_power = "power" in log or (log.offers("power") and not log.offers("torque"))
    needed = ("speed", "power") if has_power else ("torque", "speed", "rpm")
    for name in needed:
        log[name]  # raises an InputError that says why the column is missing
    if not log.advancing.any():
        raise InputError(
            say("{file} has no row in which the machine digs. Check the speed and its unit.", file=log.name)
        )


def _means(
    values: Float[np.ndarray, " rows"], counted: Bool[np.ndarray, " rows"], starts: Int[np.ndarray, " rings"]
) -> Float[np.ndarray, " rings"]:
    """Each ring's mean over the `counted` rows that have a value; NaN if none has."""
    counted = counted & ~np.isnan(values)
    counts = np.add.reduceat(counted, starts, dtype=int)
    return np.add.reduceat(np.where(counted, values, 0.0), starts) / np.where(counts > 0, counts, np.nan)


def steady_rows(log: site.Log, starts: Int[np.ndarray, " rings"]) -> Bool[np.ndarray, " rows"]:
    """Which rows are of steady digging, in the rings that begin at the positions `starts`."""
    speed = np.abs(log["speed"])
    advancing = log.advancing
    usual = np.repeat(_means(speed, advancing, starts), np.diff(starts, append=len(log)))
    return advancing & ~(speed < CONFIG.ramp * usual)


def _cutting_resistance(log: site.Log, starts: Int[np.ndarray, " rings"]) -> Float[np.ndarray, " rings"] | float:
    """The mean over the face's height [kPa], by the boreholes; NaN where they cannot be placed."""
    geology = site.geology_of(log.project)
    diameter = log.project.machine.diameter_m or log.project.ring.outer_diameter_m
    if geology is None or diameter is None or (chainage := site.chainage_of(log)) is None:
        return np.nan
    thickness = geology.thickness(chainage[starts], diameter / 2, diameter / 2)
    return thickness @ geology.property("cutting_resistance_kpa") / thickness.sum(1)


def ring_table(log: site.Log, rings: Float[np.ndarray, " rows"]) -> pd.DataFrame:
    """One row a ring, from that ring's rows alone, in the units inside.

    Args:
        log: The machine's rows.
        rings: Each row's ring.

    Returns:
        The `COLUMNS`, NaN where the log does not tell: how many `rows` the ring has, when it `began`, the `MEANS` of
        steady digging, the torque's `chatter` from row to row as a share of it, and whether it had a `tool_change`.

    Raises:
        InputError: The log lacks a column that is needed, or shows no digging.
    """
    require_loads(log)
    starts = ring_starts(rings)
    steady = steady_rows(log, starts)
    table = {name: _means(np.abs(log[name]), steady, starts) for name in MEANS if name in log}
    table["ring"] = rings[starts]
    table["rows"] = np.diff(starts, append=len(rings))
    if "time" in log:
        table["began"] = np.fmin.reduceat(log["time"], starts)
    if "torque" in log:
        follows = steady & np.append(False, steady[:-1] & (np.diff(rings) == 0))
        jumps = np.abs(np.diff(np.abs(log["torque"]), prepend=np.nan))
        table["chatter"] = _means(jumps, follows, starts) / np.where(table["torque"] > 0, table["torque"], np.nan)
    if "tool_change" in log:
        table["tool_change"] = np.logical_or.reduceat(log["tool_change"] > 0, starts)
    found = pd.DataFrame(table).assign(cutting_resistance=_cutting_resistance(log, starts))
    return found.reindex(columns=list(COLUMNS)).astype(float)


def power_of(rows: pd.DataFrame) -> Float[np.ndarray, " rows"]:
    """The power [kW]: as logged if the `rows` have any reading of it, else that of the jacks and the cutterhead.

    The jacks give only a few percent of it, so a row without a thrust still has a power.
    """
    if "power" in rows and rows.power.notna().any():
        return rows.power.abs().to_numpy()
    drives = rows.reindex(columns=list(DRIVES)).fillna({"thrust": 0.0}).to_numpy().T
    # JAX compiles for each length, and keeps the program, so a growing log is padded to a power of two.
    capacity = 2 ** len(rows).bit_length()
    padded = np.pad(drives, [(0, 0), (0, capacity - len(rows))])
    return np.asarray(physics.excavation_power(*padded), float)[: len(rows)]


def energy_of(table: pd.DataFrame) -> pd.Series:
    """The energy per advance [MJ/m] of each ring of a `ring_table`."""
    return power_of(table) / table.speed.where(table.speed > 0) / 1e3
