"""`jit` for the jobs' own programs, whose traces the command line keeps on disk between runs.

JAX's compilation cache saves the compilation, but it must trace a function before it can look that up, and for a warm
command the tracing takes longer than all else. So where `TBMJAX_TRACES` names a folder, a function is exported once for
each kind of arguments, and later runs read that back. Without the variable, `jit` is `equinox.filter_jit`.
"""

import gzip
import hashlib
import os
import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from tbmjax.errors import InputError
from tbmjax.files import write_files


def jit(fn: Callable) -> Callable:
    """Compile `fn`. It must read nothing that can change but its arguments, and its result must be picklable."""
    plain_fn = eqx.filter_jit(fn)
    kept: dict[str, Callable[[list], Any]] = {}

    @wraps(fn)
    def call(*args: Any, **named: Any) -> Any:
        folder = os.environ.get("TBMJAX_TRACES")
        if not folder or any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((args, named))):
            return plain_fn(*args, **named)
        arguments = jax.tree.map(_outlined, (args, named))
        identity = _identity(fn, arguments)
        if identity not in kept:
            kept[identity] = _kept(Path(folder) / f"{fn.__name__}-{identity}", fn, arguments)
        return kept[identity](_arrays((args, named)))

    return call


def _outlined(leaf: Any) -> Any:
    """An array's shape and type in its place. Anything else stays."""
    if eqx.is_array(leaf):
        return jax.ShapeDtypeStruct(leaf.shape, jax.dtypes.canonicalize_dtype(leaf.dtype))
    return leaf


def _arrays(tree: Any) -> list:
    return [leaf for leaf in jax.tree.leaves(tree) if eqx.is_array(leaf)]


def _filled(outline: Any, arrays: list) -> Any:
    """A tree of `_outlined` leaves with the `arrays` put back."""
    given = iter(arrays)
    return jax.tree.map(lambda leaf: next(given) if isinstance(leaf, jax.ShapeDtypeStruct) else leaf, outline)


@cache
def _code_stamp() -> str:
    """What differs after an edit or an upgrade of the code that is traced."""
    stamp = hashlib.sha256(f"{jax.__version__} {eqx.__version__}".encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        stamp.update(path.read_bytes())
    return stamp.hexdigest()


def _identity(fn: Callable, arguments: Any) -> str:
    """A hash of all that a trace depends on. Functions count by their names, without their addresses in this run."""
    text = repr((_code_stamp(), jax.default_backend(), jnp.result_type(float), fn, jax.tree.flatten(arguments)))
    return hashlib.sha256(re.sub(r" at 0x\w+", "", text).encode()).hexdigest()


def _traced(fn: Callable, arguments: Any) -> tuple[bytearray, Any]:
    """The program from the arrays of the outlined `arguments` to those of the result, and the result's outline."""
    outlines = []

    def flat_fn(arrays: list) -> list:
        args, named = _filled(arguments, arrays)
        result = fn(*args, **named)
        outlines.append(jax.tree.map(_outlined, result))
        return _arrays(result)

    flat_fn.__name__ = fn.__name__
    shapes = [leaf for leaf in jax.tree.leaves(arguments) if isinstance(leaf, jax.ShapeDtypeStruct)]
    return jax.export.export(jax.jit(flat_fn))(shapes).serialize(), outlines[0]


def _kept(path: Path, fn: Callable, arguments: Any) -> Callable[[list], Any]:
    """`fn` as a function of its arguments' arrays, from the file at `path` if that is there."""
    try:
        program, result = pickle.loads(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error):  # not there yet, empty, or damaged, which gzip's checksum shows
        program, result = _traced(fn, arguments)
        with suppress(InputError):  # a folder that cannot be written only costs time
            write_files({path: gzip.compress(pickle.dumps((program, result)))})
    flat_fn = jax.jit(jax.export.deserialize(program).call)
    return lambda arrays: _filled(result, flat_fn(arrays))
