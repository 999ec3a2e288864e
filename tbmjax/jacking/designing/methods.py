"""The published design methods, each as steps that a checker can follow by hand.

To add one, write a function under `@method` here. The design, its report and `--method` then have it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool

from tbmjax import physics
from tbmjax.jacking.designing import shared_steps
from tbmjax.jacking.designing.inputs import Cells
from tbmjax.jacking.designing.steps import Coefficient, Step, Values
from tbmjax.text import say

StepsFn = Callable[[Cells, Values], list[Step]]


@dataclass(frozen=True)
class Scope:
    """The drives that a method was made for.

    Attributes:
        words: The same for a reader.
        kinds: The kinds of soil, of which most of the face must be.
        least_angle_deg: A method that knows no adhesion gives next to no friction below this friction angle.
        lubricated_only: Whether its coefficients assume lubrication.
    """

    words: str
    kinds: tuple[str, ...]
    least_angle_deg: float = 0.0
    lubricated_only: bool = False

    def holds(self, cells: Cells) -> Bool[np.ndarray, " cells"]:
        """Whether each of the `cells` is in the scope."""
        share = np.asarray(cells.by_kind(dict.fromkeys(self.kinds, 1.0)))
        frictional = cells.friction_angle >= np.radians(self.least_angle_deg) - 1e-9
        return (share >= 0.5) & frictional & ~((cells.dry > 0) & self.lubricated_only)


_SOILS = ("clay", "silt", "sand", "gravel")
SOIL = Scope(say("any soil, lubricated"), _SOILS, lubricated_only=True)
FRICTIONAL = Scope(say("soil with φ of 10° or more, lubricated"), _SOILS, 10.0, lubricated_only=True)
GRANULAR = Scope(say("silt, sand or gravel with φ of 15° or more"), _SOILS[1:], 15.0)


@dataclass(frozen=True)
class Method:
    """A way to design.

    Attributes:
        steps_fn: From the cells and the coefficients' values to steps, which hold F₀ [kN] and f [kN/m].
        scope: Where it applies.
        is_code: Whether it is a standard's, so that a design warns if it asks for more.
        coefficients: Those that it brings, by their keys in `[jacking.coefficients]`.
    """

    steps_fn: StepsFn
    scope: Scope
    is_code: bool
    coefficients: dict[str, Coefficient]


METHODS: dict[str, Method] = {}


def method(
    name: str, scope: Scope, coefficients: dict[str, Coefficient] | None = None, *, is_code: bool = False
) -> Callable[[StepsFn], StepsFn]:
    """A decorator that enters a function `(cells, given) -> steps` in `METHODS`.

    Args:
        name: What `--method` and the report call it.
        scope, coefficients, is_code: As in a `Method`.
    """

    def enter(steps_fn: StepsFn) -> StepsFn:
        METHODS[name] = Method(steps_fn, scope, is_code, coefficients or {})
        return steps_fn

    return enter


def _paper_steps(cells: Cells, as_printed: bool) -> list[Step]:
    weight = shared_steps.effective_weight(cells)
    found = physics.pipe_friction(replace(cells.paper_case(), unit_weight=weight.value), as_printed=as_printed)
    arch = "γ′(H + (b/f_p − H)(3u² − 2u³)), u = min(max(H·f_p/b − 1, 0), 1)"
    load = "σ_a·D + G − U"
    half_angle = "πE(D_g − D)/(2(1 − ν²)|P|) − (1 − 2ν)/(1 − ν) = (1 − ln(1 + q) − 2q²)/(q + q²), q = tan²(ε/2)"
    coefficient = "(2q + ln(1 + q)/q)/(1 + q)"
    slurry = "τ_b·D·π(1 − (ε + θ)/180°)/1000"
    if as_printed:
        load = "σ_a + G − U"
        half_angle = "90°"
        coefficient = "1.35"
        slurry = "τ_b·D·π·max(1 − (2ε + θ)/180°, 0)/1000"
    per_area = found.soil_friction / (jnp.pi * cells.diameter)
    face = shared_steps.overburden(cells)
    return [
        weight,
        Step("b", say("half-width of the arch"), "D/2 + D·tan(45° − φ/2)", "m", found.arch_half_width),
        Step("σ_a", say("pressure of the arch"), arch, "kPa", found.arch_pressure),
        Step("θ", say("angle of the arch"), "atan(2b/D)", "°", jnp.degrees(found.arch_angle)),
        Step("G", say("pipe weight, as a thin wall"), "πD·t·γ_p", "kN/m", found.pipe_weight),
        Step("U", say("buoyancy"), "9.8·ρ·πD²/4", "kN/m", found.buoyancy),
        Step("f_t", say("friction on the crown"), "μ₂·tan(φ/3)·σ_a·D·sin θ", "kN/m", found.crown_friction),
        Step("P", say("load on the invert"), load, "kN/m", found.invert_load),
        Step("ε", say("half-angle of the contact"), half_angle, "°", jnp.degrees(found.contact_half_angle)),
        Step("C", say("contact coefficient"), coefficient, "", found.contact_coefficient),
        Step("f_s", say("friction of the soil"), "C·μ₂·tan(φ/3)·|P| + f_t", "kN/m", found.soil_friction),
        Step("τ_s", say("the same for each square metre"), "f_s/(πD)", "kPa", per_area),
        Step("τ_b", say("shear in the slurry"), "K(V/(30000(D_g − D)))ⁿ", "Pa", 1e3 * found.slurry_shear),
        Step("f_b", say("friction of the slurry"), slurry, "kN/m", found.slurry_friction),
        face,
        shared_steps.face_force("σ_v·πD²/4", face.value * physics.face_area(cells.diameter)),
        shared_steps.friction("f_s + f_b", found.total),
    ]


@method("paper", FRICTIONAL)
def _paper(cells: Cells, given: Values) -> list[Step]:
    return _paper_steps(cells, as_printed=False)


@method("paper_as_printed", FRICTIONAL)
def _paper_as_printed(cells: Cells, given: Values) -> list[Step]:
    return _paper_steps(cells, as_printed=True)


@method(
    "gb50268",
    SOIL,
    {
        "gb_friction_clay_kpa": Coefficient(4.0, "τ_clay", say("GB 50268: friction in clay"), "kPa"),
        "gb_friction_silt_kpa": Coefficient(6.5, "τ_silt", say("GB 50268: friction in silt"), "kPa"),
        "gb_friction_sand_kpa": Coefficient(9.5, "τ_sand", say("GB 50268: friction in fine sand"), "kPa"),
        "gb_friction_gravel_kpa": Coefficient(13.5, "τ_gravel", say("GB 50268: friction in coarser soil"), "kPa"),
    },
    is_code=True,
)
def _gb50268(cells: Cells, given: Values) -> list[Step]:
    stress = cells.by_kind({kind: given[f"gb_friction_{kind}_kpa"] for kind in _SOILS})
    formula = " + ".join(f"n_{kind}·τ_{kind}" for kind in _SOILS)
    return [
        shared_steps.unit_friction(formula, stress),
        *shared_steps.overburden_face(cells),
        shared_steps.friction("πD·τ", jnp.pi * cells.diameter * stress),
    ]


def _silo_method(cells: Cells, given: Values, width: Step, wall_friction: Step) -> list[Step]:
    weight = shared_steps.effective_weight(cells)
    pressure = shared_steps.silo_pressure(cells, width, wall_friction)
    sliding = shared_steps.sliding(cells, given)
    friction = physics.silo_friction(cells.diameter, weight.value, pressure.value, sliding.value, given["silo_lateral"])
    return [
        weight,
        width,
        wall_friction,
        pressure,
        sliding,
        *shared_steps.overburden_face(cells),
        shared_steps.friction("μπD(σ + γ′D/2)(1 + K₂)/2", friction),
    ]


_MANUAL = say("A Japanese design manual for jacking pipes, section 4.1 (expydoc.com/doc/7312577)")


@method(
    "terzaghi",
    GRANULAR,
    {
        "terzaghi_k": Coefficient(1.0, "K_T", say("Terzaghi: earth pressure in the silo"), source=_MANUAL),
        "silo_lateral": Coefficient(0.3, "K₂", say("silos: earth pressure on the pipe's side")),
    },
)
def _terzaghi(cells: Cells, given: Values) -> list[Step]:
    width = 2 * physics.arch_half_width(cells.diameter, cells.friction_angle)
    return _silo_method(
        cells,
        given,
        shared_steps.silo_width("D(1 + 2·tan(45° − φ/2))", width),
        shared_steps.silo_wall("K_T·tan φ", given["terzaghi_k"] * jnp.tan(cells.friction_angle)),
    )


@method("atv", GRANULAR, {"atv_k": Coefficient(0.5, "K_A", say("ATV-A 161: earth pressure in the silo"))}, is_code=True)
def _atv(cells: Cells, given: Values) -> list[Step]:
    return _silo_method(
        cells,
        given,
        shared_steps.silo_width("√3·D", 3**0.5 * cells.diameter),
        shared_steps.silo_wall("K_A·tan(φ/2)", given["atv_k"] * jnp.tan(cells.friction_angle / 2)),
    )


def _residual_angle(cells: Cells, given: Values) -> Step:
    # Staheli's formula has no bound as the angle vanishes, which happens only outside its scope.
    angle = given["residual_share"] * jnp.maximum(jnp.degrees(cells.friction_angle), GRANULAR.least_angle_deg)
    return Step("φ_r", say("residual friction angle"), "n_r·φ", "°", angle)


@method(
    "staheli",
    GRANULAR,
    {"residual_share": Coefficient(0.9, "n_r", say("residual over peak friction angle"), lowest=0.1, highest=1.2)},
)
def _staheli(cells: Cells, given: Values) -> list[Step]:
    angle = _residual_angle(cells, given)
    sliding = shared_steps.sliding(cells, given)
    friction = physics.staheli_friction(cells.diameter, cells.unit_weight, jnp.radians(angle.value), sliding.value)
    return [
        angle,
        sliding,
        *shared_steps.overburden_face(cells),
        shared_steps.friction("πDμγ(D/2)·cos(45° + φ_r/2)/tan φ_r", friction),
    ]


@method(
    "bennett",
    replace(GRANULAR, words=say("silt, sand or gravel with φ of 15° or more, lubricated"), lubricated_only=True),
    {
        "bennett_arching": Coefficient(0.66, "C_a", say("Bennett: arching factor")),
        "bennett_sliding": Coefficient(0.66, "C_f", say("Bennett: friction reduction"), highest=1.2),
    },
)
def _bennett(cells: Cells, given: Values) -> list[Step]:
    weight = shared_steps.effective_weight(cells)
    angle = _residual_angle(cells, given)
    friction = physics.bennett_friction(
        cells.diameter, weight.value, jnp.radians(angle.value), given["bennett_arching"], given["bennett_sliding"]
    )
    return [
        weight,
        angle,
        *shared_steps.overburden_face(cells),
        shared_steps.friction("πD·C_a·γ′D·tan(C_f·φ_r)", friction),
    ]


@method(
    "jmta",
    SOIL,
    {
        "jmta_reduction_clay": Coefficient(0.35, "β_clay", say("JMTA: reduction in clay")),
        "jmta_reduction_silt": Coefficient(0.4, "β_silt", say("JMTA: reduction in silt")),
        "jmta_reduction_sand": Coefficient(0.45, "β_sand", say("JMTA: reduction in sand")),
        "jmta_reduction_gravel": Coefficient(0.6, "β_gravel", say("JMTA: reduction in gravel")),
        "jmta_adhesion_kpa": Coefficient(6.5, "C′", say("JMTA: adhesion in clay"), "kPa"),
        "jmta_wheel_kn": Coefficient(100.0, "Q", say("JMTA: rear wheel of a 250 kN lorry"), "kN", say("The T-25 load")),
        "jmta_traffic_kpa": Coefficient(0.0, "p₀", say("JMTA: further load at the crown"), "kPa"),
    },
    is_code=True,
)
def _jmta(cells: Cells, given: Values) -> list[Step]:
    rise = jnp.pi / 4 - cells.friction_angle / 2
    width = shared_steps.silo_width(
        "(D + 0.1)(1 + sin(45° − φ/2))/cos(45° − φ/2)", (cells.diameter + 0.1) * (1 + jnp.sin(rise)) / jnp.cos(rise)
    )
    wall_friction = shared_steps.silo_wall("tan φ", jnp.tan(cells.friction_angle))
    pressure = shared_steps.silo_pressure(cells, width, wall_friction)
    traffic = physics.traffic_pressure(given["jmta_wheel_kn"], cells.cover) + given["jmta_traffic_kpa"]
    spreading = "1.8Q(1 + min(max(0.65 − 0.1H, 0), 0.5))/(2.75(0.2 + 2H)) + p₀"
    weight = jnp.pi * (cells.diameter - cells.wall) * cells.wall * cells.pipe_unit_weight
    reduction = cells.by_kind({kind: given[f"jmta_reduction_{kind}"] for kind in _SOILS})
    adhesion = cells.clay * given["jmta_adhesion_kpa"]
    friction = physics.jmta_friction(
        cells.diameter, pressure.value + traffic, weight, cells.friction_angle, adhesion, reduction
    )
    face = shared_steps.cutting_pressure(cells, given)
    return [
        shared_steps.effective_weight(cells),
        width,
        wall_friction,
        pressure,
        Step("p", say("traffic load at the crown"), spreading, "kPa", traffic),
        Step("W", say("pipe weight"), "π(D − t)·t·γ_p", "kN/m", weight),
        Step("β", say("reduction of the friction"), " + ".join(f"n_{kind}·β_{kind}" for kind in _SOILS), "", reduction),
        face,
        shared_steps.face_force("p_c·πD_g²/4", face.value * physics.face_area(cells.bore)),
        shared_steps.friction("β((πD(σ + p) + W)·tan(φ/2) + πD·n_clay·C′)", friction),
    ]
