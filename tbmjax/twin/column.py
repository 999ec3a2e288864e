"""The twin of one column of a log: a regression of its move over so many rows, learnt row by row by the estimator.

A machine's channel sits still, drifts and jumps, and its small moves carry on where its large ones come back. One
linear step that is iterated, as in the autoregression, fits that badly. So each number of rows ahead has a regression
of its own, on terms that tell small moves from large and rises from falls, and it is fitted to the median move.

Signals are in units of their usual step. The first is the target, and the others are given: they are known ahead.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float

from tbmjax.twin import estimator
from tbmjax.twin.estimator import Belief, ErrorSize
from tbmjax.twin.walking import walk

_NORMAL = 1e4  # degrees of freedom at which the estimator's noise is normal


@dataclass(frozen=True)
class ColumnConfig:
    """The tuned numbers, chosen on a simulated drive and inside the first 80% of the public logs.

    Attributes:
        lags: How many last moves of each signal are terms.
        rates: Of the running means, per row. They span memories from 2 to 200 rows.
        step_rate: Of the running mean of the moves' size, which tells a small move from a large one.
        least_step: What is added to that size, so that it stays above 0 at a standstill.
        width: The doubt in a coefficient before any row.
        given_width: The same for a given signal's coming move, which may well account for all of the target's.
        memory: Rows over which the coefficients wander through their prior.
        recent_memory, usual_memory: Of the errors' mean size, in rows; as in the autoregression.
        least_error: The share of that size under which an error gains no more weight. An exact hit would get it all.
        largest_error: The most that an error counts toward that size, as a multiple of it plus one usual step.
    """

    lags: int = 4
    rates: tuple[float, ...] = (0.5, 0.15, 0.03, 0.005)
    step_rate: float = 0.05
    least_step: float = 0.05
    width: float = 0.2
    given_width: float = 1.0
    memory: float = 30_000.0
    recent_memory: float = 20.0
    usual_memory: float = 300.0
    least_error: float = 0.3
    largest_error: float = 5.0


CONFIG = ColumnConfig()


def _history(level: Float[np.ndarray, " rows"]) -> Float[np.ndarray, "rows terms"]:
    """A signal's last moves, the latest first, and then its departures from its running means."""
    series = pd.Series(level)
    moves = [series.diff().shift(lag).fillna(0.0) for lag in range(CONFIG.lags)]
    departures = [series - series.ewm(alpha=rate).mean() for rate in CONFIG.rates]
    return np.column_stack([*moves, *departures])


def terms(levels: Float[np.ndarray, "rows signals"], ahead: int) -> Float[np.ndarray, "rows terms"]:
    """What the target's move after each row is regressed on.

    Args:
        levels: The signals, without NaN. Beyond the last row the given ones are held.
        ahead: Over how many rows the move is.

    Returns:
        The target's history: as it is, limited to about the recent step, and without its sign. Then each given signal's
        history. Last, the given signals' moves in the row that is forecast, and then those up to that row.
    """
    own, *given = (_history(level) for level in levels.T)
    step = pd.Series(np.abs(own[:, 0])).ewm(alpha=CONFIG.step_rate).mean().to_numpy()[:, None] + CONFIG.least_step
    held = np.pad(levels[:, 1:], [(0, ahead), (0, 0)], "edge")
    last_moves = held[ahead:] - held[ahead - 1 : -1]
    whole_moves = held[ahead:] - held[:-ahead]
    return np.column_stack([own, step * np.tanh(own / step), np.abs(own), *given, last_moves, whole_moves])


class _Regression(NamedTuple):
    """The `prior`, and the `overlap`: by how much a row counts less because its move shares rows with the next."""

    prior: Belief
    overlap: Float[Array, ""]


class _Row(NamedTuple):
    """A row's own `terms`, and the `move` that has ended in it, with the `earlier_terms` of the row where it began."""

    terms: Float[np.ndarray, "*rows terms"]
    earlier_terms: Float[np.ndarray, "*rows terms"]
    move: Float[np.ndarray, "*rows"]


def _take_in(
    regression: _Regression, state: tuple[Belief, ErrorSize], row: _Row
) -> tuple[tuple[Belief, ErrorSize], Float[Array, ""]]:
    """Learn from the move that has ended, and forecast the one that begins. The `ErrorSize` is of absolute errors."""
    belief, errors = state
    belief = estimator.relax(belief, regression.prior, CONFIG.memory)
    earlier_terms = jnp.asarray(row.earlier_terms)
    error = jnp.abs(row.move - jnp.sum(belief.mean * earlier_terms))
    size = errors.variance + 1e-3
    # A variance that grows with the error makes least squares into least absolute errors, which fit the median.
    noise = regression.overlap * size * jnp.fmax(error, CONFIG.least_error * size)
    belief, _ = estimator.update(belief, earlier_terms, row.move, noise, _NORMAL)
    counted = jnp.minimum(error, CONFIG.largest_error * size + 1)
    errors = errors.following(counted, CONFIG.recent_memory, CONFIG.usual_memory)
    return (belief, errors), jnp.sum(belief.mean * row.terms)


def forecast_moves(
    levels: Float[np.ndarray, "rows signals"], target: Float[np.ndarray, " rows"], ahead: int
) -> Float[np.ndarray, " rows"]:
    """The target's expected move over the rows after each row, from what was known in that row.

    Args:
        levels: The signals, with each missing reading as the one before it.
        target: The first signal, with NaN for a missing reading.
        ahead: Over how many rows, at least 1 and fewer than there are.
    """
    found = terms(levels, ahead)
    widths = np.full(found.shape[1], CONFIG.width)
    widths[len(widths) - (levels.shape[1] - 1) :] = CONFIG.given_width
    prior = Belief(jnp.zeros(len(widths)), jnp.diag(jnp.asarray(widths**2)))
    rows = _Row(
        terms=found,
        earlier_terms=np.pad(found[:-ahead], [(ahead, 0), (0, 0)]),
        move=np.pad(target[ahead:] - levels[:-ahead, 0], (ahead, 0), constant_values=np.nan),
    )
    regression = _Regression(prior, overlap=jnp.asarray(np.sqrt(ahead)))
    _, moves = walk(_take_in, regression, (prior, ErrorSize.of(1.0)), rows)
    return moves.astype(float)
