"""What a detector gives back, and how it is scored against known events."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tbmjax.results import Result
from tbmjax.text import say

UNKNOWN = "unknown"
EVENT_COLUMNS = ["start_ring", "end_ring", "scenario"]
# What tells causes apart. Rises and changes are logarithms.
SIGNATURE = (
    "heating",  # of the cutterhead [°C], scaled to a doubling of the torque
    "thrust",  # its rise over the torque's
    "chatter",  # the change in the torque's chatter
    "slowing",  # the change of speed over the torque's rise
    "pace",  # the logarithm of the torque's rise for each ring
)
_BRIEF = (*EVENT_COLUMNS, "start_row", "end_row", "signal", "ongoing", "load", "peak_rise", "peak_score")


@dataclass(frozen=True, kw_only=True)
class Detection(Result):
    """The events in a log. The sentence of one that is still going on is also a warning.

    Attributes:
        scores: The columns row, score, threshold and alarm, for each row that was judged.
        events: A row for each event. It is in alarm from `start_ring` to `end_ring`, and `scenario` is its cause. The
            default method adds whether it is `ongoing`, when it `began`, its `sentence`, and the other columns of
            docs/anomalies.md.
        rings: For each ring that was judged: its score, threshold and alarm, and its `energy` [MJ/m]. The default
            method adds each load's rise as a share, such as `rise_torque`, over the last `window` rings. It is empty
            where signals were watched.
        signals: The watched signals, as logged; None where the loads were watched.
    """

    scores: pd.DataFrame = field(repr=False)
    events: pd.DataFrame
    rings: pd.DataFrame = field(repr=False)
    signals: pd.DataFrame | None = field(default=None, repr=False)

    json_properties = ("rows_judged", "share_in_alarm")

    @property
    def rows_judged(self) -> int:
        """How many rows have a score."""
        return len(self.scores)

    @property
    def share_in_alarm(self) -> float:
        """Of those rows, from 0 to 1."""
        return self.scores.alarm.mean()

    def main_table(self) -> pd.DataFrame:
        return self.events

    def shown_tables(self) -> list[pd.DataFrame]:
        brief = self.events.filter(items=_BRIEF)
        if "sentence" in self.events and len(brief):
            return [brief, self.events[["sentence"]]]
        return [brief]

    def files(self) -> dict[str, Any]:
        return {"scores.csv": self.scores, "events.csv": self.events}

    def against(self, truth: pd.DataFrame) -> dict[str, Any]:
        """Counts by ring against true events, with no credit for a whole event from one hit. Sum them over drives.

        Args:
            truth: The columns start_ring, end_ring and scenario.

        Returns:
            How many `rings` were judged, are `true`, are `alarms`, are both (`hits`), and are rightly `named` too; the
            `false_events`; and the `delays` of the true events [rings], infinite for one that was missed.
        """
        rings = self.rings.ring.to_numpy()
        alarm = self.rings.alarm.to_numpy() > 0

        def span(event: Any) -> np.ndarray:
            return (rings >= event.start_ring) & (rings <= event.end_ring)

        def scenarios(events: pd.DataFrame) -> np.ndarray:
            found = np.full(len(rings), "", object)
            for event in events.itertuples():
                found[span(event)] = event.scenario
            return found

        true = scenarios(truth)
        hits = alarm & (true != "")
        counts = {
            "rings": len(rings),
            "true": np.sum(true != ""),
            "alarms": alarm.sum(),
            "hits": hits.sum(),
            "named": np.sum(hits & (true == scenarios(self.events))),
            "false_events": sum(not hits[span(event)].any() for event in self.events.itertuples()),
        }
        delays = [min(rings[alarm & span(event)], default=np.inf) - event.start_ring for event in truth.itertuples()]
        return {name: int(count) for name, count in counts.items()} | {"delays": delays}


def runs(alarm: np.ndarray) -> list[tuple[int, int]]:
    """The first and the last position of each run of alarms."""
    edges = np.flatnonzero(np.diff(alarm.astype(np.int8), prepend=0, append=0))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def event_table(events: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    """A row for each of the `events`, which have a sentence. If there is none, it has these `columns`."""
    if not events:
        return pd.DataFrame(columns=columns)
    # As objects, the sentences keep what translates them.
    return pd.DataFrame(events).assign(sentence=pd.Series([event["sentence"] for event in events], dtype=object))


def time_text(seconds: float) -> str:
    """A log's time as a date and a time of day; "" for none."""
    return "" if np.isnan(seconds) else f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M}"


def row_scores(rows: np.ndarray, rings: pd.DataFrame) -> pd.DataFrame:
    """Each of the data `rows` with the verdict on its ring. Those of a ring without a score are left out."""
    counts = rings.rows.to_numpy(int)
    judged = rings.score.notna().to_numpy()
    table = {"row": rows[np.repeat(judged, counts)]}
    for name in ("score", "threshold", "alarm"):
        table[name] = np.repeat(rings[name].to_numpy()[judged], counts[judged])
    return pd.DataFrame(table, copy=False)


def ring_answer(events: pd.DataFrame, rings: int) -> str:
    """The answer for the `events` of so many `rings`."""
    if events.empty:
        return say("Nothing unusual was found in {rings} rings.", rings=rings)
    last = events.iloc[-1]
    return say(
        "Events in {rings} rings: {count}. The latest ({scenario}) was found at ring {start:.0f}, and raised the "
        "{load} by up to {rise:.0%}.",
        rings=rings,
        count=len(events),
        start=last.start_ring,
        scenario=last.scenario,
        load=last.get("load", "energy"),
        rise=last.peak_rise,
    )


def row_answer(scores: pd.DataFrame, events: int) -> str:
    """The answer for the `scores` of signals."""
    return say(
        "Of {rows} rows, {share:.1%} are in alarm. Events: {count}.",
        rows=len(scores),
        share=scores.alarm.mean(),
        count=events,
    )
