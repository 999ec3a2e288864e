"""The steps and coefficients that several design methods share.

A function of `formula` and `value` gives a method's own result its shared symbol, name and unit. The others work a step
out from the `Cells`, and from the coefficients that are `given`.
"""

from typing import Any

import jax.numpy as jnp

from tbmjax import physics
from tbmjax.jacking.designing.inputs import Cells
from tbmjax.jacking.designing.steps import FACE_FORCE, FRICTION, Coefficient, Step, Values
from tbmjax.text import say

COEFFICIENTS = {
    "silo_friction": Coefficient(
        0.2,
        "μ_wet",
        say("coefficient of friction, lubricated"),
        source=say("0.1 to 0.3: Cheng et al., Tunnelling and Underground Space Technology 71 (2018)"),
        highest=2.0,
    ),
    "dry_friction": Coefficient(0.5, "μ_dry", say("coefficient of friction, unlubricated"), highest=2.0),
    "jmta_cutting_kpa": Coefficient(
        150.0,
        "p_min",
        say("least cutting pressure"),
        "kPa",
        source=say("JMTA, as given by sk-industria.com"),
        highest=1e4,
    ),
    "restart_gain": Coefficient(0.12, "g", say("growth of the friction with the time stopped"), highest=10.0),
}


def face_force(formula: str, value: Any) -> Step:
    """The step F₀, which every method must give.

    Args:
        formula: As a checker is to read it, in the other steps' symbols.
        value: In each cell [kN].
    """
    return Step(FACE_FORCE, say("face force"), formula, "kN", value)


def friction(formula: str, value: Any) -> Step:
    """The step f, which every method must give.

    Args:
        formula: As a checker is to read it, in the other steps' symbols.
        value: In each cell [kN/m].
    """
    return Step(FRICTION, say("friction for each metre"), formula, "kN/m", value)


def unit_friction(formula: str, value: Any) -> Step:
    """The step τ, the friction on the pipe's surface, with its `formula` and its `value` [kPa]."""
    return Step("τ", say("friction for each square metre"), formula, "kPa", value)


def silo_width(formula: str, value: Any) -> Step:
    """The step B, the width of the soil that bears on the pipe, with its `formula` and its `value` [m]."""
    return Step("B", say("width of the silo"), formula, "m", value)


def silo_wall(formula: str, value: Any) -> Step:
    """The step k, the shear on that soil's sides over its vertical stress, with its `formula` and its `value`."""
    return Step("k", say("friction on the silo's walls"), formula, "", value)


def effective_weight(cells: Cells) -> Step:
    """The step γ′ [kN/m³], the cover's mean unit weight less its buoyancy, in each of the `cells`."""
    weight = physics.effective_unit_weight(cells.unit_weight, cells.water, cells.cover)
    return Step("γ′", say("effective unit weight"), "γ − 9.81·min(max(h_w/H, 0), 1)", "kN/m³", weight)


def silo_pressure(cells: Cells, width: Step, wall_friction: Step) -> Step:
    """The step σ [kPa], Terzaghi's stress in the `cells` under a silo of that `width` and `wall_friction`."""
    weight = effective_weight(cells).value
    pressure = physics.silo_pressure(weight, width.value, cells.cover, cells.cohesion, wall_friction.value)
    return Step("σ", say("vertical stress on the pipe"), "max(γ′B − 2c, 0)/(2k)·(1 − exp(−2kH/B))", "kPa", pressure)


def sliding(cells: Cells, given: Values) -> Step:
    """The step μ, between pipe and soil: the `given` one for lubricated or for dry `cells`."""
    value = given["silo_friction"] + cells.dry * (given["dry_friction"] - given["silo_friction"])
    return Step("μ", say("coefficient of friction"), "μ_wet + n_dry·(μ_dry − μ_wet)", "", value)


def overburden(cells: Cells) -> Step:
    """The step σ_v [kPa], the weight of the soil in the `cells` and of any water that stands above it."""
    free_water = jnp.maximum(cells.water - cells.cover, 0.0)
    stress = cells.unit_weight * cells.cover + physics.WATER_UNIT_WEIGHT * free_water
    return Step("σ_v", say("overburden at the crown"), "γH + 9.81·max(h_w − H, 0)", "kPa", stress)


def overburden_face(cells: Cells) -> list[Step]:
    """The steps to F₀ [kN], for a machine that holds the whole overburden of the `cells`."""
    stress = overburden(cells)
    return [stress, face_force("σ_v·πD_g²/4", stress.value * physics.face_area(cells.bore))]


def cutting_pressure(cells: Cells, given: Values) -> Step:
    """The JMTA's step p_c [kPa] in the `cells`: the water's pressure, and that of cutting or the `given` least one."""
    water = physics.WATER_UNIT_WEIGHT * jnp.maximum(cells.water + cells.diameter / 2, 0.0)
    cutting = jnp.maximum(10 * cells.spt_blows, given["jmta_cutting_kpa"])
    formula = "9.81·max(h_w + D/2, 0) + max(10N, p_min)"
    return Step("p_c", say("pressure of water and cutting"), formula, "kPa", water + cutting)
