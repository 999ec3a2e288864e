"""What drives the twin's forecast one ring ahead."""

import numpy as np
import pandas as pd

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.explain import leading_inputs, summarise
from tbmjax.results import Explanation, about
from tbmjax.shield.model import ShieldModel
from tbmjax.site import DEVIATIONS
from tbmjax.text import say
from tbmjax.twin.steering import SteeringTwin

_RINGS = 800  # the latest that are explained


def feature_names(twin: SteeringTwin) -> list[str]:
    """In the order of `twin.past.features`."""
    config = twin.motion.config
    signals = {
        "head": say("head"),
        "tail": say("tail"),
        "gap": say("tail's offset"),
        "gap_before": say("offset before erection"),
        "stroke": say("stroke difference"),
        "tilt": say("tilt of the pressures"),
        "turn": say("curve"),
        "key": say("key"),
    }
    names = []
    for name in (signals[signal] for signal in twin.signals):
        names += [say("{name}: move {lag} back", name=name, lag=lag + 1) for lag in range(config.lags)]
        names += [say("{name}: against its last {rings:.0f} rings", name=name, rings=1 / rate) for rate in config.rates]
    for signal in twin.signals[twin.motion.outputs :]:
        names.append(say("{name}: coming change", name=signals[signal]))
    return names


def explain(model: ShieldModel, log: site.Log, seed: int) -> Explanation:
    """Explain each target's move [mm] by the twin's inputs. A gap's inputs are the two axes' as seen from its gauge.

    Raises:
        InputError: As `ShieldModel.situation`, or fewer than two inputs vary.
    """
    twin = model.twin
    situation = model.situation(log)
    rings = situation.rings
    features = situation.trace.features[-_RINGS:]
    coefficients = np.asarray(twin.motion.coefficients(situation.state.motion))
    if rings.gauges.names:
        directions = np.asarray(twin.normals)
        signals = ["gap" for _ in directions]
    else:
        directions = np.tile(np.eye(2), (2, 1))  # the axis of each of `DEVIATIONS`
        signals = [name.partition("_")[0] for name in DEVIATIONS]
    columns = pd.Index(feature_names(twin), object)
    summaries = {}
    for target, direction, signal in zip(rings.targets, directions, signals, strict=True):
        inputs = pd.DataFrame(np.einsum("raf,a->rf", features, direction), columns=columns)
        weights = direction**2 @ coefficients[:, twin.place(signal)]
        used = (inputs.std() > 1e-6).to_numpy() & (weights != 0)
        if used.sum() < 2:
            raise InputError(
                "Fewer than two of the model's inputs vary, so there is nothing to explain. Use a longer log."
            )
        moves = situation.trace.moves[-_RINGS:, :, twin.place(signal)] @ direction
        summaries[target] = summarise(
            lambda x, weights=weights[used]: (x * weights[None]).sum(1), inputs.loc[:, used], moves, seed=seed
        )
    answer = leading_inputs(summaries)
    return Explanation(summaries=summaries, unit="mm", answer=answer, **about(rings.log, warnings=situation.warnings))
