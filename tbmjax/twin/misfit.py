"""The least-squares problem of a calibration: from parameters to the engine's misses along a log."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from tbmjax import engine, physics, programs
from tbmjax.twin import estimator

# The unknowns are *normals*: each is standard normal under its prior. These are their places.
SCENE = slice(len(engine.PARAMETERS))  # the machine's and the ground's parameters
GAINS = slice(SCENE.stop, SCENE.stop + 7)  # with which the engine is corrected toward each ring's readings
EFFECTS = slice(GAINS.stop, GAINS.stop + 3)  # added to `ENGINE_EFFECTS`, to test the log for the jacks' effect
ENGINE_EFFECTS = np.array([1, 1, 0])  # factors on the jacks' moment: horizontal, vertical, and across the axes


@dataclass(frozen=True)
class MisfitConfig:
    """The calibration's tuned numbers.

    Attributes:
        settling_rings: At the start, while the corrections find the neutral moment. They are not fitted.
        step_percentile, least_step: A miss counts against this percentile of the deviations' steps, which is about
            the scale of their t distribution, but against no less than a guidance system can read [m].
        freedom: Of Student's t for a ring's miss. Real steps of the head have the kurtosis of about 5.
        rings_per_observation: Misses are not independent, and the ground changes along the drive, so this many count
            as one. It makes the intervals hold on simulated drives.
        load_errors: How far the median thrust, force on the face and torque may be from the engine's, as shares. The
            first is statics; the others rest on friction that changes along a drive. The last is for the face pressure
            against the ground's own, which crews follow only roughly.
        model_error: The share of a stated coefficient's prior spread that no length of log removes.
        depth_error: The spread of an unstated depth's logarithm that no log removes. A face pressure gives the depth
            only through the water table and the soil, which are then unknown too: under open water it can be half
            of that in dry ground.
        identified: A parameter is identified if the log brings its spread under this share of its own prior's.
        draws: Scenes from which the interval of the steering response is taken.
    """

    settling_rings: int = 15
    step_percentile: float = 60.0
    least_step: float = 2e-4
    freedom: float = 5.0
    rings_per_observation: float = 3.0
    load_errors: tuple[float, ...] = (0.02, 0.03, 0.08, 0.05)
    model_error: float = 0.35
    depth_error: float = 0.3
    identified: float = 0.7
    draws: int = 16


CONFIG = MisfitConfig()


class Problem(NamedTuple):
    """What a calibration is given.

    Attributes:
        scenes: The prior.
        logged: The rings.
        loads: Their thrust, face pressure and torque, NaN where the log has none [kN, kPa, kN·m].
        fitted: Which of them count in the fit.
        usual_step: The size of a deviation's change in a ring [m].
    """

    scenes: engine.SceneRange
    logged: engine.Logged
    loads: Float[np.ndarray, "rings 3"]
    fitted: Bool[np.ndarray, " rings"]
    usual_step: physics.Value


def _gains(normals: Float[Array, " 7"], scene: engine.Scene) -> engine.Gains:
    """At zero, a reading is mostly believed, a tenth of a miss goes into the course, and little into the moment."""
    machine = scene.machine
    # A beam on springs: about the moment that turns the course by 1 m a ring in each ring.
    springs = jnp.mean(scene.ground.soil.modulus) * jnp.pi * machine.diameter / 2
    stiffness = springs * machine.length**4 / (30 * scene.lining.width**2)
    return engine.Gains(
        head=np.array([0.9, 0.0]) + 0.2 * normals[0:2],
        tail=np.array([0.0, 0.9]) + 0.2 * normals[2:4],
        course=np.array([0.2, 0.0]) + 0.1 * normals[4:6],
        moment=0.01 * stiffness * jnp.exp(normals[6]),
    )


def _load_misses(scene: engine.Scene, problem: Problem, drive: engine.Drive) -> Float[Array, " 4"]:
    """The median miss of each load, which spells of wear or cake hardly move; 0 where the log has none."""
    read = jnp.isfinite(problem.loads) & problem.fitted[:, None]
    thrust, face_pressure, torque = jnp.where(read, problem.loads, 1.0).T
    area = physics.face_area(scene.machine.diameter)
    support = jax.vmap(engine.section_at, (None, None, 0))(scene.machine, scene.ground, drive.chainage).support_pressure
    read = jnp.column_stack([read, read[:, 1]])
    misses = jnp.column_stack(
        [
            jnp.log(thrust / jnp.maximum(drive.thrust, 1.0)),
            (face_pressure - drive.face_pressure) * area / jnp.maximum(drive.thrust, 1.0),
            jnp.log(torque / jnp.maximum(drive.torque, 1.0)),
            jnp.log(face_pressure / support),
        ]
    )
    # The mean of the middle half stands for the median, and has a smooth slope.
    lower, upper = jnp.nanpercentile(jax.lax.stop_gradient(jnp.where(read, misses, jnp.nan)), np.array([25, 75]), 0)
    middle = read & (misses >= lower[None]) & (misses <= upper[None])
    return jnp.sum(jnp.where(middle, misses, 0.0), 0) / jnp.maximum(jnp.sum(middle, 0), 1)


@programs.jit
def linearise(
    normals: physics.Value, problem: Problem
) -> tuple[Float[Array, " residuals"], Float[Array, "residuals normals"], Float[Array, "rings ends axes"]]:
    """The residuals in their standard deviations, their slopes by `normals`, and the forecasts of head and tail [m]."""

    def residuals(normals: Array) -> tuple[Array, tuple[Array, Array]]:
        scene = problem.scenes.at(normals[SCENE])
        gains = _gains(normals[GAINS], scene)
        forecast, drive = engine.track(
            scene, problem.logged, gains, problem.usual_step, ENGINE_EFFECTS + normals[EFFECTS]
        )
        counted = jnp.isfinite(problem.logged.posture) & problem.fitted[:, None, None]
        miss = jnp.where(counted, jnp.nan_to_num(problem.logged.posture) - forecast, 0.0) / problem.usual_step

        # Half of its square is the estimator's penalty. The size is kept from 0, where the root has no slope.
        size = jnp.sqrt(miss**2 + 1e-4 * CONFIG.freedom)
        penalty = estimator.penalty(size, CONFIG.freedom / (CONFIG.freedom - 2), CONFIG.freedom)
        robust = miss / size * jnp.sqrt(2 * penalty)
        loads = _load_misses(scene, problem, drive) / np.array(CONFIG.load_errors)
        found = jnp.concatenate([robust.ravel() / np.sqrt(CONFIG.rings_per_observation), loads])
        return found, (found, forecast)

    slopes, (found, forecast) = jax.jacfwd(residuals, has_aux=True)(normals)
    return found, slopes, forecast
