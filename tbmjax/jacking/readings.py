"""What a jacking log's rows mean: whether the main jacks were loaded, and how many stations were at work."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int, Shaped

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.text import say

QUANTITIES = ("distance", "jacking_force")
CHANNELS = (
    "cutter_current",
    "cutter_pressure",
    "torque",
    "rpm",
    "discharge_pressure",
    "face_pressure",
    "speed",
    "steering_force",
)


@dataclass(frozen=True)
class ReadingsConfig:
    """How rows are told apart.

    Attributes:
        unloaded_kn: No string moves under less.
        unloaded_share, recent: Below this share of the median of so many readings, the jacks were being reset.
        unloaded_m: A force that stays low for longer has truly fallen.
        spacing_m: Closer readings repeat each other.
        station_reach_m: Stations and main jacks push in turn, so a station counts as at work for this far after a row
            that shows it: several pipes.
        recount_m: A believed distance that is this much less than the one before starts a new count.
        falling: A rank correlation of force and distance under which the force clearly falls.
    """

    unloaded_kn: float = 50.0
    unloaded_share: float = 0.35
    recent: int = 9
    unloaded_m: float = 30.0
    spacing_m: float = 0.25
    station_reach_m: float = 20.0
    recount_m: float = 10.0
    falling: float = -0.5


CONFIG = ReadingsConfig()


@dataclass(frozen=True)
class Readings:
    """One value for each row of a log.

    Attributes:
        distance: As logged [m], or the last believed one.
        force: Of the main jacks [kN]; NaN where it is not believed.
        stations: How many stations are at work.
        kind: "loaded"; "station", which is loaded with a station at work; "unloaded"; or "missing".
        used: The loaded rows that a forecast takes in.
        rows: The data rows.
        warnings: About readings that were not believed.
    """

    distance: Float[np.ndarray, " rows"]
    force: Float[np.ndarray, " rows"]
    stations: Float[np.ndarray, " rows"]
    kind: Shaped[np.ndarray, " rows"]
    used: Bool[np.ndarray, " rows"]
    rows: Int[np.ndarray, " rows"]
    warnings: list[str]

    @property
    def face(self) -> Float[np.ndarray, " rows"]:
        """The furthest distance so far [m]. A logged one steps back a little when the string springs back."""
        return np.maximum.accumulate(self.distance)

    @property
    def loaded(self) -> Bool[np.ndarray, " rows"]:
        """The rows in which the main jacks pushed, with or without a station."""
        return (self.kind == "loaded") | (self.kind == "station")

    def origins(self, horizon: float) -> Int[np.ndarray, " rows"]:
        """For each row, the last one before it at which the face was still `horizon` [m] or more behind."""
        behind = np.searchsorted(self.face, self.distance - horizon + 1e-9, "right")
        return np.minimum(behind, np.arange(len(behind))) - 1

    def excluded(self) -> dict[str, list[int]]:
        """The data rows that are left out of a forecast, by cause."""
        return {kind: self.rows[self.kind == kind].tolist() for kind in ("unloaded", "missing")}

    @property
    def notes(self) -> list[str]:
        """How many rows were left out as unloaded, if any were."""
        count = int(np.sum(self.kind == "unloaded"))
        if not count:
            return []
        return [say("Readings with the jacks unloaded, left out of the fit: {count}.", count=count)]


def readings_of(log: site.Log) -> Readings:
    """Tell a log's rows apart, each by those before it.

    Raises:
        InputError: The distance does not count from the shaft, or the jacks are never loaded.
    """
    logged = log["distance"].copy()
    force = log["jacking_force"]
    warnings = log.doubts(QUANTITIES)
    _require_distance_from_shaft(log)
    believed = np.flatnonzero(~np.isnan(logged))
    recounts = believed[1:][np.diff(logged[believed]) < -CONFIG.recount_m]
    if len(recounts):
        logged[: recounts[-1]] = np.nan
        row = log.data.index[recounts[-1]]
        warnings.append(say("The distance starts anew at row {row}, so earlier rows are left out.", row=row))
    distance = pd.Series(logged).ffill().fillna(0.0).to_numpy()
    stations = _stations_at_work(log, np.maximum.accumulate(distance))
    present = ~np.isnan(logged) & ~np.isnan(force)
    unloaded, used = _judge_loads(distance, force, stations, present)
    if not used.any():
        raise InputError(
            say("{file} has no reading of a loaded jacking force: too few. Check the column's unit.", file=log.name)
        )
    kind = np.select([~present, unloaded, stations > 0], ["missing", "unloaded", "station"], "loaded")
    return Readings(distance, force, stations, kind, used, log.data.index.to_numpy(), warnings)


def _require_distance_from_shaft(log: site.Log) -> None:
    """Refuse what is rather a site's chainage, or the distance to go."""
    column = f"{log.name}, column {log.columns['distance'].header!r}"
    logged = pd.Series(log.unscreened(["distance"])[:, 0])
    steps = logged.diff()
    if (steps < 0).sum() > max((steps > 0).sum(), 1) or logged.median() < 0:
        raise InputError(f"{column}: the distance does not grow from 0. Count from the shaft.")

    # With only a distance to go by, a log that counts down is read as one that has its newest row first.
    turned = log.data.index[0] > log.data.index[-1] and "time" not in log
    force = pd.Series(log["jacking_force"])
    loaded = force >= CONFIG.unloaded_kn
    if turned and loaded.sum() > 2 and logged[loaded].rank().corr(force[loaded].rank()) < CONFIG.falling:
        raise InputError(
            f"{column}: the distance does not grow down the file, but the force does. Count from the shaft, with the "
            "oldest row first."
        )

    length = log.project.jacking.length_m
    nearest = pd.Series(log["distance"]).min()
    if length and nearest > length:
        raise InputError(
            f"{column}: the distance begins at {nearest:,.0f} m, beyond the drive's length of {length:,.0f} m. Count "
            "from the shaft, not in the site's chainage."
        )


