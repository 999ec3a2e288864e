"""The compiled part of training: steps of the optimiser, and checks that validate and balance the terms.

Everything is written for one model, and mapped over an ensemble's members. The loops stay outside that map, so that
all members share one counter.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from tbmjax import tracing
from tbmjax.errors import InputError
from tbmjax.learn.losses import call_with, takes

AnyArray = Any  # NumPy's as the trainer builds them, and JAX's in here
STRETCH = 256  # most steps in one call; between calls the host shows progress, and Ctrl-C works
_BALANCE_MEMORY = 0.9  # share of a term's balancing factor that each check keeps
_LAP_OFFSET = 7  # rows by which each pass over the data starts later, so that its batches are new


@dataclass(frozen=True)
class Program:
    """All that decides what is compiled.

    Attributes:
        graph: The model without its arrays.
        loss_fns: The main loss, then each physics term's.
        points_fns: For each term, the function that draws its points, or None.
        optimizer: The caller's, or None for AdamW with the rates in `Member`.
        ensemble: Whether `Member` and `TrainState` have a first axis of members.
        digest: Of what the model and the terms compute, which can change while they stay the same objects.
    """

    graph: Any
    loss_fns: tuple[Callable, ...]
    points_fns: tuple[Callable | None, ...]
    optimizer: optax.GradientTransformation | None = None
    batch_size: int | None = None
    balance: bool = False
    ensemble: bool = False
    data_per_member: bool = False
    digest: str = ""


class Data(NamedTuple):
    """The training and validation sets, and each term's fixed points or None."""

    training: Any
    validation: Any
    points: tuple


class Member(NamedTuple):
    """One model's settings. `order` begins with a shuffle of its `rows`; `units` are the parameters' first sizes."""

    weights: Float[AnyArray, " terms"]
    key: Int[AnyArray, " 2"]
    order: Int[AnyArray, " capacity"] | None
    rows: Int[AnyArray, ""]
    learning_rate: Float[AnyArray, ""]
    final_rate_share: Float[AnyArray, ""]
    weight_decay: Float[AnyArray, ""]
    units: Any


class Timing(NamedTuple):
    """In steps: the end of this call of `train`, the length of the rate's decay, and the checks' settings."""

    end: Int[Array, ""]
    total: Int[Array, ""]
    check_every: Int[Array, ""]
    patience: Int[Array, ""]


class Best(NamedTuple):
    """The check with the lowest validation loss so far, and whether the patience has run out since."""

    learned: Any
    rest: Any
    loss: Float[Array, ""]
    step: Int[Array, ""]
    stopped: Bool[Array, ""]


class TrainState(NamedTuple):
    """All that a run needs to go on.

    Attributes:
        step: Steps done.
        learned: What the optimiser moves: the model's weights under "model", and the physical "parameters".
        rest: The model's other state, such as random counters and running statistics.
        moments: The optimiser's own state.
        factors: Each term's balancing factor.
        best: None without validation.
    """

    step: Int[Array, ""]
    learned: Any
    rest: Any
    moments: Any
    factors: Float[Array, " terms"]
    best: Best | None


def split(model: nnx.Module) -> Any:
    """A model's graph, its weights, and the rest of its state."""
    return nnx.split(model, nnx.Param, ...)


def _optimizer(program: Program, member: Member, timing: Timing) -> optax.GradientTransformationExtraArgs:
    if program.optimizer is not None:
        return optax.with_extra_args_support(program.optimizer)
    # The schedule runs over one unit, since Optax wants its length at compile time.
    decay_fn = optax.cosine_decay_schedule(member.learning_rate, 1, member.final_rate_share)
    only_model = {"model": True, "parameters": False}
    adamw = optax.adamw(lambda count: decay_fn(count / timing.total), weight_decay=member.weight_decay, mask=only_model)
    return optax.with_extra_args_support(adamw)


def physical_parameters(learned: Any, units: Any) -> Any:
    """The parameters in their own units. The optimiser sees each as a multiple of its first size."""
    return jax.tree.map(lambda value, unit: value * unit, learned["parameters"], units)


