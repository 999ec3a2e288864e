"""Many networks at once: every combination of seeds, hyperparameters and data sets, trained as ensembles."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from flax import nnx

from tbmjax import parallel, tracing
from tbmjax.errors import InputError
from tbmjax.learn import loop, tables
from tbmjax.learn.ensemble import Ensemble
from tbmjax.learn.losses import Term, call_with
from tbmjax.learn.trainer import train

MAX_MEMBERS = 1_000_000
_DEFAULTS: dict[str, Any] = {"learning_rate": 1e-3, "weight_decay": 0.0, "physics_weight": 1.0, "seed": 0}


@dataclass(frozen=True)
class Sweep:
    """A finished sweep.

    Attributes:
        table: One row a member, with its settings and its losses. Those of a member that diverged are NaN.
        models: `models[row]` is that member.
        warnings: What should change what you do.
    """

    table: pd.DataFrame
    models: Ensemble
    warnings: tuple[str, ...] = ()

    def _repr_html_(self) -> Any:
        return "".join(f"<p><b>{warning}</b></p>" for warning in self.warnings) + self.table._repr_html_()


def sweep(
    model_fn: Callable[[int], nnx.Module],
    loss_fn: Callable,
    data: Any,
    grid: Mapping[str, Sequence],
    *,
    steps: int,
    validation: Any = None,
    batch_size: int | None = None,
    physics: Sequence[Term] = (),
    chunk: int | None = None,
    checkpoint: str | Path | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Sweep:
    """Train `model_fn(seed)` for every combination in `grid`, on each data set.

    `loss_fn`, `steps`, `batch_size` and `physics` are as in `train`. A member's result does not depend on the chunks.

    Args:
        data: A dictionary of arrays with "x" and "y", or a list of them, such as one for each drive. Shorter sets are
            filled up with rows whose "y" is NaN, so the loss must then skip those, as `masked_mean` does.
        grid: Values of any of "seed", "learning_rate", "weight_decay" and "physics_weight", a factor on `physics`.
        validation: One set for all, or one for each in `data`. It scores the final weights and does not choose them.
        chunk: Members that train together; by default as many as fit the memory.
        checkpoint: A folder that keeps each finished chunk. Only a sweep with the same data, settings, network and
            losses resumes from it.
        progress: Called with a label, the chunks done and their number.

    Raises:
        InputError: The grid or the data cannot be used.
    """
    given = list(data) if isinstance(data, list | tuple) else [data]
    table = _members(grid, len(given))
    training, rows = _stacked(given, "data", like=given[0])
    scored = {"loss": training}
    if validation is not None:
        held_out = list(validation) if isinstance(validation, list | tuple) else [validation] * len(given)
        if len(held_out) != len(given):
            raise InputError(f"There are {len(given)} data sets and {len(held_out)} for validation; give one for each.")
        scored["validation_loss"], _ = _stacked(held_out, "validation", like=given[0])
    template = model_fn(int(table.seed[0]))
    template.eval()
    graph, state = nnx.split(template)
    own_data = len(given) > 1

    def train_chunk(members: np.ndarray) -> list:
        part = table.iloc[members]

        def own(sets: dict) -> dict:
            return jax.tree.map(lambda column: column[part.data.to_numpy() if own_data else 0], sets)

        seeds, places = np.unique(part.seed, return_inverse=True)
        trained = train(
            Ensemble([model_fn(int(seed)) for seed in seeds]).subset(places),
            loss_fn,
            own(training),
            steps=steps,
            physics=[replace(term, weight=term.weight * part.physics_weight.to_numpy()) for term in physics],
            learning_rate=part.learning_rate.to_numpy(),
            weight_decay=part.weight_decay.to_numpy(),
            seed=part.seed.to_numpy(),
            batch_size=batch_size,
            rows=rows[part.data] if batch_size else None,
            data_per_member=own_data,
            strict=False,
        )
        state = nnx.state(trained.model.stacked)
        losses = [_losses(graph, loss_fn, own_data, state, own(sets), steps) for sets in scored.values()]
        return [np.where(trained.diverged, np.nan, losses).T, *map(_as_numbers, jax.tree.leaves(state))]

    label = ""
    if checkpoint:
        code = _code(template, [Term(loss_fn), *physics], jax.tree.map(lambda column: column[0], training))
        label = parallel.fingerprint(scored, table.to_numpy(), state, steps, batch_size, code)
    size = chunk or parallel.chunk_size(len(table), _bytes_each(state, training, own_data))
    losses, *leaves = parallel.run_chunks(
        train_chunk, len(table), size, checkpoint=checkpoint, label=label, progress=progress
    )
    stacked = jax.tree.map(_as_before, jax.tree.unflatten(jax.tree.structure(state), leaves), state)
    table[list(scored)] = losses
    diverged = int(table.loss.isna().sum())
    warnings = []
    if diverged:
        warnings.append(f"{diverged} of {len(table)} members diverged, so their losses are NaN.")
    if not physics:
        table = table.drop(columns="physics_weight")
    return Sweep(table, Ensemble.of_stacked(nnx.merge(graph, stacked)), tuple(warnings))


def _members(grid: Mapping[str, Sequence], sets: int) -> pd.DataFrame:
    """One row of settings for each member."""
    for name, values in grid.items():
        if name not in _DEFAULTS or not len(values):
            raise InputError(
                f"The grid cannot vary {name!r}. Give at least one value for any of: {', '.join(_DEFAULTS)}."
            )
    axes = {"data": range(sets)} | {name: grid.get(name, [default]) for name, default in _DEFAULTS.items()}
    count = prod(map(len, axes.values()))
    if count > MAX_MEMBERS:
        raise InputError(f"The sweep has {count:,} members; the limit is {MAX_MEMBERS:,}. Thin the grid.")
    return pd.DataFrame(product(*axes.values()), columns=list(axes))


def _stacked(given: list, name: str, like: Any) -> tuple[dict, np.ndarray]:
    """Data sets at one length along a new first axis, and their own lengths. Added rows are repeats without a label."""
    sets = [tables.as_data(one, name, like) for one in given]
    rows = np.array([tables.count_rows(one, name) for one in sets])

    def lengthened(key: str, column: Any) -> np.ndarray:
        found = np.asarray(column)[np.arange(rows.max()) % len(column)]
        if key == "y" and len(column) < len(found):
            found = found.astype(float)
            found[len(column) :] = np.nan
        return found

    return {key: np.stack([lengthened(key, one[key]) for one in sets]) for key in sets[0]}, rows


def _bytes_each(state: Any, training: dict, own_data: bool) -> float:
    """A member's memory: eight copies of its weights, its own data, and activations for each row."""
    weights = sum(_as_numbers(leaf).nbytes for leaf in jax.tree.leaves(state))
    data = sum(column[0].nbytes for column in training.values()) if own_data else 0
    return 8 * weights + data + 16 * np.sqrt(weights) * tables.count_rows(training, "data", axis=1)


