"""A site's log, in the units inside and in the order in which it was driven."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.site import doubts
from tbmjax.site.columns import Column
from tbmjax.site.doubts import Finding
from tbmjax.site.headers import SIDE_DEGREES
from tbmjax.site.project import Project
from tbmjax.site.quantities import family_of
from tbmjax.site.screening import screen
from tbmjax.site.verdicts import Verdict
from tbmjax.text import say

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int


DATES = (1e8, 4e9)  # seconds since 1970 that are a date, and not the time since a start


@dataclass(frozen=True)
class Log:
    """What `read_log` gives. `log["thrust"]` is a column, or an `InputError` that says why there is none.

    Attributes:
        data: One column a quantity, in m, s, rad, kN and kPa, with NaN where there is no sound reading. The index is
            the data row.
        raw: The same before the screening, with NaN only where the file has no reading.
        verdicts: The `Verdict` on each reading.
        course: For each row, whether it is `advancing`, and its `ring` as mended, if the log has a counter.
        onsets: For each quantity, the data rows at which a change of its unit began.
        stream: For a log that `by_ring` made, the rows that it was made of; their `course` has each one's `ring_row`.
        name: What messages call it.
        project: What is known of the site.
        columns: Each quantity's header and unit in the file.
        rows: How many data rows the file has, before any cleaning.
        absent, faulty: For each quantity that is not in the file, or cannot be used, the cause and the remedy.
        notes: What was dropped, counted or assumed.
        others: Columns that were asked for by their header, as they stand.
        texts: The first cell of each of those that holds no numbers.
        headers: Of all the file's columns.
        sources: In a joined log, each quantity's file, and the data row there of each row here.
        reread_fn: Reads the file again with other columns, for `with_others`.
    """

    name: str
    data: pd.DataFrame
    raw: pd.DataFrame
    verdicts: pd.DataFrame
    course: pd.DataFrame
    columns: dict[str, Column]
    project: Project
    rows: int
    absent: dict[str, str] = field(default_factory=dict)
    faulty: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    others: pd.DataFrame = field(default_factory=pd.DataFrame)
    texts: dict[str, str] = field(default_factory=dict)
    headers: tuple[str, ...] = ()
    onsets: dict[str, list[int]] = field(default_factory=dict)
    sources: dict[str, tuple[str, pd.Series]] = field(default_factory=dict, repr=False)
    stream: Log | None = field(default=None, repr=False)
    reread_fn: Callable[[Sequence[str] | bool], Log] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.data)

    def __contains__(self, quantity: str) -> bool:
        return quantity in self.data and quantity not in self.faulty

    def __getitem__(self, quantity: str) -> Float[np.ndarray, " rows"]:
        if quantity not in self:
            missing = say(
                "it has no column for {keyword}, and may lack others. Run tbmjax inspect with --write-project: it "
                "lists what each job needs, and drafts a project file in which to name them under [columns]",
                keyword=quantity,
            )
            cause = self.faulty.get(quantity) or self.absent.get(quantity) or missing
            place = ", " if cause.startswith(("row", "column")) else ": "
            end = "" if cause[-1] in ".?" else "."
            raise InputError(say("{file}{mark}{cause}{end}", file=self.name, mark=place, cause=cause, end=end))
        return self.data[quantity].to_numpy()

    def table(self, quantities: Sequence[str]) -> Float[np.ndarray, "rows quantities"]:
        """Some `quantities` side by side, in m, s, rad, kN and kPa, with NaN where there is no sound reading.

        Raises:
            InputError: One is absent or faulty.
        """
        return np.column_stack([self[quantity] for quantity in quantities]) if quantities else np.zeros((len(self), 0))

    def unscreened(self, quantities: Sequence[str]) -> Float[np.ndarray, "rows quantities"]:
        """As `table`, but with the `quantities` as logged, spikes and all. Zeros that stand for no reading are NaN."""
        dead = self.verdicts_of(quantities) == Verdict.DEAD
        return np.where(dead, np.nan, self.raw[list(quantities)].to_numpy())

    def verdicts_of(self, quantities: Sequence[str]) -> Int[np.ndarray, "rows quantities"]:
        """The `Verdict` on each reading of some `quantities`. It raises as `table` does."""
        for quantity in quantities:
            self[quantity]  # It raises for one that is absent or faulty.
        return self.verdicts[list(quantities)].to_numpy()

    def require(self, quantities: Sequence[str], within: int = 1) -> None:
        """Refuse unless the latest reading of each quantity is sound.

        Args:
            quantities: What an answer rests on.
            within: Among how many of the latest rows of advance one sound reading is enough.

        Raises:
            InputError: It names the sensor, the rows since its last sound reading, and the cause.
        """
        for quantity in quantities:
            if error := doubts.refusal(self, quantity, within):
                raise error

    def findings(self, quantities: Iterable[str] | None = None) -> list[Finding]:
        """The readings of some quantities, by default of all, that were not believed. Empty cells are not listed."""
        return doubts.findings(self, list(self.columns if quantities is None else quantities))

    def doubts(self, quantities: Iterable[str] | None = None) -> list[str]:
        """A warning for each fault in the readings of some quantities, by default of all. Absent ones are passed over.

        The ring counter and the speed are always included, since they decide which rows count.
        """
        return doubts.warnings(self, list(self.columns) if quantities is None else [*quantities, "ring", "speed"])

    def source_of(self, quantity: str) -> tuple[str, pd.Series]:
        """The file that holds a quantity, and the data row there of each row here. They differ in a joined log."""
        rows = (self if self.stream is None else self.stream).data.index
        return self.sources.get(quantity) or (self.name, rows.to_series())

    def offers(self, quantity: str) -> bool:
        """Whether the file has the `quantity`, even faulty. A job that would use it must then not pass it over."""
        return quantity in self.data or quantity in self.faulty

    def family(self, family: str) -> list[str]:
        """Every quantity of a `family` such as "jack_pressure", even absent or faulty; [] if all are absent."""
        names = {*self.data, *self.faulty, *self.absent} - {family}
        members = {name for name in names if family_of(name) == family}
        if not any(map(self.offers, members)):
            return []
        in_project = {f"jack_pressure_{group}" for group in self.project.machine.jack_groups}
        if members & in_project:
            members |= in_project
        return sorted(members, key=lambda name: (len(name), name))

    def angles(self, quantities: Iterable[str]) -> Float[np.ndarray, " quantities"] | None:
        """The place [rad] of each of the `quantities`, clockwise from the crown; None if any is unknown."""
        degrees = []
        for quantity in quantities:
            family = family_of(quantity)
            part = quantity.removeprefix(f"{family}_")
            known = self.project.machine.jack_groups.get(part, SIDE_DEGREES.get(part))
            degrees.append(float(part) if family.startswith("gap") else known)
        return None if None in degrees else np.radians(np.array(degrees, float))

    def as_logged(self, quantity: str, values: Any) -> Any:
        """Turn `values` of a `quantity` from the unit inside into the file's own unit and sign."""
        return values / self.columns[quantity].factor

    def unit_of(self, quantities: Iterable[str]) -> str:
        """The unit of some `quantities` in the file. Several are joined by commas."""
        return ", ".join(dict.fromkeys(self.columns[quantity].unit for quantity in quantities))

    def logged(self, quantities: Sequence[str]) -> pd.DataFrame:
        """The `unscreened` readings of some `quantities`, as a table in the file's own units and signs."""
        columns = zip(quantities, self.unscreened(quantities).T, strict=True)
        values = {name: np.round(self.as_logged(name, column), 9) for name, column in columns}
        return pd.DataFrame(values, self.data.index)

    def may_set(self, setting: str) -> bool:
        """Whether the project lets advice change a `setting`, such as "jack_pressure_A"."""
        return family_of(setting) in self.project.settings

    def select(self, rows: Any) -> Log:
        """The log with only some `rows`: a slice, positions or a mask."""
        others = self.others.iloc[rows] if len(self.others) else self.others
        tables = {name: getattr(self, name).iloc[rows] for name in ("data", "raw", "verdicts", "course")}
        return replace(self, others=others, **tables)

    def with_readings(self, raw: pd.DataFrame) -> Log:
        """The log with the readings `raw`, screened. They are in the units inside and in the order of driving.

        A faulty column is left as it stands, and has no say about the others.
        """
        values = {name: raw[name].to_numpy(float) for name in raw}
        usable = {name: column for name, column in values.items() if name not in self.faulty}
        found = screen(usable, len(raw), self.project)
        unjudged = {name: np.isnan(column).view(np.int8) for name, column in values.items() if name not in usable}
        course = {"advancing": found.advancing} | ({} if found.rings is None else {"ring": found.rings})
        return replace(
            self,
            raw=raw,
            data=pd.DataFrame(values | found.values, raw.index, copy=False),
            verdicts=pd.DataFrame(found.verdicts | unjudged, raw.index, copy=False),
            course=pd.DataFrame(course, raw.index, copy=False),
            onsets={name: raw.index[places].tolist() for name, places in found.onsets.items()},
            stream=None,
        )

    def with_others(self, headers: Sequence[str] | bool = True) -> Log:
        """The log with the columns of some `headers`, or all other columns of numbers, read into `others`."""
        if self.reread_fn is None or (not isinstance(headers, bool) and set(headers) <= set(self.others)):
            return self
        return replace(self, others=self.reread_fn(headers).others.reindex(self.data.index))

    def position(self, row: int | None) -> int | None:
        """Where a data `row`, or else the next one that was kept, stands in the order of driving; None for None.

        Raises:
            InputError: The file has no such row.
        """
        if row is not None and not 0 <= row < self.rows:
            raise InputError(f"{self.name} has no row {row}: its rows run from 0 to {self.rows - 1}.")
        index = self.data.index.to_numpy()
        return row if row is None else int(np.argmin(np.where(index >= row, index, self.rows)))

    @property
    def advancing(self) -> Bool[np.ndarray, " rows"]:
        """The rows in which the machine moved, by its speed, its jacks, or its ring, chainage and strokes."""
        return self.course["advancing"].to_numpy(copy=True)

    @property
    def next_ring(self) -> int | None:
        """The ring after the last one logged; None without ring numbers."""
        if "ring" not in self:
            return None
        rings = self.course["ring"].dropna()
        return int(rings.iloc[-1]) + 1 if len(rings) else None

    @property
    def last_reading(self) -> str | None:
        """The date and time of the last row that has one; None if the log has no times, or counts them from a start."""
        if "time" not in self or (row := self.data["time"].last_valid_index()) is None:
            return None
        seconds = self.data["time"][row]
        return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M}" if DATES[0] < seconds < DATES[1] else None

    @property
    def title(self) -> str:
        """The project's name, or else the file's."""
        return self.project.name or self.name

    def _repr_html_(self) -> Any:
        shown = {
            f"{name} [{column.unit}]": self.as_logged(name, self.data[name]) for name, column in self.columns.items()
        }
        return pd.DataFrame(shown)._repr_html_()
