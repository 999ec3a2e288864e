"""A sweep from a file: plain networks that forecast the next ring's changes, over seeds, hyperparameters and drives."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from jaxtyping import Float
from pydantic import Field

from tbmjax import learn, site
from tbmjax.errors import InputError
from tbmjax.results import Sweep
from tbmjax.shield import Rings, Walk, signals_of
from tbmjax.site import NonNegative, Positive, resample
from tbmjax.site.schema import Section, read_toml, validated
from tbmjax.text import say

Count = Annotated[int, Field(gt=0)]
_TRAINING_SHARE = 0.8
_FEWEST_RINGS = 30
_CLIP = 6.0  # standard deviations, beyond which an input is a spike


class Grid(Section):
    """`[grid]`: a network is trained for every combination of these, on each log."""

    seed: Count | list[Annotated[int, Field(ge=0)]] = 1
    learning_rate: list[Positive] = [3e-3]
    weight_decay: list[NonNegative] = [0.1]
    physics_weight: list[NonNegative] = [0.0]


class SweepSpec(Section):
    """Paths are from the sweep file's folder. A single number for `grid.seed` means that many seeds."""

    logs: Annotated[list[str], Field(min_length=1)]
    project: str | None = None
    job: Literal["posture", "clearance"] = "posture"
    hidden: Annotated[list[Annotated[int, Field(gt=0, le=2048)]], Field(max_length=8)] = [32]
    steps: Annotated[int, Field(gt=0, le=1_000_000)] = 400
    batch_size: Annotated[int, Field(gt=0, le=65_536)] = 64
    chunk: Count | None = None
    grid: Grid = Grid()


def _cases(
    job: str, log: site.Log
) -> tuple[Float[np.ndarray, "rings inputs"], Float[np.ndarray, "rings targets"], Float[np.ndarray, "rings targets"]]:
    """The twin's inputs, the next ring's changes [mm], and those by the engine's prior alone."""
    walk = Walk([Rings.of(log, signals_of(log, job))], {1: np.arange(len(log)) - 1}, 1, given_settings=False)
    rings = walk.rings
    inputs, levels = walk.cases(rings, 1)
    origins = np.arange(len(rings) - 1)
    logged = walk.twin_method("physics").fit_fn(1)(origins + 1, origins, 1)[0]
    by_engine = logged / rings.as_logged(rings.targets, np.ones(len(rings.targets)))
    return inputs[:-1], 1e3 * rings.log.table(rings.targets)[1:] - levels[:-1], by_engine - levels[:-1]


def _absolute_error(model: Any, batch: dict) -> Any:
    return learn.masked_mean(abs, model(batch["x"]), batch["y"])


def _departure_from_law(model: Any, batch: dict) -> Any:
    return learn.masked_mean(learn.soft_absolute, model(batch["x"]), batch["law"])


def run_sweep(
    path: str | Path, *, checkpoint: str | Path | None = None, progress: learn.ProgressFn | None = None
) -> Sweep:
    """Train the networks of a sweep file, each on the first 80% of its drive, and score them on the rest.

    Args:
        path: The TOML file, with the keys of `SweepSpec`.
        checkpoint: A folder from which a run that was stopped resumes.
        progress: Called with a label, what is done and how much there is.

    Returns:
        Each network's MAE [mm] one ring ahead, beside the last value's.

    Raises:
        InputError: The file or a log cannot be used, or the logs differ in their gauges.
    """
    path = Path(path)
    spec = validated(SweepSpec, read_toml(path), path.name)
    project = site.read_project(spec.project and path.parent / spec.project)
    logs = [resample.by_ring(site.read_log(path.parent / name, project), at_least=_FEWEST_RINGS) for name in spec.logs]
    training = []
    validation = []
    for log in logs:
        x, y, by_law = _cases(spec.job, log)
        split = int(_TRAINING_SHARE * len(x))
        columns = {"x": learn.Scaler.standard(x[:split])(x).clip(-_CLIP, _CLIP), "y": y, "law": by_law}
        training.append({name: column[:split] for name, column in columns.items()})
        validation.append({name: column[split:] for name, column in columns.items()})
    if len(sizes := {(one["x"].shape[1], one["y"].shape[1]) for one in training}) > 1:
        raise InputError(f"{path.name}: the logs differ in their gauges. Sweep logs of one layout together.")
    inputs, outputs = sizes.pop()
    seeds = spec.grid.seed
    found = learn.sweep(
        lambda seed: learn.MLP([inputs, *spec.hidden, outputs], seed=seed, last_gain=0.0),
        _absolute_error,
        training,
        spec.grid.model_dump() | {"seed": range(seeds) if isinstance(seeds, int) else seeds},
        steps=spec.steps,
        validation=validation,
        batch_size=spec.batch_size,
        physics=[learn.Term(_departure_from_law)],
        chunk=spec.chunk,
        checkpoint=checkpoint,
        progress=progress,
    )
    table = found.table.rename(columns={"data": "log", "loss": "training_mae", "validation_loss": "mae"})
    table["last_value_mae"] = np.array([np.nanmean(np.abs(one["y"])) for one in validation])[table.log]
    table["log"] = np.array(spec.logs)[table.log]
    best = table.loc[(table.mae / table.last_value_mae).fillna(np.inf).idxmin()]
    answer = say(
        "Of {count} networks, the best is off by {error:.3g} mm one ring ahead, and the last value by {baseline:.3g} "
        "mm.",
        count=len(table),
        error=best.mae,
        baseline=best.last_value_mae,
    )
    warnings = []
    if diverged := int(table.mae.isna().sum()):
        warnings.append(say("Members that diverged, and so have no score: {count}.", count=diverged))
    return Sweep(
        name=project.name or path.name,
        simulated=project.simulated,
        answer=answer,
        warnings=tuple(warnings),
        results=table,
        best=best.to_dict(),
        members=len(table),
        inputs=[str(path.parent / name) for name in spec.logs],
    )
