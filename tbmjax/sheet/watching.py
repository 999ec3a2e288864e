"""Follow a log that grows, and say when its ring sheet has changed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from tbmjax import site
from tbmjax.errors import InputError, SolveError
from tbmjax.sheet.freshness import Freshness
from tbmjax.sheet.making import SheetMaker
from tbmjax.sheet.mirror import Mirror, Stamp, stamps_of
from tbmjax.sheet.packing import PackedFolder
from tbmjax.sheet.results import RingSheet
from tbmjax.text import say


@dataclass(frozen=True)
class WatchConfig:
    """How long a watcher waits, in seconds.

    Attributes:
        stale: Without a new row, until the sheet is marked as old. A ring takes one to two hours.
        saving: For a file that has shrunk or cannot be read, since a spreadsheet may be saving it.
        line_end: For the rest of a last line, until the sheet warns of it. The line is then read as it is, since some
            programs end none, unless the program that adds to the file has been seen to end its lines.
        retry: Between attempts at a file that is locked.
    """

    stale: float = 3 * 3600.0
    saving: float = 1.0
    line_end: float = 10.0
    retry: float = 1.0


class Watcher:
    """Gives the sheet of a log whenever that sheet changes. Use it in a `with` block, and call `poll` again and again.

    Each sheet is what `sheet.make` gives for the files as they then are, so a restart changes nothing.

    Args:
        sources: A file or a folder, or several that are joined as by `read_log`.
        project: The project file, which is read again when it changes.
        config: How long it waits.
        memory: A file in which to keep how far the log has got and since when, so that a restart knows a stale log.
    """

    def __init__(
        self,
        sources: str | Path | Sequence[str | Path],
        project: str | Path | None = None,
        config: WatchConfig | None = None,
        memory: str | Path | None = None,
    ) -> None:
        self._sources = [Path(sources)] if isinstance(sources, str | Path) else list(map(Path, sources))
        self._project_file = None if project is None else Path(project)
        self._config = config or WatchConfig()
        self._folder = TemporaryDirectory(prefix="tbmjax-watch-")
        self._mirror = Mirror(self._sources, Path(self._folder.name))
        self._packed: PackedFolder | None = None
        if len(self._sources) == 1 and self._sources[0].is_dir():
            [copy] = self._mirror.copies
            self._packed = PackedFolder(copy, view=Path(self._folder.name) / "packed" / copy.name)
        self._maker = SheetMaker()
        self._project = site.Project()
        self._project_stamps: dict[Path, Stamp] = {}
        self._source_stamps: dict[Path, Stamp] = {}  # when they were last looked at
        self._stamps: dict[Path, Stamp] | None = None  # those, and the project's
        self._changed = 0.0  # when those last differed
        self._due: float | None = 0.0  # when to read next; None until the files change
        self._size_read = 0  # of the files [bytes], when they were last read
        self._memory = None if memory is None else Path(memory)
        self._freshness = None if self._memory is None else Freshness.recalled(self._memory)
        self._has_read = False
        self._failing_since: float | None = None
        self._sheet: RingSheet | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._folder.cleanup()

    def poll(self, now: float | None = None) -> RingSheet | None:
        """Look at the files once. Gives the new sheet, or None if the last one still holds.

        Args:
            now: The time [s since 1970]; by default the clock's.
        """
        now = time.time() if now is None else now
        earlier = self._sheet
        self._notice_changes(now)
        if self._due is not None and now >= self._due:
            self._sheet = self._read(now) or self._sheet
        since = self._freshness.since if self._freshness else now
        if self._sheet and self._sheet.status == "current" and now - since > self._config.stale:
            self._sheet = _stale(self._sheet, since)
        return None if self._sheet is earlier else self._sheet

    def _project_files(self) -> list[Path]:
        named = (self._project_file, self._project.alignment.file, self._project.ground.file)
        return [Path(name) for name in named if name and Path(name).exists()]

    def _notice_changes(self, now: float) -> None:
        try:
            self._source_stamps = stamps_of(self._sources)
            stamps = self._source_stamps | stamps_of(self._project_files())
        except OSError:
            self._source_stamps = {}
            stamps = {}
        if stamps == self._stamps:
            return
        self._due = now + self._config.saving if _size(stamps) < self._size_read else now
        self._changed = now
        self._stamps = stamps

    def _read(self, now: float) -> RingSheet | None:
        """The sheet of the files as they are; None while they may be in the middle of being saved."""
        self._due = None
        self._size_read = _size(self._stamps or {})
        try:
            return self._current(now)
        except OSError as error:
            self._due = now + self._config.retry
            name = Path(error.filename or self._sources[0]).name
            cause = say("{file} is missing, or another program has locked it.", file=name)
        except (InputError, SolveError) as error:
            cause = self._mirror.with_real_paths(error.args[0])
        self._failing_since = self._failing_since or self._changed
        if now < (patience := self._failing_since + self._config.saving):
            self._due = patience
            return None
        sheet = self._unreadable(cause)
        return None if self._sheet and self._sheet.warnings == sheet.warnings else sheet

    def _current(self, now: float) -> RingSheet:
        self._read_project()
        stamps = self._source_stamps or stamps_of(self._sources)  # Without any, this raises the cause.
        line_end_due = self._changed + self._config.line_end
        self._mirror.update(stamps, only_whole_lines=now < line_end_due)
        if self._mirror.unfinished and now < line_end_due:
            self._due = line_end_due
        log = self._read_copies()
        sheet = self._maker.make(log)
        self._failing_since = None
        warnings = self._follow(Freshness.of(log, written=max(stamp.modified for stamp in stamps.values())), now)
        if self._mirror.cut_short and now >= line_end_due:
            warnings.append(say("The log's last row has no line end. It may be half written, so it is left out."))
        elif self._mirror.unfinished and now >= line_end_due:
            warnings.append(say("The log's last row has no line end. Check that its last value is whole."))
        return replace(sheet, warnings=(*warnings, *sheet.warnings))

    def _read_copies(self) -> site.Log:
        changed = set(self._mirror.changed)
        self._mirror.changed.clear()
        if self._packed is None:
            return site.read_log(self._mirror.copies, self._project)
        return self._packed.read(self._project, changed)

    def _follow(self, found: Freshness, now: float) -> list[str]:
        """Note how far the log has got. Gives a warning if it has lost rings, as when an older export replaces it."""
        earlier = self._freshness
        self._freshness = found.after(earlier, came=now if self._has_read else None)
        self._has_read = True
        if self._memory is not None and self._freshness != earlier:
            self._freshness.keep(self._memory)
        if earlier is None or earlier.log_name != found.log_name:
            return []
        if earlier.next_ring is None or found.next_ring is None or found.next_ring >= earlier.next_ring:
            return []
        sentence = say(
            "The log has gone back from ring {earlier:.0f} to ring {ring:.0f}. Check that it is the latest export.",
            earlier=earlier.next_ring - 1,
            ring=found.next_ring - 1,
        )
        return [sentence]

    def _read_project(self) -> None:
        self._project = site.read_project(self._project_file)
        stamps = stamps_of(self._project_files())
        if stamps != self._project_stamps:
            self._maker = SheetMaker()
            self._project_stamps = stamps

    def _unreadable(self, cause: str) -> RingSheet:
        log_name = " + ".join(source.resolve().name for source in self._sources)
        return RingSheet(
            name=self._project.name or log_name,
            simulated=self._project.simulated,
            status="unreadable",
            answer=say("The log cannot be read, so there is no advice. This page carries on once it can be."),
            warnings=(cause,),
            log_name=log_name,
        )


def _size(stamps: dict[Path, Stamp]) -> int:
    return sum(stamp.size for stamp in stamps.values())


def _stale(sheet: RingSheet, since: float) -> RingSheet:
    warning = say(
        "The log is stale: it has had no new row since {time}. Check that this sheet is still for the ring in hand.",
        time=time.strftime("%Y-%m-%d %H:%M", time.localtime(since)),
    )
    return replace(sheet, status="stale", warnings=(warning, *sheet.warnings))
