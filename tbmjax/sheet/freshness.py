"""When a watched log last got a new row. A file's own time does not tell: an export may be written again unchanged."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.files import write_files

_COUNTERS = ("ring", "time", "distance")  # the quantities that rise as a drive goes on
_ROUNDING = 0.5  # of a ring, a second or a metre: what a spreadsheet that saves the log may add to a counter
_TIME_ZONES = 26 * 3600.0  # s: the most by which two right clocks differ


@dataclass(frozen=True)
class Freshness:
    """How far a log has got, and since when.

    Attributes:
        log_name: Of its files.
        counters: Its last ring, time [s] and distance [m], as far as it has them.
        last_row: A digest of its length and its last row, for a log that has no counter.
        next_ring: As in `Log.next_ring`.
        since: When it got there [s since 1970].
    """

    log_name: str
    counters: dict[str, float]
    last_row: str
    next_ring: int | None
    since: float

    @classmethod
    def of(cls, log: site.Log, written: float) -> Self:
        """Of a `log` whose files were `written` then [s since 1970]. Its own dates count if they are clearly older."""
        counters = log.data[[name for name in _COUNTERS if name in log]].ffill().iloc[-1].dropna()
        last_row = f"{log.rows} {log.raw.iloc[-1].map('{:.6g}'.format).tolist()}"
        since = written
        if log.last_reading:
            logged = datetime.fromisoformat(log.last_reading).timestamp()
            since = logged if written - logged > _TIME_ZONES else written
        return cls(log.name, counters.to_dict(), hashlib.sha256(last_row.encode()).hexdigest(), log.next_ring, since)

    def after(self, earlier: "Freshness | None", came: float | None) -> "Freshness":
        """As old as the `earlier` look at the log, unless it has gone on since.

        Args:
            earlier: None if there was no look before.
            came: When the files were seen to change [s since 1970]; None if that was while nothing watched them.
        """
        if earlier is None or earlier.log_name != self.log_name:
            return self
        shared = self.counters.keys() & earlier.counters.keys()
        if shared:
            went_on = any(self.counters[name] - earlier.counters[name] > _ROUNDING for name in shared)
        else:
            went_on = self.last_row != earlier.last_row
        if not went_on:
            # Steps that are each too small to count must add up.
            counters = {name: min(value, earlier.counters.get(name, value)) for name, value in self.counters.items()}
            return replace(self, counters=counters, since=earlier.since)
        return self if came is None else replace(self, since=came)

    @classmethod
    def recalled(cls, path: Path) -> Self | None:
        """What `keep` wrote to `path`; None if it is not there, or is damaged."""
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads(path.read_bytes()))
        return None

    def keep(self, path: Path) -> None:
        """Write it for the next start. A folder that cannot be written stops nothing: the outputs warn of that."""
        with suppress(InputError):
            write_files({path: json.dumps(asdict(self)).encode()})
