"""The posture paper's study: three regressors under a genetic search, scored running free, and its controller."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from tbmjax import simulate
from tbmjax.errors import InputError
from tbmjax.posture import paper
from tbmjax.posture.paper import Budget as Search
from tbmjax.site import DEVIATIONS, family_of
from tbmjax.studies import printed
from tbmjax.studies.results import Claims, Exhibit, Plot, Trial, figure, table
from tbmjax.studies.scoring import Setting, higher, indexed, lower, runnable, scores_of, stated
from tbmjax.text import say

TITLE = say("Posture, by genetic search and PCA")
LIMIT = 30.0  # mm: the paper's, on each deviation
KNOWN_SHARE = 0.8  # for training and validation; the rest is the test
ALL_INPUTS = "mlp, all inputs"
HELD = "last_value, held"
_FEWEST_ROWS = 50
_LIBRARIES = {"svr": "sklearn", "boosting": "sklearn"}


@dataclass(frozen=True)
class Budget:
    """The simulated drive's `rings`, how many `seeds` run by default, and the search for each model."""

    rings: int
    seeds: int
    searches: dict[str, Search]


_RINGS = 1008  # the paper's 1.21 km
BUDGETS = {
    "tiny": Budget(40, 1, dict.fromkeys(paper.BUDGETS, Search(4, 2, steps=30, trees=12))),
    "quick": Budget(
        _RINGS,
        3,
        {"mlp": Search(16, 5, 400), "svr": Search(10, 2, rows=800), "boosting": Search(6, 2, rows=800, trees=100)},
    ),
    "full": Budget(_RINGS, 1, dict.fromkeys(paper.BUDGETS, Search(20, 100, steps=3000, rows=10**6, trees=1000))),
}


def _correlations(inputs: paper.Inputs) -> pd.DataFrame:
    """Each live input's absolute Pearson correlation with the deviations, as a mean over the four."""
    both = inputs.known.join(inputs.measured)
    both = both.loc[:, both.std() > 1e-9 * both.abs().max()]
    each = [both.corrwith(pd.Series(deviation, both.index)).abs() for deviation in inputs.deviations.T]
    return pd.concat(each, axis=1).mean(axis=1).rename_axis("input").reset_index(name="correlation")


def _chosen(models: dict[str, paper.PaperModel]) -> pd.DataFrame:
    rows = [
        (kind, name, one.mask.sum(), one.pipeline.projection.shape[1], paper.CHOICES[kind][int(choice)], size)
        for kind, model in models.items()
        for name, one in zip(DEVIATIONS, model.selected, strict=True)
        for choice, size in [one.member[-2:].tolist()]
    ]
    return pd.DataFrame(rows, columns=["model", "target", "inputs", "components", "choice", "size"])


def _kept(inputs: paper.Inputs, model: paper.PaperModel) -> pd.DataFrame:
    masks = {name: one.mask[:-1] for name, one in zip(DEVIATIONS, model.selected, strict=True)}
    return pd.DataFrame({"input": inputs.names[model.training.alive], **masks})


def _convergence(models: dict[str, paper.PaperModel]) -> pd.DataFrame:
    rows = [
        (kind, generation, r2)
        for kind, model in models.items()
        for generation, r2 in enumerate(np.mean([one.history for one in model.selected], 0), 1)
    ]
    return pd.DataFrame(rows, columns=["model", "generation", "r2"]).set_index(["model", "generation"])


def _series(
    rows: Int[np.ndarray, " rows"], unit: str, values: dict[str, Float[np.ndarray, " rows"]]
) -> tuple[pd.DataFrame, Plot]:
    """Series by name against the `rows`, as a figure's data and its plot."""
    long = pd.DataFrame({"row": rows, **values}).melt("row", var_name="series", value_name=unit)
    return long, Plot("lines", "row", unit, "series")


def _control_exhibits(
    model: paper.PaperModel, inputs: paper.Inputs, rows: Int[np.ndarray, " rows"], settings: list[str]
) -> tuple[list[Exhibit], Float[np.ndarray, "rows 4"]]:
    """Table 5 and Figures 12 and 13, and the deviations [mm] under the controller in the last `rows`."""
    columns = inputs.names.get_indexer(settings).tolist()
    logged = inputs.at(rows, rows - 1)
    x, path = model.run_controlled(inputs, rows[0], columns, LIMIT)
    handed_over = inputs.known.to_numpy()[rows[:1] - 1][:, columns]
    changes = np.count_nonzero(np.diff(x[:, columns], axis=0, prepend=handed_over), axis=0)
    adjusted = pd.DataFrame({"setting": settings, "adjustments": changes})
    tail = DEVIATIONS.index("tail_horizontal")
    deviation = {"measured": inputs.deviations[rows, tail], "controlled": path[:, tail]}
    exhibits = [
        table(5, say("Adjustable settings"), adjusted),
        figure(12, say("The tail's horizontal deviation under control"), *_series(rows, "mm", deviation)),
    ]
    if settings:
        most = columns[changes.argmax()]
        seen = model.training.x[:, most]
        shares = {"measured": logged[:, most], "controlled": x[:, most]}
        shares = {name: (values - seen.min()) / (np.ptp(seen) or 1.0) for name, values in shares.items()}
        title = say("{setting} under control", setting=inputs.names[most])
        exhibits.append(figure(13, title, *_series(rows, "share_of_range", shares)))
    return exhibits, path


