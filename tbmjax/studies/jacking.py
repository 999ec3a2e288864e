"""The jacking-force paper's study: its theory, and DANN and PIDANN beside plain models on a drive that none saw."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pandas as pd

from tbmjax import simulate, site
from tbmjax.errors import InputError
from tbmjax.jacking import paper
from tbmjax.jacking.designing import Calculator, inputs
from tbmjax.jacking.designing.steps import FRICTION, value_of
from tbmjax.studies import printed
from tbmjax.studies.results import Claims, Exhibit, Plot, Trial, figure, table
from tbmjax.studies.scoring import ProgressFn, Setting, indexed, lower, runnable, scores_of, silent, stated
from tbmjax.text import say

TITLE = say("Jacking force, by physics and domain adaptation")
TRAINING_SHARE = 0.6  # the paper's, drawn at random from the source and the target
ADAPTED = ("dann", "pidann1", "pidann2")
HELD_OUT = "held out"
ADVERSARY_PAIR = ("no_adversary", "dann")
LINES = {"physics": paper.calibrated_theory, "distance": paper.distance_line}  # not in the paper
_SCORES = ["mse", "rmse", "mae", "mape", "r2"]
_FEWEST_ROWS = 10
_LIBRARIES = {"svr": "sklearn", "forest": "sklearn"}
# The design method for each of our rows of Table 1. The paper gives no coefficients for the other methods in it.
_THEORIES = {"paper": "paper_as_printed", "corrected": "paper"}


@dataclass(frozen=True)
class Budget:
    """The `steps` of each network, which the paper does not give, and how many `seeds` run by default."""

    steps: int
    seeds: int


BUDGETS = {"tiny": Budget(5, 1), "quick": Budget(1200, 5), "full": Budget(3000, 10)}


@dataclass(frozen=True)
class Comparison:
    """Every model on one site.

    Attributes:
        predictions: The columns model, set ("training", "test" or "held out"), drive, distance, measured and predicted.
        domains: For "dann" and "no_adversary", each test row's `drive`, and the one that the discriminator `named`.
    """

    predictions: pd.DataFrame
    domains: pd.DataFrame

    def scores(self) -> pd.DataFrame:
        """By model and set; errors are in kN."""
        parts = self.predictions.groupby(["model", "set"], sort=False)
        found = {key: scores_of(part.measured.to_numpy(), part.predicted.to_numpy()) for key, part in parts}
        return indexed(found, "model", "set")[_SCORES]


def _split(log: site.Log, drive: paper.Drive, rng: np.random.Generator) -> pd.DataFrame:
    """A drive's loaded readings by their row, each drawn into the training or the test `set`."""
    used = np.flatnonzero(drive.readings.used)
    if len(used) < _FEWEST_ROWS:
        raise InputError(f"{log.name} has {len(used)} loaded readings. The study needs {_FEWEST_ROWS} in each drive.")
    trains = rng.permutation(len(used)) < TRAINING_SHARE * len(used)
    columns = {
        "set": np.where(trains, "training", "test"),
        "distance": drive.readings.distance[used],
        "measured": drive.readings.force[used],
    }
    return pd.DataFrame(columns, used)


