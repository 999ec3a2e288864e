"""Many cases as one mapped program: in chunks that fit the memory, over all devices and processes, with checkpoints."""

import hashlib
import io
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from jaxtyping import Int, Shaped

from tbmjax import tracing
from tbmjax.errors import InputError, SolveError
from tbmjax.files import write_files

_HOST_MEMORY = 2**28  # bytes a chunk may take on a CPU, where more only spills the caches
_MAX_CHUNK = 4096  # cases
_WORKING_MEMORY = 8  # what a case is taken to need while it runs, over the size of its result


def connect(
    coordinator: str | None = None, processes: int | None = None, index: int | None = None, *, timeout: int = 60
) -> int:
    """Join the other processes before any computation, and give this one's index. Under Slurm it needs no arguments.

    Args:
        coordinator: "host:port" of process 0, which listens on that address alone.
        processes, index: How many processes there are, and this one's number from 0.
        timeout: Seconds of silence after which a process counts as dead.

    Raises:
        InputError: If only some of the first three are given, or the processes cannot reach each other.
    """
    if len({coordinator is None, processes is None, index is None}) > 1:
        raise InputError(
            "Give the coordinator, the number of processes and this one's index together, or none of them."
        )
    named: dict[str, Any] = (
        {"cluster_detection_method": "deactivate", "coordinator_bind_address": coordinator} if coordinator else {}
    )
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM, and so `scancel`.
    try:
        jax.distributed.initialize(coordinator, processes, index, heartbeat_timeout_seconds=timeout, **named)
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"The processes could not be joined ({error}). Check the coordinator's address and the launch."
        ) from None
    return jax.process_index()


@cache
def _mesh() -> Mesh:
    """This process's devices. Cases are independent, so processes share out whole chunks and exchange only results."""
    return Mesh(np.array(jax.local_devices()), ("cases",), axis_types=(AxisType.Auto,))


def shard(tree: Any) -> Any:
    """Spread the first axis of each array in a `tree` over this process's devices, if all divide evenly."""
    devices = _mesh().size
    if devices == 1:
        return tree
    for leaf in jax.tree.leaves(tree):
        if isinstance(leaf, jax.core.Tracer) or np.shape(leaf)[0] % devices:
            return tree
    return jax.device_put(tree, NamedSharding(_mesh(), PartitionSpec("cases")))


def spread(array: Shaped[Array, "cases ..."]) -> Shaped[Array, "cases ..."]:
    """`shard` for an array inside a compiled program."""
    if _mesh().size == 1 or len(array) % _mesh().size:
        return array
    return jax.lax.with_sharding_constraint(array, NamedSharding(_mesh(), PartitionSpec("cases")))


