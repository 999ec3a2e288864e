"""Simple forecasts of the jacking force, to set the twin beside."""

import numpy as np
from jaxtyping import Float, Int

from tbmjax import learn, site
from tbmjax.jacking.readings import Readings

_TREND_LENGTH = 60.0  # m of readings under the Theil-Sen line


def last_loaded(log: site.Log, readings: Readings) -> learn.Method:
    """The baseline of every score: the last force of a `log`'s `readings` with the jacks loaded."""
    forces = log.as_logged("jacking_force", readings.force[readings.loaded])
    latest = np.cumsum(readings.loaded).clip(1) - 1
    return learn.Method(lambda known: lambda rows, origins, horizon: forces[latest[origins]], growth=None)


def theil_sen(log: site.Log, readings: Readings) -> learn.Method:
    """The stronger baseline: SciPy's Theil-Sen line through the last 60 m of a `log`'s used `readings`."""
    from scipy.stats import theilslopes

    distance = readings.face[readings.used]
    force = readings.force[readings.used]
    latest = np.cumsum(readings.used).clip(1) - 1

    def line_at(last: int, place: float) -> float:
        recent = slice(np.searchsorted(distance, distance[last] - _TREND_LENGTH), last + 1)
        if distance[recent.start] == distance[last]:
            return force[last]
        return theilslopes(force[recent], distance[recent] - place, method="joint").intercept

    def predict(
        rows: Int[np.ndarray, " cases"], origins: Int[np.ndarray, " cases"], horizon: float
    ) -> Float[np.ndarray, " cases"]:
        forces = list(map(line_at, latest[origins], readings.distance[rows]))
        return log.as_logged("jacking_force", np.array(forces))

    return learn.Method(lambda known: predict, growth=None)
