"""Simulated drives under advice: engine, twin and planner in one compiled loop, mapped over the drives."""

from collections.abc import Sequence
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tbmjax import engine, plan, site
from tbmjax.errors import InputError
from tbmjax.physics import Value
from tbmjax.plan import keys, steering
from tbmjax.shield import BAR
from tbmjax.simulate.conditions import Conditions
from tbmjax.simulate.crew import BANNED_KEYS, Crew
from tbmjax.simulate.rings import Orders, Progress, advance, start
from tbmjax.simulate.world import World
from tbmjax.site.scene import scenes_of, typical
from tbmjax.twin import Outline, prior
from tbmjax.twin.steering import Reading, State, SteeringTwin

GOALS = ("crew", "closest", "fewest", "clearance")
_CROWN, _RIGHT, _INVERT, _LEFT = 0, 2, 4, 6  # places in `engine.GAUGE_DEGREES`
_GAUGES = np.array([_CROWN, _RIGHT, _INVERT, _LEFT])
_USUAL_GAP = 40.0  # mm; gauges all round measure the mean gap, so this first guess hardly counts
_BATCH = 25  # drives at once; more no longer fit a processor's cache


class _Setup(NamedTuple):
    """One drive: its truth, and the twin and the limits that its project file gives."""

    scene: engine.Scene
    crew: Crew
    conditions: Conditions
    twin: SteeringTwin
    policy: steering.Policy
    rules: keys.Rules
    outline: Outline


def _setup(world: World, with_gaps: bool) -> _Setup:
    project = site.read_project(world.project)
    angles = np.radians(list(project.machine.jack_groups.values()))
    gauges = np.radians(engine.GAUGE_DEGREES)[_GAUGES]
    shares = np.full(len(angles), 1 / len(angles))
    scenes = typical(scenes_of(project, angles, shares))
    twin = SteeringTwin.from_engine(scenes, prior.SIGNALS, gauges) if with_gaps else SteeringTwin.from_engine(scenes)
    limits = project.limits
    lower, upper = limits.jack_pressure_bar or (0.0, np.inf)
    jacks = plan.Actuators.of(angles, shares, lower, upper, limits.jack_pressure_step_bar)
    positions = len(world.crew.allowed_keys)
    shifts = sorted({(key - last) % positions for last, key in np.argwhere(world.crew.allowed_keys)})
    allowed = ~np.isin(np.arange(1, positions + 1), BANNED_KEYS)
    rules = keys.Rules(
        keys.Rules.runs_of(shifts), allowed, narrowest=0.0, gap=limits.gap_mm, stroke_difference=keys.UNLIMITED
    )
    policy = steering.Policy(jacks, crew_step=0.0, correction=limits.correction_mm, deviation=limits.deviation_mm)
    outline = Outline.of(gauges, np.full(len(gauges), _USUAL_GAP))
    return _Setup(world.scene, world.crew, world.conditions, twin, policy, rules, outline)


def _reading(setup: _Setup, shown: engine.Drive, turn: Float[Array, " axes"]) -> Reading:
    """A ring's instruments as the twin reads them."""

    def offset(gaps: Array) -> Array:
        return 1e3 * jnp.stack([gaps[_RIGHT] - gaps[_LEFT], gaps[_CROWN] - gaps[_INVERT]]) / 2

    return Reading(
        head=1e3 * jnp.stack([shown.head_horizontal, shown.head_vertical]),
        tail=1e3 * jnp.stack([shown.tail_horizontal, shown.tail_vertical]),
        tilt=setup.policy.actuators.tilt(shown.jack_pressure / BAR),
        turn=turn,
        key=setup.rules.direction(shown.key_position),
        gaps=1e3 * shown.gap[_GAUGES],
        gap_before=offset(shown.gap_before),
        stroke=1e3 * setup.policy.actuators.tilt(shown.stroke),
    )


