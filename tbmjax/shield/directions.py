"""A deviation in words: left, right, high and low, never a sign. Reports import this file, so it loads no JAX."""

import numpy as np

from tbmjax.text import say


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
