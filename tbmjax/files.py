"""Whole files or none."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tbmjax.errors import InputError


def write_files(files: Mapping[Path, bytes]) -> None:
    """Write some `files`, given as their contents by their paths in one folder.

    Every file is written in full beside its place before any takes it.

    Raises:
        InputError: The folder cannot be written.
    """
    try:
        folder = next(iter(files)).parent
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tbmjax-", dir=folder) as staging:
            for path, content in files.items():
                with (Path(staging) / path.name).open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
            for path in files:
                (Path(staging) / path.name).replace(path)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written ({error.strerror}). Free some space or choose another place."
        ) from None
