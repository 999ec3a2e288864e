"""The engines: balance, symmetry, the sense of steering and convergence."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tbmjax import engine
from tbmjax.validation.equations import Check, tolerance

_RINGS = 12
_PUSH = 500.0  # kPa more on one group
_RIGHT_GROUP = 1
_LEFT_GROUP = 3


def _steered(scene: engine.Scene, group: int) -> engine.Drive:
    controls = scene.neutral_controls(_RINGS)
    pressure = np.array(controls.jack_pressure)
    pressure[:, group] += _PUSH
    return engine.rollout(scene, replace(controls, jack_pressure=pressure), check=False)


def _check_shield(converge: bool) -> Iterator[Check]:
    check = partial(Check, "shield engine")
    scene = engine.example("epb")
    going_left = _steered(scene, _RIGHT_GROUP)
    going_right = _steered(scene, _LEFT_GROUP)
    move = float(going_right.head_horizontal[-1])
    asymmetry = np.abs(going_left.head_horizontal + going_right.head_horizontal).max() / move
    yield check("forces balance", float(going_left.residual.max()), tolerance(1e-4, 1e-8))
    yield check("a mirrored drive", asymmetry, tolerance(1e-2, 1e-6))
    yield check("pressure on the left turns it right", float(not move > 0), 0.5)
    if converge:
        fine = float(_steered(replace(scene, steps_per_ring=6), _LEFT_GROUP).head_horizontal[-1])
        finer = float(_steered(replace(scene, steps_per_ring=12), _LEFT_GROUP).head_horizontal[-1])
        yield check("halving the step converges", abs(finer - fine) / abs(fine - move), 0.7)


def _check_jacking() -> Iterator[Check]:
    """On a curve of constant friction, against the solution of dF/ds = f + μκF."""
    check = partial(Check, "jacking engine")
    length = 100.0
    station = 40.0  # m behind the face
    face = 500.0
    friction = 10 * np.pi
    bend = 1e-3
    route = engine.Route(length, np.full(7, face), friction, bend)
    pushed = engine.push(route, np.array([length]), np.array([station]))
    closed_form = (face + friction / bend) * np.exp(length * bend) - friction / bend
    yield check("a curve's closed form", abs(float(pushed.jacking_force[0]) / closed_form - 1), tolerance(1e-5, 1e-10))
    carried = float(pushed.sections[0, 0]) * np.exp((length - station) * bend) + float(pushed.sections[0, 1])
    yield check("the stations share the force", abs(carried / closed_form - 1), tolerance(1e-5, 1e-10))


def check_engines(converge: bool) -> Iterator[Check]:
    """Both engines in the current precision. With `converge`, the shield is also driven in finer steps."""
    yield from _check_shield(converge)
    yield from _check_jacking()
