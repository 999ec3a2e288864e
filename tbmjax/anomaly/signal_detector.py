"""A detector of any columns, row by row."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tbmjax import site
from tbmjax.anomaly.detector import FALSE_EVENTS, Detector, rows_before, stored_tables, stored_with
from tbmjax.anomaly.results import EVENT_COLUMNS, UNKNOWN, Detection, event_table, row_answer, runs, time_text
from tbmjax.results import about
from tbmjax.site import resample, store
from tbmjax.text import say
from tbmjax.twin.signals import CONFIG as SIGNAL_CONFIG
from tbmjax.twin.signals import SignalModel, Views, fit_signals

_FIRST_ROWS = 20  # by which a log is recognised
_TAIL_ROWS = SIGNAL_CONFIG.most_memory + max(SIGNAL_CONFIG.windows) + 1
_COLUMNS = [*EVENT_COLUMNS, "start_row", "end_row", "signal", "peak_score", "ongoing", "began", "sentence"]


def _places(rows: pd.DataFrame, clock: tuple[float, ...]) -> np.ndarray:
    """Rows on an even clock: by their time where the `clock` has a start and a step, so that a cycle outlasts a gap."""
    if not clock or "time" not in rows:
        return rows.index.to_numpy(float)
    start, step = clock
    return (rows.time.interpolate(limit_direction="both").to_numpy() - start) / step


@dataclass(frozen=True)
class SignalDetector(Detector):
    """Watches the `signals` against what its training rows showed.

    Attributes:
        model: Of normal rows.
        training: What it was fitted on.
        clock: The training's first time and its step [s]; empty without a time.
        first_rows: Of the training, by which the same log is known when it comes again, grown.
        tail: The last rows that it has seen: the signals by their position, and their time.
        levels: To which its views had shifted at those rows, as from `SignalModel.levels`.
    """

    model: SignalModel
    training: site.Training
    clock: tuple[float, ...]
    first_rows: pd.DataFrame
    tail: pd.DataFrame
    levels: Views
    signals: tuple[str, ...] = ()
    false_events: float = FALSE_EVENTS

    @classmethod
    def trained(cls, log: site.Log, headers: Sequence[str]) -> Self:
        """A detector that takes the whole `log` as normal for the columns with these `headers`."""
        values = log.with_others(headers).others[list(headers)].to_numpy(float)
        step = np.nanmedian(np.diff(log["time"])) if "time" in log and len(log) > 1 else 0.0
        clock = (float(np.nanmin(log["time"])), float(step)) if step > 0 else ()
        model = fit_signals(values, _places(log.data.reset_index(drop=True), clock))
        return cls(
            model=model,
            training=site.Training({}, len(log), log.project.simulated),
            clock=clock,
            first_rows=pd.DataFrame(values[:_FIRST_ROWS]),
            tail=pd.DataFrame(columns=list(headers)),
            levels=np.zeros((0, len(model.centre))),
            signals=tuple(headers),
        )

    @property
    def threshold(self) -> float:
        """The score above which a row is in alarm."""
        return SIGNAL_CONFIG.threshold(self.false_events, len(self.signals), self.training.rows)

    def detect(self, log: site.Log, train_rows: int | None = None) -> Detection:
        rows, remembered = self._joined(log)
        values = rows.to_numpy()[:, : len(self.signals)]
        first = remembered + (train_rows or 0)
        departures, levels = self._followed(rows, remembered)
        score, culprit = self.model.scores(values, departures, levels)
        judged = log.select(slice(train_rows, None))
        scores = pd.DataFrame({"row": judged.data.index, "score": score[first:], "threshold": self.threshold})
        scores["alarm"] = (scores.score > self.threshold).astype(np.int8)
        events = self._events(judged, scores, culprit[first:], values[first:])
        warnings = [*events.sentence[events.ongoing.astype(bool)], *self._shift_warnings(levels[-1])]
        notes = [] if "ring" in log else [say("The log has no ring column, so events are placed by row.")]
        return Detection(
            scores=scores,
            events=events,
            rings=pd.DataFrame(),
            signals=pd.DataFrame(values[remembered:], log.data.index, list(self.signals)),
            answer=row_answer(scores, len(events)),
            **about(log, warnings=warnings, notes=notes),
        )

    def update(self, log: site.Log) -> Self:
        rows, remembered = self._joined(log)
        _, levels = self._followed(rows, remembered)
        return replace(self, tail=rows[-_TAIL_ROWS:], levels=levels[-_TAIL_ROWS:])

    def _followed(self, rows: pd.DataFrame, remembered: int) -> tuple[Views, Views]:
        """The departures and the levels of what `_joined` gave."""
        departures = self.model.departures(rows.to_numpy()[:, : len(self.signals)], _places(rows, self.clock))
        return departures, self.model.levels(departures, rows.index[0], self.levels[:remembered], self.threshold)

    def _shift_warnings(self, level: np.ndarray) -> list[str]:
        """Of each signal whose own `level` would raise an alarm against the training's."""
        own = np.abs(level * self.model.spreads[0] / self.model.spreads[-1])[: len(self.signals)]
        return [
            say(
                "{signal} has kept a new level for so long that this now counts as normal. Check that it is.",
                signal=self.signals[column],
            )
            for column in np.flatnonzero(own > self.threshold)
        ]

    def _joined(self, log: site.Log) -> tuple[pd.DataFrame, int]:
        """The signals after the remembered rows that they follow, and how many those are.

        The index counts from the training's first row.
        """
        values = log.with_others(self.signals).others[list(self.signals)].to_numpy(float)
        same_log = np.array_equal(values[: len(self.first_rows)], self.first_rows, equal_nan=True)
        follows = not same_log and len(rows_before(self.tail, log)) == len(self.tail)
        tail = self.tail if follows else self.tail[:0]
        joined = np.vstack([tail.to_numpy(float)[:, : len(self.signals)], values])
        rows = pd.DataFrame(joined).rename(columns=str)
        if len(tail):
            rows.index += tail.index[0]
        if "time" in log and ("time" in tail or tail.empty):
            rows["time"] = np.append(tail.get("time", []), log["time"])
        return rows, len(tail)

    def _events(self, log: site.Log, scores: pd.DataFrame, culprit: np.ndarray, values: np.ndarray) -> pd.DataFrame:
        """Each run of alarms. All arguments have the rows that were judged."""
        rows = scores.row.to_numpy()
        score = scores.score.to_numpy()
        places = np.asarray(resample.ring_numbers(log)) if "ring" in log else rows
        events = []
        for first, last in runs(scores.alarm.to_numpy()):
            column = np.bincount(culprit[first : last + 1]).argmax()
            peak = first + score[first : last + 1].argmax()
            began = time_text(log["time"][first]) if "time" in log else ""
            start = say("row {row}", row=rows[first])
            if began:
                start = say("row {row} ({time})", row=rows[first], time=began)
            state = say("stood still or had no reading")
            if not np.isnan(values[peak, column]) and score[peak] < SIGNAL_CONFIG.frozen_score:
                state = say(
                    "read {value:.4g}, with a level or a jitter {score:.1f} standard deviations from what was expected",
                    value=values[peak, column],
                    score=score[peak],
                )
            sentence = say(
                "From {start}, {signal} {state}. Its training rows showed nothing like it. Check the sensor, and what "
                "it measures.",
                start=start,
                signal=self.signals[column],
                state=state,
            )
            event = {
                "start_ring": int(places[first]),
                "end_ring": int(places[last]),
                "scenario": UNKNOWN,
                "start_row": rows[first],
                "end_row": rows[last],
                "signal": self.signals[column],
                "peak_score": score[peak],
                "ongoing": last == len(rows) - 1,
                "began": began,
                "sentence": sentence,
            }
            events.append(event)
        return event_table(events, _COLUMNS)

    def stored(self) -> store.Stored:
        facts = {
            "training": asdict(self.training),
            "signals": self.signals,
            "false_events": self.false_events,
            "clock": self.clock,
        }
        arrays = store.nested(signals=vars(self.model)) | {"levels": self.levels}
        return stored_with(facts, arrays, self.first_rows, self.tail)

    @classmethod
    def of_stored(cls, stored: store.Stored) -> Self:
        """Format 1 has no setting and no levels."""
        first_rows, tail = stored_tables(stored)
        model = SignalModel(**stored.under("signals"))
        return cls(
            model=model,
            training=site.Training(**stored.facts["training"]),
            clock=tuple(stored.facts["clock"]),
            first_rows=first_rows,
            tail=tail,
            levels=stored.arrays.get("levels", np.zeros((len(tail), len(model.centre)))),
            signals=tuple(stored.facts["signals"]),
            false_events=stored.facts.get("false_events", FALSE_EVENTS),
        )
