"""The domain-adversarial network (Ganin and others, 2016), its default parts and its loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from jaxtyping import Float

from tbmjax.learn.losses import masked_mean, reverse_gradient
from tbmjax.learn.networks import MLP

WIDTH = 32  # of every default hidden layer
_LEAST_FEATURES = 4


def _extractor(inputs: int, seed: int, outputs: int) -> nnx.Module:
    """It ends in a few linear features. Among many, the domain survives in directions that the discriminator misses."""
    return MLP([inputs, WIDTH, max(outputs + 2, _LEAST_FEATURES)], seed=seed, activation=jax.nn.relu)


def _head(features: int, outputs: int, seed: int) -> nnx.Module:
    return MLP([features, WIDTH, outputs], seed=seed, activation=jax.nn.relu, last_gain=0.1)


def _discriminator(features: int, domains: int, seed: int) -> nnx.Module:
    return MLP([features, WIDTH, WIDTH, domains], seed=seed, activation=jax.nn.relu)


@dataclass(frozen=True)
class Architecture:
    """Functions that build a DANN's three parts, each as an NNX module from rows to rows.

    Attributes:
        extractor_fn: `(inputs, seed)` gives the network from the scaled inputs to the features. By default it has
            one hidden layer, and two features more than there are outputs, or at least four.
        head_fn: `(features, outputs, seed)` gives the one from the features to the scaled targets, or to logits.
        discriminator_fn: `(features, domains, seed)` gives the one from the features to a logit for each domain.
    """

    extractor_fn: Callable[[int, int], nnx.Module] | None = None
    head_fn: Callable[[int, int, int], nnx.Module] = _head
    discriminator_fn: Callable[[int, int, int], nnx.Module] = _discriminator


@dataclass(frozen=True)
class Recipe:
    """How a DANN is trained.

    Attributes:
        steps: Updates of every member. With half as many, a curved shift is left partly unaligned.
        batch_size: Rows a step, from all domains together.
        learning_rate: Adam's at the start. It falls along a cosine, which lets the two players settle.
        momentum: Adam's β₁. At the usual 0.9 the two players overshoot each other, and align less well.
        weight_decay: AdamW's.
        discriminator_speed: A factor on the discriminator's rate. One that lags is dodged, not blinded: the domains
            swap sides and stay as far apart.
        ramp: γ in Ganin's schedule λ = strength · (2 / (1 + exp(−γ · progress)) − 1), with which the features first
            learn the labels.
        entropy_weight: For classes, a factor on λ for the entropy of the unlabelled rows' predictions. It moves the
            boundary out of the target's clusters (Grandvalet and Bengio's entropy minimisation).
    """

    steps: int = 4000
    batch_size: int = 128
    learning_rate: float = 5e-3
    momentum: float = 0.5
    weight_decay: float = 0.0
    discriminator_speed: float = 2.0
    ramp: float = 10.0
    entropy_weight: float = 0.1

    def optimizer(self) -> optax.GradientTransformation:
        """AdamW, with a rate of its own for the discriminator."""

        def adamw(rate: float) -> optax.GradientTransformation:
            schedule = optax.cosine_decay_schedule(rate, self.steps)
            return optax.adamw(schedule, b1=self.momentum, weight_decay=self.weight_decay)

        def players(learned: Any) -> Any:
            return jax.tree.map_with_path(
                lambda path, _: "discriminator" if "discriminator" in jax.tree_util.keystr(path) else "others", learned
            )

        rates = {"others": self.learning_rate, "discriminator": self.discriminator_speed * self.learning_rate}
        return optax.partition({player: adamw(rate) for player, rate in rates.items()}, players)


class DANN(nnx.Module):
    """An extractor, a head, and a discriminator of the domains behind a gradient reversal layer.

    `strength` and `theory_weight` are held as arrays, so that changing them compiles nothing.
    """

    def __init__(
        self,
        architecture: Architecture,
        inputs: int,
        outputs: int,
        domains: int,
        *,
        seed: int = 0,
        strength: float = 1.0,
        theory_weight: float = 0.0,
    ) -> None:
        extractor_seed, head_seed, discriminator_seed = np.random.default_rng(seed).integers(2**31, size=3).tolist()
        extractor_fn = architecture.extractor_fn or partial(_extractor, outputs=outputs)
        self.extractor = extractor_fn(inputs, extractor_seed)
        graph, state = nnx.split(self.extractor)
        features = jax.eval_shape(lambda state: nnx.merge(graph, state, copy=True)(jnp.zeros((2, inputs))), state)
        self.head = architecture.head_fn(features.shape[-1], outputs, head_seed)
        self.discriminator = architecture.discriminator_fn(features.shape[-1], domains, discriminator_seed)
        self.strength = nnx.Variable(np.asarray(strength, jnp.result_type(float)))
        self.theory_weight = nnx.Variable(np.asarray(theory_weight, jnp.result_type(float)))

    def __call__(self: Any, x: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        return self.head(self.extractor(x))


@dataclass(frozen=True)
class AdversarialLoss:
    """The labels' loss, the theory's and the discriminator's, from one pass through the extractor.

    A batch has "x"; "y", NaN where there is no label; the one-hot "domain", all 0 in a row that the discriminator is
    not to count; and the "theory". Classes are one-hot.
    """

    recipe: Recipe
    classify: bool

    def __call__(self, model: Any, batch: dict[str, Array], step: Array) -> Float[Array, ""]:
        features = model.extractor(batch["x"])
        predicted = model.head(features)
        strength = model.strength[...] * jnp.tanh(self.recipe.ramp * step / self.recipe.steps / 2)
        if self.classify:
            fit = _cross_entropy(predicted, jnp.nan_to_num(batch["y"]))
            own_guess = jnp.where(jnp.isnan(batch["y"]), jax.nn.softmax(predicted), 0.0)
            fit += strength * self.recipe.entropy_weight * _cross_entropy(predicted, own_guess)
        else:
            fit = masked_mean(jnp.square, predicted, batch["y"])
        theory = model.theory_weight[...] * masked_mean(jnp.square, predicted, batch["theory"])
        logits = model.discriminator(reverse_gradient(features, strength))
        return fit + theory + _cross_entropy(logits, batch["domain"])


def _cross_entropy(logits: Array, one_hot: Array) -> Float[Array, ""]:
    """The mean over the rows that have a class."""
    return jnp.sum(optax.softmax_cross_entropy(logits, one_hot)) / jnp.maximum(jnp.sum(one_hot), 1)
