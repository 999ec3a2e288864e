"""The quantities that a log may hold."""

from dataclasses import dataclass
from functools import cache

from tbmjax.site import units

AXES = ("horizontal", "vertical")
DEVIATIONS = ("head_horizontal", "head_vertical", "tail_horizontal", "tail_vertical")


@dataclass(frozen=True)
class Kind:
    """What is known of a quantity before any log is read.

    Attributes:
        unit: A site's usual unit, which is assumed where none is stated. The ranges are in it.
        sensible: Where the median size of the working rows lies on any machine.
        possible: Where every single reading lies, with room for a sensor's offset.
        other_units: What sites use besides.
        load: Whether it keeps to one order of size at work. A zero there is a dead sensor, and a leap is a fault.
        reversible: Whether a load's sign may be a direction, so that a negative reading is no dead sensor.
        live: Whether it keeps changing at work, so that a long repeat is a frozen sensor.
        non_negative: Whether a forecast of it stops at zero, or at the lowest reading so far.
    """

    unit: str = ""
    sensible: tuple[float, float] | None = None
    possible: tuple[float, float] | None = None
    other_units: tuple[str, ...] = ()
    load: bool = False
    reversible: bool = False
    live: bool = False
    non_negative: bool = False


_LENGTHS = ("m", "cm", "mm")
_FORCES = ("MN", "tf", "N", "kN")
_GAP = Kind("mm", (0.5, 400), (-50, 600), _LENGTHS, live=True)
_FAMILIES = {
    # Thrust hydraulics are built for 350 to 500 bar.
    "jack_pressure": Kind("bar", (0.5, 700), (-10, 700), ("MPa", "kPa", "psi", "bar"), load=True, live=True),
    "stroke": Kind("mm", (10, 8000), (-100, 8000), _LENGTHS, live=True),
    "gap_before": _GAP,
    "gap": _GAP,
}
KINDS = {
    **dict.fromkeys(("ring", "key_position", "active_station", "tool_change"), Kind()),
    **dict.fromkeys(DEVIATIONS, Kind("mm", (0, 3000), (-3000, 3000), _LENGTHS, live=True)),
    "chainage": Kind("m", other_units=_LENGTHS, live=True),
    "distance": Kind("m", (0, 2e4), other_units=_LENGTHS, live=True),
    "pitch": Kind("deg", (0, 45), (-90, 90), ("%", "mrad")),
    "friction_angle": Kind("deg", possible=(-90, 90)),
    "roll": Kind("deg", possible=(-360, 360)),
    **dict.fromkeys(("articulation_horizontal", "articulation_vertical"), Kind("deg", possible=(-30, 30))),
    **dict.fromkeys(("copy_cutter_horizontal", "copy_cutter_vertical"), Kind("mm", possible=(-500, 500))),
    "face_pressure": Kind("bar", (0, 30), (-2, 40), ("MPa", "kPa", "psi", "bar"), live=True, non_negative=True),
    **dict.fromkeys(("cutter_pressure", "discharge_pressure"), Kind("bar", possible=(-10, 700))),
    "time": Kind("s"),
    "thrust": Kind("kN", (100, 1e6), (-1e3, 1e6), _FORCES, load=True, live=True, non_negative=True),
    "torque": Kind("kN*m", (1, 2e5), (-2e5, 2e5), ("MN*m", "N*m", "kN*m"), load=True, reversible=True, live=True),
    "rpm": Kind("rpm", (0.05, 30), (-60, 60), load=True, reversible=True, live=True),
    "speed": Kind(
        "mm/min", (0.3, 1500), (-5000, 5000), ("m/min", "m/h", "mm/min"), load=True, live=True, non_negative=True
    ),
    "penetration": Kind(
        "mm/rev",
        (0.2, 500),
        (-5000, 5000),
        ("m/rev", "mm/rev"),
        load=True,
        reversible=True,
        live=True,
        non_negative=True,
    ),
    "power": Kind("kW", (3, 5e4), (-1e3, 5e4), ("MW", "W", "kW"), load=True, live=True, non_negative=True),
    "jacking_force": Kind("kN", (20, 2e5), (-1e3, 3e5), _FORCES, live=True, non_negative=True),
    "steering_force": Kind("kN"),
    "cutter_current": Kind("A", load=True, live=True),
    "cutterhead_temperature": Kind("degC", possible=(-40, 600), live=True),
    "grout_volume": Kind("m^3", non_negative=True),
    "cohesion": Kind("kPa"),
}


def family_of(quantity: str) -> str:
    """The family of a `quantity`: "jack_pressure" for "jack_pressure_A", and so for strokes and gaps; else itself."""
    return next((family for family in _FAMILIES if quantity.startswith(f"{family}_")), quantity)


def kind_of(quantity: str) -> Kind | None:
    """What is known of a `quantity`; None for a name that is no quantity's."""
    return _FAMILIES.get(family_of(quantity)) if family_of(quantity) != quantity else KINDS.get(quantity)


@cache
def unit_factor(quantity: str, unit: str) -> float | None:
    """What turns a `quantity` in `unit` into the unit inside; None if the unit is unknown or of another kind."""
    kind = kind_of(quantity)
    if kind is None:
        return units.factor(unit, unit) if unit else 1.0
    if not kind.unit:
        return 1.0
    if quantity == "penetration" and units.factor(unit, "m"):
        unit += "/rev"
    return units.factor(unit, kind.unit)
