"""What the posture job gives back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from tbmjax.results import Advice, Evaluation, Result
from tbmjax.shield import ShieldForecast

if TYPE_CHECKING:
    from tbmjax.engine import Scene, SceneRange


@dataclass(frozen=True, kw_only=True)
class PostureForecast(ShieldForecast):
    """The four deviations in the next rings.

    Attributes:
        limit_mm: The project's limit on a deviation, either way [mm].
        millimetre: One millimetre in the log's unit.
        history: The logged deviations. The first column is the place: chainage [m], ring or row.
    """

    limit_mm: float
    millimetre: float = field(metadata={"key": "mm"})
    history: pd.DataFrame = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class PostureAdvice(Advice):
    """The next ring's jack pressures. Its `forecast` is with the present ones held.

    Attributes:
        goal: What the plan aims at: one of `posture.GOALS`, or "paper".
    """

    goal: str


@dataclass(frozen=True, kw_only=True)
class PostureEvaluation(Evaluation):
    """Posture forecasts against the log. The `limit` holds either way from the line.

    Attributes:
        free_running_r2: The R² of each of the paper's methods, as the paper scores it; None if none was run.
    """

    free_running_r2: dict[str, float] | None = None

    two_sided_limit = True


@dataclass(frozen=True, kw_only=True)
class Replay(Result):
    """An estimate of how a drive would have gone under advice.

    Attributes:
        summary: For the plans "crew" and "advised": the RMS of all four deviations, of the head and of the tail, the
            worst one, the share of rings beyond the limit, and the mean step of the tilt.
        second_rms_mm: The advised RMS on a second plant. How far it lies from the first shows how sure that is.
        paths: Each replayed data row's four deviations under both plans, such as advised_head_vertical.
        unit: Of the paths.
    """

    summary: pd.DataFrame
    second_rms_mm: float
    paths: pd.DataFrame = field(repr=False)
    unit: str


@dataclass(frozen=True, kw_only=True)
class Calibration(Result):
    """The engine, fitted to a log.

    Attributes:
        fits: Whether it is at least level with the last value on held-out rings, and the log shows the jacks' effect.
            If not, nothing is calibrated: the scene and the parameters are the priors.
        mae_mm: Its mean error over the four deviations on held-out rings, one ring ahead with that ring's settings.
        last_value_mae_mm: That of the last reading.
        head_response_mm: The head's move after five rings of a 10 bar tilt: "median", and "lower" and "upper" of its
            90% interval. None if the engine does not fit.
        parameters: Each one's unit; its prior, and as its `source` "project file" or "default"; its median and 90%
            interval; and whether the log identifies it.
        residuals: The log's deviations less the engine's forecasts [mm], the data row, and whether it was held out.
        rings: How many rings were used.
        scenes: The calibrated scene with its doubt, as an `engine.SceneRange`.
    """

    fits: bool
    mae_mm: float
    last_value_mae_mm: float
    head_response_mm: dict[str, float] | None
    parameters: pd.DataFrame
    residuals: pd.DataFrame = field(repr=False)
    rings: int
    scenes: "SceneRange" = field(repr=False)

    @property
    def scene(self) -> "Scene":
        """The calibrated scene, for `engine.rollout`. Its chainage 0 is where the first ring that was used begins."""
        return self.scenes.scene

    def shown_tables(self) -> list[pd.DataFrame]:
        return [self.parameters] if self.fits else []
