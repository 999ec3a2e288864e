"""Keys and jack pressures as one plan: the steering's residuals, with the gaps' and the strokes' beside them [mm]."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from tbmjax import programs
from tbmjax.physics import Value
from tbmjax.plan import steering
from tbmjax.plan.planner import excess, solve
from tbmjax.twin import DEGREES, Outline, lagged
from tbmjax.twin.steering import Settings, State, SteeringTwin, key_direction


@dataclass(frozen=True)
class KeysConfig:
    """The tuned numbers, chosen on simulated drives. Weights are against a millimetre of deviation.

    Attributes:
        rings: The longest run of keys; sites look two or three ahead.
        most_runs: Fewer rings are planned where there would be more runs than this.
        discount: The weight of each ring against the one before, since later keys will be chosen again.
        shortfall: The weight of a gap under the mean gap.
        pinch, pinch_margin: The further weight of one that is within that margin of the limit [mm].
        stroke: The weight of the strokes' difference.
        stroke_margin: The share of its limit that a plan aims at.
        every_degrees: How finely the gap is watched around the ring.
    """

    rings: int = 4
    most_runs: int = 1024
    discount: float = 0.8
    shortfall: float = 0.7
    pinch: float = 3.0
    pinch_margin: float = 8.0
    stroke: float = 0.1
    stroke_margin: float = 0.8
    every_degrees: int = 30


CONFIG = KeysConfig()
UNLIMITED = 1e5  # mm or bar
_WATCHED = np.flatnonzero(DEGREES % CONFIG.every_degrees == 0)


class Rules(NamedTuple):
    """What the keys and the gaps have to keep to.

    Attributes:
        runs: (first shifts, runs, rings): every run of allowed shifts, each summed from the last key.
        allowed: (positions,): for the keys from 1 on, whether each may be used.
        narrowest: The angle from a key to its ring's narrowest point [rad].
        gap, stroke_difference: The limits.
    """

    runs: Value
    allowed: Value
    narrowest: Value
    gap: Value
    stroke_difference: Value

    @staticmethod
    def runs_of(shifts: list[int]) -> Int[np.ndarray, "first_shifts runs rings"]:
        """The `runs` for these allowed `shifts`."""
        rings = CONFIG.rings
        while rings > 1 and len(shifts) ** rings > CONFIG.most_runs:
            rings -= 1
        return np.cumsum(list(product(shifts, repeat=rings)), 1).reshape(len(shifts), -1, rings)

    def direction(self, keys: Value) -> Float[Array, "*keys axes"]:
        """Unit vectors toward the narrowest point of rings with these `keys`."""
        return key_direction(keys, len(self.allowed), self.narrowest)


class Plans(NamedTuple):
    """The best plan for each next key that the shifts allow. One that runs into a banned key has an infinite cost.

    Attributes:
        keys: The key position of each ring.
        moves: As in `steering` [bar].
        cost: The sum of the squared residuals.
        gaps: The smallest expected gap of each ring.
        stroke_difference: After the last of them.
        deviation: The largest expected deviation of head or tail.
    """

    keys: Int[Array, "plans rings"]
    moves: Float[Array, "plans moves axes"]
    cost: Float[Array, " plans"]
    gaps: Float[Array, "plans rings"]
    stroke_difference: Float[Array, " plans"]
    deviation: Float[Array, " plans"]


@programs.jit
def plans(
    twin: SteeringTwin,
    state: State,
    settings: Settings,
    last_key: Value,
    rules: Rules,
    outline: Outline,
    posture: tuple[steering.Problem, steering.Moves] | None,
    weight: Value = 1.0,
) -> Plans:
    """Cost every allowed run of keys, and plan the pressures for the best run of each first key.

    Args:
        twin, state: A twin with gauges and keys, and what it knows.
        settings: Of the rings ahead if no pressure is planned; their keys are passed over.
        last_key: The last ring's key position, from 1.
        rules: What the keys and the gaps have to keep to.
        outline: From the gauges to the gap around the ring.
        posture: What `steering.steer` gives; None to leave the pressures as in `settings`.
        weight: Of the gaps against the deviations.
    """
    rings = rules.runs.shape[2]
    untapered = twin.forecast(state, settings._replace(key=jnp.zeros_like(settings.key)))
    with jax.default_matmul_precision("highest"):
        gaps = outline(untapered.gaps[:rings])[:, _WATCHED]
    normals = np.stack([np.sin(np.radians(DEGREES[_WATCHED])), np.cos(np.radians(DEGREES[_WATCHED]))])

    # The strokes of a ring are read before its key is set, so they count for one ring more.
    has_strokes = "stroke" in twin.signals
    stroke_place = twin.place("stroke" if has_strokes else "gap")  # without strokes, a stand-in that counts as 0
    watched = np.array([twin.place("gap"), stroke_place])
    strokes = untapered.mean[: rings + 1, :, stroke_place]
    responses = twin.motion.step_responses(state.motion, len(settings.key))[:, :, watched]
    to_tilt = responses[..., 0]
    to_key = responses[..., -1]
    by_key = lagged(jnp.diff(to_key, axis=0, prepend=0.0))[: rings + 1, :rings]
    by_move = steering.move_effect(to_tilt)[: rings + 1]
    counted = weight * CONFIG.discount ** np.arange(rings + 1)[:, None]

    def outcome(moves: Array, directions: Array) -> tuple[Array, Array]:
        """The gaps around each ring, and half of the strokes' differences."""
        change = jnp.sum(by_key * directions[None, :, :, None], 1) + jnp.sum(by_move * moves.T[None, :, None], 3)
        around = gaps + jnp.sum(change[:rings, :, :1] * normals[None], 1)
        half_strokes = has_strokes * (strokes + change[..., 1])
        return around, half_strokes

    def ring_residuals(moves: Array, directions: Array) -> Array:
        around, half_strokes = outcome(moves, directions)
        most = CONFIG.stroke_margin * rules.stroke_difference / 2
        parts = [
            CONFIG.shortfall * counted[:rings] * jnp.maximum(jnp.mean(gaps) - around, 0.0),
            CONFIG.pinch * counted[:rings] * jnp.maximum(rules.gap + CONFIG.pinch_margin - around, 0.0),
            CONFIG.stroke * counted * half_strokes,
            excess(counted * half_strokes, -counted * most, counted * most),
        ]
        return jnp.concatenate([part.ravel() for part in parts])

    problem, start = posture or (None, jnp.zeros((len(steering.CONFIG.blocks), 2)))

    def best_of(runs: Int[Array, "runs rings"]) -> Plans:
        """The plan for one first key: its best run under the posture's own moves, then the moves for that run."""
        keys = (jnp.asarray(last_key, int) + runs - 1) % len(rules.allowed) + 1
        usable = jnp.all(jnp.asarray(rules.allowed)[keys - 1], 1)
        key_costs = jax.vmap(lambda directions: jnp.sum(ring_residuals(start, directions) ** 2))(rules.direction(keys))
        best = jnp.argmin(jnp.where(usable, key_costs, jnp.inf))
        directions = rules.direction(keys[best])
        moves = start
        cost = key_costs[best]
        deviation = jnp.full((), jnp.nan)
        if problem is not None:

            def residuals(moves: Array) -> Array:
                return jnp.concatenate([ring_residuals(moves, directions), steering.residuals(problem, moves)])

            moves, cost = solve(residuals, start)
            held_cost = jnp.sum(residuals(0 * moves) ** 2)
            uncertainty = problem.variance * problem.held.size
            moves = jnp.where(steering.beats_a_tie(cost + uncertainty, held_cost + uncertainty), moves, 0.0)
            deviation = jnp.max(jnp.abs(steering.course(problem, moves)))
        around, half_strokes = outcome(moves, directions)
        difference = 2 * jnp.linalg.norm(half_strokes[-1]) if has_strokes else jnp.full((), jnp.nan)
        return Plans(keys[best], moves, jnp.where(usable[best], cost, jnp.inf), around.min(1), difference, deviation)

    return jax.vmap(best_of)(jnp.asarray(rules.runs))
