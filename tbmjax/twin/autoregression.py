"""A twin of signals that move by their own past and by what is set: a vector autoregression on the estimator.

There are several *series*, such as the two axes of steering, which have the same signals and nearly the same
coefficients. The signals come in this order:

- *outputs*, which are measured;
- *settings*, which a crew chooses from what it has seen. The crew has equations of its own, so that its reaction is
  never taken for the settings' effect;
- *plans*, which are known ahead, such as the keys.

Each output's next move is linear in the `features`: every signal's last moves and its departures from running means,
and the coming moves of the settings and plans. So only changes matter, and a signal's zero does not.
"""

from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from tbmjax.twin import estimator, leaps
from tbmjax.twin.estimator import Belief, ErrorSize, Innovation
from tbmjax.twin.past import Past, PastConfig, empty_past, features, moved, shifted

_LEAST_NOISE = 1e-3  # of the prior's variance, so that a signal that has stood still can move again


@dataclass(frozen=True)
class AutoregressionConfig(PastConfig):
    """The tuned numbers, chosen on simulated drives and the first 80% of the two public posture logs.

    Attributes:
        memory: Steps over which the coefficients wander through their prior.
        sharing: The correlation of two series' coefficients.
        freedom: Of Student's t for an error. Real moves of the head have the kurtosis of about 5.
        recent_memory, usual_memory: Of the errors' size, in steps.
        leap: The error, in standard deviations, of which half is held in doubt until the next reading.
        largest_error: The most that an error counts toward the errors' size, in standard deviations.
        leap_memory: Leaps over which the share that stayed is remembered.
        nowcast_ridge: The share that a nowcast adds to each variance. It keeps running covariances, which few readings
            support, from fitting noise.
    """

    memory: float = 10_000.0
    sharing: float = 0.85
    freedom: float = 5.0
    recent_memory: float = 20.0
    usual_memory: float = 300.0
    leap: float = 4.0
    largest_error: float = 5.0
    leap_memory: float = 10.0
    nowcast_ridge: float = 0.05


class State(NamedTuple):
    """A twin between two readings. The *equations* are those of the outputs, then those of the settings.

    Attributes:
        belief: Each equation's coefficients, those of all series in a row.
        errors: The covariance of the equations' errors, in each series.
        past: The signals' past.
        doubt: The part of each last reading that leapt, and is not in the level until the next one confirms it.
        staying: The share of each equation's leaps that have stayed, as at a survey; a spike comes back.
        missed: For how many steps each signal has had no reading. Before its first, it is infinite.
    """

    belief: Belief
    errors: ErrorSize
    past: Past
    doubt: Float[Array, "series equations"]
    staying: Float[Array, " equations"]
    missed: Float[Array, "series equations"]


class Path(NamedTuple):
    """A forecast of outputs and settings.

    Attributes:
        mean: The expected levels.
        covariance: Between the signals of a series.
    """

    mean: Float[Array, "steps series equations"]
    covariance: Float[Array, "steps series equations equations"]

    @property
    def spread(self) -> Float[Array, "steps series equations"]:
        """The standard deviations. `Interval.normal(mean, spread)` is the 90% interval."""
        return jnp.sqrt(jnp.maximum(jnp.diagonal(self.covariance, axis1=-2, axis2=-1), 1e-12))


class Prior(NamedTuple):
    """What is believed of one series before any reading.

    Attributes:
        mean, covariance: Of each equation's coefficients. One with no variance stays at its mean.
        noise: The covariance of the equations' errors.
    """

    mean: Float[Array, "equations features"]
    covariance: Float[Array, "equations features features"]
    noise: Float[Array, "equations equations"]

    def without_learning(self) -> "Prior":
        """The same means, which no reading can move."""
        return self._replace(covariance=0 * self.covariance)

    def without_means(self) -> "Prior":
        """Each coefficient is as large as before, but of unknown sign and unrelated to the others."""
        sizes = jnp.diagonal(self.covariance, axis1=1, axis2=2) + self.mean**2
        return self._replace(mean=0 * self.mean, covariance=jax.vmap(jnp.diag)(sizes))


