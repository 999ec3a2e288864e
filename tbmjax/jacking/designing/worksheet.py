"""A design's calculation as one table, from the inputs to the design force and each station."""

import numpy as np
import pandas as pd

from tbmjax import engine
from tbmjax.jacking.designing import inputs, shared_steps
from tbmjax.jacking.designing.calculator import Calculator, all_coefficients
from tbmjax.jacking.designing.steps import FRICTION, GIVEN, Step, value_of
from tbmjax.text import say


def input_steps(calculator: Calculator) -> list[Step]:
    """The inputs of a `calculator`: the pipe, the ground, the drive and every coefficient."""
    drive = calculator.project.jacking
    steps = [
        *calculator.cells.steps(),
        Step("L", say("length of the drive"), GIVEN, "m", calculator.length),
        Step("T", say("stoppage before a restart"), GIVEN, "h", drive.stoppage_h),
        Step("P_d", say("percentile to design for"), GIVEN, "%", drive.design_percentile),
        Step("s_g", say("further scatter of the ground"), GIVEN, "", drive.ground_scatter),
    ]
    for key, coefficient in all_coefficients().items():
        steps.append(Step(coefficient.symbol, coefficient.meaning, GIVEN, coefficient.unit, calculator.given[key]))
    return steps


def force_steps(calculator: Calculator, steps: list[Step], pushed: engine.Push) -> list[Step]:
    """The steps to a method's peak force, in terms that add up in any ground.

    Args:
        calculator: The drive.
        steps: The method's, which hold the friction for each metre.
        pushed: The forces that they give.
    """
    place = int(np.argmax(pushed.jacking_force))
    distance = float(pushed.distance[place])
    peak = float(pushed.jacking_force[place])
    face = float(pushed.face_force[place])
    restart = 1 + calculator.given["restart_gain"] * np.log1p(calculator.project.jacking.stoppage_h)
    buried = np.clip(distance - (calculator.cells.distance - inputs.CELL / 2), 0.0, inputs.CELL)
    drag = float(buried @ value_of(steps, FRICTION))
    curved = bool(np.any(buried * calculator.cells.curvature))
    curves = peak - face - restart * drag if curved else 0.0
    return [
        Step("x", say("distance at the peak"), "argmax F(x)", "m", distance),
        Step("F_f", say("face force at the peak"), "F₀(x)", "kN", face),
        Step("f_m", say("mean friction up to there"), "∫f dx/x", "kN/m", drag / distance if distance else 0.0),
        Step("r", say("factor for a restart"), "1 + g·ln(1 + T)", "", restart),
        shared_steps.sliding(calculator.cells, calculator.given),
        Step("F_κ", say("force that the curves add"), "∫μ·κ·F dx", "kN", curves),
        Step("F", say("design force"), "F_f + r·f_m·x + F_κ", "kN", peak),
    ]


def table_of(parts: dict[str, list[Step]], cell: int) -> pd.DataFrame:
    """The steps of all `parts`, by their names. A value that changes along the drive is that of one `cell`."""
    rows = []
    for part, steps in parts.items():
        for step in steps:
            value = step.value[cell] if np.ndim(step.value) else step.value
            rows.append((part, step.symbol, step.name, step.formula, step.unit, float(value)))
    return pd.DataFrame(rows, columns=["method", "symbol", "name", "formula", "unit", "value"])


def coefficients_table(calculator: Calculator) -> pd.DataFrame:
    """Each coefficient of a `calculator`: its key, value and meaning, and where the value comes from."""
    rows = []
    for key, coefficient in all_coefficients().items():
        status = say("seen in a source") if coefficient.source else say("unconfirmed")
        source = coefficient.source
        if key in calculator.project.jacking.coefficients:
            status = GIVEN
            source = ""
        rows.append((key, coefficient.symbol, calculator.given[key], coefficient.meaning, status, source))
    return pd.DataFrame(rows, columns=["coefficient", "symbol", "value", "meaning", "status", "source"])
