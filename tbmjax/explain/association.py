"""How closely inputs go with a target, with no model between them."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from tbmjax.errors import InputError
from tbmjax.explain._inputs import table
from tbmjax.learn import refuse_shuffled

MAX_MANTEL_ROWS = 5000


def _columns(values: Any, name: str) -> Float[np.ndarray, "rows columns"]:
    values = np.asarray(values, float)
    return table(values[:, None] if values.ndim == 1 else values, name)


def _paired(x: Any, y: Any) -> tuple[Float[np.ndarray, "rows x_columns"], Float[np.ndarray, "rows y_columns"]]:
    refuse_shuffled({"x": x, "y": y})
    x = _columns(x, "x")
    y = _columns(y, "y")
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows and y has {len(y)}; they must have the same.")
    return x, y


def _scaled_to_range(values: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, "rows columns"]:
    span = np.ptp(values, 0)
    return (values - values.min(0)) / np.where(span > 0, span, 1.0)


def grey_relational_grade(x: Any, y: Any, *, distinguishing: float = 0.5) -> Float[np.ndarray, " inputs"]:
    """Deng's grade of each input against a target, from 0 to 1.

    It is the mean of (Δmin + ζΔmax)/(Δ + ζΔmax), with Δ = |y − x| and its extremes taken over all inputs.

    Args:
        x: (rows, inputs). Each column is scaled to its range.
        y: (rows,), scaled likewise.
        distinguishing: ζ, above 0 and at most 1.

    Raises:
        InputError: The tables do not match or are not finite, or ζ is out of range.
    """
    x, y = _paired(x, y)
    if y.shape[1] != 1 or not 0 < distinguishing <= 1:
        raise InputError("y must be a single column, and distinguishing above 0 and at most 1.")
    apart = np.abs(_scaled_to_range(x) - _scaled_to_range(y))
    slack = distinguishing * (apart.max() or 1.0)
    return np.mean((apart.min() + slack) / (apart + slack), 0)


@dataclass(frozen=True)
class Mantel:
    """Pearson's `r` between two sets of distances, and the one-sided `p` of so large an r under shuffled rows."""

    r: float
    p: float


def mantel_test(x: Any, y: Any, *, key: PRNGKeyArray, permutations: int = 999, distances: bool = False) -> Mantel:
    """Mantel's test of whether rows that are alike in `x` are alike in `y`, by Euclidean distance.

    The p-value assumes that rows are exchangeable, so it is too small for a series whose neighbouring rows are alike.

    Args:
        x, y: Columns or tables with the same 3 to 5,000 rows.
        key: A JAX random key.
        permutations: How often the rows are shuffled. The least p is one over one more.
        distances: Whether `x` and `y` are square matrices of distances already.

    Raises:
        InputError: The tables do not match, are not finite, or have too few rows or too many.
    """
    from scipy.spatial.distance import cdist

    x, y = _paired(x, y)
    rows = len(x)
    if not 3 <= rows <= MAX_MANTEL_ROWS:
        raise InputError(f"The Mantel test takes 3 to {MAX_MANTEL_ROWS} rows, not {rows}.")
    if distances and not all(part.shape == (rows, rows) and np.allclose(part, part.T) for part in (x, y)):
        raise InputError("With distances=True, x and y must be square and symmetric.")

    def standardised(part: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, "rows rows"]:
        matrix = part if distances else cdist(part, part)
        off_diagonal = ~np.eye(rows, dtype=bool)
        centred = np.where(off_diagonal, matrix - matrix[off_diagonal].mean(), 0.0)
        return centred / (np.linalg.norm(centred) or 1.0)

    first = standardised(x)
    second = standardised(y)
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    r = float(np.vdot(first, second))
    orders = (rng.permutation(rows) for _ in range(permutations))
    as_large = sum(np.vdot(first, second.take(order, 0).take(order, 1)) >= r - 1e-12 for order in orders)
    return Mantel(r, float(as_large + 1) / (permutations + 1))
