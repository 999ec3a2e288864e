"""The default detector: the loads of each ring against the twin of excavation."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tbmjax import site
from tbmjax.anomaly import events, readings, rings
from tbmjax.anomaly.causes import SITE
from tbmjax.anomaly.detector import FALSE_EVENTS, Detector, rows_before, stored_tables, stored_with
from tbmjax.anomaly.results import SIGNATURE, Detection, ring_answer, row_scores
from tbmjax.anomaly.rings import CONFIG as RING_CONFIG
from tbmjax.errors import InputError
from tbmjax.results import about
from tbmjax.site import store
from tbmjax.text import say
from tbmjax.twin.excavation import LOADS
from tbmjax.twin.rises import walk_through


class _Joined(NamedTuple):
    """A log after the rings that a detector remembers.

    Attributes:
        table: All rings so far, as from `rings.ring_table`. Its `rows` count only the log's own.
        remembered: How many of them come before the log.
        tail: The rows of the last ring, which may not be finished.
    """

    table: pd.DataFrame
    remembered: int
    tail: pd.DataFrame


@dataclass(frozen=True)
class RingDetector(Detector):
    """It keeps its rings and not the twin's state, so it carries on under any setting, and in any later release.

    Attributes:
        training: What it was fitted on.
        rings: Each finished ring that it has seen, as a row of `rings.ring_table`.
        tail: The rows of the last ring.
        examples: The site's own labelled events: their scenario and the parts of their signature.
    """

    training: site.Training
    false_events: float = FALSE_EVENTS
    rings: pd.DataFrame = field(default_factory=pd.DataFrame)
    tail: pd.DataFrame = field(default_factory=pd.DataFrame)
    examples: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["scenario", *SIGNATURE]))

    def detect(self, log: site.Log, train_rows: int | None = None) -> Detection:
        """Judge the rings of a `log`, but for its first `train_rows`. See `Detector.detect`."""
        return self._detection(log, train_rows, walk_through, only_open=False)

    def open_events(self, log: site.Log, walk_fn: Callable = walk_through) -> Detection:
        """As `detect`, but it describes only an event that is still going on, and only recent faults.

        Args:
            log: The rows to judge.
            walk_fn: What takes the test through the rings, such as a `ResumingWalk` of the usual one.
        """
        found = self._detection(log, None, walk_fn, only_open=True)
        answer = say("An event is open.") if len(found.events) else say("No event is open.")
        return replace(found, answer=answer)

    def _detection(self, log: site.Log, train_rows: int | None, walk_fn: Callable, only_open: bool) -> Detection:
        table, remembered, _ = self._joined(log)
        dug = readings.logarithms(table, LOADS).notna().any(axis=1)
        warm_up = RING_CONFIG.warm_up
        if train_rows:
            first_rows = table.rows[remembered:].cumsum() - table.rows[remembered:]
            training_rings = remembered + int((first_rows < train_rows).sum())
            warm_up = max(warm_up, int(dug[:training_rings].sum()))
        if dug.sum() <= warm_up:
            raise InputError(
                say(
                    "{file} has {count} rings of digging: too few. The first {first} only show what is normal.",
                    file=log.name,
                    count=dug.sum(),
                    first=warm_up,
                )
            )
        judged = readings.judge(table, self.false_events, warm_up, walk_fn)
        since = remembered
        doubted = log
        if only_open:
            since = np.flatnonzero(judged.score.notna()).max(initial=remembered)
            recent_rows = int(table.rows[-RING_CONFIG.recent_rings :].sum())
            doubted = log.select(slice(-recent_rows, None))
        found = events.events_of(judged, self.examples, since)
        shown = _shown(judged)[remembered:]
        warnings = [*found.sentence[found.ongoing.astype(bool)], *doubted.doubts(rings.MEANS)]
        warnings += self.training.check(log)
        return Detection(
            scores=row_scores(log.data.index.to_numpy(), shown),
            events=found,
            rings=shown.dropna(subset="score"),
            answer=ring_answer(found, shown.score.count()),
            **about(log, warnings=warnings + _unwatched(log, dug[remembered:]), notes=_notes(log)),
        )

    def update(self, log: site.Log) -> Self:
        """The detector after it has seen the rows of this `log` too."""
        table, _, tail = self._joined(log)
        return replace(self, rings=table[:-1], tail=tail)

    def with_events(self, log: site.Log, labelled: Any) -> Self:
        """With the site's `labelled` events of this log: a table or a file with start_ring, end_ring and scenario."""
        judged = readings.judge(self._joined(log).table, self.false_events, warm_up=1)
        added = events.examples_of(judged, labelled, log.name)
        examples = pd.concat([self.examples, added], ignore_index=True) if len(self.examples) else added
        return replace(self, examples=examples)

    def _joined(self, log: site.Log) -> _Joined:
        tail = rows_before(self.tail, log)
        if (
            len(tail)
            and "ring" in log
            and not 0 <= rings.ring_numbers(log)[0] - tail.ring.iloc[0] <= RING_CONFIG.most_skipped
        ):
            tail = tail[:0]
        if len(tail):
            log = log.with_readings(pd.concat([tail.reindex(columns=log.raw.columns), log.raw], ignore_index=True))
            numbers = rings.ring_numbers(log)
            numbers = numbers - numbers[0] + tail.ring.iloc[0]
            known = self.rings
        else:
            numbers, known = self._placed(log)
        table = rings.ring_table(log, numbers)
        table.loc[0, "rows"] -= len(tail)
        known = known[known.ring < numbers[0]] if len(known) else table[:0]
        last = rings.ring_starts(numbers)[-1]
        last_rows = log.raw[last:].assign(ring=numbers[last:])
        return _Joined(pd.concat([known, table], ignore_index=True), len(known), last_rows)

    def _placed(self, log: site.Log) -> tuple[np.ndarray, pd.DataFrame]:
        """For a log that does not go on from the tail: each row's ring, and the stored rings if it overlaps them."""
        numbers = rings.ring_numbers(log)
        if self.rings.empty:
            return numbers, self.rings
        if "ring" in log and numbers[0] <= self.tail.ring.iloc[0]:
            return numbers, self.rings
        if "ring" not in log and "time" in log:
            begun = self.rings.ring[self.rings.began <= np.nanmin(log["time"])]
            if len(begun):
                return numbers - numbers[0] + begun.iloc[-1], self.rings
        return numbers, self.rings[:0]

    def stored(self) -> store.Stored:
        facts = {
            "training": asdict(self.training),
            "signals": [],
            "false_events": self.false_events,
            "labels": [[scenario, SITE] for scenario in self.examples.scenario],
        }
        return stored_with(facts, {"signatures": self.examples[list(SIGNATURE)].to_numpy(float)}, self.rings, self.tail)

    @classmethod
    def of_stored(cls, stored: store.Stored) -> Self:
        """The detector that was `stored`.

        Format 1 has no setting and fewer columns. Its copy of the built-in examples gives way to today's.
        """
        known, tail = stored_tables(stored)
        labels = pd.DataFrame(stored.facts["labels"], columns=["scenario", "source"])
        examples = labels.join(pd.DataFrame(stored.arrays["signatures"], columns=list(SIGNATURE)))
        return cls(
            training=site.Training(**stored.facts["training"]),
            false_events=stored.facts.get("false_events", FALSE_EVENTS),
            rings=known.reindex(columns=list(rings.COLUMNS)),
            tail=tail,
            examples=examples[examples.source == SITE].drop(columns="source").reset_index(drop=True),
        )


def _shown(judged: pd.DataFrame) -> pd.DataFrame:
    """As in `Detection.rings`."""
    rises = judged.filter(like="rise_").dropna(axis=1, how="all").apply(np.expm1)
    shown = judged[["ring", "rows", "score", "threshold", "alarm", "window"]].join(rises)
    return shown.assign(energy=rings.energy_of(judged))


def _unwatched(log: site.Log, dug: pd.Series) -> list[str]:
    """Warnings of loads and rings that could not be judged."""
    warnings = [
        say("{load} was not watched: {cause}", load=name, cause=log.faulty[name])
        for name in LOADS
        if name in log.faulty
    ]
    # The last ring may only just have begun.
    if idle := int((~dug[:-1]).sum()):
        warnings.append(say("Rings that show no digging, and were not judged: {count}.", count=idle))
    return warnings


def _notes(log: site.Log) -> list[str]:
    notes = [say("The built-in scenarios come from simulated drives.")]
    if "cutterhead_temperature" not in log:
        notes.append(say("With the cutterhead's temperature, the causes could be told apart better."))
    if not log.offers("ring"):
        notes.append(say("The log has no ring column, so rings were counted from 1 by the strokes or the advance."))
    return notes
