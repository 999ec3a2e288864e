"""What drives the jacking force from one reading to the next."""

import numpy as np
from jaxtyping import Array, Float

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.explain import leading_inputs, summarise_part
from tbmjax.jacking.model import JackingModel, fit
from tbmjax.jacking.nowcast import Nowcast
from tbmjax.jacking.readings import channels_of
from tbmjax.results import Explanation, about
from tbmjax.text import say

_FEWEST_READINGS = 3
_MOST_READINGS = 2000  # the latest


def explain(log: site.Log, model: JackingModel | None = None, *, seed: int = 0) -> Explanation:
    """Share the nowcast's change of force [kN] out among the new friction, the last excess and the channels.

    Args:
        log: With the distance and the jacking force.
        model: A stored one; by default that of `fit(log)`.
        seed: For the Shapley values' samples.

    Returns:
        The inputs in the order of their effect [kN].

    Raises:
        InputError: The log has too few loaded readings.
    """
    track = (model or fit(log)).track(log)
    readings = track.readings
    used = np.flatnonzero(readings.used)[-_MOST_READINGS:]
    if len(used) < _FEWEST_READINGS:
        raise InputError(f"{log.name} has {len(used)} loaded readings: too few to explain. Use a longer log.")
    before = used[:-1]
    rows = used[1:]
    nowcast = Nowcast.of(track, channels_of(log))
    expected = nowcast.forecast.predicted[rows]
    settled = track.forecast(before, readings.distance[before]).predicted
    inputs = {
        say("friction of the new length"): expected - settled,
        say("last reading's excess"): readings.force[before] - settled,
    }
    inputs |= {str(name): column.to_numpy()[rows] * expected for name, column in nowcast.departures.items()}
    slopes = np.append([1.0, -1.0], nowcast.effects[-1])

    def predict_fn(x: Float[Array, "rows 1 inputs"]) -> Float[Array, "rows 1 1"]:
        return (x * slopes[None, None]).sum(2, keepdims=True)

    columns = {name: column[:, None] for name, column in inputs.items()}
    changes = np.diff(readings.force[used])[:, None, None]
    summaries = {"jacking_force": summarise_part(predict_fn, columns, changes, 0, 0, seed=seed)}
    return Explanation(
        summaries=summaries,
        unit="kN",
        answer=leading_inputs(summaries),
        **about(log, warnings=readings.warnings, notes=readings.notes),
    )
