"""The commands of the anomaly job."""

from pathlib import Path
from typing import Annotated

from typer import Option

import tbmjax
from tbmjax.cli import options as given
from tbmjax.cli.options import (
    ENGLISH,
    Json,
    Language,
    Log,
    Logs,
    MaybeOut,
    Method,
    NewModel,
    Project,
    Seed,
    Signals,
)
from tbmjax.cli.terminal import progress_bar, refusing

app = given.new_app("Find trouble in a machine's log, and name it.")


FalseEvents = Annotated[
    float | None,
    Option(
        help="Events in 100 rings, or in 1,000 rows of signals, that a log without faults may have; by default 0.8."
    ),
]


@app.command()
@refusing
def fit(
    logs: Logs,
    model: NewModel,
    project: Project = None,
    signal: Signals = None,
    events: Annotated[
        Path | None, Option(help="A table of start_ring, end_ring and scenario, to recognise when they recur.")
    ] = None,
    false_events: FalseEvents = None,
) -> None:
    """Store a detector that has seen these logs, to carry on as rows arrive."""
    read = given.read(logs, project)
    given.store(tbmjax.anomaly.fit(read, signals=signal or (), events=events, false_events=false_events), model)


@app.command()
@refusing
def detect(
    log: Log,
    project: Project = None,
    out: MaybeOut = None,
    model: Annotated[Path | None, Option(help="A stored detector to carry on from.")] = None,
    signal: Signals = None,
    train_rows: Annotated[int | None, Option(help="The first rows, which are taken as normal.")] = None,
    false_events: FalseEvents = None,
    method: Method = "tbmjax",
    json: Json = False,
    seed: Seed = 0,
    language: Language = ENGLISH,
) -> None:
    """Find events, ring by ring."""
    read = given.read([log], project, out)[0]
    detector = given.load(model, "anomaly")
    with progress_bar() as progress:
        result = tbmjax.anomaly.detect(
            read,
            detector,
            signals=signal or (),
            train_rows=train_rows,
            false_events=false_events,
            method=method,
            seed=seed,
            progress=progress,
        )
    given.finish(result, out, language, [log, project, model], json)
