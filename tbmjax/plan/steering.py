"""Steering as a planning problem: keep head and tail near the line, with steps of the tilt as large as the crew's.

Lengths are in mm and pressures in bar. A plan's *moves* (moves, 2) are changes of the tilt, each spread evenly over its
block of rings.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from tbmjax import programs
from tbmjax.physics import Value
from tbmjax.plan.jacks import Actuators
from tbmjax.plan.planner import excess, solve
from tbmjax.twin import lagged
from tbmjax.twin.steering import Settings, State, SteeringTwin


@dataclass(frozen=True)
class SteeringConfig:
    """The tuned numbers, chosen on simulated drives and on replays of the first 80% of the two public posture logs.

    Attributes:
        blocks: The rings that each move takes. The tail answers only after a shield's length, so a plan is long.
        effort: The size of the steps that are planned for, over the crew's. On simulated drives those that are taken
            come out a tenth larger, and stay under 1.25.
        lean: What a tilt away from its running mean costs, over a step of the same size. It keeps the plan from
            pushing for ever against an offset that the jacks cannot remove.
        large_step: A step of this many of the crew's is a large one, which a crew takes in one ring of eight or so.
        reluctance: What a step's part beyond that costs, over its part within.
        stiffness: What a limit that is passed by one of the crew's steps costs, over such a step.
        tie: A plan that lowers the expected RMS deviation, with its uncertainty, by less than this share gains nothing.
        margin: The share of a limit that a plan aims at, since the rest goes to what it cannot foresee.
        holding_rings: How far the goal "fewest" looks ahead.
        front_shares: How many shares of each axis's moves the `front` tries. A twentieth of a move is under a bar.
    """

    blocks: tuple[int, ...] = (1, 1, 1, 1, 2, 2, 3, 4, 5)
    effort: float = 1.1
    lean: float = 0.1
    large_step: float = 2.0
    reluctance: float = 4.0
    stiffness: float = 10.0
    tie: float = 0.02
    margin: float = 0.7
    holding_rings: int = 4
    front_shares: int = 21

    @property
    def rings(self) -> int:
        """How far a plan looks ahead."""
        return sum(self.blocks)


CONFIG = SteeringConfig()
_SPREADING = np.repeat(np.diag(1 / np.array(CONFIG.blocks)), CONFIG.blocks, 0)  # (rings, moves): each ring's share
_MOVE_COSTS = np.geomspace(0.03, 300.0, 25)  # mm a bar: those among which the crew's size of step is sought
_MEAN_OF_SIZE = 0.75  # a step's mean size over its standard deviation: 0.8 if normal, 0.73 with heavy tails

Moves = Float[Array, "moves axes"]


class Policy(NamedTuple):
    """What a plan has to keep to.

    Attributes:
        actuators: The jacks and their limits.
        crew_step: The mean size of the crew's change of tilt in a ring, on one axis [bar].
        correction: The most that the shield may be brought back in a ring [mm].
        deviation: The limit on a deviation [mm].
    """

    actuators: Actuators
    crew_step: Value
    correction: Value
    deviation: Value


class Problem(NamedTuple):
    """One ring's decision. The *ends* are head and tail.

    Attributes:
        now: The deviations.
        held: Where the shield goes with the pressures held.
        variance: The mean variance of that [mm²].
        effect: The change of `held` for 1 bar of each move.
        move_cost: What a step of 1 bar counts as [mm].
        lean: The tilt less its running mean.
        current: The last ring's pressures.
        policy: What the plan has to keep to.
    """

    now: Float[Array, "axes ends"]
    held: Float[Array, "rings axes ends"]
    variance: Float[Array, ""]
    effect: Float[Array, "rings axes ends moves"]
    move_cost: Float[Array, ""]
    lean: Float[Array, " axes"]
    current: Float[Array, " groups"]
    policy: Policy


def steps(moves: Moves) -> Float[Array, "rings axes"]:
    """Each ring's change of tilt under the `moves`."""
    return jnp.matmul(_SPREADING.copy(), moves, precision="highest")


def move_effect(step_response: Float[Array, "rings axes outputs"]) -> Float[Array, "rings axes outputs moves"]:
    """What 1 bar of each move does, from the `step_response`: the response to a lasting step of the tilt."""
    return jnp.einsum("hj...,jm->h...m", lagged(step_response), _SPREADING.copy(), precision="highest")


