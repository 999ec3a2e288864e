"""The small tables that a project file names: surveyed points, boreholes and events."""

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.site import cells, units
from tbmjax.site.headers import Header, recognise
from tbmjax.site.sections import FileOptions
from tbmjax.site.sources import Cells, Source, open_tables


def read_table(path: Source, sheet: str | None, needed: list[str], optional: list[str]) -> pd.DataFrame:
    """The named columns of a small table of lengths [m], counts and names.

    Args:
        path: A file of any kind that a log may be, or a DataFrame.
        sheet: Of a workbook; by default the first that has the needed columns.
        needed, optional: The columns, by their quantities in `headers.tsv`.

    Raises:
        InputError: A needed column is absent, or a cell or a unit cannot be read.
    """

    def recognised(headers: list[Header]) -> dict[str, tuple[int, str]]:
        """Each known quantity's column and unit."""
        known = {}
        for place, header in enumerate(headers):
            if found := recognise(header):
                quantity, unit = found
                known[quantity] = (place, unit)
        return known

    tables = open_tables(path, FileOptions(sheet=sheet), lambda headers: set(needed) <= set(recognised(headers)), [])
    found = {name: column for name, column in recognised(tables[0].headers).items() if name in needed + optional}
    if lacking := [name for name in needed if name not in found]:
        raise InputError(f"{tables[0].name} has no column for {lacking[0]}. It needs the headers {', '.join(needed)}.")
    read = Cells(tables, [place for place, _ in found.values()])
    columns = {}
    for name, (place, unit) in found.items():
        try:
            if name in {"soil", "scenario"}:
                columns[name] = np.array([str(cell or "").strip() for cell in read.joined(place).to_pylist()])
            elif (factor := units.factor(unit.rstrip(".") or "m", "m")) is None:
                raise cells.CellError(0, f"{unit!r} is not a unit of length")
            else:
                columns[name] = read.numbers(place, name) * factor
        except cells.CellError as error:
            raise InputError(f"{tables[0].name}, {read.describe(error, tables[0].headers[place].name)}.") from None
    return pd.DataFrame(columns)
