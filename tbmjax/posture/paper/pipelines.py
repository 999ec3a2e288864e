"""The posture paper's model of one deviation: PCA, followed by an MLP, an SVR or boosting.

A model has that deviation as its last input, and gives its next value. What the genetic search chooses is a *member*:
a vector with a gene for each of the other inputs, and then those at `SHARE`, `CHOICE` and `SIZE`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float

from tbmjax import learn

# Places in a member.
INPUTS = slice(-3)  # for each input but the last, 1 if it is read
SHARE = -3  # of the principal components that are kept
CHOICE = -2  # a place in the model's `CHOICES`
SIZE = -1  # the MLP's hidden units, the SVR's C, or the number of trees

ACTIVATIONS = ("identity", "logistic", "tanh", "relu")
CHOICES = {
    "mlp": ACTIVATIONS,
    "svr": ("linear", "poly", "rbf", "sigmoid"),
    "boosting": ("squared_error", "absolute_error", "huber", "quantile"),
}
MAX_HIDDEN = 64
REACH = 3.0  # ranges from the mean at which a free run is held, or it could overflow

Member = Float[np.ndarray, " genes"]
Predictor = Callable[[Float[np.ndarray, "rows components"]], Float[np.ndarray, " rows"]]


@dataclass(frozen=True)
class RegressorConfig:
    """What the paper leaves open about its regressors.

    Attributes:
        batch_size: The MLP's. It is that of scikit-learn, which the paper uses.
        learning_rate, final_rate_share: Adam's first rate, and the share of it at the last step. It is ten times
            scikit-learn's, since a `Budget` has few steps.
        tube: The error that the SVR ignores, as a share of the deviation's range. scikit-learn's would be a tenth.
    """

    batch_size: int = 200
    learning_rate: float = 1e-2
    final_rate_share: float = 0.01
    tube: float = 0.02


CONFIG = RegressorConfig()


@dataclass(frozen=True)
class Budget:
    """How much a search may spend on one deviation.

    Attributes:
        population, generations: Of the genetic algorithm. The paper runs 100 generations, and names no population.
        steps: Of Adam, for an MLP.
        rows: That an SVR or boosting is fitted on, evenly spread, since neither scales.
        trees: The most that boosting may have. The paper's bound is 1,000.
    """

    population: int = 20
    generations: int = 5
    steps: int = 500
    rows: int = 1500
    trees: int = 300


@dataclass(frozen=True)
class Cases:
    """Consecutive rows for one deviation, centred and scaled by their ranges.

    Attributes:
        x: The inputs. The last is the deviation in the row before, on the scale of `y`.
        y: The deviation.
        usual: The rows that may be trained on.
    """

    x: Float[np.ndarray, "rows inputs"]
    y: Float[np.ndarray, " rows"]
    usual: Bool[np.ndarray, " rows"]

    def part(self, rows: slice) -> "Cases":
        """Only these `rows`."""
        return Cases(self.x[rows], self.y[rows], self.usual[rows])


@dataclass(frozen=True)
class Pipeline:
    """PCA as a `projection`, then a regressor from the components."""

    projection: Float[np.ndarray, "inputs components"]
    regressor_fn: Predictor

    def __call__(self, x: Float[np.ndarray, "rows inputs"]) -> Float[np.ndarray, " rows"]:
        return self.regressor_fn(x @ self.projection).clip(-REACH, REACH)

    def run_free(self, x: Float[np.ndarray, "rows inputs"]) -> Float[np.ndarray, " rows"]:
        """Each row from the model's own output in the row before. Only the first row's deviation is read."""
        others = x[:, :-1] @ self.projection[:-1]
        deviation = x[0, -1]
        path = np.empty(len(x))
        for row, components in enumerate(others[:, None]):
            deviation = self.regressor_fn(components + deviation * self.projection[-1])[0]
            deviation = min(max(deviation, -REACH), REACH)
            path[row] = deviation
        return path


def mask_of(member: Member) -> Bool[np.ndarray, " inputs"]:
    """The inputs that a member reads. Its own deviation is always one."""
    return np.append(member[INPUTS] > 0.5, True)


def projection(
    covariance: Float[np.ndarray, "inputs inputs"], member: Member
) -> Float[np.ndarray, "inputs components"]:
    """The leading principal components of the member's inputs. The other inputs' rows are zeros."""
    mask = mask_of(member)
    count = max(int(np.ceil(member[SHARE] * mask.sum())), 1)
    _, ascending = np.linalg.eigh(covariance[np.ix_(mask, mask)])
    components = np.zeros((len(mask), count))
    components[mask] = ascending[:, ::-1][:, :count]
    return components


def _activate(name: str, hidden: Any, numpy: Any) -> Any:
    """One of the `ACTIVATIONS`, with `numpy` as NumPy or as JAX's."""
    if name == "logistic":
        return (1 + numpy.tanh(hidden / 2)) / 2
    if name == "tanh":
        return numpy.tanh(hidden)
    if name == "relu":
        return numpy.maximum(hidden, 0.0)
    return hidden


