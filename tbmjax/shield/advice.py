"""From a log to the planner's problem, and from its plan to the fields of an `Advice`."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd

from tbmjax import physics
from tbmjax.errors import InputError
from tbmjax.plan import steering
from tbmjax.shield import signs
from tbmjax.shield.model import CONFIG as MODEL_CONFIG
from tbmjax.shield.model import ShieldModel, Situation
from tbmjax.shield.rings import Rings
from tbmjax.shield.sensors import BAR
from tbmjax.shield.warnings import limit_warnings
from tbmjax.shield.whatif import RINGS, course_of
from tbmjax.site import AXES, DEVIATIONS
from tbmjax.text import say
from tbmjax.twin.steering import Course


def policy_of(rings: Rings, crew_step: float) -> steering.Policy:
    """What the project and the log allow."""
    limits = rings.log.project.limits
    values = (crew_step, limits.correction_mm, limits.deviation_mm)
    return steering.Policy(rings.jacks.actuators(rings.log), *map(np.array, values))


def _curve_settings(rings: Rings) -> dict[str, float]:
    """The joint [rad] and the copy cutter [m] for the next ring's curve, on a machine that has them."""
    machine = rings.log.project.machine
    width = rings.log.project.ring.width_m
    if not (machine.length_m and width and rings.has_axis):
        return {}
    curvature = rings.turns_ahead(1)[0] / 1e3 / width**2
    wanted = {
        "articulation": physics.articulation_angle(machine.length_m, curvature),
        "copy_cutter": physics.curve_overcut(machine.joint_distance_m or machine.length_m, curvature),
    }
    limits = {"articulation": np.radians(machine.max_articulation_deg), "copy_cutter": machine.max_copy_cutter_mm / 1e3}
    return {
        f"{family}_{axis}": float(np.clip(value, -limit, limit))
        for family, limit in limits.items()
        if limit and rings.log.may_set(family)
        for axis, value in zip(AXES, np.asarray(wanted[family]), strict=True)
    }


def setting_fields(rings: Rings, pressure: np.ndarray) -> dict[str, dict[str, Any]]:
    """`settings`, `current` and `units` of an `Advice` for the next ring's `pressure` [bar]."""
    log = rings.log
    names = rings.jacks.names
    fields: dict[str, dict[str, Any]] = {"settings": {}, "current": {}, "units": {}}
    for name, advised, current in zip(names, pressure, rings.jacks.pressures(log)[-1], strict=True):
        fields["settings"][name] = round(float(log.as_logged(name, BAR * advised)), 9)
        fields["current"][name] = round(float(log.as_logged(name, BAR * current)), 9)
        fields["units"][name] = log.columns[name].unit
    for name, value in _curve_settings(rings).items():
        if name in log:
            fields["settings"][name] = round(float(log.as_logged(name, value)), 4)
            fields["current"][name] = float(log.logged([name]).ffill().iloc[-1, 0])
            fields["units"][name] = log.columns[name].unit
        else:
            is_angle = name.startswith("articulation")
            fields["settings"][name] = round(float(np.degrees(value) if is_angle else 1e3 * value), 2)
            fields["units"][name] = "deg" if is_angle else "mm"
    return fields


@dataclass(frozen=True)
class Steered:
    """A plan, carried through the twin.

    Attributes:
        pressure: The next ring's [bar].
        keeps: Whether those are the last ring's.
        tilt_change: As in `steering.Plan`.
        advised, held: The forecasts under the plan, and under the last ring's pressures.
        warnings: The limits that the shield passes, and those that bind the plan.
    """

    pressure: np.ndarray
    keeps: bool
    tilt_change: np.ndarray
    advised: Course
    held: Course
    warnings: list[str]


