"""Units as sites type them, against the ones inside: m, s, rad, kN and kPa. Pint knows the units themselves."""

import re
import unicodedata
from functools import cache
from typing import Any

# What a site means by a word in any letter case, where pint would read it otherwise or not at all. Sites write KN, Mpa
# and kPA, and none means a knot, a millinewton or a millipascal. A slope is an angle, and a tonne a force.
_ALIASES = {
    "kN": "kn 千牛",
    "MN": "mn",
    "N": "n",
    "tf": "t tonne tonnes 吨",
    "Pa": "pa",
    "kPa": "kpa 千帕",
    "MPa": "mpa 兆帕",
    "bar": "barg",
    "(kN*m)": "knm",
    "(MN*m)": "mnm",
    "(N*m)": "nm",
    "W": "w",
    "kW": "kw",
    "MW": "mw",
    "kJ": "kj",
    "MJ": "mj",
    "kWh": "kwh",
    "A": "a",
    "m": "m 米",
    "mm": "mm 毫米",
    "cm": "cm 厘米",
    "s": "s 秒",
    "ms": "ms",
    "min": "分 分钟",
    "revolution": "r rev rot u 转",
    "degree": "度",
    "centiradian": "percent",
    "delta_degC": "degc celsius",
}
_WORDS = {spelling: unit for unit, spellings in _ALIASES.items() for spelling in spellings.split()}
_WHOLE = dict.fromkeys(("1/min", "min-1", "min^-1"), "rpm") | {"mm/m": "mrad", "‰": "mrad", "%": "percent"}
_WHOLE |= {"°": "deg", "°c": "degc", "mm/rpm": "mm/rev"}
_WORD = r"[^\W\d_]{1,20}"
_GRAMMAR = re.compile(rf"{_WORD}(\^\d)?([*/]{_WORD}(\^\d)?){{0,3}}")
# What a log measures. Pint also knows bytes, coulombs and farads, which in a header are the jack groups B, C and F.
_MEASURES = ("m", "m^3", "s", "deg", "rpm", "m/s", "m/rev", "m^3/s", "kN", "kPa", "kN*m", "kW", "A", "degC")


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def _parse(text: str) -> Any:
    """One of the unit, as a pint quantity in root units; None if the text is no unit."""
    text = unicodedata.normalize("NFKC", text).casefold().strip("()[]. ")
    text = re.sub(r"\s*/\s*", "/", text).replace("**", "^")
    text = re.sub(r"(?<=[a-z])(\d)", r"^\1", re.sub(r"[-.·・•⋅×*\s]+", "*", _WHOLE.get(text, text)))
    if not _GRAMMAR.fullmatch(text):
        return None
    import pint

    try:
        unit = _registry().parse_units(re.sub(_WORD, lambda word: _WORDS.get(word[0], word[0]), text))
        found = _registry().Quantity(1.0, unit).to_root_units()
    except (pint.PintError, ValueError, ArithmeticError):
        return None
    # A factor cannot turn another scale of temperature into Celsius.
    return None if "[temperature]" in found.dimensionality and _WORDS.get(text) != "delta_degC" else found


def is_unit(text: str) -> bool:
    """Whether the `text` is a unit of anything that a log measures."""
    return any(factor(text, like) for like in _MEASURES)


def factor(unit: str, like: str) -> float | None:
    """What turns values in `unit` into the unit inside; None unless it measures the same as the unit `like`."""
    found = _parse(unit)
    if found is None or found.units != _parse(like).units:
        return None
    # Pint's root of mass is the gram, and that of kN and kPa is the tonne. The rounding undoes its detour.
    return float(f"{found.magnitude / 1e6 ** found.dimensionality['[mass]']:.15g}")
