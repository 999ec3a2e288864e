"""What the ring sheet holds."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import pandas as pd

from tbmjax.anomaly import Detection
from tbmjax.clearance import ClearanceAdvice, ClearanceForecast
from tbmjax.jacking import JackingEvaluation, JackingForecast
from tbmjax.posture import PostureAdvice, PostureForecast
from tbmjax.results import Result
from tbmjax.shield import Standing

ShieldAdvice = PostureAdvice | ClearanceAdvice


@dataclass(frozen=True, kw_only=True)
class RingSheet(Result):
    """The jobs' results for the next ring or pipe. Each is None if the log does not serve its job, or the job refused.

    Its JSON is that of its `lead`, with the warnings of all the jobs and the fields here.

    Attributes:
        status: "current"; "stale" while a watched log gets no new row; or "unreadable", and then it has no results.
        advice: The pressures, and the key where the log has keys and gaps.
        posture: The deviations as the crew usually steers, where there is no advice.
        gaps: The gaps, under the advice if there is any.
        jacking: The force ahead.
        jacking_record: Its last forecasts against what happened.
        detection: The machine's loads, with only the event that is still going on, if there is one.
    """

    status: Literal["current", "stale", "unreadable"] = "current"
    advice: ShieldAdvice | None = field(default=None, repr=False)
    posture: PostureForecast | None = field(default=None, repr=False)
    gaps: ClearanceForecast | None = field(default=None, repr=False)
    jacking: JackingForecast | None = field(default=None, repr=False)
    jacking_record: JackingEvaluation | None = field(default=None, repr=False)
    detection: Detection | None = field(default=None, repr=False)

    json_properties = ("open_events",)

    @classmethod
    def of_advice(cls, advice: ShieldAdvice) -> Self:
        """The sheet of one piece of advice, with no other job."""
        return cls(
            name=advice.name,
            simulated=advice.simulated,
            answer=advice.answer,
            warnings=advice.warnings,
            notes=advice.notes,
            next_ring=advice.next_ring,
            log_name=advice.log_name,
            last_reading=advice.last_reading,
            advice=advice,
            gaps=advice.forecast if isinstance(advice, ClearanceAdvice) else None,
        )

    @property
    def lead(self) -> Result | None:
        """The result whose answer heads the sheet."""
        return self.advice or self.posture or self.gaps or self.jacking or self.detection

    @property
    def standing(self) -> Standing | None:
        """How the shield stands; None without a forecast of it."""
        forecast = self.gaps or (self.advice.forecast if self.advice else self.posture)
        return forecast.standing if forecast else None

    @property
    def open_events(self) -> pd.DataFrame | None:
        """The events that are still going on; None if the loads are not watched."""
        return None if self.detection is None else self.detection.events

    def as_json(self) -> dict[str, Any]:
        return (self.lead.as_json() if self.lead else {}) | super().as_json()

    def shown_tables(self) -> list[pd.DataFrame]:
        return self.lead.shown_tables()[:1] if self.lead else []

    def files(self) -> dict[str, Any]:
        return {}
