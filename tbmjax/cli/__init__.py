"""The command line. Heavy packages load inside the commands, so that `--help` is quick."""

import atexit
import gc
import io
import os
import platform
import re
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

__all__ = ["main"]

_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([\w.-]+)'")
# Most commands spend far longer compiling than running, and these flags halve that. An unknown extra option is ignored.
_QUICK_COMPILATION = (
    "--xla_backend_optimization_level=1 --xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true"
)
_LONG_RUNNING = {"sweep", "reproduce"}


def _prepare_jax() -> None:
    """Keep compiled programs between runs. They suit only the processor that made them, so each host has its own."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tbmjax" / platform.node()
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if folder := os.environ["JAX_COMPILATION_CACHE_DIR"]:
        os.environ["TBMJAX_TRACES"] = str(Path(folder) / "traces")
    if not _LONG_RUNNING.intersection(sys.argv[1:2]):
        os.environ.setdefault("XLA_FLAGS", _QUICK_COMPILATION)
    # XLA logs a false alarm about processor features for every program that it loads from the cache.
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL", "1") == "1":  # JAX's own setting, which a parent process hands down
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # The solves here are small. Threads only wait for each other, and for far longer on a busy machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _forget_unreadable_programs() -> None:
    """Delete a cached program that JAX cannot read, as after a full disk. JAX only warns, and never replaces it."""
    show = warnings.showwarning

    def forget_or_show(message: Warning | str, *arguments: Any) -> None:
        if not (unreadable := _UNREADABLE.match(str(message))):
            return show(message, *arguments)
        for entry in Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).glob(f"{unreadable[1]}-*-cache"):
            with suppress(OSError):  # gone already, or in a folder that cannot be written
                entry.unlink()

    warnings.showwarning = forget_or_show  # type: ignore[assignment]


def main() -> None:
    _prepare_jax()
    _forget_unreadable_programs()
    for stream in (sys.stdout, sys.stderr):  # Redirected on Windows, they may have no code for a Chinese header.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Loading JAX makes a million objects and no garbage, so frequent collections, and one at exit, only cost time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from tbmjax.cli.commands import app

    sys.exit(app(prog_name="tbmjax"))
