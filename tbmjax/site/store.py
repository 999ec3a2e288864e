"""Stored models: one safetensors file, with a description in its header. Loading runs no code."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from tbmjax.errors import InputError
from tbmjax.files import write_files
from tbmjax.site.output import to_json

if TYPE_CHECKING:
    from jaxtyping import Shaped


FORMAT_VERSION = 2
_KEY = "tbmjax"


@dataclass(frozen=True)
class Stored:
    """A model's content.

    Attributes:
        job: What the model does.
        facts: Its description, as JSON holds it.
        arrays: Its numbers, by name.
        format: The format of the file that it was read from, so that a job can migrate an earlier one.
    """

    job: str
    facts: dict[str, Any]
    arrays: dict[str, Shaped[np.ndarray, ...]]
    format: int = FORMAT_VERSION

    def under(self, prefix: str) -> dict[str, Shaped[np.ndarray, ...]]:
        """The arrays that `nested` put under a `prefix`, by their own names."""
        return {name[len(prefix) + 1 :]: array for name, array in self.arrays.items() if name.startswith(f"{prefix}/")}


def nested(**groups: Mapping[str, Any]) -> dict[str, Shaped[np.ndarray, ...]]:
    """The inverse of `Stored.under`."""
    return {
        f"{prefix}/{name}": np.asarray(array) for prefix, arrays in groups.items() for name, array in arrays.items()
    }


def _checksum(header: Mapping[str, Any], arrays: Mapping[str, Shaped[np.ndarray, ...]]) -> int | str:
    """Format 1 covers the arrays' bytes alone. Later ones cover the header, and the arrays' names, types and shapes."""
    names = sorted(arrays)
    content = b"".join(arrays[name].tobytes() for name in names)
    if header["format"] == 1:
        return zlib.crc32(content)
    described = {key: value for key, value in header.items() if key != "checksum"}
    layout = [(name, arrays[name].dtype.name, arrays[name].shape) for name in names]
    return hashlib.sha256(json.dumps([described, layout]).encode() + content).hexdigest()


def check_replaceable(path: str | Path, job: str) -> None:
    """Only a stored model of the same `job` may be written over.

    Raises:
        InputError: Anything else is at `path`.
    """
    if not (Path(path).is_dir() or (Path(path).exists() and Path(path).stat().st_size)):
        return
    try:
        found = read_stored(path).job
    except InputError:
        raise InputError(f"{path} exists and is no model of this tbmjax. Move it, or choose another name.") from None
    if found != job:
        raise InputError(f"{path} holds a model for {found}, which one for {job} may not replace. Choose another name.")


def write_stored(path: str | Path, stored: Stored) -> None:
    """Write the model `stored` to `path` in the current format, whole or not at all.

    Raises:
        InputError: Something else is there, or the place cannot be written.
    """
    check_replaceable(path, stored.job)
    arrays = {name: np.array(array, order="C") for name, array in stored.arrays.items()}
    header = json.loads(to_json({"format": FORMAT_VERSION, "job": stored.job, "facts": stored.facts}))
    header["checksum"] = _checksum(header, arrays)
    write_files({Path(path): safetensors.numpy.save(arrays, {_KEY: to_json(header)})})


def read_stored(path: str | Path) -> Stored:
    """A model's content, from a file at `path` of this format or an earlier one.

    Raises:
        InputError: The file is no model, is damaged, or is of a later format.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}. Check the path.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer = header["format"] > FORMAT_VERSION
        if not newer and _checksum(header, arrays) == header["checksum"]:
            return Stored(header["job"], header["facts"], arrays, header["format"])
    except (SafetensorError, KeyError, TypeError, ValueError, OSError, RecursionError):
        newer = False
    if newer:
        raise InputError(
            f"{path} is from a newer tbmjax (format {header['format']}; this one reads up to {FORMAT_VERSION}). "
            "Upgrade tbmjax."
        )
    raise damaged(path)


def damaged(path: str | Path) -> InputError:
    """The error for a file at `path` that is no sound model."""
    return InputError(f"{path} is not a tbmjax model, or it is cut off or damaged. Copy it again, or fit a new one.")
