"""The commands of the jacking job."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tbmjax
from tbmjax.cli import options as given
from tbmjax.cli.explaining import add_explain
from tbmjax.cli.options import (
    ENGLISH,
    Json,
    Language,
    Log,
    Logs,
    MaybeOut,
    Methods,
    Model,
    NewModel,
    Project,
    Seed,
)
from tbmjax.cli.terminal import progress_bar, refusing

app = given.new_app("Design a jacking drive, and forecast its force.")


@app.command()
@refusing
def evaluate(
    logs: Logs,
    project: Project = None,
    out: MaybeOut = None,
    start: Annotated[int | None, Option(help="The first data row to score, from 0; by default the last 20%.")] = None,
    horizon: Annotated[
        list[float] | None, Option(help="Metres ahead, by default 10 and 30; repeat it for more. 0 is a nowcast.")
    ] = None,
    method: Methods = None,
    json: Json = False,
    seed: Seed = 0,
    language: Language = ENGLISH,
) -> None:
    """Walk forward through the last log, and score the forecasts beside the last value."""
    read = given.read(logs, project, out)
    chosen = {"horizons": horizon} if horizon else {}
    with progress_bar() as progress:
        result = tbmjax.jacking.evaluate(
            read, start=start, methods=method or "tbmjax", seed=seed, progress=progress, **chosen
        )
    given.finish(result, out, language, [*logs, project], json)


@app.command()
@refusing
def fit(logs: Logs, model: NewModel, project: Project = None, seed: Seed = 0) -> None:
    """Fit a model and store it."""
    given.store(tbmjax.jacking.fit(given.read(logs, project), seed=seed), model)


@app.command()
@refusing
def predict(
    log: Log,
    project: Project = None,
    model: Model = None,
    json: Json = False,
    out: MaybeOut = None,
    language: Language = ENGLISH,
) -> None:
    """Forecast beyond the log's end, with 90% intervals."""
    result = tbmjax.jacking.predict(given.read([log], project, out)[0], given.load(model, "jacking"))
    given.finish(result, out, language, [log, project, model], json)


add_explain(app, "jacking")


@app.command()
@refusing
def design(
    project: Annotated[Path, Argument(help="The project file, with [pipe], [jacking] and [ground].")],
    out: MaybeOut = None,
    method: Annotated[str, Option(help="What to design by: tbmjax, or a published method.")] = "tbmjax",
    json: Json = False,
    seed: Seed = 0,
    language: Language = ENGLISH,
) -> None:
    """The force to design for, its limits and stations, and the published methods beside it."""
    given.finish(tbmjax.jacking.design(project, method=method, seed=seed), out, language, [project], json)
