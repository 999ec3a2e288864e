"""The top-level commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import tbmjax
from tbmjax.cli import options as given
from tbmjax.cli import steering, terminal, watching
from tbmjax.cli.anomaly import app as anomaly_app
from tbmjax.cli.jacking import app as jacking_app
from tbmjax.cli.options import ENGLISH, Json, Language, Log, MaybeOut, Out, Project, Seed
from tbmjax.cli.terminal import progress_bar, refusing

_MOST_NAMES = 8  # of columns in a line
SensorFaults = Annotated[
    list[str] | None,
    Option(
        help="KIND:QUANTITY[:START[:STOP]] to plant, such as dead:speed; repeat it for more. The kinds are dead, "
        "frozen, blank, mistyped, unit, flipped, flickering and missing. START and STOP are shares of the rows."
    ),
]
app = given.new_app("A differentiable physics engine for shield tunnelling and pipe jacking.")
simulate = given.new_app("Write a simulated drive as a site's files.")
app.add_typer(simulate, name="simulate")
app.add_typer(steering.posture, name="posture")
app.add_typer(steering.clearance, name="clearance")
app.add_typer(jacking_app, name="jacking")
app.add_typer(anomaly_app, name="anomaly")
app.command()(watching.watch)


@app.command()
@refusing
def demo(out: Out = Path("out"), json: Json = False, seed: Seed = 0, language: Language = ENGLISH) -> None:
    """Simulate a drive, fit, forecast, advise and write its ring sheet."""
    from tbmjax.demo import run_demo

    with progress_bar(always=True) as progress:
        sheet, results = run_demo(seed, progress)
        written = tbmjax.report.write(out, *results, language=language, sheet=sheet)
        progress("Done", 1, 1)
    for result in results[:1] if json else results[:2]:
        terminal.show(result, json)
    terminal.line(f"Open {written[0]}", error=json)


@simulate.command()
@refusing
def shield(
    out: Out,
    seed: Seed = 0,
    machine: Annotated[str, Option(help="epb or slurry.")] = "epb",
    rings: Annotated[int, Option(help="From 455 on, a drive has an event of each kind.")] = 640,
    radius: Annotated[float | None, Option(min=150, help="Of the tighter curve, in m.")] = None,
    gauge: Annotated[
        list[int] | None, Option(help="Degrees from the crown, in steps of 45; repeat it for more.")
    ] = None,
    articulated: Annotated[bool, Option("--articulated", help="Give the machine a joint and a copy cutter.")] = False,
    sensor_fault: SensorFaults = None,
    json: Json = False,
    language: Language = ENGLISH,
) -> None:
    """rings.csv, stream.csv, events.csv and project.toml of a shield under its crew."""
    chosen: dict[str, Any] = {"gauges": tuple(gauge)} if gauge else {}
    drive = tbmjax.simulate.shield(
        seed, machine, rings, radius=radius, articulated=articulated, sensor_faults=sensor_fault or (), **chosen
    )
    given.finish(drive, out, language, [], json)


@simulate.command()
@refusing
def jacking(
    out: Out, seed: Seed = 0, sensor_fault: SensorFaults = None, json: Json = False, language: Language = ENGLISH
) -> None:
    """drive-1.csv to drive-3.csv and project.toml."""
    given.finish(tbmjax.simulate.jacking(seed, sensor_faults=sensor_fault or ()), out, language, [], json)


@app.command()
@refusing
def calibrate(
    log: Log,
    project: Project = None,
    out: MaybeOut = None,
    json: Json = False,
    seed: Seed = 0,
    language: Language = ENGLISH,
) -> None:
    """Fit the engine's ground and machine parameters to a log."""
    given.finish(
        tbmjax.posture.calibrate(given.read([log], project, out)[0], seed=seed), out, language, [log, project], json
    )


@app.command()
@refusing
def forecast(
    log: Log,
    target: Annotated[str, Option(help="The header of the column to forecast, or the name of its quantity.")],
    known: Annotated[
        list[str] | None, Option("--given", help="A column that is known ahead, such as a setting; repeat it for more.")
    ] = None,
    horizon: Annotated[list[int] | None, Option(help="Rows ahead, by default 1 and 5; repeat it for more.")] = None,
    start: Annotated[int | None, Option(help="The first data row to score; by default the last 20%.")] = None,
    method: Annotated[list[str] | None, Option(help="What to score: tbmjax, lightgbm or all.")] = None,
    project: Project = None,
    out: MaybeOut = None,
    json: Json = False,
    language: Language = ENGLISH,
) -> None:
    """Forecast any column, and score that forecast beside the last value."""
    read = given.read([log], project, out)[0]
    with progress_bar() as progress:
        result = tbmjax.forecast(
            read,
            target,
            given=known or (),
            horizons=horizon or (1, 5),
            start=start,
            methods=method or "tbmjax",
            progress=progress,
        )
    given.finish(result, out, language, [log, project], json)


