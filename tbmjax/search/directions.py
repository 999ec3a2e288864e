"""Reference directions, and the scaling of objectives to them."""

from functools import cache
from itertools import combinations
from math import comb

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float


def _lattice(objectives: int, divisions: int) -> Float[np.ndarray, "points objectives"]:
    """Das and Dennis's points on the unit simplex."""
    cuts = np.array(list(combinations(range(divisions + objectives - 1), objectives - 1)))
    return (np.diff(cuts, axis=1, prepend=-1, append=divisions + objectives - 1) - 1) / divisions


@cache
def reference_directions(objectives: int, count: int) -> Float[np.ndarray, "count objectives"]:
    """Spread `count` directions evenly between so many `objectives`.

    Returns:
        Points on the unit simplex: the finest lattice that fits, and then one in each largest hole.
    """
    if objectives == 1:
        return np.ones((count, 1))
    divisions = 1
    while comb(divisions + objectives, objectives - 1) <= count:
        divisions += 1
    points = list(_lattice(objectives, divisions)[:count])
    spare = np.random.default_rng(0).dirichlet(np.ones(objectives), 20 * (count - len(points)))
    if len(spare):
        from scipy.spatial import KDTree

        clearance = KDTree(points).query(spare)[0]
        while len(points) < count:
            points.append(spare[np.argmax(clearance)])
            clearance = np.minimum(clearance, np.linalg.norm(spare - points[-1], axis=1))
    return np.array(points)


def off_direction(
    points: Float[Array, "*cases objectives"],
    directions: Float[np.ndarray, "*cases objectives"] | Float[Array, "*cases objectives"],
) -> tuple[Float[Array, "*cases"], Float[Array, "*cases"]]:
    """For `points` and `directions` that broadcast: the length along, and the squared distance off."""
    unit = directions / (directions**2).sum(-1, keepdims=True) ** 0.5
    axes = range(points.shape[-1])
    along = sum(points[..., axis] * unit[..., axis] for axis in axes)
    return jnp.asarray(along), jnp.asarray(sum((points[..., axis] - along * unit[..., axis]) ** 2 for axis in axes))


def intercepts(
    extremes: Float[Array, "objectives objectives"], widest: Float[Array, " objectives"]
) -> Float[Array, " objectives"]:
    """Where the plane through the rows of `extremes` cuts each axis; `widest` if that plane is degenerate."""
    cuts = 1 / jnp.linalg.solve(extremes, jnp.ones(len(extremes), extremes.dtype))
    usable = jnp.all(jnp.isfinite(cuts) & (cuts > 1e-3 * widest))
    scale = jnp.where(usable, cuts, widest)
    return jnp.where(scale > 0, scale, 1.0)
