"""What `adapt` gives back: predictions in the user's units, and a test of whether the domains were aligned."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jax
import numpy as np
import optax
import pandas as pd
from jaxtyping import Float, Int

from tbmjax.errors import InputError
from tbmjax.learn import tables
from tbmjax.learn.ensemble import Ensemble
from tbmjax.learn.networks import MLP, in_blocks
from tbmjax.learn.scaling import Scaler
from tbmjax.learn.trainer import train


@dataclass(frozen=True)
class ProbeConfig:
    """The fresh classifier that tests whether the domains can still be told apart. It is small, so that it is quick.

    Attributes:
        rows: That it trains on, and the most of each domain that it is tested on.
        hidden: The units of its one hidden layer.
        steps, batch_size, learning_rate: As in `train`.
        still_apart: The accuracy above which `Adapted` warns: half-way from chance to certainty.
    """

    rows: int = 1024
    hidden: int = 32
    steps: int = 500
    batch_size: int = 128
    learning_rate: float = 0.01
    still_apart: float = 0.75


PROBE = ProbeConfig()


@dataclass(frozen=True)
class Inputs:
    """From a user's table to the network's inputs. `like` is an empty table with the first source's columns."""

    like: Any
    theory_fn: Callable | None = None

    def table(self, x: Any, name: str) -> Float[np.ndarray, "rows columns"]:
        """`x` as finite numbers, with a DataFrame's columns matched by label. A flat array is a single column."""
        x = tables.in_order(x, self.like, name)
        tables.refuse_missing(x, name)
        values = np.asarray(tables.as_array(x, name), float)
        if values.ndim == 1:
            values = values[:, None]
        columns = np.shape(self.like)[1] if np.ndim(self.like) > 1 else 1
        if values.shape[1:] != (columns,):
            raise InputError(f"{name} has the shape {np.shape(x)}; it must be (rows, {columns}).")
        return values

    def theory(self, values: np.ndarray) -> Float[np.ndarray, "rows outputs"]:
        """The theory for the rows of a `table`, which it gets as a DataFrame if the source was one."""
        assert self.theory_fn is not None
        labelled = pd.DataFrame(values, columns=self.like.columns) if isinstance(self.like, pd.DataFrame) else values
        found = np.asarray(self.theory_fn(labelled), float)
        if found.shape[:1] != (len(values),):
            raise InputError(f"theory_fn gave the shape {found.shape} for {len(values)} rows; give one row for each.")
        tables.refuse_missing(found, "The theory")
        return found[:, None] if found.ndim == 1 else found


