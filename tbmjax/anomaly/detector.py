"""What every detector does: judge a log, carry on as rows arrive, and be stored."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tbmjax import site
from tbmjax.anomaly.results import Detection
from tbmjax.errors import InputError
from tbmjax.site import store

FALSE_EVENTS = 0.8  # in 100 rings: the most that put under 4.5% of two real drives' first four fifths in events
FALSE_EVENTS_RANGE = (0.01, 5.0)


class Detector(ABC):
    """A detector of rings, or of signals.

    Attributes:
        signals: The headers that it watches row by row; none if it watches the loads ring by ring.
        false_events: How many events in 100 rings, or in 1,000 rows of signals, a log without faults is to have.
    """

    signals: tuple[str, ...] = ()
    false_events: float

    @abstractmethod
    def detect(self, log: site.Log, train_rows: int | None = None) -> Detection:
        """Judge a log: the whole of one that has grown, or only the rows since the last. Both match a single pass.

        Args:
            log: The rows to judge.
            train_rows: Its first rows, which are not judged.
        """

    @abstractmethod
    def update(self, log: site.Log) -> Self:
        """The detector after it has seen the rows of this `log` too."""

    @abstractmethod
    def stored(self) -> store.Stored:
        """Its content, for a file."""

    def save(self, path: str | Path) -> None:
        """Store the detector in one file at `path`, for `tbmjax.load_model`.

        Raises:
            InputError: Something other than a detector is there, or the place cannot be written.
        """
        store.write_stored(path, self.stored())

    @classmethod
    def restore(cls, stored: store.Stored) -> "Detector":
        """The detector that was `stored`, in format 1 or 2."""
        if stored.facts["signals"]:
            from tbmjax.anomaly.signal_detector import SignalDetector

            return SignalDetector.of_stored(stored)
        from tbmjax.anomaly.ring_detector import RingDetector

        return RingDetector.of_stored(stored)


def checked_rate(false_events: float) -> float:
    """The setting, or an `InputError` if it is outside `FALSE_EVENTS_RANGE`."""
    low, high = FALSE_EVENTS_RANGE
    if not low <= false_events <= high:
        raise InputError(f"The false events in 100 rings must be from {low:g} to {high:g}, not {false_events:g}.")
    return float(false_events)


def rows_before(earlier: pd.DataFrame, log: site.Log) -> pd.DataFrame:
    """Those of the `earlier` rows that come before the log's first. Without a time, the log is taken to follow all."""
    if "time" in log and "time" in earlier:
        return earlier[earlier.time.to_numpy() < np.nanmin(log["time"])]
    return earlier


def stored_with(facts: dict, arrays: dict, rings: pd.DataFrame, tail: pd.DataFrame) -> store.Stored:
    """A detector's own `facts` and `arrays`, with the two tables that both kinds keep."""
    columns = {"rings": list(rings), "tail": list(tail)}
    tables = {"rings": rings.to_numpy(float), "tail": tail.to_numpy(float), "tail_index": tail.index.to_numpy(int)}
    return store.Stored("anomaly", facts | {"columns": columns}, arrays | tables)


def stored_tables(stored: store.Stored) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `rings` and the `tail` that were given to `stored_with`."""
    columns = stored.facts["columns"]
    rings = pd.DataFrame(stored.arrays["rings"], columns=columns["rings"])
    return rings, pd.DataFrame(stored.arrays["tail"], stored.arrays["tail_index"], columns["tail"])
