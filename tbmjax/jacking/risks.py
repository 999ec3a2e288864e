"""What a forecast warns of: the limit, the next station, and readings that do not fit it."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from jaxtyping import Float

from tbmjax import site
from tbmjax.intervals import Interval
from tbmjax.jacking.readings import Readings
from tbmjax.jacking.tracking import Track
from tbmjax.text import say
from tbmjax.twin.jacking import RELIEF


@dataclass(frozen=True)
class RiskConfig:
    """When a forecast warns.

    Attributes:
        station_chance: The chance of passing the limit at which the next station is due. It is the chance from
            which a tail gap is warned of too.
        fit_readings: So many readings at either end of the log are set against what was expected without them. The
            twin takes three in a row for a new level, so a forecast from five back has not yet followed a climb.
        misfit_score: A force this many standard deviations from what was expected does not fit. A normal error is so
            large on one side once in 700 readings.
    """

    station_chance: float = 0.1
    fit_readings: int = 5
    misfit_score: float = 3.0


CONFIG = RiskConfig()


@dataclass(frozen=True)
class Risk:
    """The force against its limit.

    Attributes:
        limit: [kN].
        chance: That the force passes it before the end; 1 if it has.
        passed: Whether a reading has.
        next_station: The distance by which a further station must be at work [m]; None if none is needed.
        warnings: About both.
    """

    limit: float
    chance: float
    passed: bool
    next_station: float | None
    warnings: list[str]

    @classmethod
    def of(cls, readings: Readings, distance: Float[np.ndarray, " places"], force: Interval, limit: float) -> "Risk":
        """From a log's `readings`, and the `force` [kN] at each `distance` ahead [m], under a `limit` [kN]."""
        # A force errs by a factor, so its upper tail is a normal one's on a logarithmic scale.
        chances = force.mapped(np.log).chance_above(np.log(limit))
        due = distance[chances >= CONFIG.station_chance]
        next_station = float(due[0]) if len(due) else None
        over = np.flatnonzero(readings.force >= limit)
        warnings = []
        if len(over):
            warnings.append(
                say(
                    "The force has already passed the limit of {limit:,.0f} kN: first at {first:.0f} m (row {row}) "
                    "and last at {last:.0f} m, with up to {force:,.0f} kN.",
                    limit=limit,
                    first=readings.distance[over[0]],
                    row=readings.rows[over[0]],
                    last=readings.distance[over[-1]],
                    force=readings.force[over].max(),
                )
            )
        if readings.force[readings.loaded][-1] >= limit:
            next_station = float(distance[0])
        if next_station == distance[0]:
            warnings.append(say("The next station is due now."))
        elif next_station is not None:
            warnings.append(
                say(
                    "The next station must be at work by {distance:.0f} m, where the chance of passing the limit "
                    "reaches 10%.",
                    distance=next_station,
                )
            )
        passed = len(over) > 0
        return cls(limit, 1.0 if passed else float(chances.max()), passed, next_station, warnings)


def start_warnings(track: Track) -> list[str]:
    """Warn if a `track`'s first forces are too low for their distance."""
    readings = track.readings
    first = np.flatnonzero(readings.used)[: CONFIG.fit_readings]
    start = np.median(readings.distance[first])
    least = track.prior.drag_at(start) * np.exp(-CONFIG.misfit_score * track.prior.spread)
    if np.median(readings.force[first]) >= least or readings.stations[first].any():
        return []
    warning = say(
        "The force at {distance:,.0f} m is far too low for so long a string. If the distance does not count "
        "from the shaft, the forecast for the end and the mean friction are too low.",
        distance=start,
    )
    return [warning]


def rise_warnings(track: Track) -> list[str]:
    """Warn if a `track`'s last loaded force is far above what was forecast for it a few readings before."""
    readings = track.readings
    last = np.flatnonzero(readings.loaded)[-1]
    # A station that starts or stops changes the force, so only readings with the present stations can foretell it.
    alike = readings.used[:last] & (readings.stations[:last] == readings.stations[last])
    recent = np.flatnonzero(alike)[-CONFIG.fit_readings :]
    if not len(recent):
        return []
    origin = recent[0]
    expected = track.forecast(np.array([origin]), readings.face[[last]])
    chance = expected.mapped(np.log).chance_above(np.log(readings.force[last]))
    if chance >= NormalDist().cdf(-CONFIG.misfit_score):
        return []
    warning = say(
        "The last force, {force:,.0f} kN, is far above the {expected:,.0f} kN that the readings up to {distance:,.0f} "
        "m foretold. If it lasts or keeps rising, the forecast is too low. Check whether the string is stuck, and "
        "whether the distance is still being logged.",
        force=readings.force[last],
        expected=expected.predicted.item(),
        distance=readings.distance[origin],
    )
    return [warning]


def station_warnings(track: Track, project: site.Project) -> list[str]:
    """Warn of a station that the `track` has not yet seen at work, or that passes the `project`'s capacity."""
    count = float(track.states.stations[-1, 0])
    if track.readings.stations[-1] > count:
        return [say("A station has started since the last loaded reading, so the forecast does not know its effect.")]
    capacity = project.jacking.station_kn
    load = track.means[-1, RELIEF] / max(count, 1.0)
    if not (count and capacity and load > capacity):
        return []
    return [say("Each station seems to carry {load:,.0f} kN, above its {limit:,.0f} kN.", load=load, limit=capacity)]
