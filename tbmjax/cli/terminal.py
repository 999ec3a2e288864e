"""What the terminal shows: results, progress and refusals. Text from a file is shown as text."""

import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Literal

import typer

import tbmjax
from tbmjax.errors import InputError, SolveError
from tbmjax.text import cell_text

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MOST_ROWS = 120
_WIDTH = 110  # characters, beyond which a table's headers are wrapped
_HEADER_WIDTH = 13  # characters of a wrapped header, with which a table of scores fits


def harmless(text: Any) -> str:
    """The `text` with its control characters spelt out, so that a file cannot steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))


def line(text: Any, *, error: bool = False) -> None:
    """Print a line, to standard output or to standard `error`."""
    typer.echo(harmless(text), err=error)


def _plain(sentence: str) -> str:
    """With names such as head_vertical in the words that a page has for them."""
    return tbmjax.report.translate(sentence, "en")


def _in_words(rows: Any, result: Any) -> Any:
    """A table of a `result` with the headers and the names that a page has."""
    units = tbmjax.report.units_of(result)
    names = rows.select_dtypes(exclude="number").map(lambda value: tbmjax.report.cell(value, "en"), na_action="ignore")
    return rows.assign(**names).rename(columns=lambda name: tbmjax.report.label((name, units.get(name, "")), "en"))


def table(rows: Any) -> None:
    """Print a DataFrame without its empty columns; nothing if it has no rows."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not len(rows):
        return
    rows = rows.dropna(axis=1, how="all")
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name, kind in rows.dtypes.items():
        justify: Literal["right", "left"] = "right" if kind.kind in "fiu" else "left"
        shown.add_column(Text(harmless(name)), justify=justify, overflow="fold", max_width=_WIDTH - 2)
    for row in rows[:_MOST_ROWS].astype(object).itertuples(index=False):
        shown.add_row(*(Text(harmless(cell_text(value))) for value in row))
    # A table that is redirected may be wider still, so that no number is broken over two lines.
    console = Console(width=None if sys.stdout.isatty() else 200)
    if console.measure(shown).maximum >= min(_WIDTH, console.width):
        for column in shown.columns:
            column.header = Text(textwrap.fill(str(column.header), _HEADER_WIDTH, break_long_words=False))
    console.print(shown)
    if len(rows) > _MOST_ROWS:
        line(f"… and {len(rows) - _MOST_ROWS} more rows.")


def print_json(value: Any) -> None:
    """Print JSON in ASCII, which any terminal can carry."""
    from tbmjax.site import to_json

    typer.echo(to_json(value, ascii_only=True))


def headline(result: Any) -> None:
    """A result's answer, and its warnings."""
    line(("Simulated: " if result.simulated else "") + _plain(result.answer))
    for warning in result.warnings:
        line(f"Warning: {_plain(warning)}")


def show(result: Any, as_json: bool = False, *, in_words: bool = True) -> None:
    """Print a `result`: its answer, warnings, tables and notes.

    Args:
        result: Any job's.
        as_json: Print only its JSON instead.
        in_words: Whether the tables' names are put in plain words.
    """
    if as_json:
        print_json(result.as_json())
        return
    headline(result)
    for rows in result.shown_tables():
        table(_in_words(rows, result) if in_words else rows)
    for note in result.notes:
        line(f"Note: {_plain(note)}")


@contextmanager
def progress_bar(always: bool = False) -> Iterator[Callable[[str, int, int], None]]:
    """It is drawn on standard error, and by default only where that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=not always, disable=not (always or console.is_terminal)) as bar:
        task = bar.add_task("Working", total=None)
        yield lambda label, done, total: bar.update(task, description=label, completed=done, total=total)


def refusing(command: Callable) -> Callable:
    """Bad input ends a command with one message and exit code 2, and a failed solve with exit code 1."""

    @wraps(command)
    def guarded(*args: Any, **options: Any) -> None:
        try:
            command(*args, **options)
        except (InputError, SolveError) as error:
            line(f"Error: {error}", error=True)
            raise typer.Exit(2 if isinstance(error, InputError) else 1) from None

    return guarded
