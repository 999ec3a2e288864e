"""A Pareto front, and its measures."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from jaxtyping import Float

from tbmjax import drawing
from tbmjax.errors import InputError


def hypervolume(f: Any, reference: Any) -> float:
    """The volume that the points `f` (n, objectives) dominate, up to the point `reference`.

    Raises:
        InputError: Their shapes do not agree.
    """
    import moocore

    f = np.asarray(f, float)
    reference = np.asarray(reference, float)
    if f.ndim != 2 or reference.shape not in {(), f.shape[1:]}:
        raise InputError(f"f has the shape {f.shape} and reference {reference.shape}; give (n, m) and (m,).")
    f = f[np.all(f < reference, 1)]
    return float(moocore.hypervolume(f, ref=np.broadcast_to(reference, f.shape[1:]))) if len(f) else 0.0


def nearest_to_ideal(f: Any) -> int:
    """Index of the point nearest to the ideal point, once each objective is scaled to its range in `f`."""
    f = np.asarray(f, float)
    span = np.ptp(f, axis=0)
    return int(np.argmin(np.sum(((f - f.min(0)) / np.where(span > 0, span, 1.0)) ** 2, 1)))


@dataclass(frozen=True)
class Front:
    """The solutions that no other beats in every objective.

    Attributes:
        x, f: The feasible ones and their objectives, in order of the first objective. They are empty if none was
            feasible.
        generations: How many the search ran.
        violation: The least summed excess over the constraints; 0 if any solution was feasible.
        closest: The solution that has it.
    """

    x: Float[np.ndarray, "solutions variables"]
    f: Float[np.ndarray, "solutions objectives"]
    generations: int
    violation: float
    closest: Float[np.ndarray, " variables"]

    @property
    def feasible(self) -> bool:
        """Whether any solution met the constraints."""
        return len(self.x) > 0

    def hypervolume(self, reference: Any) -> float:
        """The volume that the front dominates, up to the point `reference`."""
        return hypervolume(self.f, reference)

    def pick(self) -> tuple[Float[np.ndarray, " variables"], Float[np.ndarray, " objectives"]]:
        """The solution nearest to the ideal point, and its objectives.

        Raises:
            InputError: None was feasible.
        """
        if not self.feasible:
            raise InputError(f"No solution met the constraints; the least violation was {self.violation:g}.")
        index = nearest_to_ideal(self.f)
        return self.x[index], self.f[index]

    def plot(self) -> Any:
        """A Matplotlib figure of each pair of the first four objectives, with the `pick` marked."""
        _, picked = self.pick()
        pairs = list(combinations(range(min(self.f.shape[1], 4)), 2)) or [(0, 0)]
        figure, panels = drawing.panels(len(pairs))
        for axes, (across, up) in zip(panels, pairs, strict=True):
            axes.plot(self.f[:, across], self.f[:, up], ".")
            axes.plot(picked[across], picked[up], "*", markersize=12, label="pick")
            axes.set(xlabel=f"f[{across}]", ylabel=f"f[{up}]")
        panels[0].legend(fontsize="small")
        return figure

    def _repr_png_(self) -> bytes | None:
        return drawing.png(self.plot()) if self.feasible and self.f.shape[1] > 1 else None
