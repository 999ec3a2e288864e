"""The options that commands share, and what they do with them."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import tbmjax
from tbmjax.cli import terminal


class LanguageName(StrEnum):
    en = "en"
    zh = "zh"


ENGLISH = LanguageName.en
Log = Annotated[
    list[Path],
    Argument(
        help="A CSV, Excel or Parquet file, or a folder with one for each ring. Several are joined by ring or time.",
        show_default=False,
    ),
]
Logs = Annotated[
    list[Path],
    Argument(
        help="One drive or several; the last is the one in hand. A file with other quantities joins the one before.",
        show_default=False,
    ),
]
Project = Annotated[Path | None, Option("--project", help="The project file. Known headers need none.")]
Out = Annotated[Path, Option("--out", help="The folder for the report and the tables.")]
MaybeOut = Annotated[Path | None, Option("--out", help="A folder for a report.")]
Model = Annotated[Path | None, Option("--model", help="A stored model; without one, it fits on the log.")]
NewModel = Annotated[Path, Option("--model", help="The file to store the model in.")]
Method = Annotated[str, Option("--method", help="tbmjax, or paper.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Methods = Annotated[list[str] | None, Option(help="tbmjax, paper, another of the docs' or all; repeat it for more.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Language = Annotated[LanguageName, Option("--language", help="Of the report.")]
Signals = Annotated[
    list[str] | None, Option("--signal", help="A header to watch row by row instead of the energy; repeat it for more.")
]


def new_app(summary: str) -> Typer:
    """A group of commands, with plain help and no tracebacks of its own."""
    return Typer(
        help=summary, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def read(paths: list[Path] | list[list[Path]], project: Path | None, out: Path | None = None) -> list[Any]:
    """A log for each drive in `Logs`, or for each `Log` in a list of them.

    A folder that cannot take the report is refused before any work is done.
    """
    if out is not None:
        tbmjax.site.check_outputs(out, ["report.html", "metrics.json"], [*paths, project])
    known = tbmjax.read_project(project)
    if files := [path for path in paths if isinstance(path, Path)]:
        return tbmjax.site.read_drives(files, known)
    return [tbmjax.read_log(parts, known) for parts in paths]


def load(path: Path | None, job: str) -> Any:
    """The `job`'s model that is stored at `path`; None without a path."""
    return path and tbmjax.load_model(path, job)


def finish(
    result: Any, out: Path | None, language: str, inputs: list[Any], as_json: bool = False, sheet: Any = None
) -> None:
    """Write the report if there is a folder for it, as the ring `sheet` if one is given; then show the result."""
    written = tbmjax.report.write(out, result, language=language, inputs=inputs, sheet=sheet) if out else []
    terminal.show(result, as_json)
    if written:
        terminal.line(f"Wrote {', '.join(map(str, written))}", error=as_json)


def store(model: Any, path: Path) -> None:
    """Store a `model`, and say where."""
    model.save(path)
    terminal.line(f"Wrote {path}")