def _move_cost(
    effect: Float[Array, "rings axes ends moves"],
    errors: Float[Array, "rings axes ends errors"],
    noise: Float[Array, "axes errors errors"],
    crew_step: Value,
) -> Float[Array, ""]:
    """The cost of a step at which the plans that answer the twin's usual errors take steps of the crew's size.

    Args:
        errors: How a unit error of head or tail carries on.
        noise: Their covariance.
    """
    with jax.default_matmul_precision("highest"):
        # In units in which the sum of the squared moves is that of the rings' squared steps.
        scaled = effect * np.sqrt(CONFIG.blocks)[None, None, None]
        # Along each eigenvector, the best move against an error is its pull over (strength + cost²).
        strengths, directions = jnp.linalg.eigh(jnp.einsum("haom,haon->amn", scaled, scaled))
        pull = jnp.einsum("amk,haom,haoe->ake", directions, scaled, errors)
        power = jnp.einsum("ake,aef,akf->ak", pull, noise, pull)
    resistance = jnp.maximum(strengths, 0.0)[None] + _MOVE_COSTS[:, None, None] ** 2  # costs, axes, eigenvectors
    variances = jnp.sum(power[None] / resistance**2, 2)
    sizes = _MEAN_OF_SIZE * jnp.mean(jnp.sqrt(variances + 1e-12), 1)
    return jnp.exp(jnp.interp(jnp.log(CONFIG.effort * crew_step), jnp.log(sizes[::-1]), np.log(_MOVE_COSTS[::-1])))


def held_settings(twin: SteeringTwin, state: State, turn: Value, key: Value = None) -> Settings:
    """The settings that hold the last ring's tilt.

    Args:
        twin: The twin of steering.
        state: Its state after that ring.
        turn: The design axis's turn in each ring ahead (rings, 2).
        key: The keys' turn, likewise. Without it, the rings have no taper.
    """
    tilt = state.motion.past.level[:, twin.place("tilt")] if "tilt" in twin.signals else jnp.zeros(2)
    return Settings(jnp.broadcast_to(tilt, jnp.shape(turn)), turn, jnp.zeros_like(turn) if key is None else key)


def problem_of(twin: SteeringTwin, state: State, turn: Value, current: Value, policy: Policy) -> Problem:
    """The decision after the twin's last ring.

    Args:
        twin: The twin of steering.
        state: Its state after that ring.
        turn: The design axis's turn in each ring ahead (rings, 2).
        current: That ring's pressures (groups,).
        policy: What the plan has to keep to.
    """
    motion = twin.motion
    inputs = twin.inputs(held_settings(twin, state, turn))
    effect = move_effect(motion.step_responses(state.motion, CONFIG.rings)[:, :, :2, 0])
    errors = motion.error_responses(state.motion, CONFIG.rings, False)[:, :, :2, :2]
    return Problem(
        now=state.motion.past.level[:, :2],
        held=motion.believed_path(state.motion, inputs)[:, :, :2],
        variance=jnp.mean(motion.forecast(state.motion, inputs).spread[:, :, :2] ** 2),
        effect=effect,
        move_cost=_move_cost(effect, errors, state.motion.errors.usual[:, :2, :2], policy.crew_step),
        lean=state.motion.past.departures[-1, :, twin.place("tilt")],
        current=jnp.asarray(current, float),
        policy=policy,
    )


def course(problem: Problem, moves: Moves) -> Float[Array, "rings axes ends"]:
    """The deviations of head and tail [mm] that the `problem` expects under the `moves`."""
    return problem.held + jnp.sum(problem.effect * moves.T[None, :, None], 3)


def residuals(problem: Problem, moves: Moves) -> Float[Array, " residuals"]:
    """What the `problem`'s `moves` are to make small: the deviations, the steps, and whatever passes a limit."""
    policy = problem.policy
    jacks = policy.actuators
    # From far off, the line to follow comes back no faster than the limit on a correction allows.
    offset = jnp.mean(problem.now, 1)[None]
    made_up = CONFIG.margin * policy.correction * np.arange(1, CONFIG.rings + 1)[:, None]
    ahead = course(problem, moves) - (offset - jnp.clip(offset, -made_up, made_up))[..., None]
    block_ends = jnp.cumsum(moves, 0)
    ring_steps = moves / np.array(CONFIG.blocks)[:, None]
    group_steps = jnp.matmul(ring_steps, jacks.per_tilt.T, precision="highest")
    lengths = np.sqrt(CONFIG.blocks)[:, None]

    # Pressures that are outside their limits already may stay where they are; `Actuators.nearest` brings them in.
    lower = jnp.minimum(jacks.lower - problem.current, 0.0)[None]
    upper = jnp.maximum(jacks.upper - problem.current, 0.0)[None]
    limit_cost = CONFIG.stiffness * problem.move_cost
    large = CONFIG.large_step * policy.crew_step
    parts = [
        ahead.ravel(),
        problem.move_cost * (ring_steps * lengths).ravel(),
        problem.move_cost * CONFIG.reluctance * excess(ring_steps * lengths, -large * lengths, large * lengths),
        problem.move_cost * CONFIG.lean * ((problem.lean[None] + block_ends) * lengths).ravel(),
        limit_cost * excess(jnp.matmul(block_ends, jacks.per_tilt.T, precision="highest"), lower, upper),
        limit_cost * excess(group_steps, -jacks.step[None], jacks.step[None]),
    ]
    return jnp.concatenate(parts)


