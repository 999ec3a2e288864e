"""The twin and the planner steer a `Plant`, as one compiled loop. Lengths are in mm and pressures in bar."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tbmjax import programs
from tbmjax.physics import Value
from tbmjax.plan import steering
from tbmjax.plan.plant import LAGS, Plant
from tbmjax.twin.steering import Reading, State, SteeringTwin


class Driven(NamedTuple):
    """A drive's rings, without a missing reading.

    Attributes:
        posture: The deviations of the *ends*: head and tail.
        tilt: Of the pressures.
    """

    posture: Float[np.ndarray, "rings axes ends"]
    tilt: Float[np.ndarray, "rings axes"]


class _Ring(NamedTuple):
    """What a ring brings: its `disturbance`, the crew's `pressures` in the ring before, and the axis's `turns`."""

    disturbance: Value
    pressures: Value
    turns: Value


@programs.jit
def _loop(
    twin: SteeringTwin, state: State, plant: Plant, past: Driven, rings: _Ring, policy: steering.Policy, fewest: Value
) -> Driven:
    """Steer through the `rings`. The `past` has what the plant remembers, the latest ring first."""
    jacks = policy.actuators

    def one_ring(carry: tuple[State, Driven], ring: _Ring) -> tuple[tuple[State, Driven], Driven]:
        state, past = carry
        # The groups keep the crew's thrust and unevenness, and only their tilt is the advice's.
        current = jacks.wanted(ring.pressures, past.tilt[0] - jacks.tilt(ring.pressures))
        problem, moves = steering.steer(twin, state, ring.turns, current, policy, fewest)
        tilt = past.tilt[0] + steering.plan_of(problem, moves).tilt_change[0]
        tilts = jnp.concatenate([tilt[None], past.tilt[:-1]])
        posture = plant.next(past.posture, tilts) + ring.disturbance
        postures = jnp.concatenate([posture[None], past.posture[:-1]])
        state, _ = twin.update(state, Reading(posture[:, 0], posture[:, 1], tilt, ring.turns[0]))
        return (state, Driven(postures, tilts)), Driven(posture, tilt)  # type: ignore[arg-type]

    return jax.lax.scan(one_ring, (state, past), rings)[1]


def under_advice(
    twin: SteeringTwin,
    state: State,
    plant: Plant,
    crew: Driven,
    pressures: Float[np.ndarray, "rings groups"],
    turns: Float[np.ndarray, "advised ahead axes"],
    policy: steering.Policy,
    fewest: bool = False,
) -> Driven:
    """How a drive's last rings would have gone under advice, if the ground had pushed as it did.

    Args:
        twin, state: The twin, and what it knows when advice takes over.
        plant: What stands for the machine.
        crew, pressures: The whole drive as it went.
        turns: For each ring under advice, the design axis's turns from it on, as in `steering.steer`.
        policy, fewest: As in `steering.steer`.

    Returns:
        The rings under advice.
    """
    first = len(pressures) - len(turns)
    past = Driven(crew.posture[first - LAGS : first][::-1], crew.tilt[first - LAGS - 1 : first][::-1])
    rings = _Ring(plant.disturbances(*crew)[first:], pressures[first - 1 : -1], turns)
    found = _loop(twin, state, plant, past, rings, policy, np.array(fewest))
    return Driven(np.asarray(found.posture, float), np.asarray(found.tilt, float))
