"""Writing that loses nothing: whole files or none, and never over an input or a stranger's file."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tbmjax.errors import InputError
from tbmjax.files import write_files

MANIFEST = ".tbmjax-outputs.json"
_KEPT = "/simulation"  # the manifest's list of a simulation's files, under a key that no file can have
Content: TypeAlias = bytes | str | dict | pd.DataFrame


def _plain(value: Any) -> Any:
    """A value in JSON's own types, with None for NaN."""
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def to_json(value: Any, ascii_only: bool = False) -> str:
    """A `value` as JSON: tables as lists of rows, and NaN as null. With `ascii_only`, other signs are escaped."""
    return json.dumps(_plain(value), indent=2, ensure_ascii=ascii_only)


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _encoded(content: Content) -> bytes:
    if isinstance(content, pd.DataFrame):
        texts = {name: column.map(_as_text) for name, column in content.items() if column.dtype.kind in "OTU"}
        content = content.assign(**texts).rename(columns=_as_text).to_csv(index=False, lineterminator="\n")
    elif isinstance(content, dict):
        content = to_json(content) + "\n"
    return content.encode() if isinstance(content, str) else content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _manifest(folder: Path) -> dict[str, list[str]]:
    """The digests of what was written to a folder, by file name."""
    try:
        return {name: list(digests) for name, digests in json.loads((folder / MANIFEST).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return {}


def check_outputs(
    folder: Path, names: Iterable[str], inputs: Iterable[Any] = (), *, simulated: bool = False
) -> dict[str, list[str]]:
    """Refuse if a name is taken by an input, or by anything but an unchanged output.

    Args:
        folder: Where the files are to go.
        names: What they are to be called.
        inputs: The paths that were read, or lists of them. Anything else is passed over.
        simulated: Whether they hold a simulated drive. Only then may they replace another's files.

    Returns:
        The digests of the files that would be replaced.

    Raises:
        InputError: It names the file that is in the way.
    """
    paths: list[Any] = []
    for entry in inputs:
        paths += entry if isinstance(entry, list | tuple) else [entry]
    sources = {Path(path).resolve() for path in paths if isinstance(path, str | Path)}
    if folder.resolve() in sources or folder.is_file():
        raise InputError(f"{folder} is an input or a file. Choose a folder of its own for the output.")
    written = _manifest(folder)
    present = {}
    for path in (folder / name for name in names if os.path.lexists(folder / name)):
        if path.resolve() in sources:
            raise InputError(f"{path} is an input, and the output has the same name. Choose another folder.")
        present[path.name] = [_digest(path.read_bytes()) if path.is_file() else ""]
        if present[path.name][0] not in written.get(path.name, []):
            raise InputError(
                f"{path} was not written by tbmjax, or has been edited. Move it, or choose another folder."
            )
        if path.name in written.get(_KEPT, []) and not simulated:
            raise InputError(
                f"{path} belongs to a simulated drive, which a result may not replace. Choose another folder."
            )
    return present


def write_outputs(
    folder: str | Path, files: Mapping[str, Content], inputs: Iterable[Any] = (), *, simulation: Collection[str] = ()
) -> None:
    """Write all of some files, or none.

    Args:
        folder: Where they go. It is made if need be.
        files: Each one's content by its name. A DataFrame is written as CSV, and a dict as JSON.
        inputs: The paths that were read, which are never written over.
        simulation: The names of those that are a simulated drive's, which no later result may replace.

    Raises:
        InputError: `check_outputs` refuses, or the folder cannot be written.
    """
    folder = Path(folder)
    present = check_outputs(folder, files, inputs, simulated=bool(simulation))
    contents = {name: _encoded(content) for name, content in files.items()}
    # The manifest goes first and keeps the earlier digests, so a kill between two files leaves neither a stranger.
    manifest = _manifest(folder) | {name: [_digest(data), *present.get(name, [])] for name, data in contents.items()}
    manifest[_KEPT] = sorted({*manifest.get(_KEPT, [])} - {*contents} | {*simulation})
    write_files({folder / MANIFEST: _encoded(manifest), **{folder / name: data for name, data in contents.items()}})