def chunk_size(cases: int, bytes_each: float) -> int:
    """How many of some `cases` to run at once, if each needs `bytes_each`.

    The chunks are equal, a multiple of the devices, and take at most a quarter of an accelerator's memory.
    """
    devices = _mesh().size
    processes = jax.process_count()
    stats = jax.local_devices()[0].memory_stats() or {}
    room = stats["bytes_limit"] / 4 if "bytes_limit" in stats else _HOST_MEMORY
    fitting = int(np.clip(room * devices // max(bytes_each, 1), 1, _MAX_CHUNK))
    chunks = math.ceil(cases / (fitting * processes)) * processes
    return math.ceil(cases / (chunks * devices)) * devices


def fingerprint(*trees: Any) -> str:
    """A short digest of all leaves of some `trees`, to tell one run's checkpoints from another's."""
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(trees):
        if hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            leaf = jax.random.key_data(leaf)
        digest.update(np.asarray(leaf).tobytes() if hasattr(leaf, "shape") else repr(leaf).encode())
    return digest.hexdigest()[:16]


def _packed(leaves: list[Shaped[np.ndarray, "..."]]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, *leaves)
    return buffer.getvalue()


def _unpacked(content: bytes) -> list[Shaped[np.ndarray, "..."]]:
    return list(np.load(io.BytesIO(content)).values())


def _gathered(own: Shaped[np.ndarray, "*shape"]) -> Shaped[np.ndarray, " processes *shape"]:
    """Every process's array, stacked in the order of the processes. All give the same shape."""
    # One device speaks for each process: JAX's `process_allgather` needs as many devices in one as in another.
    speakers = [jax.local_devices(process_index=index)[0] for index in range(jax.process_count())]
    mesh = Mesh(np.array(speakers), ("processes",), axis_types=(AxisType.Auto,))
    try:
        stacked = jax.make_array_from_process_local_data(NamedSharding(mesh, PartitionSpec("processes")), own[None])
        everywhere = jax.jit(jnp.asarray, out_shardings=NamedSharding(mesh, PartitionSpec()))(stacked)
        return np.asarray(everywhere.addressable_data(0))
    except (RuntimeError, ValueError) as error:
        raise SolveError(
            "Another process of this run has died. Start the run again: it resumes from its checkpoint."
        ) from error


def _exchange(own: bytes) -> list[bytes]:
    """Every process's bytes, in the order of the processes."""
    if jax.process_count() == 1:
        return [own]
    sizes = _gathered(np.array(len(own), np.int32))
    parts = _gathered(np.frombuffer(own.ljust(sizes.max()), np.uint8))
    return [part[:size].tobytes() for part, size in zip(parts, sizes, strict=True)]


def _agreed_size(cases: int, size: int) -> int:
    """The size of a chunk that fits in every process. Each must cut the cases at the same places."""
    if jax.process_count() == 1:
        return size
    counts, sizes = _gathered(np.array([cases, size], np.int32)).T
    if (counts != cases).any():
        raise InputError(f"The processes have different numbers of cases, {counts.tolist()}. Give all the same input.")
    return int(sizes.min())


def run_chunks(
    chunk_fn: Callable[[Int[np.ndarray, " size"]], list],
    cases: int,
    size: int,
    *,
    checkpoint: str | Path | None = None,
    label: str = "",
    progress: Callable[[str, int, int], None] | None = None,
) -> list[Shaped[np.ndarray, "cases ..."]]:
    """Run many cases a chunk at a time, shared out among the processes.

    Args:
        chunk_fn: From the numbers of some cases to a list of arrays with a row for each. The last chunk is filled up
            with the last case.
        cases: How many there are.
        size: Of a chunk. Where processes ask for different sizes, all use the smallest.
        checkpoint: A folder in which each finished chunk is kept, so that it is not computed again.
        label: Names this run's files there.
        progress: Called with a label, what is done and how much there is.

    Returns:
        Each of those arrays for all cases, in every process.

    Raises:
        InputError: There is no case, or the processes have different numbers of them.
        SolveError: Another process has died.
    """
    if cases < 1 or size < 1:
        raise InputError(f"There are {cases} cases in chunks of {size}; both must be at least 1.")
    size = _agreed_size(cases, size)
    starts = range(0, cases, size)
    own = jax.process_index()
    processes = jax.process_count()
    done = []
    for turn in range(0, len(starts), processes):
        if progress:
            progress("Chunks", turn, len(starts))
        content = b""
        if turn + own < len(starts):
            start = starts[turn + own]
            path = Path(checkpoint) / f"{label}-{start}-{size}.npz" if checkpoint else None
            if path and path.is_file():
                content = path.read_bytes()
            else:
                numbers = np.minimum(np.arange(start, start + size), cases - 1)
                found = [np.asarray(leaf)[: cases - start] for leaf in chunk_fn(numbers)]
                if not path and processes == 1:
                    done.append(found)
                    continue
                content = _packed(found)
                if path:
                    write_files({path: content})
        done += [_unpacked(part) for part in _exchange(content) if part]
    if progress:
        progress("Chunks", len(starts), len(starts))
    return [np.concatenate(parts) for parts in zip(*done, strict=True)]


@cache
def _mapped(fn: Callable, digest: str) -> Any:
    """Compiled again when the `digest` of what `fn` computes has changed."""
    return jax.jit(jax.vmap(fn, (0, None)))


def map_cases(fn: Callable, cases: Any, shared: Any = None, *, chunk: int | None = None, **options: Any) -> Any:
    """Map a function over many cases, such as a rollout for each set of controls or a search for each key.

    Args:
        fn: A JAX function `(case, shared)`.
        cases: A tree of arrays with one row a case.
        shared: What all cases have in common.
        chunk: How many run at once; by default as many as fit the memory.
        options: `checkpoint` and `progress`, as in `run_chunks`.

    Returns:
        What `fn` gives, with a first axis for the cases, as NumPy arrays.

    Raises:
        InputError: The arrays of `cases` differ in length.
    """
    lengths = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(cases)}
    if len(lengths) != 1 or () in lengths:
        raise InputError(f"Every array in cases needs one row a case; their first axes are {sorted(lengths)}.")
    (count,) = lengths.pop()
    mapped_fn = _mapped(fn, tracing.digest(jax.vmap(fn, (0, None)), cases, shared))
    shapes = mapped_fn.eval_shape(cases, shared)
    result_bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))
    size = chunk or chunk_size(count, _WORKING_MEMORY * result_bytes / max(count, 1))

    def chunk_fn(rows: Int[np.ndarray, " size"]) -> list:
        return jax.tree.leaves(mapped_fn(shard(jax.tree.map(lambda leaf: leaf[rows], cases)), shared))

    label = fingerprint(cases, shared, mapped_fn.lower(cases, shared).as_text()) if options.get("checkpoint") else ""
    leaves = run_chunks(chunk_fn, count, size, label=label, **options)
    return jax.tree.unflatten(jax.tree.structure(shapes), leaves)
