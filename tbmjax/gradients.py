"""Automatic derivatives of any function against finite differences, in both precisions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from jaxtyping import Float

from tbmjax.errors import InputError, refusing_untraceable

TOLERANCES = {"float32": 1e-3, "float64": 1e-5}  # relative; float32 loses digits in a long computation


@dataclass(frozen=True)
class DifferencesConfig:
    """How the finite differences are taken and judged.

    Attributes:
        steps: As shares of an argument's size; the best counts. A solver's noise needs a long step, and a kink nearby
            a short one. The middle one gives the derivatives' size.
        directions: An array of more elements is moved along this many random directions, not one element at a time.
        negligible: A derivative under this share of the largest is judged against that share, not against itself.
        rounding: An output under this share of the largest, such as a solver's residual, is not magnified.
    """

    steps: tuple[float, float, float] = (1e-4, 1e-6, 1e-8)
    directions: int = 4
    negligible: float = 1e-3
    rounding: float = 1e-6


CONFIG = DifferencesConfig()


@dataclass(frozen=True)
class GradientCheck:
    """The verdict, which is also the record's truth value.

    Attributes:
        table: For each precision and each array in the arguments: its relative `error`, the `tolerance` and whether it
            `passed`. A derivative that is not finite has an infinite error.
    """

    table: pd.DataFrame

    @property
    def passed(self) -> bool:
        """Whether every derivative is within its tolerance."""
        return bool(self.table.passed.all())

    def __bool__(self) -> bool:
        return self.passed

    def _repr_html_(self) -> Any:
        return self.table._repr_html_()


def check_gradient(
    fn: Callable,
    *args: Any,
    reference_fn: Callable | None = None,
    precisions: Sequence[str] = ("float32", "float64"),
    seed: int = 0,
) -> GradientCheck:
    """Compare the reverse-mode derivatives of `fn(*args)`, which `jax.grad` uses, with central differences.

    The differences are always taken in float64, so they are sharp enough to judge float32 by. Each array is moved in
    proportion to its own size, so units do not matter. At a kink the two disagree by right: check beside it.

    Args:
        fn: A JAX function with any tree of outputs.
        args: Numbers, arrays or trees of them, such as a scene. Every float in them is checked; integers are held.
        reference_fn: An independent version of `fn` to take the differences of. It gets NumPy arrays.
        precisions: Those in which `fn` is differentiated.
        seed: For the random directions, and the random weights with which several outputs are summed.

    Returns:
        Each argument's relative error. The record is true if all are within their tolerance.
    Raises:
        InputError: There is no float to vary, JAX cannot trace `fn`, or its value is not finite.
    """
    args = jax.tree.map(lambda leaf: leaf.to_numpy() if isinstance(leaf, pd.Series | pd.DataFrame) else leaf, args)
    floats, held = eqx.partition(args, _is_float)
    named, structure = jax.tree.flatten_with_path(floats)
    if not named:
        raise InputError("No argument holds a float, so there is nothing to differentiate by. Write 3.0, not 3.")
    point = [np.array(leaf, float) for _, leaf in named]

    def outputs(leaves: list, fn: Callable = fn) -> list:
        found = jax.tree.leaves(fn(*eqx.combine(jax.tree.unflatten(structure, leaves), held)))
        return [output for output in found if _is_float(output)]

    rng = np.random.default_rng(seed)
    moves = [(index, direction) for index, leaf in enumerate(point) for direction in _directions(leaf, rng)]
    with jax.enable_x64(True), refusing_untraceable():
        value_fn = jax.jit(outputs) if reference_fn is None else lambda leaves: outputs(leaves, reference_fn)
        weights, differences = _differences(value_fn, point, moves, rng)

    def weighted_sum(leaves: list, weights: list) -> Float[Array, ""]:
        pairs = zip(outputs(leaves), weights, strict=True)
        return sum((jnp.vdot(output, weight, precision="highest") for output, weight in pairs), jnp.zeros(()))

    rows = []
    owners = np.array([index for index, _ in moves])
    sizes = np.abs(differences[1])
    for precision in precisions:
        with jax.enable_x64(precision == "float64"), refusing_untraceable():
            gradient = jax.device_get(jax.jit(jax.grad(weighted_sum))(point, weights))
        slopes = np.array([np.vdot(gradient[index], direction) for index, direction in moves])
        for index, (path, _) in enumerate(named):
            own = owners == index
            # The outputs are weighted to a size of about 1, so the last floor is for a point where all is flat.
            size = max(sizes[own].max(), CONFIG.negligible * sizes.max(), CONFIG.negligible)
            error = np.fmin.reduce(np.abs(differences[:, own] - slopes[own])).max() / size
            rows.append((f"args{jax.tree_util.keystr(path)}", precision, np.inf if np.isnan(error) else error))
    table = pd.DataFrame(rows, columns=["argument", "precision", "error"])
    table["tolerance"] = table.precision.map(TOLERANCES)
    return GradientCheck(table.assign(passed=table.error <= table.tolerance))


def _is_float(leaf: Any) -> bool:
    return isinstance(leaf, float) or eqx.is_inexact_array(leaf)


def _directions(leaf: Float[np.ndarray, "*shape"], rng: np.random.Generator) -> Float[np.ndarray, " moves *shape"]:
    """Moves of the size of each element, or of the array's largest where an element is 0."""
    sizes = np.where(leaf != 0, np.abs(leaf), np.abs(leaf).max(initial=0.0) or 1.0)
    if 0 < leaf.size <= CONFIG.directions:
        return np.eye(leaf.size).reshape(leaf.size, *leaf.shape) * sizes
    return rng.standard_normal((CONFIG.directions, *leaf.shape)) * sizes


def _differences(
    value_fn: Callable, point: list, moves: list, rng: np.random.Generator
) -> tuple[list, Float[np.ndarray, "steps moves"]]:
    """Random weights that bring each output to a size of about 1, and their sum's slopes."""

    def values(index: int, move: Any) -> list[Float[np.ndarray, "..."]]:
        moved = [np.asarray(leaf + move) if place == index else leaf for place, leaf in enumerate(point)]
        return [np.asarray(output) for output in value_fn(moved)]

    def slopes(index: int, direction: Float[np.ndarray, "..."], step: float) -> list[Float[np.ndarray, "..."]]:
        pairs = zip(values(index, step * direction), values(index, -step * direction), strict=True)
        return [(ahead - behind) / (2 * step) for ahead, behind in pairs]

    centre = values(0, 0.0)
    if not centre or not all(np.isfinite(output).all() for output in centre):
        raise InputError("The function gives no float, or NaN or infinity, at these arguments.")
    found = [[slopes(index, direction, step) for index, direction in moves] for step in CONFIG.steps]
    largest = max(np.abs(output).max(initial=0.0) for output in centre)
    sizes = [max(np.abs(output).max(initial=0.0), CONFIG.rounding * largest) or 1.0 for output in centre]
    weights = [rng.uniform(0.5, 1.5, output.shape) / size for output, size in zip(centre, sizes, strict=True)]
    return weights, np.array([[sum(map(np.vdot, move, weights)) for move in step] for step in found])
