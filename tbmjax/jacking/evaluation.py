"""Walk forward along a jacking drive with any of the methods. Horizons are in metres."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from tbmjax import learn, site
from tbmjax.jacking import baselines, model, paper
from tbmjax.jacking.nowcast import Nowcast
from tbmjax.jacking.readings import channels_of, readings_of
from tbmjax.jacking.results import JackingEvaluation
from tbmjax.jacking.tracking import Track
from tbmjax.metrics import scores_by_target
from tbmjax.results import about
from tbmjax.text import say
from tbmjax.twin.bank import BankConfig

_NEEDS_THEORY = ("paper", "pidann1", "physics")
METHODS = ("tbmjax", "theil_sen", *_NEEDS_THEORY, "dann", "no_adversary", "cnn", "lstm", "mlp", "svr", "forest")
_FEWEST_ROWS = 3  # before the first forecast, so that every method has something to fit
_PAPER_GROWTH = 0.6  # The paper's networks are trained anew when the log has grown by this share.


def _twin(logs: list[site.Log]) -> learn.Method:
    """What `fit` on all logs up to each origin, and then `predict`, would have said. One pass gives it all."""
    *earlier, log = logs
    track = Track.of(log, BankConfig().twins(), model.fit(earlier).evidence if earlier else 0.0)

    def predict(
        rows: Int[np.ndarray, " cases"], origins: Int[np.ndarray, " cases"], horizon: float
    ) -> Float[np.ndarray, "3 cases"]:
        if horizon == 0:
            forces = np.stack(Nowcast.of(track, channels_of(log)).force)[:, rows]
        else:
            forces = np.stack(track.forecast(origins, track.readings.distance[rows]))
        return log.as_logged("jacking_force", forces)

    return learn.Method(lambda known: predict, growth=None)


def _paper(name: str, logs: list[site.Log], seed: int) -> learn.Method:
    drives = paper.drives_of(logs, theory=name in _NEEDS_THEORY)

    def fit(known: int) -> Callable:
        pool = paper.Pool.of(drives, known)
        predict_fn = (
            paper.calibrated_theory(pool)
            if name == "physics"
            else paper.fit(pool, name.replace("paper", "pidann2"), seed)
        )

        def predict(
            rows: Int[np.ndarray, " cases"], origins: Int[np.ndarray, " cases"], horizon: float
        ) -> Float[np.ndarray, " cases"]:
            if name == "lstm":
                # It reads consecutive rows, so each case goes in behind its own history.
                histories = drives[-1].histories_at(rows, origins, horizon)
                forces = predict_fn(np.concatenate(histories)).reshape(len(rows), -1)[:, -1]
            else:
                forces = predict_fn(drives[-1].rows_at(rows, origins, horizon))
            return logs[-1].as_logged("jacking_force", forces)

        return predict

    return learn.Method(fit, growth=_PAPER_GROWTH)


def evaluate(
    logs: site.Log | Sequence[site.Log],
    *,
    horizons: Sequence[float] = (10, 30),
    start: int | None = None,
    methods: learn.Methods = "tbmjax",
    seed: int = 0,
    progress: learn.ProgressFn | None = None,
) -> JackingEvaluation:
    """Score forecasts along a drive, each from the rows up to its origin.

    Args:
        logs: The last is scored; the others are earlier drives.
        horizons: How far the face is behind each scored row at its origin, at the least [m]. 0 is a nowcast.
        start: The first data row to score; by default the last 20% are.
        methods: Of `METHODS`, or "all"; and models of your own as `{name: fit_fn}`. `fit_fn(log)` gives
            `predict_fn(log, horizon)`, which gives the force `horizon` metres on, in the log's own unit.
        seed: For the paper's networks.
        progress: Called with a label, what is done and how much there is.

    Returns:
        The predictions and scores of every row. `loaded_scores` has those of the loaded readings alone.

    Raises:
        InputError: The log is too short, or a horizon or a method is unknown.
    """
    logs = site.as_logs(logs)
    log = logs[-1]
    readings = readings_of(log)
    origins = {}
    for horizon in sorted(set(model.checked_horizons(horizons))):
        label = int(horizon) if horizon % 1 == 0 else horizon
        origins[label] = readings.origins(horizon)
    min_rows = int(np.flatnonzero(readings.used)[0]) + _FEWEST_ROWS
    first = learn.scored_start(origins, log.position(start), min_rows, log.name, log.data.index)
    chosen = {}
    for name in learn.choose_methods(methods, METHODS, {"pidann2": ["paper"]}):
        if name == "tbmjax":
            chosen[name] = _twin(logs)
        elif name == "theil_sen":
            chosen[name] = baselines.theil_sen(log, readings)
        else:
            chosen[name] = _paper(name, logs, seed)
    chosen |= learn.own_methods(methods, lambda count: log.select(slice(count)), METHODS)
    chosen[learn.BASELINE] = baselines.last_loaded(log, readings)
    measured = log.logged(["jacking_force"])
    predictions = learn.walk_forward(
        measured, chosen, origins=origins, start=first, min_rows=min_rows, usual=readings.loaded, progress=progress
    )
    found = JackingEvaluation(
        predictions=predictions,
        unit=log.unit_of(measured),
        horizon_unit="m",
        excluded=readings.excluded(),
        places=measured.assign(distance=readings.distance, kind=readings.kind),
        **about(log, warnings=readings.warnings, notes=readings.notes),
    )
    on_loaded = predictions[predictions.row.isin(measured.index[readings.loaded])]
    if len(on_loaded) in {0, len(predictions)}:
        return found.answered()
    scores = scores_by_target(on_loaded).droplevel("target")
    note = say("The answer is for the loaded readings. The other scores count every row.")
    return replace(found, loaded_scores=scores.reset_index(), notes=(note, *found.notes)).answered(scores)