@dataclass(frozen=True)
class Decision:
    """The `model`'s planning `problem` in a `situation`, its best `moves` for the posture alone, and the `warnings`."""

    model: ShieldModel
    situation: Situation
    problem: steering.Problem
    moves: jax.Array
    warnings: list[str]

    @classmethod
    def of(cls, model: ShieldModel, situation: Situation, fewest: bool = False) -> "Decision":
        """Raises an `InputError` if the pressures may not be set, are not believed, or contradict the deviations."""
        rings = situation.rings
        if not rings.log.may_set("jack_pressure"):
            raise InputError(
                say("The project file's settings leave out jack_pressure, so there is nothing to steer with.")
            )
        rings.log.require(rings.jacks.names)
        rings.log.require(DEVIATIONS, within=MODEL_CONFIG.stale_rings)
        policy = policy_of(rings, situation.crew_step)
        warnings = signs.check_jacks(model.twin, situation)
        current = rings.jacks.pressures(rings.log)[-1]
        problem, moves = steering.steer(
            model.twin, situation.state, rings.turns_ahead(RINGS), current, policy, np.array(fewest)
        )
        return cls(model, situation, problem, moves, warnings)

    def _binding(self, plan: steering.Plan) -> list[str]:
        current, jacks = jax.device_get((self.problem.current, self.problem.policy.actuators))
        groups = np.array([name.removeprefix("jack_pressure_") for name in self.situation.rings.jacks.names])
        warnings = []
        if np.any((current < jacks.lower) | (current > jacks.upper)):
            outside = say(
                "The present pressures are outside the limits. Getting within them comes before the step limit and "
                "the constant thrust."
            )
            warnings.append(outside)
        if plan.at_bound.any():
            names = ", ".join(groups[plan.at_bound])
            warnings.append(say("The limit on pressure holds the advice back in group {names}.", names=names))
        if plan.at_step.any():
            names = ", ".join(groups[plan.at_step])
            warnings.append(say("The limit on a ring's change holds the advice back in group {names}.", names=names))
        return warnings

    def steered(self, moves: Any, keys: list[int] | None = None) -> Steered:
        """Carry the `moves`, and the next `keys` if there are any, through the limits and the twin."""
        plan = jax.device_get(steering.plan_of(self.problem, np.asarray(moves, float)))
        change = plan.pressure - np.asarray(self.problem.current)
        # Pressures that are kept are held: a later change is for a later ring's advice.
        return self._carried(change, plan.tilt_change * change.any(), keys or [], self._binding(plan))

    def holding(self, pressure: np.ndarray) -> Steered:
        """Carry a `pressure` [bar] that another controller chose through the twin, held from the next ring on."""
        jacks = self.situation.rings.jacks
        change = pressure - jacks.pressures(self.situation.rings.log)[-1]
        return self._carried(change, np.tile(jacks.tilt(change), (RINGS, 1)), [], [])

    def _carried(self, change: np.ndarray, tilt_change: np.ndarray, keys: list[int], binding: list[str]) -> Steered:
        rings = self.situation.rings
        advised = course_of(self.model.twin, self.situation, tilt_change, keys)
        held = course_of(self.model.twin, self.situation, np.zeros((RINGS, 2)), keys)
        return Steered(
            pressure=rings.jacks.pressures(rings.log)[-1] + change,
            keeps=bool(np.abs(change).max() < 1e-6),
            tilt_change=tilt_change,
            advised=advised,
            held=held,
            warnings=[*limit_warnings(rings, advised), *binding, *self.warnings],
        )

    def expected(self, steered: Steered) -> pd.DataFrame:
        """`Advice.expected`."""
        columns = [f"{name}{bound}" for bound in ("", "_lower", "_upper") for name in DEVIATIONS]
        tables = {}
        for name, course in (("advised", steered.advised), ("held", steered.held)):
            forecast = self.situation.rings.forecast(course, list(DEVIATIONS))
            tables[name] = pd.DataFrame(np.hstack(forecast), pd.RangeIndex(1, RINGS + 1), columns)
        return pd.concat(tables, names=["plan", "horizon"]).reset_index()

    def planned_pressures(self, steered: Steered) -> pd.DataFrame:
        """`Advice.planned_settings`: the pressures of each ring of the plan, in the log's units."""
        rings = self.situation.rings
        later = (steered.tilt_change - steered.tilt_change[0]) @ np.asarray(self.problem.policy.actuators.per_tilt).T
        factors = np.array([rings.log.as_logged(name, BAR) for name in rings.jacks.names])
        return pd.DataFrame((steered.pressure + later) * factors, columns=rings.jacks.names)
