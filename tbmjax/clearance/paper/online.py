"""The tail-clearance paper's training: a physics loss, updates as rings come in, and retuning when they surprise."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from tbmjax import explain, learn, search
from tbmjax.clearance.paper.network import HIDDEN, GapsFn, Network, Tuning
from tbmjax.clearance.paper.table import Table
from tbmjax.learn import series

PHYSICS_WEIGHT = 0.1  # the paper's, as are the next two
LEARNING_RATE = 1e-3
UPDATE_RINGS = 3
BATCH = 32  # rings in a step; the paper names no batch size
_CAPACITY = 2048  # rings up to which all trainings share one compilation


@dataclass(frozen=True)
class Protocol:
    """What the paper leaves open about its online updates.

    Attributes:
        start: The tuning before any search.
        least, most: The search's bounds.
        trials: Trainings in one search.
        retune_ratio: New rings were forecast badly if their RMSE passes this multiple of its mean so far.
        update_steps: With which the networks otherwise train on, at `update_rate` times the learning rate.
        training_share: Of the rings, on which a trial trains. The latest are its validation.
    """

    start: Tuning = Tuning()  # noqa: RUF009 (a tuple)
    least: Tuning = Tuning(16, 16, 500)  # noqa: RUF009
    most: Tuning = Tuning(HIDDEN, HIDDEN, 3000)  # noqa: RUF009
    trials: int = 6
    retune_ratio: float = 1.25
    update_steps: int = 200
    update_rate: float = 0.5
    training_share: float = 0.85


def _theory_loss(model: Any, batch: dict[str, Array], predicted: Float[Array, "rows 1"]) -> Float[Array, ""]:
    return learn.masked_mean(jnp.square, predicted, batch["theory"])


class Update(NamedTuple):
    """One training: the rings `known`, the `tuning`, and each gauge's loss at each step."""

    known: int
    tuning: Tuning
    losses: Float[np.ndarray, "gauges steps"]


@dataclass
class Online:
    """`update` trains on the rings so far, and retunes by Bayesian optimisation when the newest were forecast badly.

    Attributes:
        table: All rings, of which only the `known` are learnt from.
        weight: Of the physics in Eq 19; the data have the rest.
        seed, protocol: Of the trainings and the searches.
        errors: The RMSE [mm] of each batch of new rings, before it was learnt.
        updates, retunings, networks: What has been trained so far.
        x_scaler, y_scaler: To the ranges of the first update's rings.
    """

    table: Table
    weight: float = PHYSICS_WEIGHT
    seed: int = 0
    protocol: Protocol = field(default_factory=Protocol)
    errors: list[float] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)
    retunings: int = 0
    networks: Any = None
    x_scaler: Any = None
    y_scaler: Any = None

    @property
    def known(self) -> int:
        """How many rings have been learnt."""
        return self.updates[-1].known if self.updates else 0

    def _train(self, start: Any, rows: int, tuning: Tuning) -> tuple[Any, Float[np.ndarray, "gauges steps"]]:
        """Networks on the first `rows`, anew or carried on from `start`; and their losses."""
        table = self.table
        gauges = range(len(table.names))
        columns = {
            "x": self.x_scaler(table.x.to_numpy()[:rows]),
            "y": self.y_scaler(table.y[:rows]),
            "theory": self.y_scaler(table.theory[:rows]),
        }
        data, count = learn.padded(columns, _CAPACITY)
        trained = learn.train(
            start or learn.Ensemble([Network(table.seen_by(gauge), tuning, self.seed + gauge) for gauge in gauges]),
            learn.squared_loss,
            {
                "x": np.broadcast_to(data["x"], (len(gauges), *data["x"].shape)),
                "y": data["y"].T,
                "theory": data["theory"].T,
            },
            steps=self.protocol.update_steps if start else tuning.steps,
            learning_rate=LEARNING_RATE * (self.protocol.update_rate if start else 1.0),
            physics=[learn.Term(_theory_loss, self.weight / (1 - self.weight))],
            rows=count,
            batch_size=BATCH,
            data_per_member=True,
            retrace=False,
            seed=self.seed + rows,
        )
        return trained.model, (1 - self.weight) * trained.losses

    def gaps(self, rows: Any, networks: Any = None) -> Float[np.ndarray, "rows gauges"]:
        """The networks' gaps [mm] in some of the table's `rows`."""
        found = learn.in_blocks(networks or self.networks, self.x_scaler(self.table.x.to_numpy()[rows]), axis=1)
        return self.y_scaler.undo(found[..., 0].T)

    def _error(self, rows: slice, networks: Any = None) -> float:
        return float(np.sqrt(np.nanmean((self.gaps(rows, networks) - self.table.y[rows]) ** 2)))

    def _retuned(self, known: int) -> Tuning:
        protocol = self.protocol
        split = int(protocol.training_share * known)

        def validation_error(tuning: np.ndarray) -> float:
            networks, _ = self._train(None, split, Tuning(*map(int, tuning)))
            return self._error(slice(split, known), networks)

        best = search.bayesian_minimize(
            validation_error,
            protocol.least,
            protocol.most,
            key=jax.random.key(self.seed + known),
            kinds=["integer"] * 3,
            evaluations=protocol.trials,
        )
        return Tuning(*map(int, best.x))

    def update(self, known: int) -> "Online":
        """Learn the first `known` rings, in place, and give back this model."""
        tuning = self.updates[-1].tuning if self.updates else self.protocol.start
        if not self.updates:
            self.x_scaler = learn.Scaler.min_max(self.table.x.to_numpy()[:known])
            self.y_scaler = learn.Scaler.min_max(self.table.y[:known])
        elif not np.isnan(self.table.y[self.known : known]).all():
            self.errors.append(self._error(slice(self.known, known)))
            if self.errors[-1] > self.protocol.retune_ratio * np.mean(self.errors):
                tuning = self._retuned(known)
                self.networks = None
                self.retunings += 1
        self.networks, losses = self._train(self.networks, known, tuning)
        self.updates.append(Update(known, tuning, losses))
        return self

    def gaps_fn(self) -> GapsFn:
        """The networks as they are now, for searches and explanations."""
        x_scale = np.stack([self.x_scaler.centre, self.x_scaler.spread])
        y_scale = np.stack([self.y_scaler.centre, self.y_scaler.spread])
        graph, state = nnx.split(self.networks)
        return GapsFn(graph, state, x_scale, y_scale)

    def summary(self, gauge: int, seed: int = 0) -> explain.Summary:
        """Shapley values and partial dependence of one gauge's network, on the inputs that it reads."""
        gaps_fn = self.gaps_fn()
        seen = self.table.seen_by(gauge)

        def gap(row: Float[Array, " seen"]) -> Float[Array, ""]:
            return gaps_fn(jnp.zeros(len(seen)).at[np.flatnonzero(seen)].set(row))[gauge]

        return explain.summarise(gap, self.table.x.loc[:, seen], series.filled(self.table.y)[:, gauge], seed=seed)

    def summaries(self, seed: int = 0) -> dict[str, explain.Summary]:
        """Each gauge's `summary`, by its name."""
        return {name: self.summary(gauge, seed) for gauge, name in enumerate(self.table.names)}
