"""What a calculation is written in: steps that a checker can follow, and coefficients that a project can set."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.site.schema import nearest
from tbmjax.text import say

GIVEN = say("given")
# The symbols of the two steps that every design method must give.
FACE_FORCE = "F₀"
FRICTION = "f"
# The value of each coefficient, by its key in `[jacking.coefficients]`.
Values = dict[str, Any]


class Step(eqx.Module):
    """One line of a calculation. It passes through `jax.jit` with its words.

    Attributes:
        symbol: It has this one meaning throughout a design.
        name: What it is, marked with `say`.
        formula: In the symbols of inputs and earlier steps, with angles in degrees.
        unit: Of the value.
        value: A number, or one for each cell of ground.
    """

    symbol: str = eqx.field(static=True)
    name: str = eqx.field(static=True)
    formula: str = eqx.field(static=True)
    unit: str = eqx.field(static=True)
    value: Any


def value_of(steps: list[Step], symbol: str) -> Any:
    """The value of the step with a `symbol`, wherever it stands among a method's `steps`.

    Raises:
        InputError: The method has no such step, or several.
    """
    values = [step.value for step in steps if step.symbol == symbol]
    if len(values) != 1:
        raise InputError(f"A design method must give one step with the symbol {symbol}, not {len(values)}.")
    return values[0]


@dataclass(frozen=True)
class Coefficient:
    """A number that a project may set under `[jacking.coefficients]`.

    Attributes:
        default: Its value otherwise.
        symbol, meaning, unit: As in a `Step`.
        source: Where the default was seen; empty if it is unconfirmed.
        lowest, highest: What a project may set it to.
    """

    default: float
    symbol: str
    meaning: str
    unit: str = ""
    source: str = ""
    lowest: float = 0.0
    highest: float = 1000.0


def values_of(known: dict[str, Coefficient], project: site.Project) -> Values:
    """Each of the `known` coefficients, as the project gives it or by default.

    Raises:
        InputError: The project gives an unknown one, or one outside its range.
    """
    for key, value in project.jacking.coefficients.items():
        if key not in known:
            raise InputError(f"jacking.coefficients has no key {key!r}. {nearest(key, known)}")
        if not known[key].lowest <= value <= known[key].highest:
            raise InputError(
                f"jacking.coefficients.{key} is {value:g}. Give {known[key].lowest:g} to {known[key].highest:g}."
            )
    return {key: coefficient.default for key, coefficient in known.items()} | project.jacking.coefficients
