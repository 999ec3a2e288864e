"""The ring sheet's page: plain HTML and SVG, which loads at once on a phone and prints on one A4 page.

`shield` and `pipes` turn a `RingSheet` into the `pieces` of the page, `section` and `plot` draw, and
`templates/sheet.html` lays it all out.
"""

import math
import time

from tbmjax.report.sheet import pipes, shield
from tbmjax.report.sheet.pieces import Content
from tbmjax.report.templating import template
from tbmjax.sheet import RingSheet
from tbmjax.text import say

__all__ = ["HEARTBEAT", "render"]

HEARTBEAT = 60.0  # s: a live page is written at least this often, and says so if it is three times as old
_REFRESH = 2  # s between a live page's reloads
# In print, as measured in Chromium and rounded up [px]: what A4 has room for, the fullest sheet without its warnings,
# events and notes, and one line of those.
_PAGE_HEIGHT = 1045
_FIXED_HEIGHT = 930
_LINE_HEIGHT = 19
_LINE_CHARACTERS = 110


def _heading(sheet: RingSheet) -> str:
    if sheet.jacking:
        return say("Face at {distance:.0f} m", distance=sheet.jacking.distance_m)
    if sheet.next_ring is not None:
        return say("Ring {number}", number=sheet.next_ring)
    return say("Ring sheet") if sheet.lead is None else say("Next ring")


def _print_scale(sentences: list[str]) -> float:
    """By how much to shrink a page with many `sentences`, so that it still prints on one sheet of paper."""
    lines = sum(math.ceil(len(sentence) / _LINE_CHARACTERS) for sentence in sentences)
    return min(1.0, _PAGE_HEIGHT / (_FIXED_HEIGHT + _LINE_HEIGHT * lines))


def render(sheet: RingSheet, language: str, *, live: bool = False, details: str | None = None) -> str:
    """The sheet as one HTML file.

    Args:
        sheet: What to show.
        language: One of `LANGUAGES`.
        live: Whether it is being kept up to date. It then reloads itself, and says so if the updates have stopped.
        details: The name of a page with more, to link to.
    """
    content = Content()
    if sheet.standing is not None:
        content = shield.content(sheet, sheet.standing)
    elif sheet.jacking is not None:
        content = pipes.content(sheet.jacking, sheet.jacking_record)
    events = None if sheet.open_events is None else list(sheet.open_events.sentence)
    return template("sheet.html", language).render(
        sheet=sheet,
        heading=_heading(sheet),
        content=content,
        events=events,
        print_scale=_print_scale([*sheet.warnings, *(events or ()), " ".join(sheet.notes)]),
        details=details,
        refresh=_REFRESH if live else None,
        expires=time.time() + 3 * HEARTBEAT,
    )
