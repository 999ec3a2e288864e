"""A calibration's parameters as a table: each one's prior, its interval, and whether the log identifies it."""

import numpy as np
import pandas as pd
from jaxtyping import Bool

from tbmjax import engine, site
from tbmjax.posture.fitting import CONFIG
from tbmjax.site.scene import stated_parameters
from tbmjax.text import say

DIMENSIONS = [name for name, known in engine.PARAMETERS.items() if not known.stated]
NORMAL_NINETY = 1.645  # standard deviations that hold 90% of a normal distribution


def _identified(prior: engine.SceneRange, posterior: engine.SceneRange) -> Bool[np.ndarray, " parameters"]:
    """Whether the log itself narrows each parameter.

    An unstated dimension is only the example machine's, so nothing may lean on its prior: a log that shows the shield's
    length in rings identifies neither that length nor the rings' width.
    """
    own = np.diag(np.asarray(prior.root, float))
    doubted = own > 0

    def precision(scenes: engine.SceneRange) -> np.ndarray:
        relative = np.asarray(scenes.root, float)[doubted] / own[doubted, None]
        return np.linalg.inv(relative @ relative.T)

    # The model's own error can leave a posterior wider than its prior, which is no knowledge rather than less.
    gains, directions = np.linalg.eigh(precision(posterior) - precision(prior))
    from_log = (directions * gains.clip(0)) @ directions.T
    is_dimension = np.isin(list(engine.PARAMETERS), DIMENSIONS)[doubted]
    identified = np.zeros(len(own), bool)
    for place, parameter in enumerate(np.flatnonzero(doubted)):
        from_priors = np.where(is_dimension, 0.0, 1.0)
        from_priors[place] = 1.0
        variance = np.linalg.pinv(from_log + np.diag(from_priors), hermitian=True)[place, place]
        identified[parameter] = variance < CONFIG.identified**2
    return identified


def parameter_table(log: site.Log, prior: engine.SceneRange, posterior: engine.SceneRange) -> pd.DataFrame:
    """A row for each parameter that the `prior` leaves in doubt, as in `Calibration.parameters`.

    A soil's parameter is one factor for all layers, and is shown for the layer that the axis mostly lies in.
    """
    geology = site.geology_of(log.project)
    chainage = site.chainage_of(log)
    layer = 0
    if geology:
        places = geology.chainage if chainage is None else chainage
        layer = int(np.argmax(geology.thickness(places, 0.5, 0.5).sum(0)))

    def values(scene: engine.Scene) -> np.ndarray:
        fields = {name: np.asarray(engine.value_of(scene, name), float) for name in engine.PARAMETERS}
        fields |= {name: fields[name][layer] for name, known in engine.PARAMETERS.items() if known.record == "soil"}
        return np.array([field.sum() if name == "jack_area" else field.mean() for name, field in fields.items()])

    prior_spread = np.linalg.norm(prior.root, axis=1)
    spread = np.linalg.norm(posterior.root, axis=1)
    median = values(posterior.scene)
    stated = stated_parameters(log.project)
    table = pd.DataFrame(
        {
            "parameter": list(engine.PARAMETERS),
            "unit": [known.unit for known in engine.PARAMETERS.values()],
            "prior": values(prior.scene),
            "source": [say("project file") if name in stated else say("default") for name in engine.PARAMETERS],
            "median": median,
            "lower": median * np.exp(-NORMAL_NINETY * spread),
            "upper": median * np.exp(NORMAL_NINETY * spread),
            "identified": _identified(prior, posterior),
        }
    )
    return table[prior_spread > 0].reset_index(drop=True)
