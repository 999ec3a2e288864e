"""The tail-clearance paper's searches: the least gaps above a limit, over the inputs of the last known ring."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from jaxtyping import Float

from tbmjax import search
from tbmjax.clearance.paper.network import GapsFn
from tbmjax.clearance.paper.online import Online
from tbmjax.learn import series

# All of these are the paper's.
SPAN = 0.2
SPANS = (0.1, 0.2, 0.3, 0.4, 0.5)
ALGORITHMS = ("nsga2", "nsga3", "moead", "agemoea2")
LIMIT = 10.0  # mm: a smaller gap is a warning
TOLERANCE = 1e-6


class Operators(NamedTuple):
    """NSGA-II's members, and its chances of crossing a pair and of mutating a child. The defaults are the paper's."""

    population: int = 50
    crossover_rate: float = 0.9
    mutation_rate: float = 0.9


class _Ring(NamedTuple):
    """What a search holds fixed: the networks, the inputs of the ring `before`, and the `limit` [mm]."""

    gaps_fn: GapsFn
    before: Float[np.ndarray, " fixed"]
    limit: Float[np.ndarray, ""]


def _objectives(now: Float[Array, " variables"], ring: _Ring) -> Float[Array, " gauges"]:
    return ring.gaps_fn(jnp.concatenate([now, ring.before]))


def _shortfall(now: Float[Array, " variables"], ring: _Ring) -> Float[Array, " gauges"]:
    return ring.limit - _objectives(now, ring)


def _problem(model: Online, span: float, limit: float) -> tuple[Float[np.ndarray, "2 variables"], _Ring]:
    """The lower and the upper bounds of the last known ring's own inputs, and all that is fixed."""
    now, before = np.split(model.table.x.to_numpy()[model.known - 1], [len(model.table.current)])
    reach = span * np.abs(now - model.x_scaler.centre[: len(now)])
    return np.stack([now - reach, now + reach]), _Ring(model.gaps_fn(), before, np.asarray(limit, float))


def optimise(
    model: Online, algorithm: str = "nsga2", span: float = SPAN, limit: float = LIMIT, seed: int = 0, **options: Any
) -> search.Front:
    """Narrow every gap of the last known ring.

    Args:
        model: The trained networks.
        algorithm: One of the `ALGORITHMS`.
        span: Each of that ring's own inputs moves by up to this share of its scaled value, which is its distance
            from the least seen. A share of a whole stroke would leave the data. The ring before is fixed.
        limit: The least gap that is allowed [mm].
        seed: Of the search.
        options: For `search.minimize`; by default the paper's 50 members and up to 1,000 generations.

    Returns:
        The inputs in m, s, rad, kN and kPa, and their gaps [mm]. It is empty if none keeps the limit.

    Raises:
        InputError: There is no such algorithm.
    """
    (lower, upper), ring = _problem(model, span, limit)
    return search.minimize(
        _objectives,
        lower,
        upper,
        key=jax.random.key(seed),
        algorithm=algorithm,
        constraints_fn=_shortfall,
        args=(ring,),
        **({"tolerance": TOLERANCE} | options),
    )


def pick(front: search.Front) -> tuple[Float[np.ndarray, " variables"], Float[np.ndarray, " gauges"]]:
    """Eq 31: the inputs and the gaps nearest to the ideal point, in millimetres and not in shares of their ranges.

    Raises:
        InputError: The front is empty.
    """
    if not front.feasible:
        return front.pick()  # which refuses
    nearest = np.linalg.norm(front.f - front.f.min(0), axis=1).argmin()
    return front.x[nearest], front.f[nearest]


def _judged(model: Online, front: search.Front) -> dict[str, float]:
    """A front's hypervolume, and the mean gap and its narrowing at the `pick`.

    The hypervolume is measured from the last known ring's gaps. The narrowing is measured from what this model gives
    for that ring as it was driven, or a model that predicts too little would seem to gain most.
    """
    last = model.known - 1
    reference = series.filled(model.table.y)[last]
    unchanged = model.gaps(slice(last, last + 1))
    picked = pick(front)[1] if front.feasible else np.full_like(reference, np.nan)
    return {
        "hypervolume": front.hypervolume(reference),
        "mean_gap_mm": float(picked.mean()),
        "narrowing_percent": float(100 * (1 - picked.sum() / unchanged.sum())),
        "generations": front.generations,
    }


def compare_searches(
    model: Online, limit: float = LIMIT, seed: int = 0, algorithms: Sequence[str] = ALGORITHMS, **options: Any
) -> pd.DataFrame:
    """The paper's Tables 4 and 5: `optimise` with each of the `algorithms` at each of the `SPANS`.

    The `model`, the `limit` [mm], the `seed` and the `options` go to `optimise`.

    Returns:
        A row for each: its hypervolume, the mean gap [mm] and its narrowing [%] at the `pick`, and its generations.
    """
    rows = []
    for algorithm in algorithms:
        for span in SPANS:
            front = optimise(model, algorithm, span, limit, seed, **options)
            rows.append({"algorithm": algorithm, "span": span} | _judged(model, front))
    return pd.DataFrame(rows)


def compare_operators(
    model: Online, settings: Sequence[Operators], generations: int, limit: float = LIMIT, seed: int = 0
) -> pd.DataFrame:
    """The paper's Table 2: NSGA-II at the `SPAN`, with other populations, crossover and mutation.

    Args:
        settings: One for each run.
        generations: That every run makes, so that only its settings differ.
        model, limit, seed: As in `optimise`.

    Returns:
        A row for each of the `settings`, with the scores of `compare_searches`.
    """
    rows = []
    for setting in settings:
        rates = {"crossover_rate": setting.crossover_rate, "mutation_rate": setting.mutation_rate}
        options = {"population": setting.population, "generations": generations, "operators": rates, "tolerance": None}
        rows.append(setting._asdict() | _judged(model, optimise(model, "nsga2", SPAN, limit, seed, **options)))
    return pd.DataFrame(rows)
