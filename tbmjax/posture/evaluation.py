"""Walk forward through a log with any of the posture methods."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from tbmjax import learn, site
from tbmjax.posture import paper
from tbmjax.posture.results import PostureEvaluation
from tbmjax.results import about
from tbmjax.shield import TWINS, Walk
from tbmjax.site import DEVIATIONS
from tbmjax.text import say

MAX_HORIZON = 60
_PAPER = {"paper": "mlp", "paper_svr": "svr", "paper_boosting": "boosting"}
METHODS = (*TWINS, *_PAPER, "lightgbm")


def _paper(name: str, walk: Walk, seed: int, free_running: dict[str, float]) -> learn.Method:
    """One of the paper's models. Its own score goes into `free_running`."""
    log = walk.rings.log.with_others()
    inputs = paper.Inputs.of(log)

    def fit(known: int) -> Callable:
        fitted = cache(lambda nowcast: paper.fit(log.select(slice(known)), _PAPER[name], nowcast=nowcast, seed=seed))

        def predict(rows: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
            model = fitted(horizon == 0)
            if name not in free_running:
                free_running[name] = model.free_running(inputs, max(known, len(log) - 1000), horizon == 0)
            return walk.rings.as_logged(list(DEVIATIONS), model.forecast(inputs, origins, horizon, walk.given_settings))

        return predict

    return learn.Method(fit, growth=None)


def evaluate(
    logs: site.Log | Sequence[site.Log],
    *,
    horizons: Sequence[int] = (1, 5),
    start: int | None = None,
    methods: learn.Methods = "tbmjax",
    given_settings: bool = False,
    seed: int = 0,
    progress: learn.ProgressFn | None = None,
) -> PostureEvaluation:
    """Score what `predict` would have said after each ring, beside the last value.

    Args:
        logs: The last is scored. Earlier ones act as a prior.
        horizons: In rings, up to 60. 0 is a nowcast, which knows the ring's own pressures.
        start: The first data row to score; by default the last 20% of the rings.
        methods: Of `METHODS`, or "all", or your own as in `learn.own_methods`.
        given_settings: Score the what-if with the logged pressures instead. A crew's pressures give its later
            deviations away, so that is no forecast.
        seed: Of the methods that have one.
        progress: Called with a label, what is done and how much there is.

    Returns:
        Every forecast of the four deviations, and the scores, in the log's unit.

    Raises:
        InputError: If the log lacks what is needed, or is too short for the horizons.
    """
    walk = Walk.of(logs, "posture", horizons, MAX_HORIZON, start, given_settings)
    log = walk.rings.log
    free_running: dict[str, float] = {}
    others = {name: partial(_paper, name, walk, seed, free_running) for name in _PAPER}
    others["lightgbm"] = partial(walk.learner_method, partial(learn.fit_regressor, "lightgbm", seed=seed))
    predictions = walk.predictions(methods, others, progress)
    notes = [*walk.rings.jacks.notes, *walk.notes]
    for name, score in free_running.items():
        notes.append(
            say("Running free, as its paper scores it, {model} has an R² of {score:.3f}.", model=name, score=score)
        )
    return PostureEvaluation(
        predictions=predictions,
        unit=log.unit_of(DEVIATIONS),
        horizon_unit="rings",
        limit=abs(log.as_logged(DEVIATIONS[0], log.project.limits.deviation_mm / 1e3)),
        free_running_r2=free_running or None,
        **about(log, warnings=log.doubts(walk.rings.quantities), notes=notes),
    ).answered()
