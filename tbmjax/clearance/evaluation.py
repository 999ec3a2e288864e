"""Walk forward through a ring report with any of the clearance methods."""

from collections.abc import Callable, Sequence
from functools import partial

from tbmjax import learn, site
from tbmjax.clearance import paper
from tbmjax.results import Evaluation, about
from tbmjax.shield import TWINS, Walk

MAX_HORIZON = 10
_PAPER = ("paper", "paper_offline", "paper_plain")  # as published; never retrained; and without its physics too
METHODS = (*TWINS, "network", "lightgbm", "xgboost", "lstm", *_PAPER)
_LSTM_RINGS = 6  # that the LSTM reads back


def _paper(name: str, walk: Walk, seed: int) -> learn.Method:
    physics_weight = 0.0 if name == "paper_plain" else paper.PHYSICS_WEIGHT
    rings = walk.rings
    models = {
        horizon: paper.Online(paper.Table.of(rings.log, horizon, walk.given_settings), physics_weight, seed)
        for horizon in walk.origins
    }

    def fit(known: int) -> Callable:
        for model in models.values():
            model.update(known)
        return lambda rows, origins, horizon: rings.as_logged(rings.targets, models[horizon].gaps(rows))

    return learn.Method(fit, growth=None, every=paper.UPDATE_RINGS if name == "paper" else None)


def _network(name: str, walk: Walk, seed: int) -> learn.Method:
    from tbmjax.clearance import baselines

    return walk.learner_method(partial(baselines.fit_network, name, seed=seed), _LSTM_RINGS if name == "lstm" else 0)


def evaluate(
    logs: site.Log | Sequence[site.Log],
    *,
    horizons: Sequence[int] = (1,),
    start: int | None = None,
    methods: learn.Methods = "tbmjax",
    given_settings: bool = False,
    seed: int = 0,
    progress: learn.ProgressFn | None = None,
) -> Evaluation:
    """Score what `predict` would have said after each ring, with the keys that were then built, beside the last value.

    Args:
        logs: The last is scored. Earlier ones act as a prior.
        horizons: In rings, up to 10. 0 is a nowcast, which knows all of the ring's readings but its gaps.
        start, given_settings, seed, progress: As in `posture.evaluate`.
        methods: Of `METHODS`, or "all", or your own as in `learn.own_methods`.

    Returns:
        Every forecast of every gauge, and the scores, in the log's unit.

    Raises:
        InputError: If the log lacks what is needed, or is too short for the horizons.
    """
    walk = Walk.of(logs, "clearance", horizons, MAX_HORIZON, start, given_settings)
    log = walk.rings.log
    others: dict[str, Callable[[], learn.Method]] = {"network": partial(_network, "network", walk, seed)}
    for name in ("lightgbm", "xgboost"):
        others[name] = partial(walk.learner_method, partial(learn.fit_regressor, name, seed=seed))
    others["lstm"] = partial(_network, "lstm", walk, seed)
    others |= {name: partial(_paper, name, walk, seed) for name in _PAPER}
    return Evaluation(
        predictions=walk.predictions(methods, others, progress),
        limit=log.as_logged(walk.rings.targets[0], log.project.limits.gap_mm / 1e3),
        unit=log.unit_of(walk.rings.targets),
        horizon_unit="rings",
        **about(log, warnings=log.doubts(walk.rings.quantities), notes=walk.notes),
    ).answered()
