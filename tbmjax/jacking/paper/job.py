"""Train any of the jacking-force paper's models on a pool of drives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from tbmjax import learn
from tbmjax.errors import InputError
from tbmjax.jacking.paper.networks import PLAIN, RECIPE, architecture
from tbmjax.jacking.paper.pool import ForceFn, Pool, Rows, histories


@dataclass(frozen=True)
class Variant:
    """One of the paper's adversarial networks.

    Attributes:
        strength: The gradient reversal's final λ. The paper gives none.
        physics_weight: The weight ω of the theory's loss (Eq 23).
        with_theory: Whether the theory's force is an input.
    """

    strength: float = 0.3
    physics_weight: float = 0.0
    with_theory: bool = False


VARIANTS = {
    "pidann2": Variant(with_theory=True),
    "pidann1": Variant(physics_weight=0.01),
    "dann": Variant(),
    "no_adversary": Variant(strength=0.0),
}
BASELINES = ("cnn", "lstm", "mlp", "svr", "forest")
_SLOW_ROWS = 2048  # that an SVR or a forest is fitted on, evenly spread, since their time grows faster than the rows
_LINE_THRESHOLD = 0.1  # of the forces' spread, about their scatter: beyond it a miss counts by its size, not its square


def _refuse_unknown(name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(known)}.")


def _trained(pool: Pool, name: str, x: Rows, seed: int, members: int, steps: int) -> learn.Adapted:
    """Any of the networks, on its inputs `x` for the pool's rows. All train here, so that all train alike."""
    variant = VARIANTS.get(name, VARIANTS["no_adversary"])
    y = pool.data["y"]
    drives = [rows for rows in pool.data["domain"].T > 0 if rows.sum() > 1]
    if name in PLAIN or len(drives) < 2:
        # With nothing to tell apart, the same rows stand on both sides.
        drives = [~np.isnan(y), ~np.isnan(y)]
    *sources, target = drives

    def theory_fn(scaled: Rows) -> Float[np.ndarray, " rows"]:
        return pool.y_scaler(pool.x_scaler.undo(scaled)[:, -1])

    return learn.adapt(
        [x[rows] for rows in sources],
        [y[rows] for rows in sources],
        x[target],
        y[target],
        seed=seed,
        members=members,
        steps=steps,
        task="regression",
        strength=variant.strength,
        theory_fn=theory_fn if variant.physics_weight else None,
        theory_as="loss",
        theory_weight=variant.physics_weight,
        architecture=PLAIN[name] if name in PLAIN else architecture(variant.with_theory),
        recipe=RECIPE,
    )


def adapt(pool: Pool, variant: str, seed: int = 0, *, members: int = 1, steps: int = RECIPE.steps) -> learn.Adapted:
    """`learn.adapt` with the paper's network.

    Args:
        pool: The rows to learn from.
        variant: One of the `VARIANTS`, or "cnn": the same network without an adversary or unlabelled rows.
        seed, members, steps: As in `learn.adapt`.

    Returns:
        The networks, from the pool's scaled inputs to its scaled force.

    Raises:
        InputError: There is no such variant.
    """
    _refuse_unknown(variant, [*VARIANTS, "cnn"])
    return _trained(pool, variant, pool.data["x"], seed, members, steps)


class _Scaled(nnx.Module):
    """An adapted network with its own scaling, so that it takes and gives the pool's."""

    def __init__(self, adapted: learn.Adapted) -> None:
        self.network = adapted.networks[0]
        self.x_scale = nnx.Variable(np.stack([adapted.x_scaler.centre, adapted.x_scaler.spread]).astype("f"))
        self.y_scale = nnx.Variable(np.stack([adapted.y_scaler.centre, adapted.y_scaler.spread]).astype("f"))

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows 1"]:
        scaled = (x - self.x_scale[:1]) / self.x_scale[1:]
        return self.network(scaled) * self.y_scale[1:] + self.y_scale[:1]


def train(pool: Pool, variant: str, seeds: Sequence[int] = (0,), steps: int = RECIPE.steps) -> learn.Ensemble:
    """One network for each of the `seeds`, from the `pool`'s scaled inputs to its scaled force.

    `adapt` trains each, and describes the `variant` and the `steps`.
    """
    return learn.Ensemble([_Scaled(adapt(pool, variant, seed, steps=steps)) for seed in seeds])


def _side_by_side(history: Float[np.ndarray, "rows steps inputs"]) -> Rows:
    """The LSTM's inputs, without the theory."""
    return history[..., :-1].reshape(len(history), -1)


def _fit_scaled(pool: Pool, name: str, seed: int, steps: int) -> ForceFn:
    """`fit` on the pool's scales. No baseline reads the last input, which is the theory."""
    if name in VARIANTS or name == "cnn":
        return adapt(pool, name, seed, steps=steps).predict
    if name == "lstm":
        lstm = _trained(pool, name, _side_by_side(pool.data["history"]), seed, 1, steps)
        return lambda x: lstm.predict(_side_by_side(histories(x)))
    channels = pool.data["x"][:, :-1]
    if name == "mlp":
        mlp = _trained(pool, name, channels, seed, 1, steps)
        return lambda x: mlp.predict(x[:, :-1])
    labelled = np.flatnonzero(~np.isnan(pool.data["y"]))
    rows = labelled[:: len(labelled) // _SLOW_ROWS + 1]
    regressor_fn = learn.fit_regressor(name, channels[rows], pool.data["y"][rows, None], seed)
    return lambda x: regressor_fn(x[:, :-1])[:, 0]


def fit(pool: Pool, name: str, seed: int = 0, steps: int = RECIPE.steps) -> ForceFn:
    """Train one of the paper's models.

    Args:
        pool: The rows to learn from.
        name: One of the `VARIANTS` or `BASELINES`.
        seed: For the weights and the batches.
        steps: Of a network's training.

    Returns:
        A function from rows of `Drive.x` to their force [kN]. The LSTM's needs consecutive rows of one drive.

    Raises:
        InputError: There is no such method.
    """
    _refuse_unknown(name, [*VARIANTS, *BASELINES])
    return pool.predictor(_fit_scaled(pool, name, seed, steps))


def _line(pool: Pool, column: int) -> ForceFn:
    """A constant and a factor on one `column` of `Drive.x`, fitted to the labelled rows."""
    from scipy.optimize import least_squares

    labelled = ~np.isnan(pool.data["y"])
    values = pool.data["x"][labelled, column]
    forces = pool.data["y"][labelled]
    fit = least_squares(lambda line: line[0] + line[1] * values - forces, [0, 0], loss="huber", f_scale=_LINE_THRESHOLD)
    constant, factor = fit.x
    return pool.predictor(lambda x: constant + factor * x[:, column])


def calibrated_theory(pool: Pool) -> ForceFn:
    """The physics alone: a constant and a factor on the theory's force, fitted to the `pool`. See `fit`."""
    return _line(pool, column=-1)


def distance_line(pool: Pool) -> ForceFn:
    """What the distance alone explains: a straight line along the drive, fitted to the `pool`. See `fit`."""
    return _line(pool, column=-2)
