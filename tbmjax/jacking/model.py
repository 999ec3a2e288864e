"""The live forecast: the force ahead and at the end, the chance of passing the limit, and the next station."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.jacking.designing import Capacity, all_coefficients
from tbmjax.jacking.designing.steps import values_of
from tbmjax.jacking.readings import QUANTITIES
from tbmjax.jacking.results import JackingForecast
from tbmjax.jacking.risks import Risk, rise_warnings, start_warnings, station_warnings
from tbmjax.jacking.tracking import Track
from tbmjax.results import about
from tbmjax.site import store
from tbmjax.text import say
from tbmjax.twin.bank import BankConfig
from tbmjax.twin.jacking import DRAG, FACE, FRICTION, RELIEF, JackingTwin

HORIZONS = (10.0, 30.0, 100.0)  # m
LONGEST_HORIZON = 20_000.0  # m: the longest drive that a project may give


@dataclass(frozen=True)
class ForecastConfig:
    """What a forecast shows, and when it refuses.

    Attributes:
        beyond_m: How far the outlook runs where the drive's end is unknown or passed.
        places: Of the outlook.
        sound_within: Among so many of the latest rows, one reading must be believed.
    """

    beyond_m: float = 100.0
    places: int = 101
    sound_within: int = 3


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
    training: site.Training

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
        training = site.Training(**stored.facts["training"])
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
    return JackingModel(twins, evidence, site.Training.of(loaded, ["jacking_force"]))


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
    places = np.append(ahead, onward)
    force = track.forecast(np.full(len(places), -1), places)
    at_horizons = force.mapped(lambda values: values[: len(ahead)])
    to_the_end = force.mapped(lambda values: values[len(ahead) :])
    outlook = pd.DataFrame({"distance": onward, **to_the_end._asdict()})
    end = outlook.iloc[-1]

    limit = Capacity.of(log.project, values_of(all_coefficients(), log.project), max(length, face, 1.0)).least
    risk = Risk.of(readings, onward, to_the_end, limit) if limit else None
    warnings = list(risk.warnings) if risk else []
    warnings += rise_warnings(track)
    warnings += station_warnings(track, log.project)
    warnings += start_warnings(track)
    warnings += [*readings.warnings, *track.prior.warnings]
    if model:
        warnings += model.training.check(log.select(readings.used))
    notes = [*readings.notes, *track.prior.notes]
    if 0 < length <= face:
        notes.append(say("The drive has reached the project's length, so the forecast runs 100 m on."))

    in_units = at_horizons.mapped(lambda values: log.as_logged("jacking_force", values))._asdict()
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


def _answer(end: pd.Series, risk: Risk | None) -> str:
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