def compare(
    logs: Sequence[site.Log], models: Sequence[str], steps: int, seed: int, progress_fn: ProgressFn = silent
) -> Comparison:
    """Train as the paper does, and predict each row from its own channels.

    Args:
        logs: The sources, the target, and last the drive that is held out.
        models: Of `paper.VARIANTS`, `paper.BASELINES` and `LINES`.
        steps: Of each network's training.
        seed: Of the split and the networks.
        progress_fn: Called with each model's name and the share that is done.

    Returns:
        Every model's forces [kN] in every loaded row.

    Raises:
        InputError: There are fewer than three drives, or one has too few readings.
    """
    if len(logs) < 3:
        raise InputError(f"The study needs three drives, not {len(logs)}: a source, a target, and one to hold out.")
    drives = paper.drives_of(logs)
    rng = np.random.default_rng(seed)
    parts = [_split(log, drive, rng) for log, drive in zip(logs, drives, strict=True)]
    parts[-1]["set"] = HELD_OUT
    pairs = list(zip(drives, parts, strict=True))
    pool = paper.Pool.of([drive.only(part.index[part["set"] == "training"]) for drive, part in pairs[:-1]])
    readings = pd.concat([part.assign(drive=number) for number, part in enumerate(parts, 1)], ignore_index=True)

    predictions = []
    domains = []
    for done, name in enumerate(models):
        progress_fn(name, done / len(models))
        if name in ADVERSARY_PAIR:
            adapted = paper.adapt(pool, name, seed, steps=steps)
            predict_fn = pool.predictor(adapted.predict)
            x = np.concatenate([drive.x[part.index] for drive, part in pairs])
            named = readings.assign(model=name, named=1 + pool.named_drives(adapted, x))
            domains.append(named.loc[named["set"] == "test", ["model", "drive", "named"]])
        elif name in LINES:
            predict_fn = LINES[name](pool)
        else:
            predict_fn = paper.fit(pool, name, seed, steps)
        # Whole drives, since the LSTM reads the rows before each.
        predicted = [predict_fn(drive.x)[part.index] for drive, part in pairs]
        predictions.append(readings.assign(model=name, predicted=np.concatenate(predicted)))
    return Comparison(pd.concat(predictions, ignore_index=True), pd.concat(domains) if domains else pd.DataFrame())


def _friction() -> pd.DataFrame:
    """The mean friction [kPa] of the paper's worked case."""
    project = site.read_project(
        tomllib.loads(files("tbmjax").joinpath("examples/jacking-paper.toml").read_text("utf-8"))
    )
    calculator = Calculator.of(project, inputs.required(project, "jacking.length_m")[0])
    perimeter = np.pi * calculator.cells.diameter[0]
    frictions = {name: value_of(calculator.steps(method), FRICTION) for name, method in _THEORIES.items()}
    ours = {name: float(np.mean(friction)) / perimeter for name, friction in frictions.items()}
    return pd.DataFrame({"printed_kpa": printed.JACKING_FRICTION_KPA, "tbmjax_kpa": ours}).rename_axis("method")


def _drives(logs: Sequence[site.Log]) -> pd.DataFrame:
    rows = {}
    for number, log in enumerate(logs, 1):
        length = float(np.nanmax(log["distance"]))
        cells = inputs.Cells.of(log.project, length)
        cover = cells.cover[cells.distance <= max(length, inputs.CELL)].mean()
        rows[number] = {"length_m": length, "cover_m": cover, "rows": len(log)}
    return indexed(rows, "drive")


def _discriminator(domains: pd.DataFrame) -> pd.DataFrame:
    """The confusion matrices, and the share of test rows that each discriminator names rightly."""
    drives = sorted(set(domains.drive))
    counts = pd.crosstab([domains.model, domains.drive], domains.named).reindex(columns=drives, fill_value=0)
    return counts.rename(columns="named {}".format).rename_axis(columns=None).loc[list(ADVERSARY_PAIR)]


def _held_out_claims(scores: pd.DataFrame) -> Claims:
    rmse = scores.rmse
    plain = rmse[rmse.index.isin(paper.BASELINES)]
    return {
        say("On the held-out drive, the DANN beats every plain model."): lower(rmse["dann"], plain),
        say("There the theory in the loss (PIDANN I) improves the DANN."): lower(rmse["pidann1"], rmse["dann"]),
        say("There the theory as an input (PIDANN II) improves the DANN."): lower(rmse["pidann2"], rmse["dann"]),
        say("There both PIDANNs reach an R² of 0.9."): stated((scores.r2[["pidann1", "pidann2"]] >= 0.9).all()),
    }


