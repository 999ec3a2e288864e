"""`jit` for the jobs' own programs, whose traces the command line keeps on disk between runs.

JAX's compilation cache saves the compilation, but it must trace a function before it can look that up, and for a warm
command the tracing takes longer than all else. So where `TBMJAX_TRACES` names a folder, a function is exported once for
each kind of arguments, and later runs read that back. Without the variable, `jit` is `equinox.filter_jit`.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import equinox as eqx
import jax

from tbmjax.errors import InputError
from tbmjax.files import write_files


def jit(fn: Callable) -> Callable:
    """Compile `fn`. It must read nothing that can change but its arguments, and those must be picklable."""
    plain_fn = eqx.filter_jit(fn)

    @wraps(fn)
    def call(*args: Any, **named: Any) -> Any:
        folder = os.environ.get("TBMJAX_TRACES")
        if not folder:
            return plain_fn(*args, **named)
        leaves, structure = jax.tree.flatten((args, named))
        arrays = [leaf for leaf in leaves if eqx.is_array(leaf)]
        if any(isinstance(array, jax.core.Tracer) for array in arrays):
            return plain_fn(*args, **named)
        kinds = tuple(_kind(leaf) for leaf in leaves)
        return _kept(Path(folder), fn, structure, kinds, jax.config.jax_enable_x64)(arrays)  # type: ignore[attr-defined]

    return call


def _kind(leaf: Any) -> Any:
    """An array's shape and type, or any other argument itself, with its type since 1 == 1.0 == True."""
    if eqx.is_array(leaf):
        return jax.ShapeDtypeStruct(leaf.shape, jax.dtypes.canonicalize_dtype(leaf.dtype))
    return type(leaf), leaf


@cache
def _code_stamp() -> list[Any]:
    """What differs after an edit or an upgrade of the code that is traced."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return [jax.__version__, eqx.__version__, *((str(path), path.stat().st_mtime_ns) for path in sources)]


def _traced(fn: Callable, structure: Any, kinds: tuple) -> tuple[bytearray, Any, Any]:
    """The program from the arguments' arrays to the result's, their tree, and the result's parts that are no arrays."""
    layout = []

    def flat_fn(arrays: list) -> list:
        given = iter(arrays)
        leaves = [kind[1] if isinstance(kind, tuple) else next(given) for kind in kinds]
        args, named = jax.tree.unflatten(structure, leaves)
        result_arrays, others = eqx.partition(fn(*args, **named), eqx.is_array)
        layout.extend([jax.tree.structure(result_arrays), others])
        return jax.tree.leaves(result_arrays)

    exported = jax.export.export(jax.jit(flat_fn))([kind for kind in kinds if not isinstance(kind, tuple)])
    return exported.serialize(), *layout  # type: ignore[return-value]


@cache
def _kept(folder: Path, fn: Callable, structure: Any, kinds: tuple, x64: bool) -> Callable[[list], Any]:
    """`fn` as a function of its arrays, from the `folder` if it is there."""
    identity = (_code_stamp(), jax.default_backend(), fn.__module__, fn.__qualname__, structure, kinds, x64)
    path = folder / f"{fn.__name__}-{hashlib.sha256(pickle.dumps(identity)).hexdigest()}"
    try:
        program, tree, others = pickle.loads(path.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):  # not there yet, or cut short by a full disk
        program, tree, others = _traced(fn, structure, kinds)
        with suppress(InputError):  # a folder that cannot be written only costs time
            write_files({path: pickle.dumps((program, tree, others))})
    flat_fn = jax.jit(jax.export.deserialize(program).call)
    return lambda arrays: eqx.combine(jax.tree.unflatten(tree, flat_fn(arrays)), others)
