"""Stored models: one safetensors file, with a description in its header. Loading runs no code."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from tbmjax.errors import InputError
from tbmjax.files import write_files
from tbmjax.site.log import Log
from tbmjax.site.output import to_json
from tbmjax.site.quantities import DEVIATIONS, family_of
from tbmjax.text import say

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


@dataclass(frozen=True)
class RangeConfig:
    """When a log ends outside what a model was fitted on.

    Attributes:
        percentiles: They bound the training range, without its spikes.
        latest_rows: How many of a log's last rows of advance are checked.
        least_width: A range counts as at least this share of its upper end wide, so that a steady channel may move.
        widths_off: A reading is far outside this many widths from the middle, which is one width beyond an end.
    """

    percentiles: tuple[float, float] = (0.5, 99.5)
    latest_rows: int = 3
    least_width: float = 0.1
    widths_off: float = 1.5


CONFIG = RangeConfig()


@dataclass(frozen=True)
class Training:
    """What a model was fitted on.

    Attributes:
        columns: For each quantity: its header and unit in the file, as "column" and "unit"; its range in the unit
            inside, as "low" and "high"; its place as "degrees", or None; and for the key, the count of "positions".
        rows: Of all logs together.
        simulated: Whether any was simulated.
    """

    columns: dict[str, dict[str, Any]]
    rows: int
    simulated: bool

    @classmethod
    def of(cls, logs: list[Log], quantities: Iterable[str]) -> Training:
        """Describe some `quantities` over all `logs`. Headers, units and places are those of the last."""
        last = logs[-1]
        described = {}
        for quantity in quantities:
            column = last.columns[quantity]
            angle = last.angles([quantity])
            readings = np.concatenate([log[quantity] for log in logs if quantity in log])
            low, high = np.nanpercentile(readings, CONFIG.percentiles).tolist()
            described[quantity] = {"column": column.header, "unit": column.unit, "low": low, "high": high}
            described[quantity]["degrees"] = None if angle is None else float(np.degrees(angle[0]))
        if "key_position" in described:
            described["key_position"]["positions"] = last.project.ring.key_positions
        return cls(described, sum(map(len, logs)), any(log.project.simulated for log in logs))

    def check(self, log: Log) -> list[str]:
        """The warnings for a `log` that ends far outside the training range, or is real where that was simulated.

        Raises:
            InputError: It has other gauges, groups or key positions, or no recent deviation or gap.
        """
        far = []
        for family in {family_of(name) for name in self.columns} & {"jack_pressure", "gap"}:
            if extra := [name for name in log.family(family) if name not in self.columns]:
                raise InputError(f"{log.name} has {extra[0]}, which the model was not fitted with. Fit a new model.")
        for quantity, known in self.columns.items():
            latest = log[quantity][log.advancing][-CONFIG.latest_rows :]
            angle = log.angles([quantity])
            if angle is not None and (
                known["degrees"] is None or not np.isclose(np.degrees(angle[0]), known["degrees"])
            ):
                raise InputError(
                    f"{log.name}: {quantity} is at another place than when the model was fitted. Fit again."
                )
            if known.get("positions") not in {None, log.project.ring.key_positions}:
                raise InputError(
                    f"{log.name}: the model was fitted with {known['positions']} key positions. Fit again."
                )
            if (quantity in DEVIATIONS or family_of(quantity) == "gap") and np.isnan(latest).all():
                raise InputError(
                    f"{log.name} has no {quantity} in its last {len(latest)} rows of advance. Enter a reading."
                )
            width = max(known["high"] - known["low"], CONFIG.least_width * abs(known["high"]))
            if np.any(np.abs(latest - (known["low"] + known["high"]) / 2) > CONFIG.widths_off * width):
                far.append(quantity)
        warnings = []
        if far:
            warnings.append(
                say("Far outside the training range: {names}. Check the units, or fit again.", names=", ".join(far))
            )
        if self.simulated and not log.project.simulated:
            warnings.append(say("The model was fitted on a simulated drive."))
        return warnings