def _claims(
    scores: pd.DataFrame,
    correlation: float,
    measured: Float[np.ndarray, "rows 4"],
    controlled: Float[np.ndarray, "rows 4"],
) -> Claims:
    r2 = scores.r2
    weak = correlation <= printed.POSTURE_CORRELATION
    claims = {
        say("No input correlates with the deviations by more than 0.3."): stated(weak),
        say("Running free, the MLP reaches an R² of 0.9."): stated(r2["mlp"] >= 0.9),
        say("It does so with all inputs too."): stated(r2[ALL_INPUTS] >= 0.9),
    }
    if "svr" in r2:
        others = ["svr", "boosting"]
        claims[say("The MLP beats the SVR and boosting.")] = lower(scores.rmse["mlp"], scores.rmse[others])
        claims[say("The SVR beats boosting.")] = higher(r2["svr"], r2["boosting"])
    if np.abs(measured).max() > LIMIT:
        within = np.abs(controlled).max() <= LIMIT
        claims[say("By its own model, the controller keeps every deviation within 30 mm.")] = stated(within)
    return claims


def trial(setting: Setting) -> Trial:
    """The study on the user's log, or on a simulated EPB drive, with a row for every ten minutes.

    Raises:
        InputError: The log has too few rows.
    """
    budget = BUDGETS[setting.budget]
    log = setting.logs[-1] if setting.logs else simulate.shield(setting.seed, "epb", budget.rings).log("stream.csv")
    inputs = paper.Inputs.on_clock(log.with_others())
    if len(inputs) < _FEWEST_ROWS:
        raise InputError(f"{log.name} gives {len(inputs)} rows of ten minutes. The study needs {_FEWEST_ROWS}.")
    known = int(KNOWN_SHARE * len(inputs))
    rows = np.arange(known, len(inputs))
    kinds, lacking = runnable(budget.searches, _LIBRARIES)
    models = {}
    for done, kind in enumerate(kinds):
        setting.progress_fn(kind, 0.1 + 0.8 * done / len(kinds))
        models[kind] = paper.fit(inputs.first(known), kind, seed=setting.seed, **asdict(budget.searches[kind]))
    setting.progress_fn("control", 0.9)
    controller = models["mlp"].with_all_inputs()

    measured = inputs.deviations[rows]
    paths = {name: model.run_free(inputs, known) for name, model in (models | {ALL_INPUTS: controller}).items()}
    baselines = {HELD: np.tile(inputs.deviations[known - 1], (len(rows), 1)), "last_value": inputs.deviations[rows - 1]}
    means = {
        name: pd.DataFrame(map(scores_of, measured.T, path.T)).mean() for name, path in (paths | baselines).items()
    }
    scores = indexed(means, "model")[["r2", "mae", "rmse"]]
    heads = {"measured": measured[:, 0]} | {kind: paths[kind][:, 0] for kind in kinds}
    correlations = _correlations(inputs)
    settings = [name for name in inputs.known if log.may_set(name) and family_of(name) != "key_position"]
    control, controlled = _control_exhibits(controller, inputs, rows, settings)
    exhibits = [
        table(1, say("The chosen hyperparameters"), _chosen(models)),
        table(3, say("The inputs that the search kept for the MLP"), _kept(inputs, models["mlp"])),
        figure(7, say("Correlation with the deviations"), correlations, Plot("bars", "input", "correlation")),
        figure(
            9, say("The genetic search's convergence"), _convergence(models), Plot("lines", "generation", "r2", "model")
        ),
        figure(10, say("The head's horizontal deviation, running free"), *_series(rows, "mm", heads)),
        figure("10-scores", say("Scores of the free run, in mm"), scores, None, printed.POSTURE_SCORES),
        *control,
    ]
    note = say(
        "The study has {rows:,} rows and {inputs} live inputs; the paper has 53,785 and 76. The last value, held, sees "
        "no more deviations than a free run does; the plain last value sees each row before.",
        rows=len(inputs),
        inputs=int(controller.training.alive.sum()) + 1,
    )
    claims = _claims(scores, correlations.correlation.max(), measured, controlled)
    return Trial(exhibits, claims, log.title, log.project.simulated, (*lacking, *log.doubts(DEVIATIONS)), (note,))
