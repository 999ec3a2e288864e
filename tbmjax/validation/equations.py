"""Each equation against its independent value and against finite differences of that; and the limits."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from jaxtyping import Float

from tbmjax import physics
from tbmjax.gradients import check_gradient
from tbmjax.validation.references import EQUATIONS

_HALF_ANGLE = 0.8  # rad, of the contact whose pressure is summed


class Check(NamedTuple):
    """One `check` of a `subject`, which passes if its `error` is within the `tolerance`."""

    subject: str
    check: str
    error: float
    tolerance: float


def tolerance(single: float, double: float) -> float:
    """The tolerance for the current precision, `single` or `double`."""
    return double if jnp.result_type(float) == jnp.float64 else single


def check_equation(name: str) -> Iterator[Check]:
    """The value and the derivatives of the equation `name` in the current precision."""
    point, reference_fn, call_fn = EQUATIONS[name]
    equation_fn = partial(call_fn, getattr(physics, name)) if call_fn else getattr(physics, name)

    def flat_fn(*arguments: Any) -> Float[Array, " outputs"]:
        return ravel_pytree(equation_fn(*arguments))[0]

    arguments = [float(value) for value in point]
    expected = np.atleast_1d(reference_fn(*arguments))
    value = np.asarray(jax.jit(flat_fn)(*arguments))
    yield Check(name, "value", np.abs((value - expected) / expected).max(), tolerance(5e-5, 1e-9))
    derivatives = check_gradient(
        flat_fn,
        *arguments,
        reference_fn=lambda *arguments: np.atleast_1d(reference_fn(*map(float, arguments))).astype(float),
        precisions=[jnp.result_type(float).name],
    )
    yield Check(name, "derivatives", derivatives.table.error.max(), tolerance(1e-4, 1e-5))


def _contact_resultant(half_angle: Float[Array, ""]) -> Float[Array, ""]:
    """The contact pressure's vertical resultant over the load, by the midpoint rule, refined toward the ends."""
    arc = (np.arange(400) + 0.5) / 400 * np.pi - np.pi / 2
    angles = _HALF_ANGLE * np.sin(arc)
    pressure = physics.contact_pressure(half_angle, angles)
    return jnp.mean(pressure * np.cos(angles) * np.cos(arc)) * _HALF_ANGLE * np.pi


def _limits() -> dict[tuple[str, str], tuple[Callable, Any]]:
    """Functions of x, with their values at x = 0, where their gradients must be finite too."""
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    return {
        ("curve_offset", "none on a straight"): (lambda x: physics.curve_offset(2.0, x, 12.1), 0.0),
        ("ellipse_gap", "even without tilt"): (lambda x: physics.ellipse_gap(6.125, 12.0, x, 0.125, angles), 0.125),
        ("tail_gap", "even when centred"): (
            lambda x: physics.tail_gap(3.25, 6.25, angles, yaw=x, right=x, curvature=x, length=1.0),
            0.125,
        ),
        ("specific_energy", "none at standstill"): (lambda x: physics.specific_energy(6.7, 1e4, 3e3, x, x), 0.0),
        ("slurry_shear", "none at standstill"): (lambda x: physics.slurry_shear(1.31, 0.5, x, 0.03), 0.0),
        ("contact_half_angle", "none without load"): (lambda x: physics.contact_half_angle(7400.0, 0.35, 0.03, x), 0.0),
        ("contact_coefficient", "1 on a line"): (physics.contact_coefficient, 1.0),
        ("contact_pressure", "carries the load"): (lambda x: _contact_resultant(_HALF_ANGLE + x), 1.0),
        ("silo_pressure", "overburden without friction"): (
            lambda x: physics.silo_pressure(18.0, 4.0, 8.0, 0.0, x) / 144,
            1.0,
        ),
        ("open_joint_share", "whole on a straight"): (lambda x: physics.open_joint_share(x, 1.5, 0.003), 1.0),
        ("jack_eccentricity", "none at equal pressures"): (
            lambda x: physics.jack_eccentricity(jnp.full(8, 1e4) + x, angles),
            0.0,
        ),
    }


def check_limits() -> Iterator[Check]:
    """The equations at the edges of their domains, where value and gradient must both hold."""
    for (subject, check), (fn, expected) in _limits().items():
        value, slope = jax.jit(partial(jax.jvp, fn))((jnp.zeros(()),), (jnp.ones(()),))
        yield Check(subject, check, np.abs(value - expected).max() if np.isfinite(slope).all() else np.inf, 1e-5)
    shifts = physics.free_key_shifts(np.radians([22.5, *[67.5] * 5]).tolist(), 16)
    yield Check("free_key_shifts", "a 16-position ring", float(shifts != [2, 5, 8, 11, 14]), 0.5)
