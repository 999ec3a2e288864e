"""What the pipe, the jacks and the thrust wall can take."""

from dataclasses import dataclass

import jax
import numpy as np

from tbmjax import physics, site
from tbmjax.jacking.designing import inputs
from tbmjax.jacking.designing.steps import GIVEN, Coefficient, Step, Values
from tbmjax.text import say

_CHINESE_CODE = say("A Chinese jacking code's Appendix E")
COEFFICIENTS = {
    "concrete_factor": Coefficient(
        0.391, "n_c", say("allowable over design stress, concrete"), source=_CHINESE_CODE, lowest=0.01
    ),
    "steel_factor": Coefficient(
        0.277, "n_s", say("allowable over design stress, steel"), source=_CHINESE_CODE, lowest=0.01
    ),
    "wall_spread": Coefficient(2.0, "n_w", say("thrust wall: factor on the passive force"), lowest=0.01),
    "wall_safety": Coefficient(1.5, "S", say("thrust wall: safety factor"), lowest=0.1),
}
_PIPE_MODULUS = {"concrete": 3e7, "steel": 2e8}  # kPa
# Compiled whole, which is sooner than one operation at a time.
_open_joint_share = jax.jit(physics.open_joint_share)
_wall_capacity = jax.jit(physics.wall_capacity)
_effective_unit_weight = jax.jit(physics.effective_unit_weight)


@dataclass(frozen=True)
class Capacity:
    """The limits on the force that a project has data for.

    Attributes:
        limits: Each one's force [kN], by its name.
        steps: How they were calculated.
        joint_angle_deg: The largest angle between two pipes; 0 where the pipe's limit is unknown.
    """

    limits: dict[str, float]
    steps: list[Step]
    joint_angle_deg: float

    @classmethod
    def of(cls, project: site.Project, given: Values, length: float) -> "Capacity":
        """For the first `length` [m] of a project's drive, with the `given` coefficients."""
        parts = [_pipe_steps(project, given, length), _wall_steps(project, given)]
        if project.jacking.jacks_kn:
            parts.append([Step("R_j", say("jacks"), GIVEN, "kN", project.jacking.jacks_kn)])
        if project.limits.jacking_force_kn:
            parts.append([Step("R_g", say("given limit"), GIVEN, "kN", project.limits.jacking_force_kn)])
        steps = [step for part in parts for step in part]
        angle = next((float(step.value) for step in steps if step.symbol == "α"), 0.0)
        return cls({part[-1].name: float(part[-1].value) for part in parts if part}, steps, angle)

    @property
    def governing(self) -> str | None:
        """The name of the least limit."""
        return min(self.limits, key=self.limits.__getitem__, default=None)

    @property
    def least(self) -> float | None:
        """The least limit [kN]."""
        return min(self.limits.values(), default=None)


def _pipe_steps(project: site.Project, given: Values, length: float) -> list[Step]:
    pipe = project.pipe
    if not (pipe.outer_diameter_m and pipe.wall_m and pipe.strength_kpa):
        return []
    factor = f"{pipe.material}_factor"
    modulus = _PIPE_MODULUS[pipe.material]
    radius = (pipe.outer_diameter_m - pipe.wall_m) / 2
    area = 2 * np.pi * radius * pipe.wall_m
    stress = given[factor] * pipe.strength_kpa
    sharpest = float(inputs.curvature(project, inputs.middles(int(np.ceil(length / inputs.CELL)))).max())
    angle = pipe.length_m * sharpest
    closure = stress * (pipe.packer_m / pipe.packer_modulus_kpa + pipe.length_m / modulus)
    opening = angle * radius / closure
    share = float(_open_joint_share(angle, radius, closure))
    sharing = "1 − o" if opening <= 0.5 else "(sin ψ − π·ψ/180°·cos ψ)/(π(1 − cos ψ)), cos ψ = 1 − 1/o"
    return [
        Step("f_c", say("design strength of the pipe"), GIVEN, "kPa", pipe.strength_kpa),
        Step("l", say("length of one pipe"), GIVEN, "m", pipe.length_m),
        Step("E_p", say("modulus of the pipe"), GIVEN, "kPa", modulus),
        Step("t_k", say("thickness of the packer"), GIVEN, "m", pipe.packer_m),
        Step("E_k", say("modulus of the packer"), GIVEN, "kPa", pipe.packer_modulus_kpa),
        Step("κ_max", say("sharpest curvature"), GIVEN, "1/m", sharpest),
        Step("A", say("bearing area"), "π(D − t)·t", "m²", area),
        Step("σ_p", say("allowable stress"), f"{COEFFICIENTS[factor].symbol}·f_c", "kPa", stress),
        Step("α", say("joint angle"), "l·κ_max·180°/π", "°", np.degrees(angle)),
        Step("δ", say("closure of a joint"), "1000·σ_p(t_k/E_k + l/E_p)", "mm", 1e3 * closure),
        Step("o", say("opening over closure"), "1000·l·κ_max(D − t)/(2δ)", "", opening),
        Step("η", say("share that a joint carries on the curve"), sharing, "", share),
        Step("R_p", say("pipe"), "η·σ_p·A", "kN", share * stress * area),
    ]


def _wall_steps(project: site.Project, given: Values) -> list[Step]:
    wall = project.jacking.thrust_wall
    if wall is None:
        return []
    ground = inputs.geology(project)
    shaft = np.array([site.shaft_of(project).chainage])
    above_axis = float(ground.at(shaft, ground.axis_depth)[0]) - wall.top_depth_m
    shares = ground.thickness(shaft, above_axis, wall.height_m - above_axis)[0] / wall.height_m
    angle = float(shares @ ground.property("friction_angle_deg"))
    cohesion = float(shares @ ground.property("cohesion_kpa"))
    bottom = wall.top_depth_m + wall.height_m
    water = bottom - float(ground.at(shaft, ground.water_depth)[0])
    weight = float(_effective_unit_weight(float(shares @ ground.property("unit_weight_kn_m3")), water, bottom))
    passive = float(_wall_capacity(wall.width_m, wall.height_m, wall.top_depth_m, weight, np.radians(angle), cohesion))
    pushing = "b_t·h_t(γ_t·K_p(h_t/2 + z_t) + 2c_t·√K_p), K_p = tan²(45° + φ_t/2)"
    return [
        Step("b_t", say("width of the thrust wall"), GIVEN, "m", wall.width_m),
        Step("h_t", say("height of the thrust wall"), GIVEN, "m", wall.height_m),
        Step("z_t", say("depth of the thrust wall's top"), GIVEN, "m", wall.top_depth_m),
        Step("γ_t", say("effective unit weight behind the wall"), GIVEN, "kN/m³", weight),
        Step("φ_t", say("friction angle behind the wall"), GIVEN, "°", angle),
        Step("c_t", say("cohesion behind the wall"), GIVEN, "kPa", cohesion),
        Step("F_p", say("passive force"), pushing, "kN", passive),
        Step("R_t", say("thrust wall"), "n_w·F_p/S", "kN", given["wall_spread"] * passive / given["wall_safety"]),
    ]
