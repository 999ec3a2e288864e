"""The tail-clearance paper's method on a log: fit its networks, and give what its search advises."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import site
from tbmjax.clearance.paper.online import Online
from tbmjax.clearance.paper.searches import compare_searches, optimise, pick
from tbmjax.clearance.paper.table import Table
from tbmjax.clearance.results import PaperSearch
from tbmjax.results import about
from tbmjax.shield import MIN_RINGS
from tbmjax.site import resample
from tbmjax.text import say


def fit(log: site.Log, *, horizon: int = 0, seed: int = 0) -> Online:
    """The paper's networks on all of a log's rings.

    Args:
        log: A ring report or a stream, with gaps.
        horizon: How many rings ahead they predict. 0 is a nowcast, as in the paper.
        seed: For the weights and the batches.

    Raises:
        InputError: The log has too few rings, no gaps, or nothing else.
    """
    log = resample.by_ring(log, at_least=MIN_RINGS)
    return Online(Table.of(log, horizon), seed=seed).update(len(log))


def advise(log: site.Log, *, seed: int = 0) -> PaperSearch:
    """What the paper's search picks at ±20%, with all four algorithms at ±10-50% in `searches`.

    Args:
        log, seed: As in `fit`.

    Raises:
        InputError: As in `fit`, or no inputs keep the gaps above the project's limit.
    """
    log = resample.by_ring(log, at_least=MIN_RINGS)
    limit = log.project.limits.gap_mm
    model = fit(log, seed=seed)
    front = optimise(model, limit=limit, seed=seed)
    picked, gaps = pick(front)

    def as_logged(values: Float[np.ndarray, " inputs"]) -> dict[str, float]:
        pairs = zip(model.table.current, values, strict=False)
        return {name: float(log.as_logged(name, value)) for name, value in pairs}

    caveat = say(
        "The paper's search moves measurements as if they were settings, and narrows the gaps: do not drive by it."
    )
    searches = compare_searches(model, limit, seed)
    return PaperSearch(
        answer=say(
            "The paper's search picks gaps of {gaps} mm; the limit is {limit:g} mm.",
            gaps=", ".join(f"{gap:.0f}" for gap in gaps),
            limit=limit,
        ),
        settings=as_logged(picked),
        current=as_logged(model.table.x.to_numpy()[-1]),
        searches=searches,
        front=pd.DataFrame(front.f, columns=model.table.names),
        **about(log, warnings=[caveat]),
    )