class _Network(nnx.Module):
    """PCA and one hidden layer. Unused components and units are zeros, so that every member has one shape."""

    def __init__(self, components: Float[np.ndarray, "inputs components"], member: Member, seed: int) -> None:
        inputs, count = components.shape
        real = jnp.result_type(float)
        rng = np.random.default_rng(seed)
        self.projection = nnx.Variable(np.pad(components, ((0, 0), (0, inputs - count))).astype(real))
        self.activation = nnx.Variable(np.asarray(member[CHOICE], np.int32))
        self.active = nnx.Variable((np.arange(MAX_HIDDEN) < member[SIZE]).astype(real)[None])
        self.first = learn.Dense(inputs, MAX_HIDDEN, rng)
        self.last = learn.Dense(MAX_HIDDEN, 1, rng, 0.1)

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows 1"]:
        hidden = x @ (self.projection[...] @ self.first.kernel[...]) + self.first.bias[None]
        hidden = jax.lax.select_n(self.activation[...], *(_activate(name, hidden, jnp) for name in ACTIVATIONS))
        return self.last(hidden * self.active[...])


def _run_network(
    weights: dict[str, np.ndarray], components: Float[np.ndarray, "rows components"]
) -> Float[np.ndarray, " rows"]:
    """A trained `_Network` after its PCA. A free run calls it row by row, so it is in NumPy."""
    hidden = components @ weights["first/kernel"][: components.shape[1]] + weights["first/bias"]
    hidden = _activate(ACTIVATIONS[int(weights["activation"])], hidden, np) * weights["active"]
    return hidden @ weights["last/kernel"][:, 0] + weights["last/bias"]


def _fit_regressor(
    model: str,
    member: Member,
    components: Float[np.ndarray, "rows components"],
    y: Float[np.ndarray, " rows"],
    seed: int,
) -> Predictor:
    """scikit-learn's SVR or boosting."""
    choice = CHOICES[model][int(member[CHOICE])]
    options: dict[str, Any]
    if model == "svr":
        options = {"kernel": choice, "C": float(member[SIZE]), "epsilon": CONFIG.tube}
    else:
        options = {"loss": choice, "n_estimators": int(member[SIZE])}
    predict_fn = learn.fit_regressor(model, components, y[:, None], seed, **options)
    return lambda components: predict_fn(components)[:, 0]


def _fit_networks(networks: list[_Network], cases: Cases, steps: int, seed: int) -> list[Predictor]:
    """Train all `networks` as one program, on the usual rows."""
    capacity = 2 ** int(np.ceil(np.log2(len(cases.x))))
    data, rows = learn.padded({"x": cases.x[cases.usual], "y": cases.y[cases.usual]}, capacity)
    trained = learn.train(
        learn.Ensemble(networks),
        learn.squared_loss,
        data,
        rows=rows,
        steps=steps,
        batch_size=CONFIG.batch_size,
        learning_rate=CONFIG.learning_rate,
        final_rate_share=CONFIG.final_rate_share,
        retrace=False,
        seed=seed,
    )
    stacked = learn.weights_of(trained.model.stacked)
    return [
        partial(_run_network, {name: weights[index] for name, weights in stacked.items()})
        for index in range(len(networks))
    ]


def train(
    model: str, members: Float[np.ndarray, "members genes"], cases: Cases, budget: Budget, seed: int
) -> list[Pipeline]:
    """A pipeline for each of the `members`, trained one step ahead. The `model` is "mlp", "svr" or "boosting"."""
    x = cases.x[cases.usual]
    y = cases.y[cases.usual]
    covariance = np.atleast_2d(np.cov(x.T))
    projections = [projection(covariance, member) for member in members]
    pairs = list(zip(projections, members, strict=True))
    if model == "mlp":
        networks = [_Network(axes, member, seed + index) for index, (axes, member) in enumerate(pairs)]
        regressors = _fit_networks(networks, cases, budget.steps, seed)
    else:
        rows = slice(None, None, len(x) // budget.rows + 1)
        regressors = [_fit_regressor(model, member, x[rows] @ axes, y[rows], seed) for axes, member in pairs]
    return [Pipeline(axes, regressor_fn) for axes, regressor_fn in zip(projections, regressors, strict=True)]
