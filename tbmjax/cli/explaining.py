"""The command `explain`, which every job that forecasts has."""

from typer import Typer

import tbmjax
from tbmjax.cli import options as given
from tbmjax.cli.options import ENGLISH, Json, Language, Log, MaybeOut, Method, Model, Project, Seed
from tbmjax.cli.terminal import refusing
from tbmjax.errors import InputError


def add_explain(app: Typer, job: str) -> None:
    """Give the `app` of a `job`, such as "posture", its command `explain`."""

    @app.command()
    @refusing
    def explain(
        log: Log,
        project: Project = None,
        model: Model = None,
        out: MaybeOut = None,
        method: Method = "tbmjax",
        json: Json = False,
        seed: Seed = 0,
        language: Language = ENGLISH,
    ) -> None:
        """Show what drives the forecast."""
        if method != "tbmjax" and job != "clearance":
            raise InputError(f"Only the default {job} model can be explained. Leave out --method.")
        chosen = {"method": method} if job == "clearance" else {}
        read = given.read([log], project, out)[0]
        result = getattr(tbmjax, job).explain(read, given.load(model, job), seed=seed, **chosen)
        given.finish(result, out, language, [log, project, model], json)
