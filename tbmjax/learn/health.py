"""Whether a training run went wrong, and why."""

from typing import Any

import jax
import numpy as np

from tbmjax.errors import InputError
from tbmjax.learn.loop import Data
from tbmjax.learn.trained import Trained

_GROWTH = 10.0  # a loss that ends this many times above its start has diverged; batches alone differ by less
_REMEDY = "Lower the learning rate, or scale the inputs and targets to about 1."


def judge(trained: Trained, data: Data, strict: bool) -> list[str]:
    """The run's warnings.

    Raises:
        InputError: If `strict`, and the model is ruined.
    """
    best = trained.optimizer_state.best
    unvalidated = best is not None and not np.isfinite(jax.device_get(best.loss)).all()
    if trained.diverged.any():
        cause = _divergence(trained, data)
        if strict and (best is None or np.any(trained.best_step[trained.diverged] == 0)):
            raise InputError(cause)
        return [cause if best is None else f"{cause} The best validated weights are kept."]
    if unvalidated:
        cause = "The validation loss was never finite. Look for NaN in the validation data."
        if strict:
            raise InputError(cause)
        return [cause]
    if strict and not trained.losses.any() and _unlabelled(data.training):
        raise InputError("Every label in data['y'] is NaN and no term pulls on the model, so it learned nothing.")
    start = trained.losses[..., 0]
    last_tenth = max(trained.losses.shape[-1] // 10, 1)
    end = np.median(trained.losses[..., -last_tenth:], -1)
    if np.any((start != 0) & (end - start > _GROWTH * np.abs(start))):
        return [
            f"The loss rose more than {_GROWTH:g} times over. {_REMEDY} An optimiser of your own must descend, as "
            "optax.adam does and optax.scale_by_adam alone does not."
        ]
    if best is not None and np.all(trained.best_step == 0):
        return ["No step lowered the validation loss, so the model keeps the weights that it started with."]
    return [
        f"parameters{name} never moved, so it is still its starting value. Check that a term reads it."
        for name in _unmoved_parameters(trained)
    ]


def _unlabelled(data: Any) -> bool:
    return isinstance(data, dict) and "y" in data and all(np.isnan(part).all() for part in jax.tree.leaves(data["y"]))


def _unmoved_parameters(trained: Trained) -> list[str]:
    """The optimiser sees a parameter as a multiple of its first size, so each starts at its own sign."""
    if not all(np.any(weight) for weight in trained.weights.values()):
        return []  # a term is turned off on purpose, as for a baseline
    multiples = jax.device_get(trained.optimizer_state.learned["parameters"])
    return [
        jax.tree_util.keystr(path)
        for path, multiple in jax.tree.leaves_with_path(multiples)
        if np.array_equal(multiple, np.sign(multiple))
    ]


def _divergence(trained: Trained, data: Data) -> str:
    """Which term of the first ruined model stopped being finite, when, and what to do."""
    member = tuple(np.argwhere(trained.diverged)[0]) if trained.diverged.ndim else ()
    bad = ~np.isfinite(trained.losses[member])
    step = int(np.argmax(bad)) if bad.any() else len(bad) - 1
    names = [name for name, values in trained.terms.items() if not np.isfinite(values[member][step])]
    subject = f"The term {names[0]!r}" if names else "The loss or its gradient"
    if member:
        subject += f" of member {member[0]}"
    cause = f"{subject} was NaN or infinite in step {step + 1}."
    gaps = [
        jax.tree_util.keystr(path)
        for path, values in jax.tree.leaves_with_path(data.training)
        if not np.isfinite(values).all()
    ]
    if step == 0:
        remedy = "Check that the term is defined on all of its inputs."
    elif step == 1:
        remedy = f"Check that its gradient is defined, as that of a square root at 0 is not. {_REMEDY}"
    else:
        remedy = _REMEDY
    if gaps:
        remedy += f" There is NaN in data{gaps[0]}: drop those rows, or leave them out with learn.masked_mean."
    return f"{cause} {remedy}"
