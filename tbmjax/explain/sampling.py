"""Two estimators of Shapley values for many inputs. Each gives the values and their variances.

Permutations suit any function, and are best where few inputs interact. The other estimator has three stages:

1. Gradients at random mixes of the row and a background row approximate every input's effect at once.
2. A regression on coalitions and their complements, as in KernelSHAP, estimates what those effects miss. It has only
   that small remainder to explain, so its noise is small too.
3. The regression's correction is shrunk by the share of it that is noise (empirical Bayes).
"""

from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from tbmjax.explain._inputs import Model


@dataclass(frozen=True)
class SamplingConfig:
    """How the model's calls are spent.

    Attributes:
        mix_pairs: Times the root of the calls: a small budget goes to gradients, and a large one to removing their
            bias.
        partial_share: Of the inputs that lie part-way in a mix, which lets gradients see kinks between the two rows.
        outlier: Standard errors beyond which a correction stands, even where the gradients saw no effect.
        trial_rows: On which permutations are tried against gradients.
        trial_pairs: Of permutations in that trial: enough to know their variance within a fifth.
    """

    mix_pairs: int = 5
    partial_share: float = 0.2
    outlier: float = 4.0
    trial_rows: int = 2
    trial_pairs: int = 12


CONFIG = SamplingConfig()
_TINY = 1e-30

Effects = Float[Array, "rows inputs outputs"]
Estimate = tuple[Effects, Effects]  # the values and their variances


