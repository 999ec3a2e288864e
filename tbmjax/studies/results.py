"""What a study gives back: its tables and figures as data, and the verdicts on the paper's claims."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal

import pandas as pd

from tbmjax.results import Result
from tbmjax.text import say


class Outcome(Enum):
    """How a claim fared in one seed. Only a comparison can end in a tie."""

    HOLDS = auto()
    TIE = auto()
    FAILS = auto()


Claims = dict[str, Outcome]


@dataclass(frozen=True)
class Plot:
    """How rows are drawn.

    Attributes:
        kind: For "bars", `x` names them. For a "heatmap", `by` is the colour.
        x, y: The columns on the axes.
        by: The column that tells the series apart.
        logarithmic: Whether the y axis is.
    """

    kind: Literal["lines", "markers", "bars", "heatmap"]
    x: str
    y: str
    by: str | None = None
    logarithmic: bool = False


@dataclass(frozen=True)
class Exhibit:
    """One of a paper's tables or figures, from our run.

    Attributes:
        name: Of its CSV file, such as "table-3".
        title: With the paper's number.
        rows: Its data. Numbers under a named index are pooled over the seeds; other rows are the first seed's.
        plot: None for a table.
        printed: The paper's own values, under the same index and columns; NaN where its text has none,
            and text such as "> 0.9" where it gives only a bound.
    """

    name: str
    title: str
    rows: pd.DataFrame
    plot: Plot | None = None
    printed: pd.DataFrame | None = None

    def beside_printed(self) -> pd.DataFrame:
        """The rows, with each printed value in a column after ours."""
        columns: dict[Any, pd.Series] = {}
        for name, ours in self.rows.items():
            columns[name] = ours
            if self.printed is not None and name in self.printed:
                header = say("{measure} (paper, different data)", measure=name)
                columns[header] = self.printed[name].reindex(self.rows.index)
        table = pd.concat(columns.values(), axis=1).set_axis(pd.Index(list(columns), object), axis=1)
        if any(table.index.names):
            headers = [*table.index.names, *columns]
            return table.reset_index().set_axis(pd.Index(headers, object), axis=1)
        return table


def table(number: int, title: str, rows: pd.DataFrame, printed: pd.DataFrame | None = None) -> Exhibit:
    """A paper's table. Without `printed` values, its title says that they are lost."""
    if printed is None:
        title = say("{title} (the paper's values are lost)", title=title)
    return Exhibit(f"table-{number}", say("Table {number}. {title}", number=number, title=title), rows, None, printed)


def figure(
    number: int | str, title: str, rows: pd.DataFrame, plot: Plot | None = None, printed: pd.DataFrame | None = None
) -> Exhibit:
    """A paper's figure. Without a `plot`, its values are shown as a table.

    A `number` such as "7-scores" names a second file for Figure 7.
    """
    numbered = say("Figure {number}. {title}", number=str(number).removesuffix("-scores"), title=title)
    return Exhibit(f"figure-{number}", numbered, rows, plot, printed)


@dataclass(frozen=True)
class Trial:
    """A study's run with one seed.

    Attributes:
        exhibits: In the paper's order.
        claims: How each of the paper's claims fared. One that the data cannot test is left out.
        site: The title of the log or the simulated site.
        simulated: Whether its logs are.
        warnings, notes: As in a `Result`.
    """

    exhibits: list[Exhibit]
    claims: Claims
    site: str
    simulated: bool
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Reproduction(Result):
    """A paper's study over several seeds.

    Attributes:
        paper: One of `studies.PAPERS`.
        title: What the paper is about.
        budget: "tiny", "quick" or "full".
        seeds: Those that were run.
        claims: Each claim, how many of the `seeds` it `holds_in` and `ties_in`, and the verdict.
        exhibits: The tables and figures in the paper's order. Scores are medians over the seeds.
    """

    paper: str
    title: str
    budget: str
    seeds: tuple[int, ...]
    claims: pd.DataFrame
    exhibits: tuple[Exhibit, ...] = field(repr=False)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """A table or a figure's data by its name, such as "table-3", with the printed values."""
        return {exhibit.name: exhibit for exhibit in self.exhibits}[name].beside_printed()

    def files(self) -> dict[str, Any]:
        return {"claims.csv": self.claims} | {f"{one.name}.csv": one.beside_printed() for one in self.exhibits}
