"""A shield in words: its place, its rings, and readings in doubt. Reports import this file, so it loads no JAX."""

from collections.abc import Collection, Iterable

import numpy as np

from tbmjax.text import Message, listed, say


def offset(axis: int, millimetres: float) -> str:
    """Such as "12 mm left", for the horizontal (0) or the vertical (1) `axis`."""
    size = abs(float(millimetres))
    if size <= 0.5:
        return say("on line") if axis == 0 else say("on level")
    if axis == 0:
        return say("{size:.0f} mm right", size=size) if millimetres >= 0 else say("{size:.0f} mm left", size=size)
    return say("{size:.0f} mm high", size=size) if millimetres >= 0 else say("{size:.0f} mm low", size=size)


def place(pair: np.ndarray) -> str:
    """Such as "12 mm left and 3 mm high"."""
    return say("{horizontal} and {vertical}", horizontal=offset(0, pair[0]), vertical=offset(1, pair[1]))


def ring_words(next_ring: int | None, ahead: int) -> str:
    """A ring by its number, or in a log without numbers by its place, such as "the next ring".

    Args:
        next_ring: The number of the ring after the log's last; None if the log has no ring numbers.
        ahead: 0 for the log's last ring, 1 for the next, and -1 for the one before the last.
    """
    if next_ring is not None:
        return say("ring {number}", number=next_ring + ahead - 1)
    named = {
        -1: say("the ring before the last"),
        0: say("the last ring"),
        1: say("the next ring"),
        2: say("the second ring ahead"),
        3: say("the third ring ahead"),
        4: say("the fourth ring ahead"),
        5: say("the fifth ring ahead"),
    }
    if ahead in named:
        return named[ahead]
    if ahead < 0:
        return say("the ring {count} before the last", count=-ahead)
    return say("the ring {count} after the last", count=ahead)


class Doubt(Message):
    """A warning that an answer does not rest on the last ring's reading of some `signals`, such as "head" or "gap".

    Whatever shows such a reading finds out from the warning itself, so the two cannot disagree.
    """

    signals: frozenset[str]


def _doubt(warning: str, signals: Iterable[str]) -> Doubt:
    doubt = Doubt(warning)
    vars(doubt).update(vars(warning), signals=frozenset(signals))
    return doubt


def leap_warning(signals: Collection[str], millimetres: float) -> Doubt:
    """That the last readings of some of the twin's `signals` leapt, the furthest by so many `millimetres`."""
    words = {
        "head": say("the head"),
        "tail": say("the tail"),
        "gap": say("the gaps"),
        "gap_before": say("the gaps before erection"),
        "stroke": say("the strokes"),
    }
    warning = say(
        "The last reading leapt by about {leap:.0f} mm ({names}), as after a survey or a wrong entry. The forecast "
        "allows for the leap to stay or to go. Advice does not steer against it until the next ring confirms it.",
        names=listed([words[name] for name in signals]),
        leap=millimetres,
    )
    return _doubt(warning, signals)


def unread_warning(quantities: Iterable[str]) -> Doubt:
    """That the last ring has no sound reading of some `quantities`, such as head_vertical or gap_90."""
    warning = say("The last ring lacks a sound reading, so the answer rests on the rings before it.")
    return _doubt(warning, (name.partition("_")[0] for name in quantities))


def doubted_signals(warnings: Iterable[str]) -> set[str]:
    """The signals whose last reading one of the `warnings` doubts."""
    return {name for warning in warnings if isinstance(warning, Doubt) for name in warning.signals}
