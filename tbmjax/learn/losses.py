"""Losses for `train`. A batch is a dictionary with the inputs under "x" and the targets under "y"."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float

from tbmjax.errors import InputError


@dataclass(frozen=True)
class Term:
    """A weighted term of the loss, such as a physics residual.

    Attributes:
        loss_fn: `loss_fn(model, batch)` gives a scalar. It also gets any of these that it names as arguments: the
            physical `parameters`, the number of the `step`, a random `key` that is new in each step, and `predicted`.
            That is `model(batch["x"])`, which is worked out once for all the terms that name it.
        weight: Its factor in the loss. For an ensemble it may have one value a member.
        points: Its own batch, such as collocation points or a boundary, in place of the data's. Give a dictionary of
            arrays, a table that becomes `batch["x"]`, or a JAX function that draws either from a key in each step.
        name: Its column in the history; by default the function's name.
    """

    loss_fn: Callable
    weight: Any = 1.0
    points: Any = None
    name: str | None = None


def takes(fn: Callable, name: str) -> bool:
    """Whether `fn` names such an argument itself. A wrapper that only passes it on may have changed the batch."""
    return name in inspect.signature(fn, follow_wrapped=False).parameters


def call_with(fn: Callable, *args: Any, **offered: Any) -> Any:
    """`fn(*args)`, with those of the `offered` values that it names as further arguments."""
    named = list(inspect.signature(fn).parameters)[len(args) :]
    return fn(*args, **{name: value for name, value in offered.items() if name in named and value is not None})


def shaped_like(target: Any, predicted: Array) -> Array:
    """`target` in the shape of `predicted`. The two may differ only by axes of length 1."""
    target = jnp.asarray(target)
    if jnp.squeeze(target).shape != jnp.squeeze(predicted).shape:
        raise InputError(
            f"The model's output has the shape {predicted.shape} and its target {target.shape}. "
            "Give the target one row a case and one column an output."
        )
    return target.reshape(predicted.shape)


def masked_mean(
    penalty_fn: Callable[[Array], Array], predicted: Float[Array, "*shape"], target: Any
) -> Float[Array, ""]:
    """The mean `penalty_fn` of `predicted` less `target`. A target that is NaN gives no gradient, and no NaN.

    Raises:
        InputError: The shapes differ by more than axes of length 1.
    """
    target = shaped_like(target, predicted)
    known = ~jnp.isnan(target)
    error = predicted - jnp.where(known, target, 0.0)
    return jnp.sum(jnp.where(known, penalty_fn(error), 0.0)) / jnp.maximum(jnp.sum(known), 1)


def soft_absolute(error: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Half the square of an `error` near 0, and the absolute value beyond 1."""
    return jnp.sqrt(1 + error**2) - 1


def _outputs(model: Any, batch: dict, predicted: Array | None) -> Array:
    return model(batch["x"]) if predicted is None else predicted


def squared_loss(model: Any, batch: dict, predicted: Array | None = None) -> Float[Array, ""]:
    """The mean squared error of `model(batch["x"])` against `batch["y"]`, in which NaN is a missing label.

    `train` gives it the model's outputs as `predicted`, so that several terms need only one forward pass.
    """
    return masked_mean(jnp.square, _outputs(model, batch, predicted), batch["y"])


def robust_loss(model: Any, batch: dict, predicted: Array | None = None) -> Float[Array, ""]:
    """Like `squared_loss`, but an error beyond 1 counts by its absolute value.

    Args:
        model: Any callable, such as an NNX or Equinox network.
        batch: The inputs `x` and the targets `y`. A target that is NaN is left out.
        predicted: `model(batch["x"])`, if the trainer has it already.
    """
    return masked_mean(soft_absolute, _outputs(model, batch, predicted), batch["y"])


@dataclass(frozen=True)
class ValueLoss:
    """The mean square of the model's output less `physics_fn(x)`, where both take a batch of inputs.

    Written as `physics_fn(x, parameters)`, it gets the physical parameters that `train` learns.
    """

    physics_fn: Callable

    def __call__(
        self, model: Any, batch: dict, parameters: Any = None, predicted: Array | None = None
    ) -> Float[Array, ""]:
        predicted = _outputs(model, batch, predicted)
        theory = call_with(self.physics_fn, batch["x"], parameters=parameters)
        return jnp.mean((predicted - shaped_like(theory, predicted)) ** 2)


@dataclass(frozen=True)
class DerivativeLoss:
    """The mean square of the model's derivative less that of `physics_fn`, of the given `order`, summed over `inputs`.

    The model is differentiated as it predicts: without dropout, and with BatchNorm's running statistics, under which
    one row does not depend on another.
    """

    physics_fn: Callable
    inputs: tuple[int, ...] | None = None
    order: int = 1

    def __call__(self, model: Any, batch: dict, parameters: Any = None) -> Float[Array, ""]:
        x = jnp.asarray(batch["x"], float)
        if x.ndim != 2:
            raise InputError(f"The inputs have the shape {x.shape}; a derivative's loss needs (rows, inputs).")
        columns = range(x.shape[1]) if self.inputs is None else self.inputs
        if not all(-x.shape[1] <= column < x.shape[1] for column in columns):
            raise InputError(f"There are {x.shape[1]} inputs, counted from 0, so {self.inputs} is out of range.")

        def difference(x: Array) -> Array:
            predicted = _predicting(model)(x)
            return predicted - shaped_like(call_with(self.physics_fn, x, parameters=parameters), predicted)

        def along(direction: Array) -> Array:
            residual_fn: Callable = difference
            for _ in range(self.order):
                residual_fn = partial(_slope, residual_fn, jnp.broadcast_to(direction, x.shape))
            return jnp.mean(residual_fn(x) ** 2)

        directions = jnp.eye(x.shape[1], dtype=x.dtype)[jnp.array(columns)]
        return along(directions[0]) if len(directions) == 1 else jnp.sum(jax.vmap(along)(directions))


def _predicting(model: Any) -> Any:
    """A copy in evaluation mode, which shares the weights and their gradients."""
    if isinstance(model, nnx.Module):
        model = nnx.merge(*nnx.split(model), copy=True)
        model.eval()
    return model


def _slope(fn: Callable[[Array], Array], direction: Array, x: Array) -> Array:
    return jax.jvp(fn, (x,), (direction,))[1]


def ODELoss(physics_fn: Callable, input: int, order: int = 1) -> DerivativeLoss:
    """A loss that makes the model's slope along one input that of an equation.

    Args:
        physics_fn: The equation, from a batch of inputs (rows, inputs) to the outputs. If it names `parameters`, it
            gets the physical parameters that `train` learns.
        input: The column by which both are differentiated.
        order: Of the derivative.

    Returns:
        The mean square of the two derivatives' difference, as a loss for `train` or for a `Term`.
    """
    return DerivativeLoss(physics_fn, (input,), order)


def PDELoss(physics_fn: Callable, inputs: Sequence[int] | None = None, order: int = 1) -> DerivativeLoss:
    """As `ODELoss`, summed over several partial derivatives.

    Args:
        physics_fn, order: As in `ODELoss`.
        inputs: The columns by which model and equation are differentiated; by default all.
    """
    return DerivativeLoss(physics_fn, None if inputs is None else tuple(inputs), order)


def reverse_gradient(x: Float[Array, "*shape"], strength: Any = 1.0) -> Float[Array, "*shape"]:
    """The gradient reversal layer: `x` itself forward, and the gradient times −`strength` backward."""
    frozen = jax.lax.stop_gradient(x)
    return frozen - jax.lax.stop_gradient(strength) * (x - frozen)
