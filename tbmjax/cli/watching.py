"""The command that keeps a ring sheet up to date."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import tbmjax
from tbmjax.cli import terminal
from tbmjax.cli.options import ENGLISH, Language, Log, Out, Project
from tbmjax.errors import InputError

if TYPE_CHECKING:
    from tbmjax.sheet import RingSheet

_POLL = 0.1  # s between looks at the log
_RECORD = "advice.csv"
_MEMORY = ".tbmjax-watch.json"


class _Outputs:
    """The files in `out`. What cannot be written, as while a spreadsheet holds it, is tried again."""

    def __init__(self, out: Path, language: str, inputs: list) -> None:
        self._out = out
        self._language = language
        self._inputs = inputs
        self._record = tbmjax.sheet.Record(out / _RECORD)
        self._sheet: RingSheet | None = None
        self._due = 0.0

    def take(self, sheet: "RingSheet") -> None:
        """Have this sheet written by the next `write`."""
        self._sheet = sheet
        self._due = 0.0
        self._record.add(sheet)

    def write(self) -> None:
        """Write whatever is due, or raise an `InputError`. An unchanged page is renewed, to show that it is live."""
        if self._sheet is not None and time.monotonic() >= self._due:
            tbmjax.report.write(self._out, self._sheet, language=self._language, inputs=self._inputs, live=True)
            self._due = time.monotonic() + tbmjax.report.HEARTBEAT
        self._record.flush()


@terminal.refusing
def watch(
    log: Log,
    out: Out,
    project: Project = None,
    stale_hours: Annotated[
        float, Option(min=0, help="Without a new row for so long, the sheet is marked as old.")
    ] = 3.0,
    language: Language = ENGLISH,
) -> None:
    """Follow a growing log, and keep its ring sheet up to date until Ctrl+C."""
    for path in log:
        if not path.exists():
            raise InputError(f"There is no file {path}. Check the path.")
    tbmjax.read_project(project)
    tbmjax.site.check_outputs(out, ["report.html", "metrics.json"], [log, project])
    outputs = _Outputs(out, language, [log, project])
    config = tbmjax.sheet.WatchConfig(stale=3600 * stale_hours)
    terminal.line(f"Watching. Open {out / 'report.html'}, and stop with Ctrl+C.")
    # A service manager's stop is taken as Ctrl+C, so that the private copy of the log is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    trouble = ""
    with suppress(KeyboardInterrupt), tbmjax.sheet.Watcher(log, project, config, out / _MEMORY) as watcher:
        while True:
            if sheet := watcher.poll():
                outputs.take(sheet)
                terminal.headline(sheet)
            try:
                outputs.write()
                trouble = ""
            except InputError as error:
                if str(error) != trouble:
                    terminal.line(f"Warning: {error}", error=True)
                trouble = str(error)
            time.sleep(_POLL)
