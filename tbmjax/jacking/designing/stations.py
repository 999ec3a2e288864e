"""Where intermediate jacking stations must go."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import site
from tbmjax.jacking.designing.steps import Coefficient, Step, Values
from tbmjax.text import say

MOST_STATIONS = 60
COEFFICIENTS = {
    "first_station_share": Coefficient(0.6, "n₁", say("share of its capacity for the first station"), highest=1.0),
    "station_share": Coefficient(0.7, "n₂", say("share of its capacity for a later station"), highest=1.0),
}
# From the stations' places behind the face [m] to their loads and the main jacks' [kN].
LoadsFn = Callable[[Sequence[float]], Float[np.ndarray, "distances sections"]]


@dataclass(frozen=True)
class Layout:
    """Stations that keep every load within its limit.

    Attributes:
        places: Each station's distance behind the face [m].
        allowed: The load that each may take, and lastly that of the main jacks [kN].
        loads: What each takes along the drive, in the same order [kN].
        capacity: Of one station [kN].
    """

    places: list[float]
    allowed: list[float]
    loads: Float[np.ndarray, "distances sections"]
    capacity: float

    def table(self) -> pd.DataFrame:
        """A row for each station and one for the main jacks: the place [m], the peak and the load allowed [kN]."""
        names = [str(number + 1) for number in range(len(self.places))]
        return pd.DataFrame(
            {
                "station": [*names, say("main jacks")],
                "behind_face_m": [*self.places, np.nan],
                "peak_kn": self.loads.max(0),
                "allowed_kn": self.allowed,
            }
        )

    def steps(self) -> list[Step]:
        """The formulas are those of a straight drive in one soil; the values follow the ground and the curves."""
        if not self.places:
            return []
        peaks = self.loads.max(0)
        steps = [Step("R_s", say("capacity of a station"), "min(station_kn, R)", "kN", self.capacity)]
        for index, place in enumerate(self.places):
            number = index + 1
            share = "n₂" if index else "n₁"
            load = f"r·f·(x_{number} − x_{index})" if index else "F₀ + r·f·x_1"
            furthest = f"x_{index} + l·⌊A_{number}/(r·f·l)⌋" if index else "l·⌊(A_1 − F₀)/(r·f·l)⌋"
            steps += [
                Step(f"A_{number}", say("load allowed on a station"), f"{share}·R_s", "kN", self.allowed[index]),
                Step(f"x_{number}", say("place of a station behind the face"), furthest, "m", place),
                Step(f"F_{number}", say("peak load of a station"), load, "kN", peaks[index]),
            ]
        rest = f"max(r·f·(L − x_{len(self.places)}), F_1, …)"
        return [*steps, Step("F_m", say("peak load of the main jacks"), rest, "kN", peaks[-1])]


def place_stations(
    loads_fn: LoadsFn, project: site.Project, given: Values, length: float, limit: float
) -> Layout | None:
    """Add stations from the face backward, each as many whole pipes back as its share of the capacity allows.

    Args:
        loads_fn: The loads under a layout.
        project: It gives the pipes' length and the stations' capacity.
        given: The coefficients' values.
        length: Of the drive [m].
        limit: On the main jacks' force [kN].

    Returns:
        None if `MOST_STATIONS` cannot carry the force.
    """
    # The main jacks push a section until its station is in the ground, so their limit holds for it too.
    capacity = min(project.jacking.station_kn or limit, limit)
    joints = np.arange(project.pipe.length_m, length, project.pipe.length_m).tolist()
    places: list[float] = []
    allowed: list[float] = []
    while (loads := loads_fn(places))[:, -1].max() > limit:
        allowed.append(capacity * given["station_share" if places else "first_station_share"])
        fitting = bisect_right(joints, allowed[-1], key=lambda joint: loads_fn([*places, joint])[:, -2].max())
        if not fitting or len(places) == MOST_STATIONS:
            return None
        places.append(joints[fitting - 1])
        joints = joints[fitting:]
    return Layout(places, [*allowed, limit], loads, capacity)
