"""The steering twin's prior, from the engine's linearisation for a range of machines.

The twin's equations are fitted to a trial drive of each machine (`trials`). The fits' mean and scatter are the prior.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float

from tbmjax import engine, programs
from tbmjax.twin.autoregression import AutoregressionConfig, Prior
from tbmjax.twin.past import Past, empty_past, feature_signals, features, moved
from tbmjax.twin.trials import OUTPUTS, SIGNALS, PriorConfig, Trial, draw_trials, trial_log

POSTURE = ("head", "tail", "tilt", "turn")  # all that head, tail and tilt may depend on
CONFIG = PriorConfig()
_TWIN = AutoregressionConfig()


def _allowed_features(signals: tuple[str, ...], outputs: int) -> Bool[np.ndarray, "equations features"]:
    """What each equation may use. There is one for each of the first `outputs` signals, and one for the tilt."""
    sources = np.array(signals)[feature_signals(len(signals), outputs, _TWIN)]
    equations = [name for name in signals if name in (*OUTPUTS, "tilt")]
    allowed = np.array([np.isin(sources, POSTURE if name in POSTURE else SIGNALS) for name in equations])
    # The crew cannot react to the tilt that it has yet to set.
    coming_tilt = outputs - len(signals)
    allowed[outputs:, coming_tilt] = False
    return allowed


def _regressors(moves: Float[Array, "rings machines signals"], outputs: int) -> Float[Array, "rings machines features"]:
    """The features from which the twin would forecast each ring's `moves`."""

    def remember(past: Past, move: Array) -> tuple[Past, Array]:
        return moved(past, move, _TWIN), features(past, move[:, outputs:])

    _, machines, signals = moves.shape
    _, regressors = lax.scan(remember, empty_past(machines, signals, _TWIN), moves)
    return regressors


def _ridge_fits(
    regressors: Float[Array, "rings machines features"],
    targets: Float[Array, "rings machines equations"],
    allowed: Bool[np.ndarray, "equations features"],
    ridge: float,
) -> Float[Array, "machines equations features"]:
    """A ridge regression for each machine and equation. A feature that is not `allowed` gets the weight 0."""
    rings, _, count = regressors.shape
    gram = jnp.einsum("rmf,rmg->mfg", regressors, regressors) / rings
    moments = jnp.einsum("rmf,rme->mef", regressors, targets) / rings
    both_allowed = allowed[:, :, None] & allowed[:, None]
    systems = gram[:, None] * both_allowed[None] + ridge * np.eye(count)[None, None]
    return jnp.linalg.solve(systems, (moments * allowed[None])[..., None])[..., 0]


@programs.jit
def _fit_to_trials(responses: engine.Response, trials: Trial, signals: tuple[str, ...], config: PriorConfig) -> Prior:
    outputs = sum(name in OUTPUTS for name in signals)
    allowed = _allowed_features(signals, outputs)
    logs = jax.vmap(lambda response, trial: trial_log(response, trial, config))(responses, trials)
    followed = np.array([SIGNALS.index(name) for name in signals])
    moves = jnp.diff(logs[:, :, followed], axis=1).swapaxes(0, 1)  # rings, machines, signals
    targets = moves[:, :, : len(allowed)]
    regressors = _regressors(moves, outputs)
    sizes = jnp.sqrt(jnp.mean(regressors**2, 0)) + 1e-6

    with jax.default_matmul_precision("highest"):
        weights = _ridge_fits(regressors / sizes[None], targets, allowed, config.ridge) / sizes[:, None]
        errors = targets - jnp.einsum("rmf,mef->rme", regressors, weights)
        centred = weights - jnp.mean(weights, 0, keepdims=True)
        scatter = jnp.einsum("mef,meg->efg", centred, centred) / len(weights)
    noise = jnp.median(jnp.mean(errors**2, 0), 0)
    extra_variance = config.width**2 * noise[:, None] * allowed / jnp.median(sizes, 0)[None] ** 2
    return Prior(jnp.mean(weights, 0), scatter + jax.vmap(jnp.diag)(extra_variance), jnp.diag(noise))


def from_responses(responses: engine.Response, signals: tuple[str, ...], config: PriorConfig = CONFIG) -> Prior:
    """The prior of a steering twin, in mm and bar.

    Args:
        responses: Of `config.machines` machines, as from `engine.step_responses`.
        signals: Those of `SIGNALS` that the twin follows, in that order.
        config: How the trial drives are drawn.
    """
    return _fit_to_trials(responses, draw_trials(config), signals, config)