def _stations_at_work(log: site.Log, face: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """`active_station` names the station that pushes. Each name that has appeared is one more in the string."""
    if not log.offers("active_station"):
        return np.zeros(len(log))
    active = log["active_station"]
    pushing = active > 0
    known = np.cumsum(pushing & ~pd.Series(active).duplicated().to_numpy())
    last_push = np.maximum.accumulate(np.where(pushing, face, -np.inf))
    return np.where(face - last_push <= CONFIG.station_reach_m, known, 0.0)


def _judge_loads(
    distance: Float[np.ndarray, " rows"],
    force: Float[np.ndarray, " rows"],
    stations: Float[np.ndarray, " rows"],
    present: Bool[np.ndarray, " rows"],
) -> tuple[Bool[np.ndarray, " rows"], Bool[np.ndarray, " rows"]]:
    """Which rows are unloaded, and which of the others are far enough apart to be used."""
    unloaded = np.zeros(len(force), bool)
    used = np.zeros(len(force), bool)
    recent = deque[float](maxlen=CONFIG.recent)
    at_work = 0.0
    last_used = -np.inf
    last_loaded = 0.0
    for row in np.flatnonzero(present).tolist():
        if stations[row] > at_work and recent:  # A new station may take most of the force.
            recent = deque([CONFIG.unloaded_share * median(recent)], CONFIG.recent)
        at_work = stations[row]
        low = bool(recent) and force[row] < CONFIG.unloaded_share * median(recent)
        if force[row] < CONFIG.unloaded_kn or (low and distance[row] - last_loaded < CONFIG.unloaded_m):
            unloaded[row] = True
            continue
        if not low:
            last_loaded = distance[row]
        if abs(distance[row] - last_used) >= CONFIG.spacing_m:
            used[row] = True
            last_used = distance[row]
            recent.append(force[row])
    return unloaded, used


def channels_of(log: site.Log) -> pd.DataFrame:
    """A `log`'s readings of `CHANNELS`, and as "stoppage" ln(1 + the hours since the row before)."""
    table = log.data[[name for name in CHANNELS if name in log]].ffill().fillna(0.0)
    if "time" in log:
        table["stoppage"] = np.log1p(np.nan_to_num(np.diff(log["time"], prepend=np.nan)).clip(0) / 3600)
    return table


def shared_channels(logs: Sequence[site.Log]) -> list[pd.DataFrame]:
    """`channels_of` each of the `logs`, but only those that all have."""
    tables = [channels_of(log) for log in logs]
    shared = [name for name in tables[-1] if all(name in table for table in tables)]
    return [table[shared] for table in tables]
