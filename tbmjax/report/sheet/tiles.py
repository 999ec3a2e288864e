"""Head, tail and smallest gap against their limits."""

import numpy as np

from tbmjax.clearance import NOTABLE_CHANCE, ClearanceForecast, worst_of
from tbmjax.report.sheet.outlook import Outlook
from tbmjax.report.sheet.pieces import State, Tile
from tbmjax.shield import Standing
from tbmjax.shield.wording import offset
from tbmjax.text import say

NEAR = 0.8  # share of a limit from which a quantity is near it
_NEAR_GAP = 5.0  # mm above its limit within which a gap is near it: about two rings' usual change


def in_doubt(tile: Tile) -> Tile:
    """The `tile` of a reading that the answer does not rest on. It is never green, and it hides no passed limit."""
    if not tile.figures:
        return tile
    figures = [say("{figure}?", figure=figure) for figure in tile.figures]
    if tile.state in {"near", "beyond"}:
        return tile._replace(state="near", verdict=say("in doubt: {verdict}", verdict=tile.verdict), figures=figures)
    return tile._replace(state=None, verdict=say("reading in doubt"), figures=figures)


def deviation_tile(end: str, standing: Standing, outlook: Outlook | None) -> Tile:
    """The "head" or the "tail" at its last believed reading. It is amber too if the `outlook` passes the limit."""
    names = [f"{end}_horizontal", f"{end}_vertical"]
    now = standing.deviations[names].ffill().iloc[-1].to_numpy()
    limit = standing.deviation_limit
    state: State | None = "near"
    if np.isnan(now).any():
        state = None
        verdict = say("no reading")
    elif np.abs(now).max() > limit:
        state = "beyond"
        verdict = say("beyond the limit")
    elif outlook is not None and outlook.mean[names].abs().to_numpy().max() > limit:
        verdict = say("likely to pass it")
    elif np.abs(now).max() >= NEAR * limit:
        verdict = say("near the limit")
    else:
        state = "within"
        verdict = say("within the limit")
    return Tile(
        title=say("Head") if end == "head" else say("Tail"),
        state=state,
        verdict=verdict,
        figures=[offset(axis, size) for axis, size in enumerate(now) if not np.isnan(size)],
        limit=say("limit {limit:g} mm", limit=limit),
    )


def side_of(degrees: float) -> str:
    """Such as "upper left", for a place so many `degrees` clockwise from the crown."""
    sides = (
        say("at the top"),
        say("upper right"),
        say("on the right"),
        say("lower right"),
        say("at the bottom"),
        say("lower left"),
        say("on the left"),
        say("upper left"),
    )
    return sides[round(degrees / 45) % 8]


def state_ahead(gaps: ClearanceForecast) -> State:
    """Of the tightest gap in the next rings."""
    worst = worst_of(gaps.smallest)
    if worst["gap_mm"] < gaps.limit_mm:
        return "beyond"
    return "near" if worst["chance_under_limit"] >= NOTABLE_CHANCE else "within"


def gap_tile(standing: Standing, gaps: ClearanceForecast) -> Tile:
    """The smallest measured gap. It is amber too if a gap ahead may fall under the limit."""
    least = standing.gaps.min()
    state: State = "near"
    if least < gaps.limit_mm:
        state = "beyond"
        verdict = say("under the limit")
    elif state_ahead(gaps) != "within":
        verdict = say("may fall under it")
    elif least < gaps.limit_mm + _NEAR_GAP:
        verdict = say("near the limit")
    else:
        state = "within"
        verdict = say("above the limit")
    return Tile(
        title=say("Smallest gap"),
        state=state,
        verdict=verdict,
        figures=[say("{size:.0f} mm", size=least), side_of(standing.gaps.idxmin())],
        limit=say("limit {limit:g} mm", limit=gaps.limit_mm),
    )
