"""From the planner's best keys and pressures to a piece of advice."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tbmjax.clearance.forecasting import forecast_of
from tbmjax.clearance.keys import KeyRules
from tbmjax.clearance.planning import KeyPlanner
from tbmjax.clearance.results import ClearanceAdvice
from tbmjax.errors import InputError
from tbmjax.results import about
from tbmjax.shield import Decision, Rings, ShieldModel, Situation, setting_fields, signs, whatif
from tbmjax.text import say
from tbmjax.twin.steering import Course


class _Steering(NamedTuple):
    """The jack pressures' part in a piece of advice.

    Attributes:
        course: The forecast under them and the planned keys.
        pressure: The next ring's [bar]; None if the log has none.
        keeps, expected, planned: The advice's `keeps_pressures`, `expected` and `planned_settings`.
    """

    course: Course
    pressure: np.ndarray | None
    keeps: bool
    expected: pd.DataFrame
    planned: pd.DataFrame
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()


def _with_pressures(decision: Decision, moves: np.ndarray, keys: list[int]) -> _Steering:
    steered = decision.steered(moves, keys)
    return _Steering(
        course=steered.advised,
        pressure=steered.pressure,
        keeps=steered.keeps,
        expected=decision.expected(steered),
        planned=decision.planned_pressures(steered).join(pd.DataFrame({"key_position": keys})),
        warnings=steered.warnings,
    )


def _keys_alone(model: ShieldModel, situation: Situation, held: np.ndarray | None, keys: list[int]) -> _Steering:
    """Where the pressures cannot be planned: they are `held`, or the log has none."""
    rings = situation.rings
    return _Steering(
        course=whatif.course_of(model.twin, situation, held, keys),
        pressure=None if held is None else rings.jacks.pressures(rings.log)[-1],
        keeps=True,
        expected=pd.DataFrame(),
        planned=pd.DataFrame({"key_position": keys}),
        notes=[say("Without the four deviations the pressures cannot be planned, so only the key is advised.")],
    )


def _setting_fields(rings: Rings, pressure: np.ndarray | None, key: int, last_key: int) -> dict[str, Any]:
    """The advice's `settings`, `current` and `units`, with the key first."""
    fields: dict[str, Any] = {
        "settings": {"key_position": key},
        "current": {"key_position": last_key},
        "units": {"key_position": ""},
    }
    if pressure is not None and np.isfinite(pressure).all():
        for name, values in setting_fields(rings, pressure).items():
            fields[name] |= values
    return fields


def advice_of(model: ShieldModel, situation: Situation) -> ClearanceAdvice:
    """What `ClearanceModel.advise` gives, and raises, for a `model` in a `situation`."""
    log = situation.rings.log
    if not log.may_set("key_position"):
        raise InputError("The project file's settings leave out key_position. Use the posture advice instead.")
    rules = KeyRules.of(log)
    if "key" not in model.twin.signals:
        raise InputError("The model was fitted on a log without key_position. Fit a new one.")
    warnings = signs.check_keys(model.twin, situation)
    steerable = {"head", "tilt"} <= set(model.twin.signals) and log.may_set("jack_pressure")
    decision = Decision.of(model, situation) if steerable else None
    held = np.zeros((whatif.RINGS, 2)) if "tilt" in model.twin.signals else None
    planner = KeyPlanner.of(model, situation, held, decision)
    plans = planner.plans()
    keys = plans["keys"][0]

    if decision is None:
        steering = _keys_alone(model, situation, held, keys)
    else:
        steering = _with_pressures(decision, plans.moves[0], keys)
    notes = list(steering.notes)
    if rules.seen:
        notes.append(say("The project gives no segment angles, so only key shifts seen in the log are advised."))

    forecast = forecast_of(situation, steering.course, keys)
    feasible = bool(forecast.smallest.gap_mm.min() >= forecast.limit_mm)
    gap_warnings = [warning for warning in forecast.warnings if warning not in situation.warnings]
    binding_limit = None
    if not feasible:
        binding_limit = planner.binding_limit(plans.smallest_gap_mm[0])
        no_plan = say(
            "No plan keeps the gap above {limit:g} mm. What binds is {name}.",
            limit=forecast.limit_mm,
            name=binding_limit,
        )
        gap_warnings.insert(0, no_plan)
    return ClearanceAdvice(
        **_setting_fields(situation.rings, steering.pressure, keys[0], rules.last),
        expected=steering.expected,
        planned_settings=steering.planned,
        keeps_pressures=steering.keeps,
        forecast_fn=lambda: forecast,
        front_fn=planner.front,
        answer=say(
            "Build {ring} with key {key}. {outlook}",
            ring=situation.rings.ring_name(1),
            key=keys[0],
            outlook=forecast.answer,
        ),
        smallest=forecast.smallest,
        keys=planner.ranking(plans, forecast.smallest),
        planned_keys=keys,
        feasible=feasible,
        binding_limit=binding_limit,
        **about(log, warnings=[*gap_warnings, *steering.warnings, *warnings, *situation.warnings], notes=notes),
    )
