"""Domain adaptation for any table: learn from labelled sources for a target that has few labels or none."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from tbmjax.errors import InputError
from tbmjax.learn import tables
from tbmjax.learn.adapted import Adapted, Inputs
from tbmjax.learn.dann import DANN, AdversarialLoss, Architecture, Recipe
from tbmjax.learn.ensemble import Ensemble
from tbmjax.learn.scaling import Scaler
from tbmjax.learn.trainer import train

_optimizer = cache(Recipe.optimizer)  # the same object each time, so that a second call compiles nothing
_LEAST_CAPACITY = 2048  # all smaller problems share one compilation


class _Domain(NamedTuple):
    """A source or the target: its `name` in a message, and its inputs and labels as they were given."""

    name: str
    x: Any
    y: Any


def adapt(
    source_x: Any,
    source_y: Any,
    target_x: Any,
    target_y: Any = None,
    *,
    seed: int = 0,
    strength: float = 1.0,
    members: int = 5,
    steps: int | None = None,
    task: Literal["regression", "classification"] | None = None,
    theory_fn: Callable | None = None,
    theory_as: Literal["input", "loss"] = "input",
    theory_weight: float = 0.1,
    architecture: Architecture | None = None,
    recipe: Recipe | None = None,
    progress: bool | Callable[[str, int, int], None] | None = None,
) -> Adapted:
    """Train domain-adversarial networks, whose features predict the labels and hide the domain.

    That helps where the target's readings are shifted, turned or scaled while its labels are distributed like the
    sources'. It harms where the labels themselves have shifted: compare with `strength=0.0` on a few target labels.

    Args:
        source_x: An array or a DataFrame of (rows, inputs), in any units; or a list of them, one for each source.
        source_y: Its labels, (rows,) or (rows, outputs); or a list of them. NaN is a missing label.
        target_x: The target's rows.
        target_y: Their labels, with NaN or None where there is none.
        seed: For the weights and the batches.
        strength: The final λ of the gradient reversal. At 0 the adversary only watches.
        members: Networks that are trained at once; their median predicts.
        steps: In place of the recipe's.
        task: By default, labels that are text, categories, booleans or only 0 and 1 are classes.
        theory_fn: An estimate of the labels from a table like `source_x`. It need not be a JAX function.
        theory_as: Give the theory to the network as one more input, or pull the predictions towards it with a loss.
        theory_weight: The weight of that loss, against 1 for the labels'.
        architecture: Networks of your own.
        recipe: The optimiser's settings.
        progress: As in `train`.

    Raises:
        InputError: The tables do not match, an input is not finite, no row has a label, or the training diverged.
    """
    if theory_as not in {"input", "loss"} or task not in {None, "regression", "classification"}:
        raise InputError('theory_as must be "input" or "loss", and task "regression" or "classification".')
    if not strength >= 0 or members < 1:
        raise InputError(f"strength is {strength} and members {members}; they must be at least 0 and 1.")
    recipe = recipe or Recipe()
    if steps is not None:
        recipe = replace(recipe, steps=steps)
    domains = [*_sources(source_x, source_y), _Domain("target", target_x, target_y)]
    first = domains[0]
    no_rows = first.x.iloc[:0] if isinstance(first.x, pd.DataFrame) else np.asarray(first.x)[:0]
    inputs = Inputs(no_rows, theory_fn)
    parts = [inputs.table(one.x, f"{one.name}_x") for one in domains]
    if min(map(len, parts)) < 2:
        raise InputError("Each source and the target need at least 2 rows.")
    x = np.concatenate(parts)
    domain = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    if task is None and isinstance(getattr(first.y, "dtype", None), pd.CategoricalDtype):
        task = "classification"
    labels = np.concatenate([_labels(one.name, one.x, one.y, like=first.y) for one in domains])
    y, classes = _encoded(labels, task)
    y_scaler = Scaler.standard(y) if classes is None else Scaler(np.zeros(1), np.ones(1))

    theory = np.full(y.shape, np.nan)
    theory_is_input = theory_fn is not None and theory_as == "input"
    if theory_is_input:
        x = np.column_stack([x, inputs.theory(x)])
    elif theory_fn is not None:
        theory = inputs.theory(x)
        if classes is not None or theory.shape != y.shape:
            raise InputError("A theory in the loss needs a regression, and must give one value for each label.")
    x_scaler = Scaler.standard(x)
    x = x_scaler(x)

    rows, counted = _balanced_rows(domain, ~np.isnan(y).all(1), np.random.default_rng(seed))
    columns = {
        "x": x[rows],
        "y": y_scaler(y[rows]),
        "theory": y_scaler(theory[rows]),
        "domain": np.eye(len(parts))[domain[rows]] * counted[:, None],
    }
    data, count = tables.padded(columns, _LEAST_CAPACITY if len(rows) < _LEAST_CAPACITY else None)
    sizes = (x.shape[1], y.shape[1], len(parts))
    networks = [
        DANN(architecture or Architecture(), *sizes, seed=own, strength=strength, theory_weight=theory_weight)
        for own in range(seed * members, (seed + 1) * members)
    ]
    trained = train(
        Ensemble(networks),
        AdversarialLoss(recipe, classify=classes is not None),
        data,
        rows=count,
        steps=recipe.steps,
        batch_size=recipe.batch_size,
        optimizer=_optimizer(recipe),
        seed=seed,
        progress=progress,
    )
    return Adapted(
        networks=trained.model,
        classes=classes,
        inputs=inputs,
        theory_is_input=theory_is_input,
        x_scaler=x_scaler,
        y_scaler=y_scaler,
        y_shape=np.shape(first.y)[1:],
        x=x,
        domain=domain,
        labels_shifted=strength > 0 and _labels_shifted(y, domain == domain.max()),
    )


def _labels_shifted(y: np.ndarray, is_target: np.ndarray) -> bool:
    """Whether a mean of the target's labels is off by both three standard errors and half the sources' spread."""
    source = pd.DataFrame(y[~is_target])
    target = pd.DataFrame(y[is_target])
    limit = np.maximum(3 * np.sqrt(1 / source.count() + 1 / target.count()), 0.5) * source.std()
    return bool(((target.mean() - source.mean()).abs() > limit).any())


def _sources(x: Any, y: Any) -> list[_Domain]:
    """A list of rows is one source, and a list of tables is several."""
    if not (isinstance(x, list | tuple) and x and np.ndim(x[0]) == 2):
        return [_Domain("source", x, y)]
    if not isinstance(y, list | tuple) or len(y) != len(x):
        raise InputError(f"source_x lists {len(x)} sources, so source_y must list as many.")
    return [_Domain(f"source[{index}]", *pair) for index, pair in enumerate(zip(x, y, strict=True))]


def _labels(name: str, x: Any, y: Any, like: Any) -> np.ndarray:
    """(rows, outputs) of objects, with None or NaN where there is no label."""
    outputs = int(np.prod(np.shape(like)[1:]))
    if y is None:
        return np.full((len(x), outputs), None)
    tables.refuse_shuffled({f"{name}_x": x, f"{name}_y": y})
    labels = np.asarray(tables.in_order(y, like, f"{name}_y")).astype(object)
    if labels.ndim == 1:
        labels = labels[:, None]
    if labels.shape != (len(x), outputs):
        raise InputError(
            f"{name}_y has the shape {np.shape(y)}; it needs {len(x)} rows of {outputs}, with NaN for a missing label."
        )
    return labels


def _encoded(labels: np.ndarray, task: str | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The labels as numbers, one-hot for classes and NaN where there is none; and the classes, or None."""
    known = ~pd.isna(labels)
    if not known.any(0).all():
        raise InputError("No row has a label, for at least one output.")
    values = np.array(labels[known].tolist())
    if task is None:
        is_class = values.dtype.kind in "USb" or np.isin(values, (0, 1)).all()
        task = "classification" if is_class and labels.shape[1] == 1 else "regression"
    if task == "regression":
        numbers = tables.as_array(labels, "The labels")
        tables.refuse_missing(numbers, "A label", allow_nan=True)
        return numbers, None
    if labels.shape[1] != 1:
        raise InputError("A classification takes one column of labels, not one-hot rows.")
    classes, codes = np.unique(values, return_inverse=True)
    one_hot = np.full((len(labels), len(classes)), np.nan)
    one_hot[known[:, 0]] = np.eye(len(classes))[codes]
    return one_hot, classes


def _balanced_rows(
    domain: Int[np.ndarray, " rows"], labelled: Bool[np.ndarray, " rows"], rng: np.random.Generator
) -> tuple[Int[np.ndarray, " drawn"], Bool[np.ndarray, " drawn"]]:
    """Row numbers in which every domain is equally frequent, and whether the discriminator counts each.

    A target's few labels would be lost among the sources', so they are repeated up to half a domain's rows. The
    discriminator does not count those repeats, which would distort the target's distribution.
    """
    size = np.bincount(domain).max()
    shuffled = [rng.permutation(np.flatnonzero(domain == one)) for one in np.unique(domain)]
    rows = np.concatenate([np.resize(own, size) for own in shuffled])
    target_labels = labelled & (domain == domain.max())
    wanted = max(size // 2 - target_labels[rows].sum(), 0) if target_labels.any() else 0
    repeats = np.resize(np.flatnonzero(target_labels), wanted)
    return np.concatenate([rows, repeats]), np.arange(len(rows) + wanted) < len(rows)
