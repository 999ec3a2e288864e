"""Run the manual's examples. `make pictures` writes what they print and draw back into the pages.

An `output` block right after an example holds what that printed. A picture in `pictures/` right after either shows the
report that the example's last command wrote, or the last object of a Python example that can plot itself.
"""

import contextlib
import io
import re
import shlex
import subprocess
import tempfile
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from typer.testing import CliRunner

import tbmjax
from tbmjax.cli.commands import app

ROOT = Path(__file__).parents[1]
# The posture guide comes first, since it simulates the site that the others read.
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"), key=lambda page: (page.stem != "posture", page))]
_EXAMPLE = re.compile(
    r"```(?P<language>python|sh|toml)\n(?P<code>.*?)```\n"
    r"(?:\n```output\n(?P<output>.*?)```\n)?"
    r"(?:\n!\[[^\]]*\]\((?P<picture>pictures/[^)]+)\))?",
    re.DOTALL,
)
_MOST_LINES = 24  # of an output that a page shows
_WINDOW = "1000,1500"  # pixels of a report's picture: enough to reach a chart under two tables
_DOTS_PER_INCH = 160  # of a plot: twice a notebook's


class Outcome(NamedTuple):
    """What an example `printed`, and what a picture of it `shows`: a report's path, an object with `plot`, or None."""

    printed: str
    shows: Any = None


def _run_python(code: str) -> Outcome:
    names: dict[str, Any] = {}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    plotting = [value for value in names.values() if hasattr(type(value), "_repr_png_")]
    return Outcome(printed.getvalue(), plotting[-1] if plotting else None)


def _run_commands(code: str) -> Outcome:
    """The outcome of the last of the lines that call tbmjax."""
    outcome = Outcome("")
    for line in code.splitlines():
        if not line.startswith("tbmjax"):
            continue
        words = shlex.split(line, comments=True)[1:]
        result = CliRunner().invoke(app, words, catch_exceptions=False, env={"COLUMNS": "110"})
        if result.exit_code:
            raise RuntimeError(f"{line} failed: {result.output}")
        report = Path(words[words.index("--out") + 1], "report.html").resolve() if "--out" in words else None
        outcome = Outcome(result.stdout, report)
    return outcome


def run(language: str, code: str) -> Outcome:
    """Run one example in the current folder. A project file is read, and saved if its first line is `# NAME.toml`."""
    if language == "toml":
        tbmjax.read_project(tomllib.loads(code))
        if named := re.match(r"# (\w+\.toml)\n", code):
            Path(named[1]).write_text(code, "utf-8")
        return Outcome("")
    return _run_python(code) if language == "python" else _run_commands(code)


def examples_of(page: Path) -> list[re.Match]:
    """Each example, with the groups language, code, output and picture."""
    return list(_EXAMPLE.finditer(page.read_text("utf-8")))


def _draw(shown: Any, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    if isinstance(shown, Path):
        options = [
            "--headless",
            "--no-sandbox",
            "--hide-scrollbars",
            f"--window-size={_WINDOW}",
        ]
        subprocess.run(["chromium", *options, f"--screenshot={path}", shown.as_uri()], check=True, capture_output=True)
    else:
        shown.plot().savefig(path, dpi=_DOTS_PER_INCH)


def _shortened(printed: str) -> str:
    lines = [line.rstrip() for line in printed.strip("\n").splitlines()]
    if len(lines) > _MOST_LINES:
        lines = [*lines[:_MOST_LINES], "…"]
    return "\n".join(lines) + "\n"


def refresh(page: Path) -> None:
    """Run a page's examples, and renew its outputs and pictures."""
    text = page.read_text("utf-8")
    parts = []
    place = 0
    for example in examples_of(page):
        outcome = run(example["language"], example["code"])
        if example["picture"]:
            _draw(outcome.shows, page.parent / example["picture"])
        if example["output"] is not None:
            parts += [text[place : example.start("output")], _shortened(outcome.printed)]
            place = example.end("output")
    page.write_text("".join([*parts, text[place:]]), "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for each in PAGES:
            refresh(each)
