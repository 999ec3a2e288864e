"""The tail-clearance paper's study: its inputs, its online network beside five others, and its searches."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import explain, learn, simulate, site
from tbmjax.clearance import fit_network, paper
from tbmjax.learn import series
from tbmjax.studies import clearance_figures, printed
from tbmjax.studies.results import Claims, Exhibit, Plot, Trial, figure, table
from tbmjax.studies.scoring import Setting, higher, indexed, lower, runnable, scores_of, stated
from tbmjax.text import say

TITLE = say("Tail clearance, by an online physics-informed network")
ONLINE = "online PDNN"
OFFLINE = {"DNN": 0.0, "PDNN": paper.PHYSICS_WEIGHT}  # and the weight of the physics
RIVALS = ("xgboost", "lightgbm", "lstm")
FIRST_SHARE = 502 / 553  # of the rings, known before the first update
_FEWEST_RINGS = 40
_LSTM_RINGS = 6  # that the LSTM reads; the paper gives no number


@dataclass(frozen=True)
class Budget:
    """How much one trial spends.

    Attributes:
        rings: Of the simulated drive.
        seeds: How many run by default.
        generations, algorithms, populations: Of the searches.
        rates: Of crossover, and of mutation, that are tried in place of the paper's 0.9. Its own are lost.
        rival_rings: Between two fits of the `RIVALS`. The paper refits them as often as its own network.
        protocol: Of the online updates.
    """

    rings: int
    seeds: int
    generations: int
    rival_rings: int
    algorithms: tuple[str, ...] = paper.ALGORITHMS
    populations: tuple[int, ...] = (50, 100)
    rates: tuple[float, ...] = (0.1, 0.5)
    protocol: paper.Protocol = field(default_factory=paper.Protocol)


_BRIEF = paper.Tuning(16, 16, 20)
_TINY_PROTOCOL = paper.Protocol(start=_BRIEF, least=_BRIEF, most=_BRIEF, trials=1, update_steps=5)
BUDGETS = {
    "tiny": Budget(
        rings=60,
        seeds=1,
        generations=3,
        rival_rings=12,
        algorithms=("nsga2",),
        populations=(50,),
        protocol=_TINY_PROTOCOL,
    ),
    "quick": Budget(rings=553, seeds=3, generations=200, rival_rings=12),
    "full": Budget(
        rings=553,
        seeds=10,
        generations=1000,
        rival_rings=paper.UPDATE_RINGS,
        populations=(25, 50, 100),
        protocol=paper.Protocol(trials=20),
    ),
}
Gaps = Float[np.ndarray, "rings gauges"]


def simulated(seed: int, rings: int) -> site.Log:
    """A slurry drive with the paper's three gauges. Its site read no gaps before erection, so those are left out."""
    drive = simulate.shield(seed, "slurry", rings, stream=False, gauges=(0, 45, 315))
    report = drive.logs["rings.csv"].filter(regex="^(?!gap_before)")
    columns = {name: entry for name, entry in drive.project["columns"].items() if name in report}
    return site.read_log(report, drive.project | {"columns": columns}, name="rings.csv")


def _walk(fit_fn: Callable[[int], Callable[[slice], Gaps]], first: int, rings: int, every: int) -> Gaps:
    """The gaps from the ring `first` on, each by a model that was fitted at most `every` rings before it."""
    return np.concatenate([fit_fn(known)(slice(known, known + every)) for known in range(first, rings, every)])


def nowcasts(online: paper.Online, first: int) -> Gaps:
    """The paper's protocol: the gaps [mm] from the ring `first` on, each before the untrained `online` learns it."""
    return _walk(lambda known: online.update(known).gaps, first, len(online.table.y), paper.UPDATE_RINGS)


def _rival(name: str, rings: paper.Table, seed: int, known: int) -> Callable[[slice], Gaps]:
    x = rings.x.to_numpy()
    if name == "lstm":
        x = series.at(x, np.arange(len(x))[:, None] + np.arange(1 - _LSTM_RINGS, 1))
        predict_fn = fit_network(name, x[:known], rings.y[:known], seed)
    else:
        predict_fn = learn.fit_regressor(name, x[:known], rings.y[:known], seed)
    return lambda rows: predict_fn(x[rows])


def _searches(models: dict[str, paper.Online], budget: Budget, limit: float, seed: int) -> dict[str, Exhibit]:
    """Tables 2, 4 and 5 and Figures 19 and 20, by name."""
    online = models[ONLINE]
    names = online.table.names
    generations = budget.generations
    settings = [paper.Operators(population=size) for size in budget.populations]
    settings += [paper.Operators(crossover_rate=rate) for rate in budget.rates]
    settings += [paper.Operators(mutation_rate=rate) for rate in budget.rates]
    operators = paper.compare_operators(online, settings, generations, limit, seed)
    operators = operators.set_index(list(paper.Operators._fields))
    compared = {}
    for name, model in models.items():
        algorithms = budget.algorithms if name == ONLINE else ["nsga2"]
        found = paper.compare_searches(model, limit, seed, algorithms, generations=generations)
        compared[name] = found.set_index(["algorithm", "span"])
    scores = pd.concat(compared, names=["model"])
    fronts = {span: paper.optimise(online, "nsga2", span, limit, seed, generations=generations) for span in paper.SPANS}
    points = pd.concat([pd.DataFrame(front.f, columns=names).assign(span=span) for span, front in fronts.items()])
    # The curve starts at the model's own gaps for the unchanged ring, so that its error does not look like a gain.
    picks = {0.0: online.gaps(slice(online.known - 1, online.known))[0]}
    picks |= {span: paper.pick(front)[1] for span, front in fronts.items() if front.feasible}
    picked = (
        pd.DataFrame(picks, names).T.rename_axis("span").reset_index().melt("span", var_name="gap", value_name="mm")
    )
    exhibits = [
        table(2, say("Population, crossover and mutation, at ±20%"), operators, printed.CLEARANCE_OPERATORS),
        figure(19, say("The gaps that the search picks"), picked, Plot("lines", "span", "mm", "gap")),
        figure(
            20, say("Pareto fronts, in mm"), points.reset_index(drop=True), Plot("markers", names[0], names[1], "span")
        ),
        table(4, say("NSGA-II against the range searched"), scores[: len(paper.SPANS)], printed.CLEARANCE_SEARCHES),
        table(5, say("Each model and each algorithm"), scores, printed.CLEARANCE_SEARCHES),
    ]
    return {exhibit.name: exhibit for exhibit in exhibits}