def _exhibits(logs: Sequence[site.Log], found: Comparison, accuracy: pd.Series) -> list[Exhibit]:
    scores = found.scores()
    rows = found.predictions.eval("residual = predicted - measured")
    unseen = rows[(rows["set"] == HELD_OUT) & rows.model.isin(ADAPTED)]
    measured = unseen[unseen.model == "dann"].eval("predicted = measured").assign(model="measured")
    along = pd.concat([measured, unseen])[["model", "distance", "predicted"]].rename(columns={"predicted": "force_kn"})
    against = Plot("markers", "measured", "predicted", "model")

    def scored(models: Sequence[str], *sets: str) -> pd.DataFrame:
        return scores.loc[[(model, part) for model in models for part in sets if (model, part) in scores.index]]

    seen = rows[(rows["set"] != HELD_OUT) & rows.model.isin(ADVERSARY_PAIR)]
    everything = [*paper.BASELINES, *ADAPTED, "no_adversary", *LINES]
    values = printed.JACKING_SCORES
    return [
        Exhibit("table-1", say("Table 1. Friction in the paper's worked case, on its own inputs"), _friction()),
        table(2, say("The drives"), _drives(logs), printed.JACKING_DRIVES),
        figure(6, say("Force without and with the adversary, in kN"), seen, against),
        table(3, say("Scores without and with the adversary"), scored(ADVERSARY_PAIR, "training", "test"), values),
        figure(7, say("The discriminator's confusion matrix"), _discriminator(found.domains)),
        figure(
            "7-scores", say("The discriminator's accuracy"), accuracy.to_frame(), None, printed.JACKING_DISCRIMINATOR
        ),
        table(4, say("Scores without and with the theory"), scored(ADAPTED, "training", "test"), values),
        figure(8, say("The held-out drive"), along, Plot("lines", "distance", "force_kn", "model")),
        figure(9, say("Its residuals, in kN"), unseen, Plot("markers", "distance", "residual", "model")),
        figure(10, say("Its RMSE, in kN"), scored(ADAPTED, HELD_OUT), Plot("bars", "model", "rmse")),
        figure(11, say("Its forces, predicted against measured, in kN"), unseen, against),
        table(5, say("Scores on the held-out drive"), scored(everything, HELD_OUT), values),
    ]


def trial(setting: Setting) -> Trial:
    """The study on the user's drives, or on simulated sections: first as in the paper, then with hidden lubrication."""
    steps = BUDGETS[setting.budget].steps
    models, lacking = runnable(["no_adversary", *ADAPTED, *paper.BASELINES, *LINES], _LIBRARIES)
    logs = setting.logs or simulate.jacking_sections(setting.seed)
    part = 1.0 if setting.logs else 0.5
    found = compare(logs, models, steps, setting.seed, lambda name, share: setting.progress_fn(name, part * share))
    scores = found.scores()
    right = found.domains.drive == found.domains.named
    accuracy = 100 * right.groupby(found.domains.model, sort=False).mean().rename("accuracy_percent")
    exhibits = _exhibits(logs, found, accuracy)
    test = scores.rmse.xs("test", level="set")
    claims = {
        say("The adversary lowers the error on the test rows."): lower(test["dann"], test["no_adversary"]),
        say("The adversary makes the drives harder to tell apart."): lower(accuracy["dann"], accuracy["no_adversary"]),
        **_held_out_claims(scores.xs(HELD_OUT, level="set")),
    }
    if not setting.logs:
        models.remove("no_adversary")  # only the adversary's own tables need it
        harder = simulate.jacking_sections(setting.seed, hidden_lubrication=True)
        again = compare(
            harder, models, steps, setting.seed, lambda name, share: setting.progress_fn(name, 0.5 + share / 2)
        )
        title = say("Not in the paper: the held-out drive when each has a lubrication that nothing shows")
        exhibits.append(Exhibit("hidden-lubrication", title, again.scores().xs(HELD_OUT, level="set")))
    note = say(
        "Outliers are filtered from the training rows only. The model physics is the theory, scaled to those rows; "
        "the model distance is a straight line through them."
    )
    doubts = [doubt for log in logs for doubt in log.doubts(["distance", "jacking_force"])]
    return Trial(exhibits, claims, logs[-1].title, logs[-1].project.simulated, (*lacking, *doubts), (note,))
