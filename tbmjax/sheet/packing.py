"""Read a folder with a file for each ring without opening every file again: that costs about 2 ms a file."""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

from tbmjax import site
from tbmjax.errors import InputError

_KEPT_APART = 4  # latest files, which may still get rows or readings by hand
_BATCH = 16  # further files that gather before they are packed


def _order(name: str) -> str:
    """As `read_log` sorts a folder's files: 9.csv before 10.csv."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _is_same(log: site.Log, other: site.Log) -> bool:
    described = ("columns", "rows", "notes", "faulty", "absent")
    return log.raw.equals(other.raw) and all(getattr(log, name) == getattr(other, name) for name in described)


def _is_in_order(log: site.Log) -> bool:
    """Whether nothing had to be sorted, so that it does not matter where one file ends and the next begins."""
    counters = [log.raw[name].dropna() for name in ("time", "ring", "distance") if name in log.raw]
    return all(values.is_monotonic_increasing for values in (log.raw.index, *counters[:1]))


class PackedFolder:
    """A view of a `folder` in which its earlier files are one, the *pack*, with their rows under one header.

    Files are packed only if the log then reads exactly as before. So workbooks stay apart, and so do files that have
    titles, or that give their ring only by their name.

    Args:
        folder: A private copy of the log's folder.
        view: Where to keep the view. The log is called after it.
    """

    def __init__(self, folder: Path, view: Path) -> None:
        self._folder = folder
        self._view = view
        self._project: site.Project | None = None
        self._packed: list[str] = []  # names, in order
        self._pack = b""
        self._loose: set[str] = set()
        self._worth_trying = True

    def read(self, project: site.Project, changed: Collection[str]) -> site.Log:
        """What `read_log` gives for the folder, and raises what that would.

        Args:
            project: As for `read_log`.
            changed: The names of the files that were added, changed or removed since the last call.
        """
        self._loose.update(changed)
        among_packed = self._packed and any(_order(name) <= _order(self._packed[-1]) for name in changed)
        if among_packed or project != self._project:
            self._unpack()
            self._worth_trying = True
        self._project = project
        self._loose = {name for name in self._loose if (self._folder / name).exists()}
        loose = sorted(self._loose, key=_order)
        log = self._read_view(self._packed[0], self._pack, loose) if self._packed else None
        if log is None:
            self._unpack()
            loose = sorted(self._loose, key=_order)
            log = site.read_log(self._folder, project)
        if self._worth_trying and len(loose) >= _BATCH + _KEPT_APART:
            self._try_packing(loose, log)
        return log

    def _unpack(self) -> None:
        self._loose.update(self._packed)
        self._packed = []
        self._pack = b""

    def _read_view(self, pack_name: str, pack: bytes, loose: list[str]) -> site.Log | None:
        """The log of a `pack` and the `loose` files; None if only the files themselves can tell it, or its fault."""
        shutil.rmtree(self._view, ignore_errors=True)
        self._view.mkdir(parents=True)
        (self._view / pack_name).write_bytes(pack)
        for name in loose:
            shutil.copyfile(self._folder / name, self._view / name)
        try:
            log = site.read_log(self._view, self._project)
        except InputError:
            return None
        return log if _is_in_order(log) else None

    def _try_packing(self, loose: list[str], log: site.Log) -> None:
        """Add all but the latest `loose` files to the pack, if that leaves the `log` as it is."""
        names = loose[:-_KEPT_APART]
        files = [(self._folder / name).read_bytes().splitlines(keepends=True) for name in names]
        header = self._pack.splitlines(keepends=True)[:1] or files[0][:1]
        rows = [line if line.endswith((b"\n", b"\r")) else line + b"\n" for lines in files for line in lines[1:]]
        pack = (self._pack or b"".join(header)) + b"".join(rows)
        packed = [*self._packed, *names]
        found = None
        if all(lines[:1] == header for lines in files):
            found = self._read_view(packed[0], pack, loose[-_KEPT_APART:])
        self._worth_trying = found is not None and _is_same(found, log)
        if self._worth_trying:
            self._packed = packed
            self._pack = pack
            self._loose.difference_update(names)