def _batches(program: Program, data: Data, member: Member, step: Array) -> list:
    """Each term's batch in this step."""
    batch = data.training
    if program.batch_size is not None and member.order is not None:
        lap, within = jnp.divmod(step, -(-member.rows // program.batch_size))
        places = within * program.batch_size + lap * _LAP_OFFSET + jnp.arange(program.batch_size)
        rows = member.order[places % member.rows]
        batch = jax.tree.map(lambda column: column[rows], batch)
    batches = []
    for index, (points_fn, points) in enumerate(zip(program.points_fns, data.points, strict=True)):
        if points_fn is not None:
            drawn = points_fn(_key(member, step, 2 * index))
            points = drawn if isinstance(drawn, dict) else {"x": drawn}
        batches.append(batch if points is None else points)
    return batches


def _key(member: Member, step: Array, stream: int) -> Array:
    """XLA drops the derivation wherever the key is not used."""
    key = jax.random.wrap_key_data(member.key, impl="threefry2x32")
    return jax.random.fold_in(jax.random.fold_in(key, step), stream)


def _inputs(batch: Any) -> Array:
    if not isinstance(batch, dict) or "x" not in batch:
        raise InputError('This loss gives the model batch["x"], so its data or its points need the key "x".')
    return batch["x"]


def _terms(
    program: Program, member: Member, state: TrainState, batches: list, learned: Any, training: bool = True
) -> tuple[Float[Array, " terms"], Any]:
    """The value of each term that has a batch, and the model's other state afterwards."""
    model = nnx.merge(program.graph, learned["model"], state.rest, copy=True)
    if training:
        model.train()
    else:
        model.eval()
    parameters = physical_parameters(learned, member.units)
    values = []
    outputs = {}  # by batch. Terms that share them share the backward pass too, which XLA would not find.
    for index, batch in enumerate(batches):
        loss_fn = program.loss_fns[index]
        offered = {"parameters": parameters, "step": state.step}
        if takes(loss_fn, "predicted"):
            if id(batch) not in outputs:
                outputs[id(batch)] = model(_inputs(batch))
            offered["predicted"] = outputs[id(batch)]
        value = call_with(loss_fn, model, batch, key=_key(member, state.step, 2 * index + 1), **offered)
        values.append(jnp.asarray(value, float).reshape(()))
    return jnp.stack(values), split(model)[-1]


def _step(program: Program, timing: Timing, data: Data, member: Member, state: TrainState) -> tuple[TrainState, Array]:
    """One update. Also gives the loss before it, followed by each term's value."""
    batches = _batches(program, data, member, state.step)
    weights = member.weights * state.factors

    def loss(learned: Any) -> tuple[Array, tuple]:
        values, rest = _terms(program, member, state, batches, learned)
        return jnp.sum(weights * values), (values, rest)

    (total, (values, rest)), gradient = jax.value_and_grad(loss, has_aux=True)(state.learned)
    updates, moments = _optimizer(program, member, timing).update(
        gradient, state.moments, state.learned, value=total, grad=gradient, value_fn=lambda learned: loss(learned)[0]
    )
    learned = optax.apply_updates(state.learned, updates)
    moments = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), moments, state.moments)
    return state._replace(step=state.step + 1, learned=learned, rest=rest, moments=moments), jnp.append(total, values)


def _balanced(program: Program, timing: Timing, data: Data, member: Member, state: TrainState) -> Array:
    """Factors, 1 on average, that move towards giving every term's gradient the same norm."""
    batches = _batches(program, data, member, state.step)
    gradients, _ = jax.jacrev(partial(_terms, program, member, state, batches), has_aux=True)(state.learned)
    norms = jax.vmap(optax.tree.norm)(gradients)
    # A term without a gradient says nothing about its scale, so it keeps its factor.
    inverse = jnp.where(norms > 0, 1 / norms, 0.0)
    wanted = jnp.where(norms > 0, inverse / jnp.sum(inverse) * jnp.sum(norms > 0), state.factors)
    memory = jnp.where(state.step == 0, 0.0, _BALANCE_MEMORY)
    due = state.step % timing.check_every == 0
    return jnp.where(due, memory * state.factors + (1 - memory) * wanted, state.factors)


def _check(program: Program, timing: Timing, data: Data, member: Member, state: TrainState) -> tuple[TrainState, Array]:
    """Balance and validate, where that is due. Also gives the validation loss, or NaN."""
    if program.balance:
        state = state._replace(factors=_balanced(program, timing, data, member, state))
    best = state.best
    if best is None:
        return state, jnp.full((), jnp.nan, float)
    loss = _terms(program, member, state, [data.validation], state.learned, training=False)[0][0]
    due = ((state.step % timing.check_every == 0) | (state.step == timing.end)) & ~best.stopped
    current = Best(state.learned, state.rest, loss, state.step, best.stopped)
    best = jax.tree.map(partial(lax.select, due & (loss < best.loss)), current, best)
    best = best._replace(stopped=best.stopped | (due & (state.step - best.step >= timing.patience)))
    return state._replace(best=best), jnp.where(due, loss, jnp.nan)


