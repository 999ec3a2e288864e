"""Interventional Shapley values: exact for few inputs, and beyond that from the better of two estimators."""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, PRNGKeyArray

from tbmjax.explain import sampling
from tbmjax.explain._inputs import Model, as_model, precision_for, squeeze_outputs, table
from tbmjax.learn import in_order

EXACT_INPUTS = 10


@dataclass(frozen=True)
class Shapley:
    """Shapley values. The last axis, of outputs, is there only for a model with several.

    Attributes:
        values: In the order of the columns of `x`. A row sums to its prediction less `base`.
        error: Their standard errors; 0 where they are exact.
        base: The background's mean prediction.
    """

    values: Float[np.ndarray, "rows inputs *outputs"]
    error: Float[np.ndarray, "rows inputs *outputs"]
    base: Float[np.ndarray, "*outputs"]


@eqx.filter_jit
def _base(model: Model, background: Float[Array, "background inputs"]) -> Float[Array, " outputs"]:
    return jnp.mean(model(background), 0)


@eqx.filter_jit
def _exact(
    model: Model,
    x: Float[Array, "rows inputs"],
    background: Float[Array, "background inputs"],
    base: Float[Array, " outputs"],
) -> Float[Array, "rows inputs outputs"]:
    """The weighted sum over all coalitions."""
    inputs = x.shape[1]
    masks = (np.arange(2**inputs)[:, None] >> np.arange(inputs)) & 1 > 0
    # Shapley's weight of a coalition of each size that an input joins.
    share = np.array([1 / (inputs * comb(inputs - 1, size)) for size in range(inputs)] + [0.0])
    sizes = masks.sum(1, keepdims=True)
    weights = np.where(masks, share[sizes - 1], -share[sizes]).T

    def explain(row: Float[Array, " inputs"]) -> Float[Array, "inputs outputs"]:
        worth = lax.map(lambda other: model(jnp.where(masks, row[None], other[None])), background, batch_size=4)
        return jnp.matmul(weights, jnp.mean(worth, 0) - base[None], precision="highest")

    return lax.map(explain, x)


def _sampled(
    model: Model, x: Any, background: Any, key: PRNGKeyArray, calls: int, gradients: bool
) -> sampling.Estimate:
    """By gradients, unless a trial on a few rows shows that permutations are more precise."""
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    sizes = (x.shape[1], len(background))
    permutations = sampling.Permutations.draw(rng, *sizes, calls)
    if gradients:
        estimate, variance = sampling.by_gradients(model, x, background, sampling.Design.draw(rng, *sizes, calls))
        rows = np.unique(np.linspace(0, len(x) - 1, sampling.CONFIG.trial_rows, dtype=int))
        trial = sampling.Permutations.draw(rng, *sizes, sampling.CONFIG.trial_pairs * 2 * (x.shape[1] + 1))
        _, trial_variance = sampling.by_permutations(model, x[rows], background, trial)
        expected = np.asarray(trial_variance).mean() * len(trial.rows) / len(permutations.rows)
        if np.asarray(variance)[rows].mean() <= expected:
            return estimate
    return sampling.by_permutations(model, x, background, permutations)


def shapley(
    predict_fn: Callable, x: Any, background: Any, *, key: PRNGKeyArray, evaluations: int = 2000, gradients: bool = True
) -> Shapley:
    """Shapley values of the rows `x` against `background`, with their standard errors.

    Where float32 cannot hold the inputs, as with epoch times, `predict_fn` is called in float64.

    Args:
        predict_fn: A JAX function of one row or of a table of rows, with one output or several.
        x: An array or a DataFrame of (rows, inputs), with the columns in the order that `predict_fn` takes.
        background: Rows that stand in for an absent input. A DataFrame's columns are matched to `x` by label.
        key: A JAX random key.
        evaluations: Model calls a row, a call with its gradient counting twice; the regression takes at least 4
            an input. Up to 10 inputs the values are exact instead, at 2ᵈ calls for each background row.
        gradients: Use them where they help. Pass False if JAX cannot differentiate the function.

    Returns:
        Each input's share of each row's prediction, in the prediction's unit.
    Raises:
        InputError: The tables do not match or are not finite, or the function cannot be traced or gives NaN.
    """
    background = in_order(background, x, "background")
    x = table(x, "x")
    background = table(background, "background", x.shape[1])
    with precision_for(np.concatenate([x, background])):
        model = as_model(predict_fn, x.shape[1])
        base = _base(model, background)
        if x.shape[1] <= EXACT_INPUTS:
            values = _exact(model, x, background, base)
            error = np.zeros(values.shape)
        else:
            values, variance = _sampled(model, x, background, key, evaluations, gradients)
            error = np.sqrt(np.asarray(variance))
    return Shapley(squeeze_outputs(values), squeeze_outputs(error), squeeze_outputs(base))


def shapley_values(
    predict_fn: Callable, x: Any, background: Any, *, key: PRNGKeyArray, **options: Any
) -> Float[np.ndarray, "rows inputs *outputs"]:
    """The `values` of `shapley(predict_fn, x, background, key=key, **options)` alone."""
    return shapley(predict_fn, x, background, key=key, **options).values