def _claims(
    association: pd.DataFrame, scores: pd.DataFrame, summary: explain.Summary, searches: pd.DataFrame
) -> Claims:
    rmse = scores.rmse.groupby("model").mean()
    narrowing = searches.narrowing_percent.groupby(["model", "algorithm"]).mean().fillna(-np.inf)
    ours = narrowing.pop((ONLINE, "nsga2"))
    claims = {
        say("No input correlates with a gap by 0.75 or more."): stated(association.pearson_r.abs().max() < 0.75),
        say("Every input has a grey relational grade above 0.5."): stated(association.grey_grade.min() > 0.5),
        say("The online network reaches an R² of 0.9 on every gap."): stated((scores.r2[ONLINE] >= 0.9).all()),
        say("The physics in the loss improves the plain network."): lower(rmse["PDNN"], rmse["DNN"]),
        say("Online updates improve on both offline networks."): lower(rmse[ONLINE], rmse[list(OFFLINE)]),
        say("The online network beats XGBoost, LightGBM and the LSTM."): lower(rmse[ONLINE], rmse.filter(RIVALS)),
    }
    if "pitch" in summary.inputs:
        leads = "pitch" in summary.ranking.index[:2]
        claims[say("The pitch is among the first gap's two leading inputs.")] = stated(leads)
    return claims | {say("The online network with NSGA-II narrows the gaps the most."): higher(ours, narrowing)}


def trial(setting: Setting) -> Trial:
    """The study on the user's ring report, or on a simulated slurry drive. Every model gives a nowcast."""
    budget = BUDGETS[setting.budget]
    seed = setting.seed
    log = site.by_ring(setting.logs[-1] if setting.logs else simulated(seed, budget.rings), _FEWEST_RINGS)
    rings = paper.Table.of(log, 0)
    first = round(FIRST_SHARE * len(log))
    setting.progress_fn("Mantel test", 0.1)
    described, association = clearance_figures.of_inputs(rings, seed)

    setting.progress_fn(ONLINE, 0.2)
    online = paper.Online(rings, seed=seed, protocol=budget.protocol)
    predicted = {ONLINE: nowcasts(online, first)}
    models = {ONLINE: online.update(len(log))}
    for name, weight in OFFLINE.items():
        offline = paper.Online(rings, weight, seed, budget.protocol).update(first)
        predicted[name] = offline.gaps(slice(first, None))
        models[name] = replace(offline, updates=online.updates[-1:])  # so that all search from the same ring
    rivals, lacking = runnable(RIVALS, {"xgboost": "xgboost", "lightgbm": "lightgbm"})
    for done, name in enumerate(rivals):
        setting.progress_fn(name, 0.4 + 0.1 * done)
        predicted[name] = _walk(partial(_rival, name, rings, seed), first, len(log), budget.rival_rings)
    predicted["last_value"] = series.filled(rings.y)[first - 1 : -1]
    measured = rings.y[first:]
    found = {
        (name, gap): scores_of(measured[:, gauge], gaps[:, gauge])
        for name, gaps in predicted.items()
        for gauge, gap in enumerate(rings.names)
    }
    scores = indexed(found, "model", "gap")[clearance_figures.SCORES]
    errors = pd.DataFrame(
        {"row": log.data.index[first:]} | {name: (predicted[name] - measured)[:, 0] for name in models}
    )
    errors = errors.melt("row", var_name="model", value_name="residual")

    setting.progress_fn("Shapley values", 0.7)
    summary = online.summary(0, seed)
    setting.progress_fn("searches", 0.8)
    searches = _searches(models, budget, log.project.limits.gap_mm, seed)
    tunings, losses, by_update = clearance_figures.of_training(online, predicted[ONLINE])
    values = printed.CLEARANCE_SCORES
    exhibits = [
        *described,
        tunings,
        losses,
        searches["table-2"],
        table(3, say("Online and offline networks, in mm"), scores.loc[[*OFFLINE, ONLINE]], values),
        figure(15, say("Residuals of the first gap, in mm"), errors, Plot("markers", "row", "residual", "model")),
        by_update,
        *clearance_figures.of_explanations(summary),
        *(searches[name] for name in ("figure-19", "figure-20", "table-4")),
        figure(
            21,
            say("The online network beside other models, in mm"),
            scores.drop(list(OFFLINE), level="model"),
            None,
            values,
        ),
        searches["table-5"],
    ]
    note = say(
        "Every model is scored on the last {count} rings, before it learns them. The other models are refitted every "
        "{every} rings. The paper's tables are lost, so only values that its sentences quote are shown.",
        count=len(measured),
        every=budget.rival_rings,
    )
    claims = _claims(association, scores, summary, searches["table-5"].rows)
    return Trial(exhibits, claims, log.title, log.project.simulated, (*lacking, *log.doubts(rings.names)), (note,))
