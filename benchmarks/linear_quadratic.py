"""The yardstick for a replay: a linear-quadratic controller that knows the plant, with steps as large as the crew's."""

import numpy as np
from scipy.linalg import solve_discrete_are

from tbmjax.plan.plant import LAGS, Plant
from tbmjax.posture.replaying import bridged
from tbmjax.shield.rings import Rings, signals_of

POSTURES = 2 * LAGS


def _system(plant, axis):
    """The state is the last postures and tilts, the latest first; the input is the change of tilt."""
    transition = np.zeros((POSTURES + LAGS,) * 2)
    transition[2:POSTURES, : POSTURES - 2] = np.eye(POSTURES - 2)
    transition[POSTURES + 1 :, POSTURES:-1] = np.eye(LAGS - 1)
    transition[POSTURES, POSTURES] = 1.0
    transition[:2, :POSTURES] = plant.by_posture[:, axis].transpose(1, 0, 2).reshape(2, -1)
    transition[:2, POSTURES:] = plant.by_tilt[1:, axis].T
    transition[:2, POSTURES] += plant.by_tilt[0, axis]
    control = np.zeros(POSTURES + LAGS)
    control[:2], control[POSTURES] = plant.by_tilt[0, axis], 1.0
    return transition, control


def _run(plant, posture, tilt, disturbances, first, axis, step_cost):
    transition, control = _system(plant, axis)
    weights = np.diag(np.arange(len(control)) < 2) * 1.0
    value = solve_discrete_are(transition, control[:, None], weights, step_cost**2)
    gain = control @ value @ transition / (step_cost**2 + control @ value @ control)

    # It steers toward the steady state that lies nearest to the line.
    settling = np.eye(2) - plant.by_posture[:, axis].sum(0)
    offset, per_tilt = np.linalg.solve(
        settling, np.column_stack([plant.constant[axis], plant.by_tilt[:, axis].sum(0)])
    ).T
    best_tilt = -offset @ per_tilt / (per_tilt @ per_tilt)
    steady = np.r_[np.tile(offset + best_tilt * per_tilt, LAGS), np.full(LAGS, best_tilt)]

    state = np.r_[posture[first - LAGS : first, axis][::-1].ravel(), tilt[first - LAGS : first, axis][::-1]]
    path = []
    for disturbance in disturbances[first:, axis]:
        step = -gain @ (state - steady)
        state = transition @ state + control * step
        state[:2] += plant.constant[axis] + disturbance
        path.append([*state[:2], step])
    return np.array(path)


def rms_mm(log, first):
    """The RMS of head and tail from the ring `first` on, at the crew's mean step."""
    rings = Rings.of(log, signals_of(log, "posture"))
    read = np.stack([rings.readings.head, rings.readings.tail], 2)
    plant = Plant.fit(read, rings.readings.tilt)
    posture, tilt = bridged(read), bridged(rings.readings.tilt)
    disturbances = plant.disturbances(posture, tilt)
    found = []
    for step_cost in np.geomspace(30, 0.1, 14):
        paths = np.array([_run(plant, posture, tilt, disturbances, first, axis, step_cost) for axis in range(2)])
        found.append([np.abs(paths[..., 2]).mean(), np.sqrt(np.mean(paths[..., :2] ** 2))])
    return float(np.interp(np.abs(np.diff(tilt[first:], axis=0)).mean(), *np.transpose(found)))
