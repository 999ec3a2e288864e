"""What the clearance job gives back."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from tbmjax.results import Advice, Result
from tbmjax.shield import ShieldForecast

HORIZONS = 3  # rings that a forecast looks ahead: as far as a site plans its keys
NOTABLE_CHANCE = 0.1  # of a gap under the limit, from which the forecast warns and the ring sheet turns amber


def worst_of(smallest: pd.DataFrame) -> dict[str, Any]:
    """The row of a forecast's `smallest` with the tightest gap, but with the largest `chance_under_limit` of any row.

    A later ring's gap is less sure, so it may be wider and yet likelier to fall short. `riskiest` is its horizon.
    """
    rows = smallest.to_dict("records")
    tightest = min(rows, key=lambda row: row["gap_mm"])
    riskiest = max(rows, key=lambda row: row["chance_under_limit"])
    return {**tightest, "chance_under_limit": riskiest["chance_under_limit"], "riskiest": riskiest["horizon"]}


@dataclass(frozen=True, kw_only=True)
class ClearanceForecast(ShieldForecast):
    """Each gauge's gap in the next rings.

    Attributes:
        smallest: For each horizon, the smallest gap around the ring [mm], its angle, and its chance under the limit.
        limit_mm: The least gap that the project allows [mm].
        assumed_keys: The keys that it takes the next rings to have.
        outline: The gap [mm] against the degrees from the crown, now and at each horizon.
        history: The smallest gap [mm] of each recent row.
    """

    smallest: pd.DataFrame
    limit_mm: float
    assumed_keys: list[int]
    outline: pd.DataFrame = field(repr=False)
    history: pd.DataFrame = field(repr=False)

    def shown_tables(self) -> list[pd.DataFrame]:
        return [*super().shown_tables(), self.smallest]


@dataclass(frozen=True, kw_only=True)
class ClearanceAdvice(Advice):
    """The next key and jack pressures. Its `forecast` is of the gaps under the plan.

    Attributes:
        smallest: As in that forecast.
        keys: Every key position, the best first, with the gap that it leaves [mm] and the reason for its rank.
        planned_keys: The key of each ring of the plan.
        feasible: Whether the plan keeps the gap above the limit.
        binding_limit: What prevents that; None if the plan is feasible.
    """

    smallest: pd.DataFrame
    keys: pd.DataFrame
    planned_keys: list[int]
    feasible: bool
    binding_limit: str | None = None

    def shown_tables(self) -> list[pd.DataFrame]:
        settings, *expected = super().shown_tables()
        return [settings, self.keys, *expected]


@dataclass(frozen=True, kw_only=True)
class PaperSearch(Result):
    """The search of the clearance paper.

    Attributes:
        settings: The inputs that it picks, in the log's units.
        current: Their values in the last ring.
        searches: Each algorithm's hypervolume against the range searched.
        front: The gaps [mm] that no other choice beats.
    """

    settings: dict[str, float]
    current: dict[str, float]
    searches: pd.DataFrame
    front: pd.DataFrame = field(repr=False)
