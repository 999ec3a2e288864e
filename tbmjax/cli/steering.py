"""The commands of the posture and the clearance jobs."""

from typing import Annotated, Any

from typer import Option, Typer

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
    Method,
    Methods,
    Model,
    NewModel,
    Project,
    Seed,
)
from tbmjax.cli.terminal import line, progress_bar, refusing
from tbmjax.errors import InputError

At = Annotated[int | None, Option("--at", help="Answer as of this ring, with no later one known.")]
Goal = Annotated[str, Option(help="closest to the line, the fewest adjustments within the limit, or balanced.")]


def _settings(entries: list[str]) -> dict[str, list[float]]:
    """Each quantity that `--set` gives, with its value in each ring."""
    settings = {}
    for entry in entries:
        quantity, _, values = entry.partition("=")
        try:
            settings[quantity.strip()] = [float(value) for value in values.split("/")]
        except ValueError:
            raise InputError(
                f"--set takes QUANTITY=VALUE, such as jack_pressure_A=120.5 or key_position=3/11, not {entry!r}."
            ) from None
    return settings


def _sheet_around(advice: Any, log: Any, at: int | None) -> Any:
    """The ring sheet of some `advice`, with the other jobs that the log can serve as of the same ring."""
    return tbmjax.sheet.make(tbmjax.site.up_to_ring(log, at), advice)


def _job(job: str, summary: str, usual_horizons: str) -> Typer:
    app = given.new_app(summary)

    @app.command()
    @refusing
    def evaluate(
        logs: Logs,
        project: Project = None,
        out: MaybeOut = None,
        start: Annotated[int | None, Option(help="The first data row to score; by default the last 20%.")] = None,
        horizon: Annotated[
            list[float] | None,
            Option(help=f"Rings ahead, by default {usual_horizons}; repeat it for more. 0 is a nowcast."),
        ] = None,
        method: Methods = None,
        given_settings: Annotated[
            bool, Option("--given-settings", help="Score the what-if with the logged pressures, not the forecast.")
        ] = False,
        json: Json = False,
        seed: Seed = 0,
        language: Language = ENGLISH,
    ) -> None:
        """Walk forward through the last log, and score the forecasts beside the last value."""
        read = given.read(logs, project, out)
        chosen = {"horizons": horizon} if horizon else {}
        with progress_bar() as progress:
            result = getattr(tbmjax, job).evaluate(
                read,
                start=start,
                methods=method or "tbmjax",
                given_settings=given_settings,
                seed=seed,
                progress=progress,
                **chosen,
            )
        given.finish(result, out, language, [*logs, project], json)

    @app.command()
    @refusing
    def fit(
        logs: Logs,
        model: NewModel,
        project: Project = None,
        calibrate: Annotated[
            bool, Option("--calibrate", help="Calibrate the engine first, to sharpen the prior.")
        ] = False,
        seed: Seed = 0,
    ) -> None:
        """Fit a model and store it."""
        read = given.read(logs, project)
        calibration = tbmjax.posture.calibrate(read[-1], seed=seed) if calibrate else None
        if calibration:
            line(calibration.answer)
        given.store(getattr(tbmjax, job).fit(read, seed=seed, calibration=calibration), model)

    @app.command()
    @refusing
    def predict(
        log: Log,
        project: Project = None,
        model: Model = None,
        at: At = None,
        hold: Annotated[bool, Option("--hold", help="What if the last ring's pressures are held?")] = False,
        setting: Annotated[
            list[str] | None,
            Option(
                "--set", help="QUANTITY=VALUE to try, in the log's unit; VALUE/VALUE for successive rings. Repeat it."
            ),
        ] = None,
        json: Json = False,
        out: MaybeOut = None,
        language: Language = ENGLISH,
    ) -> None:
        """Forecast beyond the log's end as this crew usually steers, or under settings of your own."""
        settings = _settings(setting or [])
        keys = {"keys": settings.pop("key_position")} if job == "clearance" and "key_position" in settings else {}
        result = getattr(tbmjax, job).predict(
            given.read([log], project, out)[0],
            given.load(model, job),
            settings=settings or ("held" if hold else None),
            at=at,
            **keys,
        )
        given.finish(result, out, language, [log, project, model], json)

    add_explain(app, job)
    return app


posture = _job("posture", "Forecast the deviations, and steer back to the line.", "1 and 5")
clearance = _job("clearance", "Forecast the tail gaps, and choose the keys.", "1")


@posture.command("advise")
@refusing
def advise_posture(
    log: Log,
    project: Project = None,
    model: Model = None,
    goal: Goal = "closest",
    method: Method = "tbmjax",
    at: At = None,
    json: Json = False,
    out: MaybeOut = None,
    language: Language = ENGLISH,
) -> None:
    """Advise the next ring's jack pressures, at the same total thrust."""
    read = given.read([log], project, out)[0]
    result = tbmjax.posture.advise(read, given.load(model, "posture"), goal=goal, method=method, at=at)
    sheet = _sheet_around(result, read, at) if out else None
    given.finish(result, out, language, [log, project, model], json, sheet)


@posture.command()
@refusing
def replay(
    log: Log,
    project: Project = None,
    model: Model = None,
    goal: Annotated[str, Option(help="closest or fewest.")] = "closest",
    start: Annotated[
        int | None, Option(help="The data row from which advice steers; by default after a fifth.")
    ] = None,
    json: Json = False,
    out: MaybeOut = None,
    language: Language = ENGLISH,
) -> None:
    """Estimate how the drive would have gone under advice."""
    read = given.read([log], project, out)[0]
    result = tbmjax.posture.replay(read, given.load(model, "posture"), goal=goal, start=start)
    given.finish(result, out, language, [log, project, model], json)


@clearance.command("advise")
@refusing
def advise_clearance(
    log: Log,
    project: Project = None,
    model: Model = None,
    method: Method = "tbmjax",
    at: At = None,
    json: Json = False,
    out: MaybeOut = None,
    language: Language = ENGLISH,
) -> None:
    """Advise the next key together with the jack pressures."""
    read = given.read([log], project, out)[0]
    result = tbmjax.clearance.advise(read, given.load(model, "clearance"), method=method, at=at)
    sheet = _sheet_around(result, read, at) if out and method == "tbmjax" else None
    given.finish(result, out, language, [log, project, model], json, sheet)