def beats_a_tie(planned: Float[Array, ""], held: Float[Array, ""]) -> Bool[Array, ""]:
    """Whether the `planned` mean squared deviation [mm²] is clearly smaller than that with the pressures `held`."""
    return jnp.sqrt(planned / held) < 1 - CONFIG.tie


def worth_it(problem: Problem, moves: Moves) -> Bool[Array, ""]:
    """Whether the `moves` gain more than a tie over holding the pressures, beside the `problem`'s uncertainty."""
    planned = jnp.mean(course(problem, moves) ** 2) + problem.variance
    held = jnp.mean(problem.held**2) + problem.variance
    return beats_a_tie(planned, held)


def best_moves(problem: Problem, fewest: Value = False) -> Moves:
    """The `problem`'s best moves, or none where they gain nothing.

    With `fewest`, there are none either while the limit is not near.
    """
    start = jnp.zeros((len(CONFIG.blocks), 2))
    moves, _ = solve(lambda moves: residuals(problem, moves), start)
    safe = jnp.max(jnp.abs(problem.held[: CONFIG.holding_rings])) <= CONFIG.margin * problem.policy.deviation
    return jnp.where(worth_it(problem, moves) & ~(fewest & safe), moves, 0.0)


class Plan(NamedTuple):
    """What to set.

    Attributes:
        pressure: The next ring's pressures.
        tilt_change: The tilt in each ring of the plan, against the last ring's.
        at_bound, at_step: For each group, whether the limit on its pressure, or on its step, holds the plan back.
    """

    pressure: Float[Array, " groups"]
    tilt_change: Float[Array, "rings axes"]
    at_bound: Bool[Array, " groups"]
    at_step: Bool[Array, " groups"]


@programs.jit
def plan_of(problem: Problem, moves: Moves) -> Plan:
    """The `moves` as pressures within the `problem`'s limits.

    Without a move, pressures that are within them stay exactly as they are.
    """
    jacks = problem.policy.actuators
    current = problem.current
    within = jnp.all((current >= jacks.lower) & (current <= jacks.upper))
    moving = jnp.any(moves[0] != 0)
    wanted = jacks.wanted(current, moves[0])
    pressure = jnp.where(within & ~moving, current, jacks.nearest(current, wanted))
    reached = jacks.tilt(pressure - current)
    return Plan(
        pressure=pressure,
        tilt_change=jnp.cumsum(steps(moves.at[0].set(reached)), 0),
        at_bound=moving & ((wanted < jacks.lower) | (wanted > jacks.upper)),
        at_step=jnp.abs(wanted - current) > jacks.step,
    )


@programs.jit
def steer(
    twin: SteeringTwin, state: State, turn: Value, current: Value, policy: Policy, fewest: Value = False
) -> tuple[Problem, Moves]:
    """The problem after the twin's last ring, and its `best_moves`. It works under jit and vmap.

    Args:
        twin, state: The twin, and what it knows.
        turn: (`CONFIG.rings`, 2): the design axis's turn in the rings ahead [mm], as in a `Reading`.
        current: The last ring's pressures [bar].
        policy: What the plan has to keep to.
        fewest: Whether to hold the pressures while the limit on a deviation is not near.
    """
    problem = problem_of(twin, state, turn, current, policy)
    return problem, best_moves(problem, fewest)


def trade_offs(shares: Value, problem: Problem, moves: Value) -> Float[Array, " 3"]:
    """The `problem`'s three objectives, at `shares` (2,) of each axis's `moves`.

    They are the RMS deviation of each axis [mm] and the largest change of a pressure [bar].
    """
    moves = moves * shares[None]
    spread = jnp.sqrt(jnp.mean(course(problem, moves) ** 2, (0, 2)))
    change = problem.policy.actuators.wanted(0.0, moves[0])
    return jnp.append(spread, jnp.max(jnp.abs(change)))


@programs.jit
def _all_trade_offs(shares: Float[Array, "plans axes"], problem: Problem, moves: Value) -> Float[Array, "plans 3"]:
    return jax.vmap(trade_offs, (0, None, None))(shares, problem, moves)


def front(problem: Problem, moves: Value) -> tuple[Float[np.ndarray, "plans axes"], Float[np.ndarray, "plans 3"]]:
    """The shares of each axis's `moves` that no others beat in all of a `problem`'s `trade_offs`, and those."""
    import moocore

    shares = np.array(list(product(np.linspace(0, 1, CONFIG.front_shares), repeat=2)))
    found = np.asarray(_all_trade_offs(shares, problem, moves), float)
    best = moocore.is_nondominated(found)
    return shares[best], found[best]
