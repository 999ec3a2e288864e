"""A random site: the truth that the engine runs on, and the project file that tells only part of it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tbmjax import engine, physics, site
from tbmjax.errors import InputError
from tbmjax.simulate.conditions import Conditions, draw_conditions
from tbmjax.simulate.crew import Crew, draw_crew
from tbmjax.simulate.drawings import project_of
from tbmjax.simulate.faults import Faults, draw_faults
from tbmjax.simulate.noise import between, wander
from tbmjax.text import say

MAX_RINGS = 20_000
MIN_RADIUS = 150.0  # m

_CAPACITY = 640  # the ground is laid out for a multiple of this many rings, so that most drives share their programs
# Ranges of the factors on the example machine that make sites differ. The project file states the result.
_SITES = {"length": (0.88, 1.15), "jack_area": (0.9, 1.3), "modulus": (0.6, 4.8), "axis_depth": (0.85, 1.25)}
# Ranges of the factors by which the truth differs from that.
_SURPRISES = {
    "modulus": (0.65, 1.55),
    "cutting_resistance": (0.8, 1.25),
    "closing_length": (0.5, 2.0),
    "skin_friction": (0.65, 1.3),
    "side_cutting": (0.4, 2.5),
    "shoe_stiffness": (0.15, 4.0),
    "overcut": (0.8, 1.25),
    "weight": (0.96, 1.04),
    "weight_distance": (0.95, 1.05),
    "face_friction": (0.75, 1.33),
    "tool_friction": (0.8, 1.25),
}
_sections = jax.jit(jax.vmap(engine.section_at, (None, None, 0)))
_scaled = jax.jit(engine.scaled)


@dataclass(frozen=True)
class WorldConfig:
    """How a site's curves and rings are made to suit its machine. A pair is the range from which a site draws its own.

    Attributes:
        most_tilt: Of the pressures, over their mean, that a curve or a correction may take.
        agile_move: How far that tilt moves the head of an agile machine in five rings [m].
        radius_reserve: The tighter curve's radius over the tightest that the machine can hold.
        wider_curve: The other curve's radius over that one's.
        taper_reserve: The radius over the tightest that the rings could follow if any key were allowed.
        steepest_percent: The most for the first gradient, and for each change of it.
        joints: The factor on the lining's centring and yielding.
    """

    most_tilt: float = 0.35
    agile_move: float = 0.022
    radius_reserve: tuple[float, float] = (1.2, 4.0)
    wider_curve: tuple[float, float] = (1.2, 2.0)
    taper_reserve: float = 1.8
    steepest_percent: float = 1.5
    joints: tuple[float, float] = (0.67, 1.5)


CONFIG = WorldConfig()


@dataclass(frozen=True)
class World:
    """The true `scene`, its `crew`, the `conditions` and `faults` of each ring, and the `project` file."""

    scene: engine.Scene
    crew: Crew
    conditions: Conditions
    faults: Faults
    project: dict[str, Any]


def _elements(rng: np.random.Generator, length: float, radius: float) -> list[dict[str, float]]:
    """A straight, a curve, a straight and a wider curve the other way, with spirals and two vertical curves."""
    first = float(rng.choice([-1, 1]) * radius)
    second = round(-first * rng.uniform(*CONFIG.wider_curve))
    radii = [0, 0, first, first, 0, 0, second, second, 0, 0]  # at the ends of the nine elements; 0 is straight
    shares = np.array([3, 1, 2.5, 1, 3, 1, 2.5, 1, 3]) * rng.uniform(0.8, 1.2, 9)
    lengths = np.maximum(np.round(shares / shares.sum() * length), [30, 30, 30, 30, 100, 30, 30, 30, 100])

    # The gradient [%] changes along the straight after each curve, on at least three times the curve's radius.
    steepest = CONFIG.steepest_percent
    bends = np.clip(100 * lengths[[4, 8]] / (3 * radius), 0.0, steepest) * rng.uniform(-1, 1, 2)
    gradients = np.round(np.cumsum([rng.uniform(-steepest, steepest), *bends]), 2)
    slopes = np.repeat(gradients, [5, 4, 1]).tolist()
    names = ("length_m", "radius_m", "end_radius_m", "gradient_percent", "end_gradient_percent")
    rows = zip(lengths.tolist(), radii, radii[1:], slopes, slopes[1:], strict=False)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _layered(
    rng: np.random.Generator, scene: engine.Scene, hard_share: Float[np.ndarray, " rings"], hardness: float
) -> engine.Scene:
    """Fill over the scene's soil, and a layer that is `hardness` times as hard to cut rising through the face."""
    main = jax.device_get(scene.ground.soil)
    soil = engine.Soil(
        unit_weight=main.unit_weight + np.array([-1.0, 0.0, 1.5]),
        friction_angle=main.friction_angle + np.radians([-3.0, 0.0, 2.0]),
        cohesion=main.cohesion * np.array([0.6, 1.0, 1.5]),
        modulus=main.modulus * np.array([0.7, 1.0, 1.5]),
        cutting_resistance=main.cutting_resistance * np.array([0.85, 1.0, hardness]),
    )
    rings = -(-len(hard_share) // _CAPACITY) * _CAPACITY
    hard_share = np.pad(hard_share, (0, rings - len(hard_share)))
    radius = float(scene.machine.diameter) / 2
    axis = np.asarray(scene.ground.axis_depth)[0] * (1 + 0.04 * wander(rng, rings, 400))
    fill = axis - radius * (1.3 + 0.5 * wander(rng, rings, 100))
    # The hard layer's top lies where that share of the face is under it, and otherwise just below the shield.
    levels = np.linspace(-radius, radius, 41)
    shares = np.asarray(physics.face_below(levels, radius)[0]) / (np.pi * radius**2)
    hard = axis - np.where(hard_share > 0, np.interp(hard_share, shares, levels), -1.15 * radius)
    ground = replace(
        scene.ground,
        soil=soil,
        chainage=(np.arange(rings) + 0.5) * float(scene.lining.width),
        boundary_depth=np.column_stack([np.minimum(fill, hard), hard]),
        axis_depth=axis,
        water_depth=np.full(rings, 2.0),
    )
    return replace(scene, ground=ground)


class _Steering(NamedTuple):
    """A machine's step response; `stiffness` and `agility` as in `draw_crew`; and the tightest radius it holds [m]."""

    response: engine.Response
    stiffness: float
    agility: float
    tightest: float


def _steering(scene: engine.Scene) -> _Steering:
    response = jax.device_get(engine.step_response(scene))
    turn = np.diff(response.to_tilt[-7:, 0], 2).mean()  # the growth of the head's step in a ring, once it is steady
    mean_pressure = float(engine.trim(scene, jnp.zeros(()))[1]) / float(np.sum(scene.machine.jack_area))
    tilts_at_hand = CONFIG.most_tilt * mean_pressure / engine.TILT
    return _Steering(
        response=response,
        stiffness=float(response.moment / turn),
        agility=min(float(response.to_tilt[4, 0]) * tilts_at_hand / CONFIG.agile_move, 1.0),
        tightest=float(scene.lining.width) ** 2 / float(turn * tilts_at_hand),
    )


def _nominal(rng: np.random.Generator, machine: str, articulated: bool) -> engine.Scene:
    """The example machine at a site of its own."""
    scene = _scaled(engine.example(machine), {name: between(rng, *bounds) for name, bounds in _SITES.items()})
    joint = {"joint_distance": 0.0, "max_articulation": 0.0, "max_copy_cutter": 0.0}
    if articulated:
        joint = {
            "joint_distance": scene.machine.length / 2,
            "max_articulation": np.radians(1.5),
            "max_copy_cutter": 0.05,
        }
    weight = scene.machine.weight * scene.machine.length / engine.example(machine).machine.length
    return replace(scene, machine=replace(scene.machine, weight=weight, **joint))


def draw_world(
    seed: int, machine: str, rings: int, *, radius: float | None = None, faults: bool = True, articulated: bool = False
) -> World:
    """Draw a site. The same arguments give the same one.

    Args:
        seed, machine, rings: As in `ShieldDrive`.
        radius: Of the tighter curve [m]. By default it suits the machine. For one that a rigid machine could not
            hold, ground and shoes are made softer until it can, and the rings get more taper. Under about 40
            diameters the crew strays all the same.
        faults: Whether there are wear, cake and a change of ground.
        articulated: Whether the machine has a joint and a copy cutter.

    Raises:
        InputError: The machine is unknown, or the seed, the rings or the radius is out of range.
    """
    if not 1 <= rings <= MAX_RINGS or seed < 0:
        raise InputError(
            f"A simulated drive has 1 to {MAX_RINGS:,} rings and a seed of 0 or more, not {rings} and {seed}."
        )
    rng = np.random.default_rng(seed)
    nominal = _nominal(rng, machine, articulated)
    if radius is not None and not MIN_RADIUS <= radius < np.inf:
        raise InputError(f"The radius is {radius:g} m. Give one of {MIN_RADIUS:g} m or more.")
    surprises = {name: between(rng, *bounds) for name, bounds in _SURPRISES.items()}

    # Suit the curve to the machine, or the machine and its rings to a curve that is given.
    tightest = _steering(_scaled(nominal, surprises)).tightest
    radius = radius or max(round(tightest * between(rng, *CONFIG.radius_reserve), -1), MIN_RADIUS)
    softening = min(radius / tightest, 1.0)
    nominal = _scaled(nominal, {"modulus": softening})
    surprises["shoe_stiffness"] *= softening
    rings_radius = physics.smallest_radius(nominal.lining.width, nominal.lining.outer_diameter, nominal.lining.taper)
    taper = nominal.lining.taper * np.clip(CONFIG.taper_reserve * float(rings_radius) / radius, 1.0, 2.0)
    nominal = replace(nominal, lining=replace(nominal.lining, taper=np.round(taper, 3)))
    plain = _scaled(nominal, surprises)
    steering = _steering(plain)

    first_section = jax.device_get(_sections(plain.machine, plain.ground, jnp.zeros(1)))
    usual = jax.tree.map(lambda values: values[0], first_section)
    events = draw_faults(rng, plain, usual, rings, faults)
    width = float(nominal.lining.width)
    elements = _elements(rng, rings * width, radius)
    axis = site.axis_of(site.read_project({"alignment": {"elements": elements}}))
    assert axis is not None
    drawn = _layered(rng, nominal, events.hard_share, events.hardness)
    drawn = replace(drawn, alignment=engine.Alignment(axis.chainage, axis.curvature, axis.gradient))
    scene = _scaled(drawn, surprises)
    joints = {name: getattr(scene.lining, name) * between(rng, *CONFIG.joints) for name in ("centring", "yielding")}
    scene = replace(scene, lining=replace(scene.lining, **joints))

    middles = scene.ground.chainage
    along = (
        _sections(scene.machine, scene.ground, middles),
        scene.alignment.curvature_over(middles - width / 2, width),
    )
    sections, curvature = jax.tree.map(lambda values: np.asarray(values)[:rings], along)
    conditions = draw_conditions(
        rng, jax.device_get(scene.machine), sections, curvature, steering.response, events, steering.agility
    )
    crew = jax.tree.map(np.asarray, draw_crew(rng, scene, steering.stiffness, steering.agility, articulated))
    project = {"name": say("Simulated {machine} drive, seed {seed}", machine=machine, seed=seed), "simulated": True}
    project |= project_of(rng, drawn, rings) | {"alignment": {"elements": elements}}
    return World(scene, crew, conditions, events, project)
