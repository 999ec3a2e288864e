"""The tables of a project file, one class each. A key carries its unit, and everything is optional.

docs/data.md and docs/jacking.md say what each key means.
"""

import codecs
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, field_validator

from tbmjax.site.schema import Section

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
SoilKind = Literal["clay", "silt", "sand", "gravel", "rock"]
SOIL_KINDS: tuple[str, ...] = get_args(SoilKind)


def _within(lowest: float, highest: float, unit: str) -> AfterValidator:
    """A range that a value in another unit falls outside of, with a refusal that names the `unit`."""

    def check(value: float) -> float:
        if not lowest <= value <= highest:
            raise ValueError(f"{value:g} is outside {lowest:,.10g} to {highest:,.10g}. Give it in {unit}")
        return value

    return AfterValidator(check)


UnitWeight = Annotated[float, _within(5, 100, "kN/m³: 1.9 t/m³, or 1,900 kg/m³, is 18.6 kN/m³")]
FrictionAngle = Annotated[float, Field(ge=0, lt=60)]
Cohesion = Annotated[float, _within(0, 1e5, "kPa")]
Cover = Annotated[float, _within(0.01, 3000, "metres")]
PipeDiameter = Annotated[float, _within(0.05, 30, "metres")]
Force = Annotated[float, _within(1, 1e7, "kN")]


class FileOptions(Section):
    """How to read a log. `rows` keeps only the rows that hold one of the given values under each header."""

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    rows: dict[str, Annotated[list[str], Field(min_length=1)]] = {}

    @field_validator("rows", mode="before")
    @classmethod
    def _bare_values(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {header: values if isinstance(values, list) else [values] for header, values in given.items()}

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"there is no encoding {name!r}. Try utf-8, gbk, utf-16 or cp1252") from None
        return name and codecs.lookup(name).name


class ColumnSpec(Section):
    """Where a quantity is. `checked = false` accepts values that seem to make no sense in their unit."""

    column: str | Annotated[list[str], Field(min_length=1, max_length=2)]
    unit: str | None = None
    scale: Positive = 1.0
    sign: Literal[1, -1] = 1
    format: str | None = None
    checked: bool = True


class MachineSpec(Section):
    """`[machine]`: the shield. `jack_groups` gives each group's place in degrees clockwise from the crown."""

    jack_groups: dict[str, float] = {}
    jacks: dict[str, Annotated[int, Field(gt=0)]] = {}
    diameter_m: Positive | None = None
    length_m: Positive | None = None
    tail_inner_diameter_m: Positive | None = None
    overcut_m: NonNegative | None = None
    weight_kn: Positive | None = None
    jack_radius_m: Positive | None = None
    jack_area_m2: Positive | None = None
    joint_distance_m: Positive | None = None
    max_articulation_deg: NonNegative = 0.0
    max_copy_cutter_mm: NonNegative = 0.0


class RingSpec(Section):
    """`[ring]`: the segmental lining, its taper and where its key may go."""

    outer_diameter_m: Positive | None = None
    width_m: Positive | None = None
    taper_m: NonNegative | None = None
    key_positions: Annotated[int, Field(ge=2, le=72)] | None = None
    segment_angles_deg: list[Positive] = []
    banned_keys: list[int] = []
    narrowest_from_key_deg: float = 0.0

    @field_validator("segment_angles_deg")
    @classmethod
    def _closes(cls, angles: list[float]) -> list[float]:
        if angles and abs(sum(angles) - 360) > 0.5:
            raise ValueError(f"the angles sum to {sum(angles):g}, not 360. List every segment, the key first")
        return angles