def _over_members(fn: Callable, program: Program, timing: Timing, data: Data, member: Member) -> Callable:
    """`fn` as a function of the state alone, for one model or for all members."""
    bound = partial(fn, program, timing)
    if program.ensemble:
        axis = 0 if program.data_per_member else None
        bound = jax.vmap(bound, (Data(axis, axis, None), 0, 0))  # type: ignore[arg-type]
    return partial(bound, data, member)


def digest(program: Program, timing: Timing, data: Data, member: Member, state: TrainState) -> str:
    """The value for `Program.digest`."""

    def terms(program: Program, timing: Timing, data: Data, member: Member, state: TrainState) -> Array:
        return _terms(program, member, state, _batches(program, data, member, state.step), state.learned)[0]

    def all_members(data: Data, member: Member, state: TrainState) -> Array:
        return _over_members(terms, program, timing, data, member)(state)

    return tracing.digest(all_members, data, member, state._replace(moments=None, best=None))


@partial(jax.jit, static_argnames=("program", "validated"))
def start(program: Program, validated: bool, timing: Timing, member: Member, learned: Any, rest: Any) -> TrainState:
    """The state before the first step."""

    def one(member: Member, learned: Any, rest: Any) -> TrainState:
        step = jnp.zeros((), jnp.int32)
        moments = _optimizer(program, member, timing).init(learned)
        # A weak type would turn strong in the first step, and the loop would be compiled again.
        moments = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), moments)
        best = Best(learned, rest, jnp.full((), jnp.inf, float), step, jnp.zeros((), bool)) if validated else None
        return TrainState(step, learned, rest, moments, jnp.ones_like(member.weights), best)

    return (jax.vmap(one) if program.ensemble else one)(member, learned, rest)


class Stretch(NamedTuple):
    """What `advance` saw. The histories have `STRETCH` rows, and then an axis of members for an ensemble.

    Attributes:
        step: Steps done in the whole run.
        losses: In each step, the loss and then each term.
        validation_losses: One more row, for the start: NaN except at checks.
        finite: Whether each member's weights are still finite.
        stopped: Whether every member's patience has run out.
    """

    step: Any
    losses: Any
    validation_losses: Any
    finite: Any
    stopped: Any


@partial(jax.jit, static_argnames="program")
def advance(
    program: Program, timing: Timing, data: Data, member: Member, state: TrainState, first: Array, last: Array
) -> tuple[TrainState, Stretch]:
    """Train from step `first` to step `last`, at most `STRETCH` later, or until the patience runs out."""
    step_fn = _over_members(_step, program, timing, data, member)
    check_fn = _over_members(_check, program, timing, data, member)
    members = state.step.shape
    losses = jnp.full((STRETCH, *members, 1 + len(program.loss_fns)), jnp.nan, float)
    validation_losses = jnp.full((STRETCH + 1, *members), jnp.nan, float)

    def one_step(step: Array, carry: tuple) -> tuple:
        state, values = step_fn(carry[0])
        return state, carry[1].at[step - first].set(values)

    def stopped(state: TrainState) -> Array:
        return jnp.zeros((), bool) if state.best is None else jnp.all(state.best.stopped)

    def up_to_check(carry: tuple) -> tuple:
        step, due, state, losses, validation_losses = carry
        due = jnp.minimum(due, last)
        state, losses = lax.fori_loop(step, due, one_step, (state, losses))
        state, loss = check_fn(state)
        return due, due + timing.check_every, state, losses, validation_losses.at[due - first].set(loss)

    if program.balance or state.best is not None:
        due = jnp.where(first == 0, 0, (first // timing.check_every + 1) * timing.check_every)
        last, _, state, losses, validation_losses = lax.while_loop(
            lambda carry: (carry[0] < last) & ~stopped(carry[2]),
            up_to_check,
            (first, due, state, losses, validation_losses),
        )
    else:
        state, losses = lax.fori_loop(first, last, one_step, (state, losses))
    finite = [jnp.isfinite(leaf).reshape(*members, -1).all(-1) for leaf in jax.tree.leaves(state.learned)]
    return state, Stretch(last, losses, validation_losses, jnp.all(jnp.stack(finite), 0), stopped(state))
