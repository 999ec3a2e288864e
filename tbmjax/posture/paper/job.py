"""The posture paper's method: its inputs, a model for each deviation, free running, and its grid controller."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from tbmjax import learn, site
from tbmjax.errors import InputError
from tbmjax.learn import series
from tbmjax.posture.paper import pipelines, selection
from tbmjax.posture.paper.pipelines import Budget
from tbmjax.shield import Jacks
from tbmjax.site import DEVIATIONS, SoilSpec

CLOCK = 600.0  # s
BUDGETS = {
    "mlp": Budget(population=20, generations=5),
    "svr": Budget(population=16, generations=4),
    "boosting": Budget(population=8, generations=3),
}
_SOIL_PROPERTIES = [name for name in SoilSpec.model_fields if name != "kind"]
_GRID = np.linspace(0, 1, 51)  # steps of 2% of a setting's range
_FEWEST_USUAL = 12  # rows; with fewer left in the training part, nothing is filtered


def geology_features(log: site.Log) -> pd.DataFrame:
    """The ground at each row of the `log`; no columns where its project does not describe it.

    The columns are the cover, each soil's thickness within three diameters, and the nine soil properties weighted by
    those thicknesses.
    """
    geology = site.geology_of(log.project)
    chainage = site.chainage_of(log)
    diameter = log.project.machine.diameter_m
    if geology is None or chainage is None or diameter is None:
        return pd.DataFrame(index=log.data.index)
    thickness = geology.thickness(chainage, 1.5 * diameter, 1.5 * diameter)
    found = {"cover": geology.at(chainage, geology.axis_depth) - diameter / 2}
    found |= {f"thickness of {name}": column for name, column in zip(geology.soils, thickness.T, strict=True)}
    found |= {name: thickness @ geology.property(name) / thickness.sum(1) for name in _SOIL_PROPERTIES}
    return pd.DataFrame(found, log.data.index)


@dataclass(frozen=True)
class Inputs:
    """What is `known` ahead (settings and geology), what is `measured`, and the four deviations [mm]."""

    known: pd.DataFrame
    measured: pd.DataFrame
    deviations: Float[np.ndarray, "rows 4"]

    @classmethod
    def of(cls, log: site.Log) -> "Inputs":
        """With one row for each of the log's."""
        names = [name for name in log.data if name in log and name not in {*DEVIATIONS, "ring", "time", "chainage"}]
        table = pd.concat([log.data[names], log.others.add_suffix(" (file)")], axis=1).ffill().fillna(0.0)
        settings = [name for name in names if log.may_set(name)]
        known = table[settings].join(geology_features(log))
        return cls(known, table.drop(columns=settings), 1e3 * series.filled(log.table(DEVIATIONS)))

    @classmethod
    def on_clock(cls, log: site.Log) -> "Inputs":
        """With one row for every ten minutes that have any: the inputs' means, and the deviations at the end.

        A log without a time, or with slower rows, keeps its own.
        """
        inputs = cls.of(log)
        if "time" not in log:
            return inputs
        periods = pd.Series(log["time"] // CLOCK).ffill().bfill().to_numpy()
        ends = np.diff(periods, append=np.inf) != 0
        groups = np.cumsum(ends) - ends
        return cls(inputs.known.groupby(groups).mean(), inputs.measured.groupby(groups).mean(), inputs.deviations[ends])

    def __len__(self) -> int:
        return len(self.deviations)

    @property
    def names(self) -> pd.Index:
        """Of the columns of `at`."""
        return self.known.columns.append(self.measured.columns)

    def first(self, rows: int) -> "Inputs":
        """Only the first `rows`."""
        return Inputs(self.known.iloc[:rows], self.measured.iloc[:rows], self.deviations[:rows])

    def at(self, rows: np.ndarray, measured_rows: np.ndarray) -> Float[np.ndarray, "rows inputs"]:
        """What is known of some `rows`, beside what was measured in the `measured_rows`."""
        return np.column_stack([self.known.to_numpy()[rows], self.measured.to_numpy()[measured_rows]])


@dataclass(frozen=True)
class Training:
    """The rows that the models learn from, and their scaling.

    Attributes:
        x: Each row's inputs, as in `Inputs.at`.
        deviations: Of the row before the first, and of each row [mm].
        alive: The inputs that vary.
        usual: The rows that pass the 3σ filter.
        x_scaler, y_scaler: For the live inputs and for the deviations.
    """

    x: Float[np.ndarray, "rows inputs"]
    deviations: Float[np.ndarray, "rows+1 4"]
    alive: Bool[np.ndarray, " inputs"]
    usual: Bool[np.ndarray, " rows"]
    x_scaler: learn.Scaler
    y_scaler: learn.Scaler

    @classmethod
    def of(cls, inputs: Inputs, nowcast: bool) -> "Training":
        """In a `nowcast`, a row's inputs have its own measurements, and otherwise those of the row before."""
        rows = np.arange(1, len(inputs))
        x = inputs.at(rows, rows if nowcast else rows - 1)
        alive = learn.varies(x)
        y = inputs.deviations[1:]
        both = np.column_stack([x[:, alive], y])
        usual = (np.abs(both - both.mean(0)) <= 3 * both.std(0) + 1e-12).all(1)
        if usual[: selection.training_rows(len(usual))].sum() < _FEWEST_USUAL:
            usual[:] = True
        return cls(x, inputs.deviations, alive, usual, _centred_min_max(x[usual][:, alive]), _centred_min_max(y[usual]))

    def scaled(self, x: np.ndarray, before: np.ndarray) -> Float[np.ndarray, "4 rows inputs"]:
        """For each deviation's model: the live inputs, and that deviation alone from those `before` (rows, 4)."""
        shared = self.x_scaler(x[:, self.alive]).clip(-pipelines.REACH, pipelines.REACH)
        return np.stack([np.column_stack([shared, own]) for own in self.y_scaler(before).T])

    def cases(self) -> list[pipelines.Cases]:
        """For each deviation."""
        pairs = zip(self.scaled(self.x, self.deviations[:-1]), self.y_scaler(self.deviations[1:]).T, strict=True)
        return [pipelines.Cases(x, y, self.usual) for x, y in pairs]


def _centred_min_max(values: np.ndarray) -> learn.Scaler:
    """The paper's scaling by the range, and the centring that PCA begins with."""
    return learn.Scaler(values.mean(0), learn.Scaler.min_max(values).spread)


@dataclass(frozen=True)
class PaperModel:
    """A model of one `kind` for each deviation, `selected` on the `training` rows within a `budget`."""

    kind: str
    training: Training
    selected: list[selection.Selected]
    budget: Budget
    seed: int

    def step(
        self, x: Float[np.ndarray, "rows inputs"], before: Float[np.ndarray, "rows 4"]
    ) -> Float[np.ndarray, "rows 4"]:
        """The next deviations [mm], from rows `x` of `Inputs.at` and the deviations `before`."""
        pairs = zip(self.selected, self.training.scaled(x, before), strict=True)
        return self.training.y_scaler.undo(np.column_stack([one.pipeline(own) for one, own in pairs]))

    def forecast(
        self, inputs: Inputs, origins: Int[np.ndarray, " origins"], horizon: int, given_settings: bool = True
    ) -> Float[np.ndarray, "origins 4"]:
        """The deviations [mm] `horizon` rows after each of the `origins`. Each step feeds on the last one's output.

        Horizon 0 is the next row, with that row's other measurements known. Without `given_settings`, the settings stay
        as they were at the origin.
        """
        found = inputs.deviations[origins]
        if horizon == 0:
            return self.step(inputs.at(origins + 1, origins + 1), found)
        for step in range(1, horizon + 1):
            found = self.step(inputs.at(origins + step if given_settings else origins, origins), found)
        return found

    def run_free(self, inputs: Inputs, start: int, nowcast: bool = False) -> Float[np.ndarray, "rows 4"]:
        """The deviations [mm] from the row `start` to the end, given all the `inputs` but no later deviation.

        A `nowcast` knows each row's own measurements, and otherwise those of the row before.
        """
        rows = np.arange(start, len(inputs))
        scaled = self.training.scaled(inputs.at(rows, rows if nowcast else rows - 1), inputs.deviations[rows - 1])
        paths = [one.pipeline.run_free(own) for one, own in zip(self.selected, scaled, strict=True)]
        return self.training.y_scaler.undo(np.column_stack(paths))

    def free_running(self, inputs: Inputs, start: int, nowcast: bool = False) -> float:
        """The paper's score: the R² of `run_free`, as a mean over the four deviations."""
        pairs = zip(inputs.deviations[start:].T, self.run_free(inputs, start, nowcast).T, strict=True)
        return float(np.mean([learn.scores(*pair)["r2"] or 0.0 for pair in pairs]))

    def with_all_inputs(self) -> "PaperModel":
        """The controller's models: the same hyperparameters, trained anew with no input masked."""
        retrained = []
        for one, cases in zip(self.selected, self.training.cases(), strict=True):
            member = one.member.astype(float)
            member[pipelines.INPUTS] = 1
            training, _ = selection.split(cases)
            (pipeline,) = pipelines.train(self.kind, member[None], training, self.budget, self.seed)
            retrained.append(replace(one, pipeline=pipeline, member=member))
        return replace(self, selected=retrained)

    def control(
        self, x: Float[np.ndarray, " inputs"], before: Float[np.ndarray, " 4"], adjustable: Sequence[int], limit: float
    ) -> Float[np.ndarray, " inputs"]:
        """The grid controller: change one setting at a time until the next deviations are within the limit.

        A setting may take its whole range in the training rows, in steps of 2%. Of the changes that reach the limit
        the smallest is made, and failing that the one that comes nearest.

        Args:
            x: One row of `Inputs.at`.
            before: The four deviations now [mm].
            adjustable: The columns that may change.
            limit: On each deviation [mm].

        Returns:
            The row with its new settings.
        """
        free = [column for column in adjustable if self.training.alive[column]]
        worst = np.abs(self.step(x[None], before[None])).max()
        while free and worst > limit:
            seen = self.training.x[:, free]
            spans = np.ptp(seen, axis=0)
            columns = np.repeat(free, len(_GRID))
            values = (seen.min(0)[:, None] + spans[:, None] * _GRID).ravel()
            trials = np.tile(x, (len(values), 1))
            trials[np.arange(len(values)), columns] = values
            reached = np.abs(self.step(trials, np.tile(before, (len(values), 1)))).max(1)
            change = np.abs(values - x[columns]) / np.repeat(spans, len(_GRID))
            best = np.lexsort([change, np.maximum(reached, limit)])[0]
            if reached[best] >= worst:
                break
            x = trials[best]
            worst = reached[best]
            free.remove(columns[best])
        return x

    def run_controlled(
        self, inputs: Inputs, start: int, adjustable: Sequence[int], limit: float
    ) -> tuple[Float[np.ndarray, "rows inputs"], Float[np.ndarray, "rows 4"]]:
        """Let `control` drive from the row `start` to the end. As in the paper, this model stands for the machine.

        Each row begins with the settings of the row before, so an adjustment stays until another replaces it. The
        crew's settings are read only in the row before `start`; all other inputs are the log's.

        Args:
            inputs: The log's.
            start: The first row under control, at least 1.
            adjustable, limit: As in `control`.

        Returns:
            Each row's inputs as in `Inputs.at`, with the controller's settings; and its deviations [mm].
        """
        rows = np.arange(start, len(inputs))
        columns = list(adjustable)
        x = inputs.at(rows, rows - 1)
        settings = inputs.known.to_numpy()[start - 1, columns]
        path = [inputs.deviations[start - 1]]
        for row in x:
            row[columns] = settings
            row[:] = self.control(row, path[-1], columns, limit)
            settings = row[columns]
            path.append(self.step(row[None], path[-1][None])[0])
        return x, np.array(path[1:])

    def advise(self, log: site.Log) -> dict[str, float]:
        """The jack pressures that `control` sets after the log's end, in its units. Call it `with_all_inputs`.

        Raises:
            InputError: The project file does not let the pressures be set.
        """
        if not log.may_set("jack_pressure"):
            raise InputError("The project file's settings leave out jack_pressure, so there is nothing to steer with.")
        inputs = Inputs.of(log)
        names = Jacks.of(log).names
        columns = inputs.known.columns.get_indexer(names)
        last = np.array([len(log) - 1])
        x = self.control(inputs.at(last, last)[0], inputs.deviations[-1], columns, log.project.limits.deviation_mm)
        return {name: float(log.as_logged(name, value)) for name, value in zip(names, x[columns], strict=True)}


def fit(
    log: site.Log | Inputs, model: str = "mlp", *, nowcast: bool = False, seed: int = 0, **budget: int
) -> PaperModel:
    """Select and train a model for each deviation.

    Args:
        log: Its rows are taken as they are. For the paper's ten minutes, give `Inputs.on_clock(log)`.
        model: "mlp", "svr" or "boosting".
        nowcast: Whether a row's other measurements are known.
        seed: Of the search and the training.
        budget: Fields of `pipelines.Budget`, such as `population` and `generations`, in place of those in `BUDGETS`.

    Returns:
        The four models, with what the search chose for each.

    Raises:
        InputError: There is no such model.
    """
    if model not in BUDGETS:
        raise InputError(f"There is no model {model!r}. Choose from: {', '.join(BUDGETS)}.")
    training = Training.of(log if isinstance(log, Inputs) else Inputs.of(log), nowcast)
    allowed = replace(BUDGETS[model], **budget)
    selected = [selection.select(model, cases, allowed, seed + index) for index, cases in enumerate(training.cases())]
    return PaperModel(model, training, selected, allowed, seed)