class Limits(Section):
    """`[limits]`: what advice must keep to, and beyond which a forecast warns."""

    jack_pressure_bar: tuple[NonNegative, Positive] | None = None
    jack_pressure_step_bar: Positive | None = None
    correction_mm: Positive = 5.0
    deviation_mm: Positive = 30.0
    gap_mm: NonNegative = 10.0
    stroke_difference_mm: Positive | None = None
    jacking_force_kn: Positive | None = None

    @field_validator("jack_pressure_bar")
    @classmethod
    def _rises(cls, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds and bounds[0] >= bounds[1]:
            raise ValueError("give the lowest pressure first, then a higher one")
        return bounds


class Element(Section):
    """A straight, an arc (`radius_m`, positive to the right) or a spiral (`end_radius_m` too; 0 means straight)."""

    length_m: Positive
    radius_m: float = 0.0
    end_radius_m: float | None = None
    gradient_percent: float = 0.0
    end_gradient_percent: float | None = None


class AlignmentSpec(Section):
    """`[alignment]`: the design axis, as `elements` or as a `file` of surveyed points."""

    start_chainage_m: float | None = None
    first_ring: int = 1
    elements: list[Element] = []
    file: str | None = None
    sheet: str | None = None


class SoilSpec(Section):
    """`[ground.soils.NAME]`: one soil. A key that is left out has the value of a sand."""

    unit_weight_kn_m3: UnitWeight = 19.0
    friction_angle_deg: FrictionAngle = 28.0
    cohesion_kpa: Cohesion = 0.0
    modulus_kpa: Annotated[float, Field(ge=200, le=1e9)] = 10_000.0  # less is a value in MPa
    poisson: Annotated[float, Field(ge=0, le=0.5)] = 0.3
    subgrade_modulus_kn_m3: Positive = 5_000.0
    cutting_resistance_kpa: Positive = 60.0
    firmness: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    spt_blows: Annotated[float, Field(ge=0, le=1000)] = 10.0
    kind: SoilKind = "sand"


class Borehole(Section):
    """`bottoms_m` gives the depth at which each soil ends, from the top down. Water above the ground is negative."""

    chainage_m: float
    axis_depth_m: Cover
    water_depth_m: Annotated[float, _within(-500, 1e4, "metres")] | None = None
    bottoms_m: dict[str, NonNegative] = {}


class GroundSpec(Section):
    """`[ground]`: the soils from the top down, and their depths as `boreholes` or in a `file`."""

    soils: dict[str, SoilSpec] = {}
    boreholes: list[Borehole] = []
    file: str | None = None
    sheet: str | None = None


class PipeSpec(Section):
    """`[pipe]`: a jacked pipe and the packer in its joints."""

    outer_diameter_m: PipeDiameter | None = None
    wall_m: Positive | None = None
    length_m: Annotated[float, _within(0.1, 100, "metres")] = 3.0
    material: Literal["concrete", "steel"] = "concrete"
    unit_weight_kn_m3: UnitWeight | None = None
    strength_kpa: Annotated[float, _within(1000, 3e6, "kPa: 23.1 MPa is 23,100 kPa")] | None = None
    coating: Annotated[float, Field(gt=0, le=10)] = 1.0
    packer_m: Annotated[float, _within(1e-6, 0.5, "metres")] = 0.02
    packer_modulus_kpa: Annotated[float, _within(1000, 1e9, "kPa")] = 150_000.0


class ThrustWall(Section):
    """`[jacking.thrust_wall]`: the wall in the launch shaft that the main jacks bear on."""

    width_m: Annotated[float, _within(0.1, 100, "metres")]
    height_m: Annotated[float, _within(0.1, 100, "metres")]
    top_depth_m: Annotated[float, _within(0, 500, "metres")] = 0.0


class FinishedDrive(Section):
    """A drive whose friction was measured, as the slope of its force against distance. Soil keys are a `SoilSpec`'s."""

    name: str = ""
    source: str = ""
    kind: SoilKind
    outer_diameter_m: PipeDiameter
    cover_m: Cover
    friction_kn_per_m: Annotated[float, _within(0.01, 5000, "kN for a metre of pipe")]
    unit_weight_kn_m3: UnitWeight = 19.0
    friction_angle_deg: FrictionAngle = 28.0
    cohesion_kpa: Cohesion = 0.0
    lubricated: bool = True


class JackingSpec(Section):
    """`[jacking]`: a jacking drive, its lubrication and its jacks."""

    length_m: Annotated[float, Field(gt=0, le=20_000)] | None = None
    bore_diameter_m: Positive | None = None
    cover_m: Cover | None = None
    lubricated: bool = True
    design_percentile: Annotated[float, _within(50, 99.9, "percent")] = 90.0
    speed_mm_min: Annotated[float, _within(0, 1e4, "mm/min")] = 50.0
    slurry_density_t_m3: Annotated[float, _within(0, 5, "t/m³")] = 1.05
    slurry_consistency_pa_sn: Annotated[float, _within(0, 1e4, "Pa·sⁿ")] = 1.31
    slurry_flow_index: Annotated[float, Field(gt=0, le=2)] = 0.5
    stoppage_h: Annotated[float, _within(0, 1e4, "hours")] = 0.0
    jacks_kn: Force | None = None
    station_kn: Force | None = None
    thrust_wall: ThrustWall | None = None
    ground_scatter: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    coefficients: dict[str, NonNegative] = {}
    finished_drives: Annotated[list[FinishedDrive], Field(max_length=200)] = []