def _losses(graph: Any, loss_fn: Callable, own_data: bool, state: Any, data: Any, step: int) -> Any:
    """Each member's main loss."""
    digest = tracing.digest(partial(_each_loss, graph, loss_fn, own_data), state, data, step)
    return _compiled_losses(digest, graph, loss_fn, own_data, state, data, step)


@partial(jax.jit, static_argnames=("digest", "graph", "loss_fn", "own_data"))
def _compiled_losses(digest: str, graph: Any, loss_fn: Callable, own_data: bool, *arrays: Any) -> Any:
    return _each_loss(graph, loss_fn, own_data, *arrays)


def _each_loss(graph: Any, loss_fn: Callable, own_data: bool, state: Any, data: Any, step: int) -> Any:
    def loss(state: Any, data: Any) -> Any:
        return call_with(loss_fn, nnx.merge(graph, state, copy=True), data, step=step, key=jax.random.key(0))

    return jax.vmap(loss, (0, 0 if own_data else None))(state, data)


def _code(model: nnx.Module, terms: Sequence[Term], data: dict) -> list:
    """What the losses compute, as the text of their program with all its constants, and the terms' own values."""
    graph, weights, rest = loop.split(model)

    def total(weights: Any, rest: Any, data: dict, step: jax.Array, key: jax.Array) -> jax.Array:
        model = nnx.merge(graph, weights, rest, copy=True)
        model.train()
        values = []
        for term in terms:
            points = term.points(key) if callable(term.points) else term.points
            batch = data
            if points is not None:
                batch = points if isinstance(points, dict) else {"x": points}
            values.append(call_with(term.loss_fn, model, jax.tree.map(jnp.asarray, batch), step=step, key=key))
        return jnp.sum(jnp.array(values))

    program = jax.jit(jax.value_and_grad(total)).lower(weights, rest, data, 0, jax.random.key(0))
    return [program.as_text(), [term.weight for term in terms]]


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _as_numbers(leaf: Any) -> Any:
    """A random key as the integers that a checkpoint can hold."""
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf


def _as_before(numbers: Any, example: Any) -> Any:
    return jax.random.wrap_key_data(numbers, impl=jax.random.key_impl(example)) if _is_key(example) else numbers
