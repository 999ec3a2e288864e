"""What the jacking job gives back."""

from dataclasses import dataclass, field

import pandas as pd

from tbmjax.results import Evaluation, Forecast, Result


@dataclass(frozen=True, kw_only=True)
class JackingForecast(Forecast):
    """The jacking force ahead. Horizons are in metres from the face, and the table's `distance_m` is from the shaft.

    Attributes:
        distance_m: Where the face is [m].
        face_force_kn: The present force on the face [kN].
        friction_kn_per_m: The friction of the newest pipe [kN/m].
        mean_friction_kn_per_m: That of the whole string [kN/m], which is what a finished drive enters as a case.
        limit_kn: The least of the known limits on the force [kN]; None if none is known.
        chance_over_limit: The chance of passing it before the end, 1 if a reading has; None without a limit.
        next_station_m: Where that chance reaches 10% [m]; None if it never does.
        end: distance_m, predicted_kn, lower_kn and upper_kn at the project's length; None if that is not ahead.
        sections: What the stations together and the main jacks carry, now and at the end; None without stations.
        excluded: The data rows that were left out of the fit, by cause.
        history: Each row's distance [m], force [kN], kind and filtered friction [kN/m].
        outlook: The force [kN] and its 90% interval against the distance [m], from the face to the end.
    """

    distance_m: float
    face_force_kn: float
    friction_kn_per_m: float
    mean_friction_kn_per_m: float
    limit_kn: float | None
    chance_over_limit: float | None = None
    next_station_m: float | None
    end: dict[str, float] | None = None
    sections: pd.DataFrame | None = None
    excluded: dict[str, list[int]]
    history: pd.DataFrame = field(repr=False)
    outlook: pd.DataFrame = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class JackingEvaluation(Evaluation):
    """Forecasts of the force against the log.

    Attributes:
        loaded_scores: The scores on the loaded readings alone; None if the scored rows are all loaded, or none is.
        excluded: The data rows that were left out of the fit, by cause.
        places: Each row's force, distance [m] and kind.
    """

    loaded_scores: pd.DataFrame | None = None
    excluded: dict[str, list[int]]
    places: pd.DataFrame = field(repr=False)

    def shown_tables(self) -> list[pd.DataFrame]:
        if self.loaded_scores is None:
            return [self.main_table()]
        both = pd.concat({"loaded": self.loaded_scores, "all": self.main_table()}, names=["readings"])
        return [both.reset_index("readings")]


@dataclass(frozen=True, kw_only=True)
class Design(Result):
    """A jacking drive before it starts.

    Attributes:
        method: The method that the peak, the stations and the sensitivities follow.
        percentile: The percentile that the default method designs for; None for a published one.
        peak_kn: The force that it designs for [kN].
        peak_percentiles_kn: p10, p50 and p90 of the peak by the measured drives, whatever the method [kN].
        governing: The name of the least limit; None if the project gives no capacity.
        limit_kn: That limit [kN].
        steps_at_m: Where the friction is highest [m].
        methods: Each method's peak [kN] and mean friction [kPa], which are NaN outside what it was made for.
        forces: The force [kN] against the distance [m], by each method and as percentiles.
        sensitivity: The % of the peak for 1% of each input.
        steps: The inputs, each method at `steps_at_m`, the design force, the limits and the stations.
        limits: Each limit's capacity [kN] and utilisation.
        coefficients: Each coefficient's value and meaning, and its source.
        ground: The face force, the friction and the curvature that the method gives along the drive.
        stations: Each station's place [m] and peak [kN]; None without a limit, or if no stations can carry the force.
        sections: The load [kN] of each station and of the main jacks against the distance [m]; None likewise.
    """

    method: str
    percentile: float | None = None
    peak_kn: float
    peak_percentiles_kn: dict[str, float]
    governing: str | None = None
    limit_kn: float | None = None
    steps_at_m: float
    methods: pd.DataFrame
    forces: pd.DataFrame = field(repr=False)
    sensitivity: pd.DataFrame
    steps: pd.DataFrame
    limits: pd.DataFrame
    coefficients: pd.DataFrame
    ground: pd.DataFrame = field(repr=False)
    stations: pd.DataFrame | None = None
    sections: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def applicable_methods(self) -> pd.DataFrame:
        """Those of the `methods` that were made for this ground."""
        return self.methods.dropna()

    def shown_tables(self) -> list[pd.DataFrame]:
        if self.stations is None or len(self.stations) == 1:
            return [self.applicable_methods]
        return [self.applicable_methods, self.stations]
