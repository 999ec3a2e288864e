"""The engine fitted to a drive. What it finds is a sharper prior for the twin of steering.

`misfit` has the least-squares problem, and `learn.calibrate` solves it.
"""

import math
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float

from tbmjax import engine, learn
from tbmjax.intervals import Interval
from tbmjax.twin.misfit import CONFIG as MISFIT_CONFIG
from tbmjax.twin.misfit import EFFECTS, ENGINE_EFFECTS, GAINS, SCENE, Problem, linearise
from tbmjax.twin.regression import linear_fit

LOADS = ("thrust", "face_pressure", "torque")
DIMENSIONS = [name for name, known in engine.PARAMETERS.items() if not known.stated]
_CAPACITY = 320  # rings are padded to a multiple of it, so that logs of like length share a program


class Fit(NamedTuple):
    """A fitted engine.

    Attributes:
        scenes: The posterior.
        shifts: How far each of `engine.PARAMETERS` has moved, in its prior's standard deviations. What it takes over
            from the machine's size does not count.
        forecast: Of head and tail, one ring ahead [m].
        along: The jacks' effect on each axis, in its standard errors.
        across: Their effect at a right angle to where they push, likewise.
        turned: The angle by which their effect is turned clockwise [degrees].
    """

    scenes: engine.SceneRange
    shifts: Float[np.ndarray, " parameters"]
    forecast: Float[np.ndarray, "rings ends axes"]
    along: Float[np.ndarray, " axes"]
    across: float
    turned: float


def _problem(
    scenes: engine.SceneRange,
    logged: engine.Logged,
    loads: Float[np.ndarray, "rings 3"],
    usable: Bool[np.ndarray, " rings"],
) -> Problem:
    """The arguments of `fit`, padded with rings that do not count."""
    count = len(usable)
    rings = np.arange(math.ceil(count / _CAPACITY) * _CAPACITY)
    rows = np.minimum(rings, count - 1)
    last_usable = np.flatnonzero(usable).max(initial=1)
    steps = np.abs(np.diff(logged.posture[: last_usable + 1], axis=0))
    return Problem(
        scenes=scenes,
        logged=jax.tree.map(lambda values: np.asarray(values)[rows], logged),
        loads=np.where(loads > 0, loads, np.nan)[rows],
        fitted=(rings >= MISFIT_CONFIG.settling_rings) & (rings < count) & usable[rows],
        usual_step=np.array(max(np.nanpercentile(steps, MISFIT_CONFIG.step_percentile), MISFIT_CONFIG.least_step)),
    )


def _lasting_shares(prior: engine.SceneRange) -> Float[np.ndarray, " parameters"]:
    """The share of each parameter's own prior spread that no length of log removes."""
    lasting = {name: MISFIT_CONFIG.model_error * known.stated for name, known in engine.PARAMETERS.items()}
    lasting["axis_depth"] = MISFIT_CONFIG.depth_error
    own = np.diag(prior.root)
    return np.divide(list(lasting.values()), own, out=np.zeros(len(own)), where=own > 0)


def _jack_effects(
    residuals: Float[np.ndarray, " residuals"], slopes: Float[np.ndarray, "residuals normals"]
) -> tuple[Float[np.ndarray, " 3"], Float[np.ndarray, " 3"]]:
    """The factors of `ENGINE_EFFECTS` and their standard errors, if they are set free while the scene is held."""
    each_ring = np.sqrt(MISFIT_CONFIG.rings_per_observation)  # counts by itself here
    has_prior = np.arange(GAINS.start, EFFECTS.stop) < GAINS.stop
    step, errors = linear_fit(each_ring * slopes[:, GAINS.start :], -each_ring * residuals, has_prior + 1e-9)
    return ENGINE_EFFECTS + step[~has_prior], errors[~has_prior]


def fit(
    scenes: engine.SceneRange,
    logged: engine.Logged,
    loads: Float[np.ndarray, "rings 3"],
    usable: Bool[np.ndarray, " rings"],
) -> Fit | None:
    """Fit the engine to a drive.

    Args:
        scenes: The prior.
        logged: Each ring's settings and deviations.
        loads: Each ring's `LOADS` [kN, kPa, kN·m], with NaN where the log has none.
        usable: The rings that may count. All are forecast.

    Returns:
        The fit, or None if the engine cannot be run along the drive at all.
    """
    problem = _problem(scenes, logged, loads, usable)

    def evaluated(normals: np.ndarray) -> list[np.ndarray]:
        with_effects = np.pad(normals, (0, len(ENGINE_EFFECTS)))
        return [np.asarray(part, float) for part in linearise(with_effects, problem)]

    def residual_fn(normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals, slopes, _ = evaluated(normals)
        return residuals, slopes[:, : GAINS.stop]

    _, first_slopes, _ = evaluated(np.zeros(GAINS.stop))
    if not np.isfinite(first_slopes).all():
        return None
    floor = np.zeros(GAINS.stop)
    floor[SCENE] = _lasting_shares(scenes)
    found = learn.calibrate(residual_fn, GAINS.stop, floor=floor)
    residuals, slopes, forecast = evaluated(found.best)
    effects, errors = _jack_effects(residuals, slopes)
    root = scenes.root @ np.linalg.cholesky(found.covariance[SCENE, SCENE])
    return Fit(
        scenes=engine.SceneRange(scenes.at(found.best[SCENE]), root),
        shifts=found.best[SCENE],
        forecast=forecast[: len(usable)],
        along=effects[:2] / errors[:2],
        across=effects[2] / errors[2],
        turned=np.degrees(np.arctan2(effects[2], effects[:2].mean())),
    )


def head_response(scenes: engine.SceneRange, seed: int = 0) -> Interval:
    """The head's move [mm] after five rings of a 10 bar tilt, over a range of `scenes` that the `seed` draws from."""
    responses = engine.step_responses(scenes.draw(MISFIT_CONFIG.draws, seed))
    fifth_ring_head = responses.to_tilt[:, 4, 0]
    logarithms = np.log(1e3 * np.asarray(fifth_ring_head, float))
    return Interval.normal(np.nanmean(logarithms), np.nanstd(logarithms)).mapped(np.exp)


def identified(prior: engine.SceneRange, posterior: engine.SceneRange) -> Bool[np.ndarray, " parameters"]:
    """Whether the log itself narrows each of `engine.PARAMETERS`, on the way from the `prior` to the `posterior`.

    An unstated dimension is only the example machine's, so nothing may lean on its prior: a log that shows the shield's
    length in rings identifies neither that length nor the rings' width.
    """
    own = np.diag(np.asarray(prior.root, float))
    doubted = own > 0

    def precision(scenes: engine.SceneRange) -> np.ndarray:
        relative = np.asarray(scenes.root, float)[doubted] / own[doubted, None]
        return np.linalg.inv(relative @ relative.T)

    # The model's own error can leave a posterior wider than its prior, which is no knowledge rather than less.
    gains, directions = np.linalg.eigh(precision(posterior) - precision(prior))
    from_log = (directions * gains.clip(0)) @ directions.T
    is_dimension = np.isin(list(engine.PARAMETERS), DIMENSIONS)[doubted]
    found = np.zeros(len(own), bool)
    for place, parameter in enumerate(np.flatnonzero(doubted)):
        from_priors = np.where(is_dimension, 0.0, 1.0)
        from_priors[place] = 1.0
        variance = np.linalg.pinv(from_log + np.diag(from_priors), hermitian=True)[place, place]
        found[parameter] = variance < MISFIT_CONFIG.identified**2
    return found