class Autoregression(eqx.Module):
    """The twin. A reading is (series, signals), with NaN for what is missing or doubted.

    Attributes:
        prior: For each series.
        series, outputs, settings, plans: How many there are of each.
    """

    prior: Prior
    series: int = eqx.field(static=True)
    outputs: int = eqx.field(static=True)
    settings: int = eqx.field(static=True, default=0)
    plans: int = eqx.field(static=True, default=0)
    config: AutoregressionConfig = eqx.field(static=True, default_factory=AutoregressionConfig)

    @property
    def equations(self) -> int:
        """How many there are: one for each output and each setting."""
        return self.outputs + self.settings

    def _prior_belief(self) -> Belief:
        sharing = self.config.sharing + (1 - self.config.sharing) * np.eye(self.series)
        covariance = jax.vmap(lambda one: jnp.kron(sharing, one))(self.prior.covariance)
        return Belief(jnp.tile(self.prior.mean, (1, self.series)), covariance)

    def init(self, earlier: State | None = None) -> State:
        """The state before a drive's first reading: the prior, or what was learnt on an `earlier` drive."""
        shape = (self.series, self.equations)
        fresh = State(
            belief=self._prior_belief(),
            errors=ErrorSize.of(jnp.tile(self.prior.noise, (self.series, 1, 1))),
            past=empty_past(self.series, self.equations + self.plans, self.config),
            doubt=jnp.zeros(shape),
            staying=jnp.full(self.equations, 0.5, float),
            missed=jnp.full(shape, jnp.inf, float),
        )
        if earlier is None:
            return fresh
        return fresh._replace(belief=earlier.belief, errors=ErrorSize.of(earlier.errors.usual), staying=earlier.staying)

    def coefficients(self, state: State) -> Float[Array, "series equations features"]:
        """The coefficients' means in this `state`."""
        return state.belief.mean.reshape(self.equations, self.series, -1).swapaxes(0, 1)

    def _coefficient_covariance(self, state: State) -> Float[Array, "series equations features features"]:
        size = self.prior.mean.shape[1]
        blocks = [slice(series * size, (series + 1) * size) for series in range(self.series)]
        return jnp.stack([state.belief.covariance[:, block, block] for block in blocks])

    def _step(
        self,
        coefficients: Float[Array, "series equations features"],
        past: Past,
        inputs: Float[Array, "series inputs"],
        shock: Float[Array, "series equations"],
    ) -> tuple[Float[Array, "series signals"], Float[Array, "series features"]]:
        """The expected move of every signal, and the features behind it.

        Args:
            inputs: The next levels of the settings and plans. Where a setting is NaN, the crew chooses it.
            shock: Errors to add.
        """
        given = ~jnp.isnan(inputs)
        coming = jnp.where(given, jnp.nan_to_num(inputs) - past.level[:, self.outputs :], 0.0)
        by_crew = jnp.sum(coefficients[:, self.outputs :] * features(past, coming)[:, None], 2)
        by_crew += shock[:, self.outputs :]
        coming = jnp.where(given, coming, jnp.pad(by_crew, ((0, 0), (0, self.plans))))
        regressors = features(past, coming)
        outputs = jnp.sum(coefficients[:, : self.outputs] * regressors[:, None], 2) + shock[:, : self.outputs]
        return jnp.concatenate([outputs, coming], 1), regressors

    def _learn(
        self,
        belief: Belief,
        regressors: Float[Array, "series features"],
        moves: Float[Array, "series equations"],
        noise: Float[Array, "series equations"],
    ) -> Belief:
        """Update every equation with each series' `regressors` and `moves`."""
        config = self.config
        belief = estimator.relax(belief, self._prior_belief(), config.memory)
        update_fn = jax.vmap(estimator.update, (0, None, 0, 0, None))
        size = regressors.shape[1]
        for series in range(self.series):
            placed = jnp.pad(regressors[series], (series * size, (self.series - 1 - series) * size))
            belief, _ = update_fn(belief, placed, moves[series], noise[series], config.freedom)
        return belief

    def update(
        self, state: State, reading: Float[ArrayLike, "series signals"], after_gap: ArrayLike = False
    ) -> tuple[State, Innovation]:
        """Take in one step's `reading`, and give each equation's innovation (series, equations).

        Args:
            state: After the step before.
            reading: The signals' levels; NaN where one is missing.
            after_gap: Whether steps were left out before it. The signals are then found anew, and nothing is learnt.
        """
        config = self.config
        reading = jnp.asarray(reading, float)
        count = self.equations
        coefficients = self.coefficients(state)
        move, regressors = self._step(coefficients, state.past, reading[:, self.outputs :], jnp.zeros_like(state.doubt))
        expected = jnp.sum(coefficients * regressors[:, None], 2)
        noise, variance = self._variances(state, regressors)
        # A leap hid its own step's error, which adds to this step's.
        leapt = leaps.share_leapt(state.doubt, variance, config.leap)
        variance += leapt * noise

        # Only a reading that runs on from the step before shows a move. Any other sets the level anew.
        read = ~jnp.isnan(reading[:, :count])
        running = read & (state.missed == 0) & ~jnp.asarray(after_gap)
        miss = jnp.where(read, jnp.nan_to_num(reading[:, :count]) - state.past.level[:, :count] - expected, 0.0)
        stayed = leaps.chance_stayed(miss, state.doubt, variance, state.staying, config.freedom)
        error = jnp.where(running, miss - stayed * state.doubt, 0.0)
        innovation = Innovation(error, variance)
        believed = self._believed(state, innovation, running)

        # What is believed enters the past as a move; a leap that has stayed, or a new level, as a shift.
        move = jnp.concatenate([expected + believed, move[:, count:]], 1)
        past = moved(state.past, jnp.where(state.past.steps > 0, move, 0.0), config)
        shift = jnp.where(running, stayed * state.doubt, read * (miss - believed))
        past = shifted(past._replace(level=state.past.level + move), shift, seen_before=jnp.isfinite(state.missed))

        # An output's move teaches nothing unless the settings behind it are known.
        settings_known = jnp.all(running[:, self.outputs :], 1, keepdims=True)
        learnt = running & settings_known
        counted = jnp.where(learnt, estimator.capped(innovation, config.largest_error), jnp.nan)
        products = counted[:, :, None] * counted[:, None]
        after = State(
            belief=self._learn(state.belief, regressors, jnp.where(learnt, expected + error, jnp.nan), noise),
            errors=state.errors.following(products, config.recent_memory, config.usual_memory),
            past=past,
            doubt=jnp.where(read, running * (error - believed), state.doubt),
            staying=leaps.staying_after(state.staying, stayed, running * leapt, config.leap_memory),
            missed=jnp.where(read, 0.0, state.missed + 1),
        )
        return after, innovation

    def _variances(self, state: State, regressors: Float[Array, "series features"]) -> tuple[Array, Array]:
        """(series, equations): that of the next errors by themselves, and with the doubt in the coefficients."""
        least = _LEAST_NOISE * jnp.diag(self.prior.noise)[None]
        noise = jnp.maximum(jnp.diagonal(state.errors.variance, axis1=1, axis2=2), least)
        unsure = jnp.einsum(
            "sf,sefg,sg->se", regressors, self._coefficient_covariance(state), regressors, precision="highest"
        )
        return noise, noise + jnp.maximum(unsure, 0.0)

    def _believed(self, state: State, innovation: Innovation, running: Array) -> Float[Array, "series equations"]:
        """The errors that count as moves. A setting is what the crew made it, however unusual.

        Where an output leapt, or is not `running` on from a last reading, another that its equation uses stands in.
        """
        is_output = np.arange(self.equations)[None] < self.outputs
        trust = jnp.where(is_output, running * leaps.trust(innovation.score, self.config.leap), 1.0)
        last_moves = np.arange(self.equations) * (self.config.lags + len(self.config.rates))
        uses = (self.prior.covariance[:, last_moves, last_moves] > 0) & ~np.eye(self.equations, dtype=bool)
        usable = uses[None] * (trust * is_output)[:, None]
        trusted = trust * innovation.error
        return trusted + (1 - trust) * leaps.suggested(state.errors.usual, trusted, usable)

    def _run(
        self,
        coefficients: Float[Array, "series equations features"],
        past: Past,
        inputs: Float[Array, "steps series inputs"],
        first_shock: Float[Array, "series equations"],
    ) -> tuple[Float[Array, "steps series equations"], Float[Array, "steps series features"]]:
        """The levels and features under `inputs`, with an error in the first step."""

        def one_step(carry: tuple[Past, Array], step_inputs: Array) -> tuple[tuple[Past, Array], tuple[Array, Array]]:
            past, shock = carry
            move, regressors = self._step(coefficients, past, step_inputs, shock)
            past = moved(past, move, self.config)
            return (past, jnp.zeros_like(shock)), (past.level[:, : self.equations], regressors)

        return lax.scan(one_step, (past, first_shock), inputs)[1]

    def _from_rest(
        self, state: State, inputs: Float[Array, "steps series inputs"], first_shock: Float[Array, "series equations"]
    ) -> Float[Array, "steps series equations"]:
        """The levels as in `_run`, where all signals have stood at zero so far."""
        at_rest = jax.tree.map(jnp.zeros_like, state.past)._replace(steps=state.past.steps)
        levels, _ = self._run(self.coefficients(state), at_rest, inputs, first_shock)
        return levels

    def error_responses(
        self, state: State, steps: int, by_crew: ArrayLike
    ) -> Float[Array, "steps series equations errors"]:
        """How a unit error of each equation carries on.

        Args:
            state: Has the coefficients.
            steps: How far to follow it.
            by_crew: Whether the crew answers it as usual, or else the settings are held.
        """
        is_free = jnp.asarray(by_crew) & (np.arange(self.settings + self.plans) < self.settings)
        inputs = jnp.broadcast_to(jnp.where(is_free, jnp.nan, 0.0), (steps, self.series, len(is_free)))
        shocks = jnp.broadcast_to(jnp.eye(self.equations)[:, None], (self.equations, self.series, self.equations))
        return jax.vmap(lambda shock: self._from_rest(state, inputs, shock), out_axes=3)(shocks)

    def step_responses(self, state: State, steps: int) -> Float[Array, "steps series equations inputs"]:
        """The levels over so many `steps` from the `state`, after each setting or plan has risen by 1 for good."""
        count = self.settings + self.plans
        rises = jnp.broadcast_to(jnp.eye(count)[:, None, None], (count, steps, self.series, count))
        no_shock = jnp.zeros_like(state.doubt)
        return jax.vmap(lambda inputs: self._from_rest(state, inputs, no_shock), out_axes=3)(rises)

    def _doubt_covariance(
        self,
        state: State,
        responses: Float[Array, "steps series equations errors"],
        regressors: Float[Array, "steps series features"],
    ) -> Float[Array, "steps series equations equations"]:
        """What the doubt in the coefficients makes of a path with these `regressors`, to first order."""
        slopes = jnp.einsum("hjsoe,jsf->hsoef", lagged(responses), regressors, precision="highest")
        scaled = jnp.einsum("hsoef,sefg->hsoeg", slopes, self._coefficient_covariance(state), precision="highest")
        return jnp.einsum("hsoeg,hspeg->hsop", scaled, slopes, precision="highest")

    def given(self, path: Path, outputs: Float[Array, "series outputs"]) -> Path:
        """A `path` of one step, once some of that step's `outputs` are known. The others are NaN."""
        known = jnp.pad(outputs, ((0, 0), (0, self.settings)), constant_values=jnp.nan)

        def one_series(mean: Array, covariance: Array, spread: Array, known: Array) -> Path:
            read = ~jnp.isnan(known)
            limit = self.config.leap * spread
            error = jnp.clip(jnp.where(read, jnp.nan_to_num(known) - mean, 0.0), -limit, limit)
            shared = covariance * read[None]
            ridge = jnp.diag(self.config.nowcast_ridge * spread**2)
            gain = jnp.linalg.solve(shared * read[:, None] + ridge, shared.T).T
            explained = jnp.matmul(gain, shared.T, precision="highest")
            return Path(mean + jnp.sum(gain * error[None], 1), covariance - explained)

        step = jax.vmap(one_series)(path.mean[0], path.covariance[0], path.spread[0], known)
        return Path(step.mean[None], step.covariance[None])

    def believed_path(
        self, state: State, inputs: Float[Array, "steps series inputs"]
    ) -> Float[Array, "steps series equations"]:
        """The mean of `forecast(state, inputs)` without the leaps that are still in doubt. Advice plans on it."""
        return self._run(self.coefficients(state), state.past, inputs, jnp.zeros_like(state.doubt))[0]

    def forecast(self, state: State, inputs: Float[ArrayLike, "steps series inputs"]) -> Path:
        """The path from the `state` under the `inputs`: the next levels of the settings, then of the plans.

        Where the settings are NaN, the crew steers as it usually does. A plan that is NaN stays as it is.
        """
        inputs = jnp.asarray(inputs, float)
        mean, regressors = self._run(self.coefficients(state), state.past, inputs, jnp.zeros_like(state.doubt))
        responses = self.error_responses(state, len(inputs), jnp.isnan(inputs[0, :, : self.settings]).any())
        noise = state.errors.variance
        each_step = jnp.einsum("hsoe,sef,hspf->hsop", responses, noise, responses, precision="highest")
        covariance = jnp.cumsum(each_step, 0) + self._doubt_covariance(state, responses, regressors)

        # The start is unsure too: by the steps without a reading, and by whether the last leap will stay.
        # The mean takes the likelier of the two.
        unread = jnp.minimum(state.missed, self.config.usual_memory) * jnp.diagonal(noise, axis1=1, axis2=2)
        start = unread + jnp.minimum(state.staying, 1 - state.staying)[None] * state.doubt**2
        covariance += (start[..., None] * np.eye(self.equations)[None])[None]
        return Path(mean + ((state.staying > 0.5)[None] * state.doubt)[None], covariance)


def lagged(responses: Float[Array, "steps ..."]) -> Float[Array, "steps steps ..."]:
    """The response in each step to a cause in each step up to it, from the `responses` to a cause in the first."""
    delay = np.subtract.outer(np.arange(len(responses)), np.arange(len(responses)))
    return responses[np.maximum(delay, 0)] * (delay >= 0).reshape(delay.shape + (1,) * (responses.ndim - 1))