@app.command()
@refusing
def sweep(
    file: Annotated[Path, Argument(help="The sweep file.")],
    out: Out,
    distributed: Annotated[bool, Option("--distributed", help="Join the other processes of a Slurm job.")] = False,
    coordinator: Annotated[str | None, Option(help="host:port of process 0, without Slurm.")] = None,
    processes: Annotated[int | None, Option(min=1, help="How many there are.")] = None,
    process: Annotated[int | None, Option(min=0, help="This one's index, from 0.")] = None,
    json: Json = False,
    language: Language = ENGLISH,
) -> None:
    """Train many networks as one program. Run it again to resume."""
    from tbmjax.parallel import connect

    joined = distributed or (coordinator, processes, process) != (None, None, None)
    index = connect(coordinator, processes, process) if joined else 0
    tbmjax.site.check_outputs(out, ["report.html", "metrics.json", "results.csv"], [file])
    with progress_bar() as progress:
        result = tbmjax.run_sweep(file, checkpoint=out / "checkpoint", progress=progress)
    if index == 0:
        given.finish(result, out, language, [file, *result.inputs], json)


@app.command()
@refusing
def reproduce(
    paper: Annotated[str, Argument(help="clearance, posture, anomaly or jacking.")],
    out: Out,
    logs: Annotated[
        list[Path] | None, Argument(help="Your own drive, or three for jacking. By default a site is simulated.")
    ] = None,
    project: Project = None,
    budget: Annotated[
        str,
        Option(
            help="quick takes about three minutes. full is the paper's own: up to half an hour, and for posture half a "
            "day. tiny only shows that the study runs."
        ),
    ] = "quick",
    seeds: Annotated[int | None, Option(min=1, help="How many seeds to run; by default the budget's.")] = None,
    events: Annotated[Path | None, Option(help="For anomaly, the log's true events.")] = None,
    json: Json = False,
    seed: Seed = 0,
    language: Language = ENGLISH,
) -> None:
    """Run a paper's whole study, and say which of its claims hold."""
    from tbmjax import studies

    if project and not logs:
        raise tbmjax.InputError("A project file describes your own logs. Give them too, or leave it out.")
    drives = given.read(logs or [], project, out)
    if budget == "full" and paper in studies.PAPERS:
        terminal.line(studies.cost_of(paper), error=True)
    with progress_bar(always=True) as progress:
        result = studies.reproduce(
            paper, drives, budget=budget, seed=seed, seeds=seeds, events=events, progress=progress
        )
    given.finish(result, out, language, [logs, project, events], json)


def _describe(found: Any) -> None:
    """Show an inspection. Its tables name the quantities as a project file does."""
    terminal.show(found, in_words=False)
    gaps = found.time_gaps
    terminal.line(
        f"Standstill: {found.standstill_rows:,} rows. Gaps in time: {gaps['count']}, the longest "
        f"{gaps['longest_h']:.1f} h."
    )
    if constant := found.dead_sensors:
        names = ", ".join(constant[:_MOST_NAMES]) + (", …" if len(constant) > _MOST_NAMES else "")
        terminal.line(
            f"Columns that hold one value throughout, or none: {len(constant)} ({names}). Each is a setting that was "
            "never changed, or a sensor that does not work."
        )
    for cause in found.absent.values():
        terminal.line(f"Absent: {cause}")
    for job, state in found.jobs.items():
        terminal.line(f"{job}: " + ("ready" if state["ready"] else f"needs {', '.join(state['needs'])}"))


@app.command()
@refusing
def inspect(
    log: Log,
    project: Project = None,
    json: Json = False,
    write_project: Annotated[Path | None, Option(help="Write a project file to edit; it must not exist yet.")] = None,
) -> None:
    """Show what a log holds, what is wrong with it, and which jobs it can serve."""
    found = tbmjax.inspect(log, project)
    if write_project:
        found.write_project(write_project)
    if json:
        terminal.show(found, as_json=True)
    else:
        _describe(found)


@app.command()
@refusing
def validate(
    log: Annotated[Path | None, Argument(help="A shield's log, to set beside real and simulated drives.")] = None,
    project: Project = None,
    out: MaybeOut = None,
    json: Json = False,
    language: Language = ENGLISH,
) -> None:
    """Check every equation and both engines on this device. A miss gives exit code 1."""
    logs = given.read([log] if log else [], project, out)
    with progress_bar() as progress:
        result = tbmjax.validate(*logs, progress=progress)
    given.finish(result, out, language, [log, project], json)
    raise Exit(0 if result.passed else 1)


@app.command()
@refusing
def examples(out: Out) -> None:
    """Write the example project files."""
    from importlib.resources import files

    found = {entry.name: entry.read_bytes() for entry in files("tbmjax").joinpath("examples").iterdir()}
    tbmjax.site.write_outputs(out, found)
    terminal.line(f"Wrote {', '.join(str(out / name) for name in found)}")
