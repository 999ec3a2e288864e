"""Open a stored model of any job."""

from importlib import import_module
from pathlib import Path
from typing import Any

from tbmjax.errors import InputError
from tbmjax.site import store

_MODELS = {"posture": "PostureModel", "clearance": "ClearanceModel", "jacking": "JackingModel", "anomaly": "Detector"}


def load_model(path: str | Path, job: str | None = None) -> Any:
    """Open a model that its `save` wrote, in this release or an earlier one.

    Args:
        path: The file.
        job: "posture", "clearance", "jacking" or "anomaly", to refuse a model of any other.

    Returns:
        The model, as that job's `fit` gives it.

    Raises:
        InputError: The file is missing, damaged, of a later release or of another job.
    """
    stored = store.read_stored(path)
    if stored.job not in _MODELS or job not in {None, stored.job}:
        raise InputError(f"{path} is a model for {stored.job!r}, not for {job or 'a known job'}. Give another file.")
    kind = getattr(import_module(f"tbmjax.{stored.job}"), _MODELS[stored.job])
    try:
        return kind.restore(stored)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        # The checksum of format 1 does not cover the description, so an edit there shows only here.
        if stored.format > 1 or isinstance(error, InputError):
            raise
        raise store.damaged(path) from error
