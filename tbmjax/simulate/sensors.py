"""Faults of sensors and of typing, planted in a simulated table on request."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax.errors import InputError

KINDS = {
    "dead": "reads 0",
    "frozen": "keeps its last value",
    "blank": "has no reading",
    "mistyped": "has its decimal point one place to the right",
    "unit": "is logged in a unit ten times as large, or in metres for millimetres",
    "flipped": "has the other sign",
    "flickering": "now and then shows a stale value",
    "missing": "loses its whole rows",
}
_IN_MILLIMETRES = ("head_", "tail_", "gap_", "stroke_")


@dataclass(frozen=True)
class FaultConfig:
    """The size of a planted fault.

    Attributes:
        lasting_share: Of a table's rows, at its end, that a lasting fault takes by default.
        flicker_chance: That a row of a flickering column is stale.
        flicker_age: How old its value then is, as a share of the table's length.
    """

    lasting_share: float = 0.075
    flicker_chance: float = 0.01
    flicker_age: float = 0.02


CONFIG = FaultConfig()


@dataclass(frozen=True)
class SensorFault:
    """A fault to plant.

    Attributes:
        kind: One of `KINDS`.
        quantity: A column, the start of several such as "head" or "jack_pressure", or "guidance" for head and tail.
        start, stop: Where it begins and ends, as shares of the table's rows. By default "unit", "flipped" and
            "flickering" take all rows, "mistyped" the last one, "missing" a fifth in the middle, and the rest the
            last 7.5%.
    """

    kind: str
    quantity: str = ""
    start: float | None = None
    stop: float | None = None

    @classmethod
    def of(cls, given: "str | SensorFault") -> "SensorFault":
        """A checked fault, `given` as itself or as "KIND:QUANTITY", with ":START" or ":START:STOP" if wanted.

        Raises:
            InputError: Its kind is unknown, or a part is missing or out of range.
        """
        if isinstance(given, str):
            kind, *others = given.split(":")
            try:
                given = cls(kind, *others[:1], *map(float, others[1:]))  # type: ignore[arg-type]
            except (TypeError, ValueError):
                raise InputError(f"A sensor fault reads like dead:speed or unit:thrust:0.5, not {given!r}.") from None
        if given.kind not in KINDS:
            raise InputError(f"There is no sensor fault {given.kind!r}. Choose from: {', '.join(KINDS)}.")
        if not given.quantity and given.kind != "missing":
            raise InputError(f"Name the quantity of the sensor fault, as in {given.kind}:speed.")
        if not 0 <= (given.start or 0) < (1 if given.stop is None else given.stop) <= 1:
            raise InputError("A sensor fault's start and stop are shares of the rows, rising from 0 to 1.")
        return given

    def rows(self, count: int) -> slice:
        """The rows that it takes in a table of `count`."""
        usual = {"unit": 0.0, "flipped": 0.0, "flickering": 0.0, "mistyped": 1.0, "missing": 0.4}
        start = usual.get(self.kind, 1 - CONFIG.lasting_share) if self.start is None else self.start
        first = min(round(start * count), count - 1)
        if self.stop is not None:
            return slice(first, max(round(self.stop * count), first + 1))
        lengths = {"mistyped": 1, "missing": max(count // 5, 1)}
        return slice(first, min(first + lengths.get(self.kind, count), count))

    def columns(self, table: pd.DataFrame) -> list[str]:
        """Those of the `table` that it takes."""
        starts = ("head_", "tail_") if self.quantity == "guidance" else (f"{self.quantity}_",)
        numeric = table.select_dtypes("number")
        if not self.quantity:
            return list(numeric)[:1]
        return [self.quantity] if self.quantity in numeric else [name for name in numeric if name.startswith(starts)]


def _spoilt(
    values: Float[np.ndarray, " rows"], column: str, kind: str, rows: slice, rng: np.random.Generator
) -> Float[np.ndarray, " faulty_rows"]:
    """A column's values in the faulty `rows`."""
    if kind == "flickering":
        places = np.arange(len(values))[rows]
        stale = rng.random(len(places)) < CONFIG.flicker_chance
        return values[np.maximum(places - stale * max(round(CONFIG.flicker_age * len(values)), 1), 0)]
    if kind == "frozen":
        return np.full_like(values[rows], values[max(rows.start - 1, 0)])
    larger_unit = 1e-3 if column.startswith(_IN_MILLIMETRES) else 0.1
    factors = {"dead": 0, "blank": np.nan, "mistyped": 10, "unit": larger_unit, "flipped": -1}
    return np.round(values[rows] * factors[kind], 5) + 0  # The sum turns −0 into 0.


def plant(tables: dict[str, pd.DataFrame], faults: Iterable[str | SensorFault], seed: int) -> dict[str, pd.DataFrame]:
    """Spoil some tables.

    Args:
        tables: By file name.
        faults: Each goes into every table that has its quantity.
        seed: For the rows that flicker.

    Returns:
        The tables with the faults, and "sensor-faults.csv", which lists their rows.

    Raises:
        InputError: A fault is unknown, or no table has its quantity.
    """
    rng = np.random.default_rng([seed, 4])
    tables = dict(tables)
    planted = []
    # Rows go missing first, so that the other faults' rows are those of the file.
    for fault in sorted(map(SensorFault.of, faults), key=lambda fault: fault.kind != "missing"):
        holders = {name: table for name, table in tables.items() if fault.columns(table)}
        if not holders:
            raise InputError(f"The simulated logs have no quantity {fault.quantity!r} to plant a fault in.")
        for name, table in holders.items():
            rows = fault.rows(len(table))
            planted += [(name, fault.kind, column, rows.start, rows.stop - 1) for column in fault.columns(table)]
            if fault.kind == "missing":
                tables[name] = table.drop(table.index[rows]).reset_index(drop=True)
                continue
            for column in fault.columns(table):
                values = table[column].to_numpy()
                spoilt = _spoilt(values, column, fault.kind, rows, rng)
                whole = np.concatenate([values[: rows.start], spoilt, values[rows.stop :]])
                tables[name] = tables[name].assign(**{column: whole})
    if planted:
        columns = ["file", "kind", "quantity", "first_row", "last_row"]
        tables["sensor-faults.csv"] = pd.DataFrame(planted, columns=columns)
    return tables