def _orders(
    setup: _Setup,
    goal: str,
    state: State,
    last: engine.Drive,
    turns: Float[Array, "rings axes"],
    crew_step: Float[Array, ""],
) -> Orders:
    """The advice after the `last` ring, before the design axis's `turns` [mm]."""
    policy = setup.policy._replace(crew_step=crew_step)
    problem, moves = steering.steer(setup.twin, state, turns, last.jack_pressure / BAR, policy, goal == "fewest")
    key: Value = np.nan
    if goal == "clearance":
        held = steering.held_settings(setup.twin, state, turns)
        plans = keys.plans(setup.twin, state, held, last.key_position, setup.rules, setup.outline, (problem, moves))
        best = jnp.argmin(plans.cost)
        moves = plans.moves[best]
        key = plans.keys[best, 0]
    return Orders(BAR * steering.plan_of(problem, moves).pressure, key)


def _drive(setup: _Setup, goal: str, history: int) -> engine.Drive:
    rings = len(setup.conditions.speed)
    ahead = np.minimum(np.arange(rings)[:, None] + np.arange(steering.CONFIG.rings)[None], rings - 1)
    turns = 1e3 * (setup.conditions.curvature * setup.scene.lining.width**2)[ahead]
    crew = Orders(jnp.full(len(setup.scene.machine.jack_angle), jnp.nan))

    def leg(carry: tuple[Progress, State], rows: slice, crew_step: Array | None) -> tuple[tuple, engine.Drive]:
        """Drive the `rows`: under the crew, or under advice with steps of the size `crew_step`."""

        def one_ring(carry: tuple[Progress, State], ring: tuple[Conditions, Array]) -> tuple[tuple, engine.Drive]:
            progress, state = carry
            conditions, turns = ring
            orders = crew if crew_step is None else _orders(setup, goal, state, progress.last, turns, crew_step)
            progress, driven = advance(setup.scene, setup.crew, progress, conditions, orders)
            state, _ = setup.twin.update(state, _reading(setup, driven.reading, turns[0]))
            return (progress, state), driven.truth

        return jax.lax.scan(one_ring, carry, jax.tree.map(lambda values: values[rows], (setup.conditions, turns)))

    carry = (start(setup.scene, setup.crew), setup.twin.init())
    if goal == "crew":
        _, by_crew = leg(carry, slice(None), crew_step=None)
        return by_crew
    carry, by_crew = leg(carry, slice(history), crew_step=None)
    tilts = jax.vmap(setup.policy.actuators.tilt)(by_crew.jack_pressure / BAR)
    crew_step = jnp.mean(jnp.abs(jnp.diff(tilts, axis=0)))
    _, advised = leg(carry, slice(history, None), crew_step)
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), by_crew, advised)


@eqx.filter_jit
def _drives(setups: _Setup, goal: str, history: int) -> engine.Drive:
    return jax.vmap(lambda setup: _drive(setup, goal, history))(setups)


def closed_loop(
    worlds: Sequence[World], goal: str = "closest", history: int = 100, batch: int = _BATCH
) -> engine.Drive:
    """What really happens on each drive if advice takes over from the crew. The twin knows only the project file.

    Args:
        worlds: From `draw_world`, all of one machine and length.
        goal: "closest" or "fewest" for the pressures; "clearance" for the keys too; "crew" for no advice.
        history: The rings that the crew drives first, from which the twin learns.
        batch: How many drives are mapped at once. On a GPU, give all.

    Returns:
        A `Drive` whose fields are (drives, rings, ...). Read its `status` for rings that failed.

    Raises:
        InputError: The goal is unknown, the worlds differ in machine or length, or the history does not fit them.
    """
    if goal not in GOALS:
        raise InputError(f"There is no goal {goal!r}. Choose from: {', '.join(GOALS)}.")
    if len({(len(world.conditions.speed), len(world.scene.machine.jack_angle)) for world in worlds}) != 1:
        raise InputError("Give one or more worlds, all of one machine and length.")
    if not 2 <= history < len(worlds[0].conditions.speed):
        raise InputError(f"The history is {history} rings. Give 2 or more, and fewer than the drives have.")
    size = min(batch, len(worlds))
    parts = []
    for first in range(0, len(worlds), size):
        setups = [_setup(world, goal == "clearance") for world in worlds[first : first + size]]
        setups += setups[-1:] * (size - len(setups))  # A full last batch needs no program of its own.
        parts.append(_drives(jax.tree.map(lambda *leaves: np.stack(leaves), *setups), goal, history))
    return jax.tree.map(lambda *batches: np.concatenate(batches)[: len(worlds)], *parts)