class Permutations(NamedTuple):
    """Each input's place in a random order and in its reverse, and the background row of each such pair."""

    places: Int[np.ndarray, "pairs 2 inputs"]
    rows: Int[np.ndarray, " pairs"]

    @classmethod
    def draw(cls, rng: np.random.Generator, inputs: int, background: int, calls: int) -> "Permutations":
        """As many as `calls` of the model allow, for so many `inputs` and `background` rows."""
        pairs = max(calls // (2 * (inputs + 1)), 2)
        if pairs > background:
            pairs -= pairs % background  # each background row equally often
        places = rng.permuted(np.tile(np.arange(inputs), (pairs, 1)), axis=1)
        return cls(np.stack([places, inputs - 1 - places], 1), np.resize(rng.permutation(background), pairs))


class Design(NamedTuple):
    """The draws that all explained rows share.

    Attributes:
        rows: The background rows that take part.
        mixes: How far each input lies from the background row towards the explained one. Each has a mirror image.
        coalitions: The inputs that are taken from the explained row. Each has its complement.
        solver: The weighted least-squares solution, from the coalitions' worth to each input's share.
    """

    rows: Int[np.ndarray, " background"]
    mixes: Float[np.ndarray, "background mixes inputs"]
    coalitions: Bool[np.ndarray, "background coalitions inputs"]
    solver: Float[np.ndarray, "inputs all_coalitions"]

    @classmethod
    def draw(cls, rng: np.random.Generator, inputs: int, background: int, calls: int) -> "Design":
        """As many as `calls` of the model allow, for so many `inputs` and `background` rows."""
        mix_pairs = max(min(int(CONFIG.mix_pairs * calls**0.5), calls // 4), 2)
        rows = rng.permutation(background)[: 2 * mix_pairs]
        each = max(mix_pairs // len(rows), 1)
        shares = (np.arange(each) + rng.random((len(rows), each))) / each / 2
        shape = (len(rows), each, inputs)
        mixes = np.where(
            rng.random(shape) < CONFIG.partial_share, rng.random(shape), rng.random(shape) < shares[..., None]
        )

        pairs = max(calls // 2 - 2 * each * len(rows), 2 * inputs)
        pairs += -pairs % len(rows)
        # Every size is equally likely, and Shapley's kernel goes into the weights: its own draws are mostly tiny.
        sizes = 1 + rng.permutation(np.arange(pairs) * (inputs - 1) // pairs)[:, None]
        coalitions = rng.permuted(np.tile(np.arange(inputs), (pairs, 1)), axis=1) < sizes
        centred = coalitions - sizes / inputs
        weighted = (centred / (sizes * (inputs - sizes))).T
        solver = np.linalg.pinv(weighted @ centred, 1e-10, hermitian=True) @ weighted
        return cls(rows, mixes, coalitions.reshape(len(rows), -1, inputs), solver)


def _at(model: Model, points: Float[Array, "*points inputs"]) -> Float[Array, "*points outputs"]:
    return model(points.reshape(-1, points.shape[-1])).reshape(*points.shape[:-1], -1)


def _summing_to(
    total: Float[Array, "*rows outputs"],
    values: Float[Array, "*rows inputs outputs"],
    doubt: Float[Array, "*rows inputs outputs"],
) -> Float[Array, "*rows inputs outputs"]:
    """`values`, with what their sum lacks of the `total` given to the inputs in proportion to `doubt`."""
    doubt = doubt + _TINY
    missing = total[..., None, :] - jnp.sum(values, -2, keepdims=True)
    return values + missing * (doubt / jnp.sum(doubt, -2, keepdims=True))


@eqx.filter_jit
def by_permutations(
    model: Model, x: Float[Array, "rows inputs"], background: Float[Array, "background inputs"], draws: Permutations
) -> Estimate:
    """Each input's mean effect on the `model` as it goes from `background` to `x`, in the orders of the `draws`."""
    base = jnp.mean(model(background), 0)
    joined = draws.places[:, :, None] < jnp.arange(x.shape[1] + 1)[None, None, :, None]

    def explain(
        case: tuple[Float[Array, " inputs"], Float[Array, " outputs"]],
    ) -> tuple[Float[Array, "inputs outputs"], Float[Array, "inputs outputs"]]:
        row, predicted = case
        worth = _at(model, jnp.where(joined, row[None, None, None], background[draws.rows][:, None, None]))
        effects = jnp.mean(jnp.take_along_axis(jnp.diff(worth, axis=2), draws.places[..., None], 2), 1)
        values = jnp.mean(effects, 0)
        variance = jnp.var(effects, 0, ddof=1) / len(effects)
        return _summing_to(predicted - base, values, variance + 1e-12 * values**2), variance

    return lax.map(explain, (x, model(x)))


def _mean_slopes(
    model: Model, points: Float[Array, "background mixes inputs"]
) -> Float[Array, "background inputs outputs"]:
    """Over the mixes. A gradient that is not finite counts as 0, and the regression makes up for it."""
    predicted, pull_back = jax.vjp(lambda points: _at(model, points), points)
    slopes = []
    for output in range(predicted.shape[-1]):
        (slope,) = pull_back(jnp.zeros_like(predicted).at[..., output].set(1))
        slopes.append(jnp.mean(jnp.where(jnp.isfinite(slope), slope, 0.0), 1))
    return jnp.stack(slopes, -1)


def _shrunk(correction: Effects, noise: Effects, activity: Effects) -> tuple[Effects, Effects, Effects]:
    """The posterior mean and variance of a `correction` whose prior variance goes with each input's `activity`.

    It also gives the variance under an even prior, which does not trust the gradients.
    """
    level = jnp.mean(noise, 1, keepdims=True)
    signal_to_noise = jnp.mean(jnp.mean(correction**2 - noise, 1, keepdims=True) / (level + _TINY))
    # That ratio is itself uncertain by about this much, so it is never taken to be nothing.
    signal_to_noise = jnp.maximum(signal_to_noise, (2 / noise.size) ** 0.5)
    prior = signal_to_noise * level * (activity / (jnp.mean(activity, 1, keepdims=True) + _TINY))
    prior = jnp.where(correction**2 > CONFIG.outlier**2 * noise, jnp.maximum(prior, correction**2), prior)
    kept = prior / (prior + noise + _TINY)
    return kept * correction, kept * noise, noise * signal_to_noise / (1 + signal_to_noise)


@eqx.filter_jit
def by_gradients(
    model: Model, x: Float[Array, "rows inputs"], background: Float[Array, "background inputs"], design: Design
) -> tuple[Estimate, Effects]:
    """The three stages above, for a `model` on the rows `x` against `background`, with the draws of a `design`.

    Returns:
        The estimate; and variances that do not trust the gradients, to choose an estimator by.
    """
    all_predicted = model(background)
    others = background[design.rows]
    unusual = (others - jnp.mean(background, 0, keepdims=True))[..., None]
    mixes = jnp.concatenate([design.mixes, 1 - design.mixes], 1)
    signs = jnp.where(design.coalitions, 0.5, -0.5)

    def explain(
        case: tuple[Float[Array, " inputs"], Float[Array, " outputs"]],
    ) -> tuple[Float[Array, "inputs outputs"], ...]:
        row, predicted = case
        apart = row[None] - others
        slopes = _mean_slopes(model, others[:, None] + mixes * apart[:, None])
        effects = slopes * apart[..., None]
        activity = jnp.mean(effects**2, 0)
        effects = _summing_to(predicted[None] - all_predicted[design.rows], effects, effects**2)

        inside = _at(model, jnp.where(design.coalitions, row[None, None], others[:, None]))
        outside = _at(model, jnp.where(design.coalitions, others[:, None], row[None, None]))
        missed = (inside - outside) / 2 - jnp.matmul(signs, effects, precision="highest")
        missed = missed.reshape(-1, missed.shape[-1])
        noise = jnp.matmul(design.solver**2, missed**2, precision="highest")
        correction = jnp.matmul(design.solver, missed, precision="highest")

        # Of a background that takes part only in part, the linear part is still taken whole.
        effects = effects + jnp.mean(slopes, 0, keepdims=True) * unusual
        unseen = jnp.var(effects, 0) * (1 / len(others) - 1 / len(background))
        return jnp.mean(effects, 0), unseen, correction, noise, activity

    predicted = model(x)
    values, unseen, *regression = lax.map(explain, (x, predicted))
    correction, variance, cautious_variance = _shrunk(*regression)
    variance = variance + unseen
    total = predicted - jnp.mean(all_predicted, 0, keepdims=True)
    values = _summing_to(total, values + correction, variance + 1e-12 * values**2)
    return (values, variance), cautious_variance + unseen
