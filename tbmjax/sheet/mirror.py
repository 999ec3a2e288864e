"""Private copies of files that another program is writing, so that a log is read whole and never held open."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tbmjax.site import is_table

_NOT_TEXT = (".gz", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods")


class Stamp(NamedTuple):
    """What changes when a file does: its size [bytes], when it was `modified` [s since 1970], and its identity."""

    size: int
    modified: float
    inode: int


def stamps_of(sources: Sequence[Path]) -> dict[Path, Stamp]:
    """The stamp of each file, and of each table in a folder. Raises an `OSError` if one is not there."""
    stamps = {}
    for source in sources:
        for path in filter(is_table, source.iterdir()) if source.is_dir() else [source]:
            status = path.stat()
            stamps[path] = Stamp(status.st_size, status.st_mtime, status.st_ino)
    return stamps


def whole_lines(text: bytes) -> bytes:
    """The `text` up to its last line end."""
    end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
    if text.startswith(codecs.BOM_UTF16_LE):
        end += end % 2
    return text[:end]


class Mirror:
    """Copies of a log's `sources`, files or folders, under their own names in a `folder` that is ours alone.

    Attributes:
        copies: What to read in place of the sources.
        unfinished: The files whose last line has no line end.
        cut_short: Those of them that have only been added to since they did end one. Their last line is half written.
        changed: The names of the copies that were written or removed. Whoever acts on them clears it.
    """

    def __init__(self, sources: Sequence[Path], folder: Path) -> None:
        self._copy_of = {source: folder / str(index) / source.resolve().name for index, source in enumerate(sources)}
        self._stamps: dict[Path, Stamp] = {}
        self.copies = list(self._copy_of.values())
        self.unfinished: set[Path] = set()
        self.changed: set[str] = set()
        self._ending_lines: set[Path] = set()
        self._waiting: set[Path] = set()  # for the rest of a last line, which the copy lacks meanwhile

    @property
    def cut_short(self) -> set[Path]:
        return self.unfinished & self._ending_lines

    def _place(self, path: Path) -> Path:
        return self._copy_of.get(path) or self._copy_of[path.parent] / path.name

    def update(self, stamps: dict[Path, Stamp], *, only_whole_lines: bool) -> None:
        """Bring the copies in line with the files that have these `stamps`.

        Args:
            stamps: From `stamps_of`.
            only_whole_lines: Whether a file that has changed is still to be copied only up to its last line end.

        Raises:
            OSError: If a file is locked.
        """
        for path in self._stamps.keys() - stamps.keys():
            self._place(path).unlink()
            self.changed.add(path.name)
            self.unfinished.discard(path)
            self._ending_lines.discard(path)
            del self._stamps[path]
        for path, stamp in stamps.items():
            if self._stamps.get(path) == stamp and (only_whole_lines or path not in self._waiting):
                continue
            content = path.read_bytes()
            finished = content if path.suffix.lower() in _NOT_TEXT else whole_lines(content)
            copy = self._place(path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if content and content == finished:
                self._ending_lines.add(path)
            elif path in self._ending_lines and not content.startswith(copy.read_bytes()):
                self._ending_lines.discard(path)  # another program has saved over it
            copy.write_bytes(finished if only_whole_lines or path in self._ending_lines else content)
            self.changed.add(path.name)
            self.unfinished.discard(path)
            self._waiting.discard(path)
            if len(finished) < len(content):
                self.unfinished.add(path)
                if only_whole_lines:
                    self._waiting.add(path)
            self._stamps[path] = stamp

    def with_real_paths(self, message: str) -> str:
        """A `message` about the copies, as one about the sources."""
        for source, copy in self._copy_of.items():
            if os.fspath(copy) in message:  # Any other stays a sentence that can be translated.
                message = message.replace(os.fspath(copy), os.fspath(source))
        return message
