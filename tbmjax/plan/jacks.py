"""The jack groups as a steering input: from a change of tilt to pressures within the limits. Pressures are in bar."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tbmjax.physics import Value


def tilt_matrix(
    angles: Float[np.ndarray, " groups"], shares: Float[np.ndarray, " groups"]
) -> Float[np.ndarray, "groups 2"]:
    """Pressures times it give the tilt, for groups at `angles` [rad] with `shares` of the piston area."""
    return -2 * shares[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])


class Actuators(NamedTuple):
    """The jack groups and their limits. Each field has one row a group.

    Attributes:
        shares: Of the piston area.
        to_tilt: As `tilt_matrix`.
        per_tilt: (groups, 2): the smallest change of pressure that gives a unit of tilt at the same thrust.
        lower, upper: The pressures that are allowed.
        step: The largest change in a ring.
    """

    shares: Value
    to_tilt: Value
    per_tilt: Value
    lower: Value
    upper: Value
    step: Value

    @classmethod
    def of(
        cls,
        angles: Float[np.ndarray, " groups"],
        shares: Float[np.ndarray, " groups"],
        lower: Value,
        upper: Value,
        step: Value,
    ) -> "Actuators":
        """The groups and their limits.

        Args:
            angles: Clockwise from the crown [rad].
            shares: Of the piston area.
            lower, upper, step: As the fields [bar]. Each is one number, or one for each group.
        """

        def for_each_group(limit: Value) -> np.ndarray:
            return np.broadcast_to(np.asarray(limit, float), len(angles))

        to_tilt = tilt_matrix(angles, shares)
        to_thrust_and_tilt = np.column_stack([shares, to_tilt])
        per_tilt = np.linalg.pinv(to_thrust_and_tilt)[1:].T
        return cls(shares, to_tilt, per_tilt, for_each_group(lower), for_each_group(upper), for_each_group(step))

    def tilt(self, pressure: Value) -> Float[Array, " 2"]:
        """The tilt [bar], to the right and upward, of one ring's `pressure` (groups,) [bar]."""
        return jnp.sum(pressure[:, None] * self.to_tilt, 0)

    def wanted(self, current: Value, move: Value) -> Float[Array, " groups"]:
        """The `current` pressures [bar] after a `move` (2,) of the tilt [bar], whatever the limits."""
        return current + jnp.sum(self.per_tilt * move[None], 1)

    def nearest(self, current: Value, wanted: Value) -> Float[Array, " groups"]:
        """The pressures nearest to `wanted` within the limits, at the `current` thrust where the limits allow it."""
        low = jnp.clip(current - self.step, self.lower, self.upper)
        high = jnp.clip(current + self.step, self.lower, self.upper)
        # The thrust is piecewise linear in a shift of all pressures, with a corner wherever a group meets a limit.
        shifts = jnp.sort(jnp.concatenate([low - wanted, high - wanted]))
        thrusts = jnp.sum(jnp.clip(wanted[None] + shifts[:, None], low[None], high[None]) * self.shares[None], 1)
        return jnp.clip(wanted + jnp.interp(jnp.sum(current * self.shares), thrusts, shifts), low, high)
