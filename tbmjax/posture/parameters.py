"""A calibration's parameters as a table: each one's prior, its interval, and whether the log identifies it."""

import numpy as np
import pandas as pd

from tbmjax import engine, site
from tbmjax.intervals import Interval
from tbmjax.site.scene import stated_parameters
from tbmjax.text import say
from tbmjax.twin.calibration import identified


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
    factor = Interval.normal(0.0, np.linalg.norm(posterior.root, axis=1)).mapped(np.exp)
    median = values(posterior.scene)
    stated = stated_parameters(log.project)
    table = pd.DataFrame(
        {
            "parameter": list(engine.PARAMETERS),
            "unit": [known.unit for known in engine.PARAMETERS.values()],
            "prior": values(prior.scene),
            "source": [say("project file") if name in stated else say("default") for name in engine.PARAMETERS],
            "median": median,
            "lower": median * factor.lower,
            "upper": median * factor.upper,
            "identified": identified(prior, posterior),
        }
    )
    return table[prior_spread > 0].reset_index(drop=True)
