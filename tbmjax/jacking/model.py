"""The live forecast: the force ahead and at the end, the chance of passing the limit, and the next station."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy.special import ndtr

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.jacking.capacity import Capacity
from tbmjax.jacking.readings import QUANTITIES, Readings
from tbmjax.jacking.results import JackingForecast
from tbmjax.jacking.steps import values_of
from tbmjax.jacking.study import all_coefficients
from tbmjax.jacking.tracking import LOWER, MEDIAN, SCORES, UPPER, BankConfig, Track
from tbmjax.results import about
from tbmjax.site import store
from tbmjax.text import say
from tbmjax.twin.jacking import DRAG, FACE, FRICTION, RELIEF, JackingTwin

HORIZONS = (10.0, 30.0, 100.0)  # m
LONGEST_HORIZON = 20_000.0  # m: the longest drive that a project may give


@dataclass(frozen=True)
class ForecastConfig:
    """What a forecast shows, and when it refuses or warns.

    Attributes:
        beyond_m: How far the outlook runs where the drive's end is unknown or passed.
        places: Of the outlook.
        station_chance: The chance of passing the limit at which the next station is due.
        sound_within: Among so many of the latest rows, one reading must be believed.
        fit_readings: The median of so many readings, at either end of the log, is set against what was expected.
        least_drag_score: A first force this many standard deviations under the design's drag is not of that place.
    """

    beyond_m: float = 100.0
    places: int = 101
    station_chance: float = 0.1
    sound_within: int = 3
    fit_readings: int = 5
    least_drag_score: float = 3.0


CONFIG = ForecastConfig()


@dataclass(frozen=True)
class JackingModel:
    """How much a site's drives vary. The friction itself comes from the design and from the log at hand.

    Attributes:
        twins: A bank of twins.
        evidence: Each one's log-likelihood on the drives that the model was fitted on.
        training: What those were.
    """

    twins: JackingTwin
    evidence: Float[np.ndarray, " twins"]
    training: store.Training

    def track(self, log: site.Log, reach: float = 0.0) -> Track:
        """The twins through a log, for forecasts up to `reach` [m] beyond the face."""
        return Track.of(log, self.twins, self.evidence, learning=False, reach=reach)

    def predict(self, log: site.Log, horizons: Sequence[float] = HORIZONS) -> JackingForecast:
        """Forecast the force at some `horizons` [m] beyond a `log`, as `jacking.predict` does with this model."""
        return predict(log, self, horizons=horizons)

    def save(self, path: str | Path) -> None:
        """Store the model in one file at `path`, for `tbmjax.load_model`.

        Raises:
            InputError: Something other than a jacking model is there, or the place cannot be written.
        """
        twins = {spec.name: getattr(self.twins, spec.name) for spec in fields(self.twins)}
        arrays = store.nested(twins=twins) | {"evidence": self.evidence}
        store.write_stored(path, store.Stored("jacking", {"training": asdict(self.training)}, arrays))

    @classmethod
    def restore(cls, stored: store.Stored) -> "JackingModel":
        """From what `save` has `stored`, in this format or in format 1."""
        training = store.Training(**stored.facts["training"])
        if stored.format > 1:
            return cls(JackingTwin(**stored.under("twins")), stored.arrays["evidence"], training)  # type: ignore[arg-type]
        # Format 1 holds equally likely draws of the same five quantities, but has the friction's drift per √m in
        # place of the spread at which that drift settles.
        noise, excess, drift, friction_drift, layer_length = stored.arrays["draws"].astype(float).T
        twins = JackingTwin(noise, excess, drift, friction_drift * np.sqrt(layer_length / 2), layer_length)
        return cls(twins, np.zeros(len(noise)), training)


def fit(logs: site.Log | Sequence[site.Log], *, seed: int = 0) -> JackingModel:
    """Learn how much drives vary, from one log or several.

    Args:
        logs: Each with the distance and the jacking force.
        seed: Every job takes one. This fit draws nothing at random.

    Returns:
        A model that weighs its twins by how well each foretold these logs.
    Raises:
        InputError: A log has no loaded reading, or its distance does not grow.
    """
    logs = site.as_logs(logs)
    twins = BankConfig().twins()
    tracks = [Track.of(log, twins) for log in logs]
    loaded = [log.select(track.readings.used) for log, track in zip(logs, tracks, strict=True)]
    evidence = np.sum([track.evidence for track in tracks], 0)
    return JackingModel(twins, evidence, store.Training.of(loaded, ["jacking_force"]))


def checked_horizons(horizons: Sequence[float]) -> list[float]:
    """The `horizons` [m] as a list.

    Raises:
        InputError: There is none, or one is negative or longer than any drive.
    """
    listed = np.atleast_1d(horizons).tolist()
    if not listed or not all(0 <= horizon <= LONGEST_HORIZON for horizon in listed):
        raise InputError(f"The horizons are {listed}. Give at least one, from 0 to {LONGEST_HORIZON:,.0f} m.")
    return listed


def predict(
    log: site.Log, model: JackingModel | None = None, *, horizons: Sequence[float] = HORIZONS
) -> JackingForecast:
    """Forecast the main jacks' force, with the stations that are at work now and no more.

    Args:
        log: With the distance and the jacking force. Its project's design is the prior.
        model: A stored one; by default that of `fit(log)`.
        horizons: Distances ahead of the face [m].

    Returns:
        The force and its 90% interval at each horizon, and on to the project's `jacking.length_m`.

    Raises:
        InputError: The latest readings cannot be believed, none is loaded, or a horizon is out of range.
    """
    horizons = checked_horizons(horizons)
    log.require(QUANTITIES, within=CONFIG.sound_within)
    reach = max(*horizons, CONFIG.beyond_m)
    track = model.track(log, reach) if model else Track.of(log, BankConfig().twins(), reach=reach)
    readings = track.readings
    face = float(readings.face[-1])
    length = log.project.jacking.length_m or 0.0
    ahead = face + np.array(horizons, float)
    onward = np.linspace(face, length if length > face else face + CONFIG.beyond_m, CONFIG.places)
    distance = np.append(ahead, onward)
    at_horizons, quantiles = np.split(track.quantiles(np.full(len(distance), -1), distance), [len(ahead)])
    outlook = pd.DataFrame({"distance": onward, **_bounds(quantiles)})
    end = outlook.iloc[-1]

    limit = Capacity.of(log.project, values_of(all_coefficients(), log.project), max(length, face, 1.0)).least
    risk = _Risk.of(readings, onward, quantiles, limit) if limit else None
    warnings = list(risk.warnings) if risk else []
    warnings += _station_warnings(track, log.project)
    warnings += _fit_warnings(track, outlook.upper.iloc[0])
    warnings += [*readings.warnings, *track.prior.warnings]
    if model:
        warnings += model.training.check(log.select(readings.used))
    notes = [*readings.notes, *track.prior.notes]
    if 0 < length <= face:
        notes.append(say("The drive has reached the project's length, so the forecast runs 100 m on."))

    in_units = {name: log.as_logged("jacking_force", force) for name, force in _bounds(at_horizons).items()}
    last_value = log.as_logged("jacking_force", readings.force[readings.loaded][-1])
    table = {"target": "jacking_force", "horizon": horizons, **in_units, "last_value": last_value, "distance_m": ahead}
    at_end = {"distance_m": length, "predicted_kn": end.predicted, "lower_kn": end.lower, "upper_kn": end.upper}
    history = _history(track)
    belief = track.means[-1]
    return JackingForecast(
        table=pd.DataFrame(table),
        unit=log.unit_of(["jacking_force"]),
        answer=_answer(end, risk),
        distance_m=face,
        face_force_kn=max(belief[FACE], 0.0),
        friction_kn_per_m=history.friction.dropna().iloc[-1],
        mean_friction_kn_per_m=max(belief[DRAG], 0.0) / max(track.distance[-1], 1.0),
        limit_kn=limit,
        chance_over_limit=risk.chance if risk else None,
        next_station_m=risk.next_station if risk else None,
        end=at_end if length > face else None,
        sections=_sections(track, outlook),
        excluded=readings.excluded(),
        history=history,
        outlook=outlook,
        **about(log, warnings=warnings, notes=notes),
    )


def _bounds(quantiles: Float[np.ndarray, "places scores"]) -> dict[str, Float[np.ndarray, " places"]]:
    return {"predicted": quantiles[:, MEDIAN], "lower": quantiles[:, LOWER], "upper": quantiles[:, UPPER]}


@dataclass(frozen=True)
class _Risk:
    """The force against its `limit` [kN]: the `chance` that it passes or has `passed`, and where a station is due."""

    limit: float
    chance: float
    passed: bool
    next_station: float | None
    warnings: list[str]

    @classmethod
    def of(
        cls,
        readings: Readings,
        distance: Float[np.ndarray, " places"],
        quantiles: Float[np.ndarray, "places scores"],
        limit: float,
    ) -> "_Risk":
        # The limit's normal score at each place. Beyond the quantiles, the chance is taken as 0 or 1.
        scores = np.array([np.interp(limit, forces, SCORES, left=-9.0, right=9.0) for forces in quantiles])
        chances = ndtr(-scores)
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


def _answer(end: pd.Series, risk: _Risk | None) -> str:
    force = say(
        "At {distance:.0f} m the jacking force should be {force:,.0f} kN (90% within {lower:,.0f} to {upper:,.0f} kN)",
        distance=end.distance,
        force=end.predicted,
        lower=end.lower,
        upper=end.upper,
    )
    if risk is None:
        return say("{force}; no limit is given.", force=force)
    if risk.passed:
        return say("{force}; the limit of {limit:,.0f} kN has been passed.", force=force, limit=risk.limit)
    return say(
        "{force}; the chance of passing the limit of {limit:,.0f} kN is {chance:.0%}.",
        force=force,
        limit=risk.limit,
        chance=risk.chance,
    )


def _history(track: Track) -> pd.DataFrame:
    readings = track.readings
    places = track.distance[1:]
    designed = track.prior.drag_at(places + 1.0) - track.prior.drag_at(places)
    friction = np.full(len(readings.force), np.nan)
    friction[readings.used] = track.means[1:, FRICTION].clip(0) * designed
    columns = {"distance": readings.distance, "force": readings.force, "kind": readings.kind, "friction": friction}
    return pd.DataFrame(columns)


def _sections(track: Track, outlook: pd.DataFrame) -> pd.DataFrame | None:
    """The stations' sections keep their length, so only the main jacks' load grows."""
    if not track.states.stations[-1, 0]:
        return None
    relief = max(track.means[-1, RELIEF], 0.0)
    return pd.DataFrame(
        {
            "section": [say("all stations"), say("main jacks")],
            "now_kn": [relief, outlook.predicted.iloc[0]],
            "end_kn": [relief, outlook.predicted.iloc[-1]],
        }
    )


def _fit_warnings(track: Track, upper_now: float) -> list[str]:
    """Where the first readings are too low for their distance, or the last pass the interval's `upper_now` [kN]."""
    readings = track.readings
    warnings = []
    first = np.flatnonzero(readings.used)[: CONFIG.fit_readings]
    start = np.median(readings.distance[first])
    least = track.prior.drag_at(start) * np.exp(-CONFIG.least_drag_score * track.prior.spread)
    if np.median(readings.force[first]) < least and not readings.stations[first].any():
        warnings.append(
            say(
                "The force at {distance:,.0f} m is far too low for so long a string. If the distance does not count "
                "from the shaft, the forecast for the end and the mean friction are too low.",
                distance=start,
            )
        )
    latest = np.median(readings.force[readings.loaded][-CONFIG.fit_readings :])
    if latest > upper_now:
        warnings.append(
            say(
                "The latest readings, about {force:,.0f} kN, lie above the forecast's interval, so it is too low. "
                "Check whether the string is stuck, and whether the distance is still being logged.",
                force=latest,
            )
        )
    return warnings


def _station_warnings(track: Track, project: site.Project) -> list[str]:
    count = float(track.states.stations[-1, 0])
    if track.readings.stations[-1] > count:
        return [say("A station has started since the last loaded reading, so the forecast does not know its effect.")]
    capacity = project.jacking.station_kn
    load = track.means[-1, RELIEF] / max(count, 1.0)
    if not (count and capacity and load > capacity):
        return []
    return [say("Each station seems to carry {load:,.0f} kN, above its {limit:,.0f} kN.", load=load, limit=capacity)]
