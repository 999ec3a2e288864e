"""Every explanation of one prediction at once, with named inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from jaxtyping import Float

from tbmjax.errors import InputError
from tbmjax.explain.association import grey_relational_grade, mantel_test
from tbmjax.explain.attribution import shapley
from tbmjax.explain.dependence import Dependence, partial_dependence
from tbmjax.learn import refuse_shuffled
from tbmjax.text import say


@dataclass(frozen=True)
class SummaryConfig:
    """How much of a table a summary looks at.

    Attributes:
        rows: That are explained: enough for a ranking and a readable scatter.
        background: The rows that stand in for an absent input.
        permutations: Of Mantel's test, whose least p is then 0.005.
        curves: The leading inputs whose partial dependence is drawn.
        surface_points: Along each side of the surface of the leading two.
    """

    rows: int = 120
    background: int = 50
    permutations: int = 199
    curves: int = 4
    surface_points: int = 12


CONFIG = SummaryConfig()


@dataclass(frozen=True)
class Summary:
    """What drives one output.

    Attributes:
        ranking: One row an input, the most important first: its mean absolute Shapley value, that value's sampling
            error, its grey relational grade, and Mantel's r and p against the measured output.
        inputs, shapley: The rows that were explained, and their Shapley values.
        curves: Partial dependence on each of the leading inputs.
        surface: The same on the leading two together.
    """

    ranking: pd.DataFrame
    inputs: pd.DataFrame
    shapley: pd.DataFrame
    curves: dict[str, Dependence]
    surface: Dependence


def summarise(predict_fn: Callable, x: pd.DataFrame, measured: Any, *, seed: int = 0) -> Summary:
    """Explain a function on a sample of a table's rows.

    Args:
        predict_fn: A JAX function with one output, of one row or of a table of rows.
        x: The inputs, of which there are two or more.
        measured: The true output in each row, for the measures of association.
        seed: It picks the rows and the samples.

    Raises:
        InputError: As `shapley` and `mantel_test`.
    """
    refuse_shuffled({"x": x, "measured": measured})
    rng = np.random.default_rng(seed)
    key = jax.random.key(seed)
    rows = np.sort(rng.permutation(len(x))[: CONFIG.rows])
    background = np.sort(rng.permutation(len(x))[: CONFIG.background])
    sample = x.iloc[rows]
    measured = np.asarray(measured)
    found = shapley(predict_fn, sample, x.iloc[background], key=key)
    tests = [mantel_test(sample[name], measured[rows], key=key, permutations=CONFIG.permutations) for name in x]
    ranking = pd.DataFrame(
        {
            "importance": np.abs(found.values).mean(0),
            "error": found.error.mean(0),
            "grey_grade": grey_relational_grade(x, measured),
            "mantel_r": [test.r for test in tests],
            "mantel_p": [test.p for test in tests],
        },
        index=x.columns,
    ).sort_values("importance", ascending=False, kind="stable")
    leading = x.columns.get_indexer(ranking.index[: CONFIG.curves])
    return Summary(
        ranking=ranking,
        inputs=sample,
        shapley=pd.DataFrame(found.values, sample.index, x.columns),
        curves={x.columns[column]: partial_dependence(predict_fn, sample, column) for column in leading},
        surface=partial_dependence(predict_fn, sample, leading[:2], points=CONFIG.surface_points),
    )


def summarise_part(
    predict_fn: Callable,
    inputs: Mapping[str, Float[np.ndarray, "rows series"]],
    measured: Float[np.ndarray, "rows series outputs"],
    series: int,
    output: int,
    *,
    seed: int = 0,
) -> Summary:
    """`summarise` one output of one series of a function.

    Args:
        predict_fn: From (rows, series, inputs) to (rows, series, outputs).
        inputs: By name. Those that do not vary are held, and left out of the summary.
        measured: The true outputs.
        series, output: Which to explain.
        seed: As in `summarise`.

    Raises:
        InputError: Fewer than two inputs vary.
    """
    stacked = np.stack(list(inputs.values()), 2)
    varying = np.flatnonzero(np.ptp(stacked[:, series], axis=0) > 0)
    if len(varying) < 2:
        raise InputError("Fewer than two of the model's inputs vary, so there is nothing to explain. Use a longer log.")

    def part(x: Float[Array, "rows varying"]) -> Float[Array, " rows"]:
        rows = jnp.broadcast_to(stacked[:1], (len(x), *stacked.shape[1:])).at[:, series, varying].set(x)
        return predict_fn(rows)[:, series, output]

    table = pd.DataFrame(stacked[:, series, varying], columns=np.array(list(inputs))[varying].tolist())
    return summarise(part, table, measured[:, series, output], seed=seed)


def leading_inputs(summaries: Mapping[str, Summary]) -> str:
    """A sentence that names the two most important inputs of the first of the `summaries`, which are by target."""
    target, found = next(iter(summaries.items()))
    first, second = found.ranking.index[:2]
    return say(
        "The forecast of {target} depends most on “{first}”, then on “{second}”.",
        target=target,
        first=first,
        second=second,
    )
