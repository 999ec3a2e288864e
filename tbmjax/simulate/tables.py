"""A simulated table as a site would keep it: in the usual units, and rounded."""

from collections.abc import Iterable

import pandas as pd

from tbmjax.site import kind_of, unit_factor

_COUNTS = ("ring", "key_position", "tool_change", "active_station")


def usual_unit(quantity: str) -> str:
    """The unit in which a site logs a quantity; "" for a count or a time."""
    kind = kind_of(quantity)
    return kind.unit if kind and quantity != "time" else ""


def usual_factor(quantity: str) -> float:
    """What turns the `usual_unit` of a `quantity` into the unit inside."""
    return unit_factor(quantity, usual_unit(quantity)) or 1.0


def as_written(data: pd.DataFrame) -> pd.DataFrame:
    """Turn `data` from the units inside into the usual ones, rounded to two decimals."""
    table = (data / [usual_factor(name) for name in data]).round(2) + 0.0  # The sum turns −0 into 0.
    if "time" in table:
        table["time"] = pd.to_datetime(table["time"].round(), unit="s")
    return table.astype({name: int for name in _COUNTS if name in table})


def column_entries(quantities: Iterable[str]) -> dict[str, dict[str, str]]:
    """The project file's `[columns]` for a table of such `quantities`."""
    entries = {}
    for name in quantities:
        entries[name] = {"column": name}
        if unit := usual_unit(name):
            entries[name]["unit"] = unit
    return entries
