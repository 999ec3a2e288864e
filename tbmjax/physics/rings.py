"""Tapered lining rings. Angles run clockwise from the crown, and the key sits at the ring's narrowest point."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from tbmjax.physics._base import Value

JOINT_TOLERANCE = np.radians(1.0)  # joints nearer than this count as lined up


def key_angle(key_position: Value, key_positions: Value) -> Array:
    """Angle [rad] of the `key_position` k among N `key_positions`: 2πk/N."""
    return 2 * jnp.pi * jnp.asarray(key_position) / key_positions


def taper_turn(taper: Value, diameter: Value) -> Array:
    """Angle [rad] between the two faces of a ring of outer `diameter` D [m]: 2·atan(T/2D).

    The `taper` T [m] is the widest less the narrowest width.
    """
    return 2 * jnp.arctan(taper / (2 * diameter))


def ring_turn(taper: Value, diameter: Value, key: Value) -> tuple[Array, Array]:
    """How far a ring turns the lining [rad]: to the right, and upward.

    Args:
        taper: The widest less the narrowest width [m].
        diameter: The ring's outer one [m].
        key: Clockwise from the crown [rad].
    """
    turn = taper_turn(taper, diameter)
    return turn * jnp.sin(key), turn * jnp.cos(key)


def ring_lead(taper: Value, key: Value, angle: Value) -> Array:
    """A ring's width at `angle` less its mean width [m]: −(T/2)·cos(θ − key).

    Args:
        taper: The widest less the narrowest width, T [m].
        key: The key's angle [rad].
        angle: θ [rad].
    """
    return -taper / 2 * jnp.cos(angle - key)


def smallest_radius(width: Value, diameter: Value, taper: Value) -> Array:
    """Radius [m] of the tightest curve for rings of mean `width` w, `diameter` D and `taper` T > 0 [m]: wD/T."""
    return jnp.asarray(width * diameter / taper)


def jack_stroke(mean_stroke: Value, radius: Value, angle: Value, yaw: Value, pitch: Value) -> Array:
    """Stroke [m] of a jack, with the shield tilted against the ring's face.

    Args:
        mean_stroke: At the shield's axis [m].
        radius: Of the jacks' circle [m].
        angle: The jack's, from the crown [rad].
        yaw, pitch: The shield's tilt to the right and upward [rad].
    """
    return mean_stroke - radius * (yaw * jnp.sin(angle) + pitch * jnp.cos(angle))


def free_key_shifts(segment_angles: Sequence[float], key_positions: int) -> list[int]:
    """Shifts of the key, 1 to N − 1, that line up no joint with the ring before.

    Args:
        segment_angles: The arc of each segment [rad], beginning with the key's.
        key_positions: Their number N around the ring.
    """
    joints = np.cumsum(segment_angles)
    turns = (joints[:, None] - joints[None]).ravel() / (2 * np.pi)
    apart = (np.arange(key_positions)[:, None] / key_positions + turns[None] + 0.5) % 1 - 0.5
    return np.flatnonzero(np.abs(apart).min(1) > JOINT_TOLERANCE / (2 * np.pi)).tolist()