@dataclass(frozen=True)
class Adapted:
    """An ensemble of domain-adversarial networks.

    Attributes:
        networks: The members, which work on scaled inputs and give scaled targets or logits.
        classes: The labels in the order of the logits; None for a regression.
        inputs, theory_is_input, x_scaler: How a table becomes the networks' inputs.
        y_scaler, y_shape: How their outputs become one row's target.
        x, domain: The scaled inputs that they were trained on, and each row's domain. The target is the last.
        labels_shifted: Whether the adversary was on although the target's labels differ from the sources'.
    """

    networks: Ensemble = field(repr=False)
    classes: np.ndarray | None
    inputs: Inputs = field(repr=False)
    theory_is_input: bool
    x_scaler: Scaler = field(repr=False)
    y_scaler: Scaler = field(repr=False)
    y_shape: tuple[int, ...] = field(repr=False)
    x: Float[np.ndarray, "rows inputs"] = field(repr=False)
    domain: Int[np.ndarray, " rows"] = field(repr=False)
    labels_shifted: bool

    def _scaled(self, x: Any) -> np.ndarray:
        values = self.inputs.table(x, "x")
        if self.theory_is_input:
            values = np.column_stack([values, self.inputs.theory(values)])
        return self.x_scaler(values)

    def predict_members(self, x: Any) -> Float[np.ndarray, "members rows *outputs"]:
        """Each member's prediction for the rows of `x`; for classes, its probability of each."""
        outputs = in_blocks(self.networks, self._scaled(x), axis=1)
        if self.classes is not None:
            odds = np.exp(outputs - outputs.max(-1, keepdims=True))
            return odds / odds.sum(-1, keepdims=True)
        return self.y_scaler.undo(outputs).reshape(*outputs.shape[:2], *self.y_shape)

    def predict(self, x: Any) -> np.ndarray:
        """The members' median for the rows of `x`, in the units and shape of `source_y`; for classes, a label a row.

        Adversarial training now and then aligns the wrong parts, and the median outvotes such a member.
        """
        median = np.median(self.predict_members(x), 0)
        return median if self.classes is None else self.classes[median.argmax(1)].reshape(-1, *self.y_shape)

    def features(self, x: Any) -> Float[np.ndarray, "members rows features"]:
        """What each member's extractor makes of the rows of `x`."""
        return self._features(self._scaled(x))

    def _features(self, scaled: np.ndarray) -> np.ndarray:
        return in_blocks(Ensemble.of_stacked(self.networks.stacked.extractor), scaled, axis=1)

    @cached_property
    def domain_accuracy(self) -> dict[str, float]:
        """How well a fresh classifier tells target rows from source rows, by their "inputs" and by their "features".

        It is the balanced accuracy on rows that the classifier did not see: 0.5 is chance. For the features it is the
        members' median. The network's own discriminator is no judge, since the extractor has learned to fool it.
        """
        is_target = self.domain == self.domain.max()
        rng = np.random.default_rng(0)
        sides = [rng.permutation(np.flatnonzero(side))[: 2 * PROBE.rows] for side in (~is_target, is_target)]
        rows = np.concatenate(sides)
        places = np.split(np.arange(len(rows)), [len(sides[0])])
        return {
            "inputs": _probe(self.x[rows][None], places),
            "features": _probe(self._features(self.x[rows]), places),
        }

    @property
    def warnings(self) -> tuple[str, ...]:
        """What should change what you do. The first call trains the fresh classifiers."""
        found = []
        if self.labels_shifted:
            found.append(
                "The target's labels differ from the sources' on average, and the adversary removes such a difference. "
                "Compare with strength=0.0."
            )
        accuracy = self.domain_accuracy["features"]
        if accuracy > PROBE.still_apart:
            found.append(
                f"A fresh classifier still tells the target from the sources in {accuracy:.0%} of rows, so the "
                "features are not aligned. Check the predictions against some labels of the target."
            )
        return tuple(found)

    def _repr_html_(self) -> str:
        accuracy = self.domain_accuracy
        summary = (
            f"<p>{len(self.networks)} adapted networks. A fresh classifier finds the domain of {accuracy['inputs']:.0%}"
            f" of rows from their inputs, and of {accuracy['features']:.0%} from their features; chance is 50%.</p>"
        )
        return summary + "".join(f"<p><b>{warning}</b></p>" for warning in self.warnings)


def _probe_loss(model: Any, batch: dict) -> jax.Array:
    return optax.sigmoid_binary_cross_entropy(model(batch["x"])[:, 0], batch["y"]).mean()


def _probe(views: Float[np.ndarray, "views rows columns"], sides: list[np.ndarray]) -> float:
    """Train a classifier of the two `sides` on half of each side's rows, for each view, and test it on the rest."""
    seen = np.concatenate([np.resize(side[::2], PROBE.rows // 2) for side in sides])
    labels = np.repeat([0.0, 1.0], PROBE.rows // 2)
    views = np.stack([Scaler.standard(view[seen])(view) for view in views])
    sizes = [views.shape[2], PROBE.hidden, 1]
    start = Ensemble([MLP(sizes, seed=seed, activation=jax.nn.relu) for seed in range(len(views))])
    data = {"x": views[:, seen], "y": np.tile(labels, (len(views), 1))}
    probes = train(
        start,
        _probe_loss,
        data,
        steps=PROBE.steps,
        batch_size=PROBE.batch_size,
        learning_rate=PROBE.learning_rate,
        data_per_member=True,
    ).model
    accuracies = []
    for member, view in enumerate(views):
        says_target = in_blocks(probes[member], view)[:, 0] > 0
        source, target = (says_target[side[1::2]].mean() for side in sides)
        accuracies.append((1 - source + target) / 2)
    return float(np.median(accuracies))
