"""The engine's own ground and machine parameters, fitted to a log and tried on its last rings."""

import math
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import engine, learn, site
from tbmjax.errors import InputError
from tbmjax.posture.fitting import CONFIG, EFFECTS, ENGINE_EFFECTS, GAINS, LOADS, SCENE, Problem, linearise
from tbmjax.posture.parameters import DIMENSIONS, NORMAL_NINETY, parameter_table
from tbmjax.posture.results import Calibration
from tbmjax.results import about
from tbmjax.shield.sensors import Jacks
from tbmjax.site.scene import scenes_of, stated_parameters
from tbmjax.text import say

_AXES = ("horizontal", "vertical")
_CAPACITY = 320  # rings are padded to a multiple of it, so that logs of like length share a program
_SMALLEST_STEP = 2e-4  # m: no guidance is finer


class _Fit(NamedTuple):
    """A fitted engine.

    Attributes:
        found: The scene's posterior.
        forecast: Of head and tail, one ring ahead [m].
        evidence: The jacks' effect on each axis, in its standard errors.
        turned: The angle by which that effect is clearly turned clockwise [degrees], or else 0.
    """

    found: learn.Calibrated
    forecast: Float[np.ndarray, "rings axes ends"]
    evidence: Float[np.ndarray, " axes"]
    turned: float


def _controls(log: site.Log, jacks: Jacks, scene: engine.Scene) -> engine.Controls:
    """The logged settings. A missing one keeps its last value, and one that is not logged is the usual one."""

    def setting(name: str, usual: float) -> np.ndarray:
        values = pd.Series(log[name] if log.offers(name) else np.full(len(log), np.nan))
        return values.ffill().bfill().fillna(usual).to_numpy()

    def pair(family: str) -> np.ndarray:
        return np.column_stack([setting(f"{family}_{axis}", 0.0) for axis in _AXES])

    narrowest = log.project.ring.narrowest_from_key_deg / 360 * scene.lining.key_positions
    return engine.Controls(
        jack_pressure=np.column_stack([setting(name, 0.0) for name in jacks.names]),
        speed=np.abs(setting("speed", float(scene.machine.speed))),
        rpm=setting("rpm", float(scene.machine.rpm)),
        key_position=setting("key_position", 0.0) + narrowest,
        articulation=pair("articulation"),
        copy_cutter=pair("copy_cutter"),
    )


def _prior(log: site.Log, jacks: Jacks) -> engine.SceneRange:
    """The project's scenes, at the log's usual speed and rpm, with chainage 0 where its first ring begins."""
    chainage = site.chainage_of(log)
    if chainage is None:
        scenes = scenes_of(log.project, jacks.angles, jacks.shares)
    else:
        advance = float(np.median(np.diff(chainage)))
        direction = float(np.sign(advance) or 1)
        scenes = scenes_of(log.project, jacks.angles, jacks.shares, chainage[0] - advance, direction)
    usual = {name: float(np.nanmedian(np.abs(log[name]))) for name in ("speed", "rpm") if name in log}
    machine = replace(scenes.scene.machine, **{name: value for name, value in usual.items() if value > 0})
    scenes = replace(scenes, scene=replace(scenes.scene, machine=machine))
    try:
        engine.check(scenes.scene)
    except InputError as error:
        raise InputError(f"{log.name}: the machine and the ground do not fit together. {error}") from None
    if "key_position" in log and log.project.ring.key_positions and log.project.ring.taper_m:
        return scenes
    # Without the keys, the rings are taken to follow the tail.
    lining = replace(scenes.scene.lining, taper=0.0, centring=1.0, yielding=1.0)
    return replace(scenes, scene=replace(scenes.scene, lining=lining))


def _problem(log: site.Log, first_held_out: int) -> Problem:
    jacks = Jacks.of(log)
    jacks.require_places(log)
    scenes = _prior(log, jacks)
    posture = log.table(site.DEVIATIONS).reshape(-1, 2, 2)
    loads = np.column_stack([np.abs(log[name]) if log.offers(name) else np.full(len(log), np.nan) for name in LOADS])
    steps = np.abs(np.diff(posture[:first_held_out], axis=0))
    pressures_read = np.isfinite(log.table(jacks.names)).all(1)
    rings = np.arange(math.ceil(len(log) / _CAPACITY) * _CAPACITY)
    rows = np.minimum(rings, len(log) - 1)
    logged = engine.Logged(_controls(log, jacks, scenes.scene), posture)
    return Problem(
        scenes=scenes,
        logged=jax.tree.map(lambda values: np.asarray(values)[rows], logged),
        loads=np.where(loads > 0, loads, np.nan)[rows],
        fitted=(rings >= CONFIG.settling_rings) & (rings < first_held_out) & pressures_read[rows],
        usual_step=np.array(max(np.nanpercentile(steps, 60), _SMALLEST_STEP)),
    )


def _lasting_shares(prior: engine.SceneRange) -> Float[np.ndarray, " parameters"]:
    """The share of each parameter's own prior spread that no length of log removes."""
    lasting = {name: CONFIG.model_error * known.stated for name, known in engine.PARAMETERS.items()}
    lasting["axis_depth"] = CONFIG.depth_error
    own = np.diag(prior.root)
    return np.divide(list(lasting.values()), own, out=np.zeros(len(own)), where=own > 0)


def _jack_evidence(
    residuals: Float[np.ndarray, " residuals"], slopes: Float[np.ndarray, "residuals normals"]
) -> tuple[Float[np.ndarray, " axes"], float]:
    """The `evidence` and `turned` of a `_Fit`: one step of Gauss-Newton with the scene held and the effects free."""
    free = slopes[:, GAINS.start :] * np.sqrt(CONFIG.rings_per_observation)
    has_prior = np.diag(np.arange(GAINS.start, EFFECTS.stop) < GAINS.stop)
    covariance = np.linalg.pinv(free.T @ free + has_prior + 1e-9 * np.eye(len(has_prior)))
    step = -covariance @ (free.T @ residuals * np.sqrt(CONFIG.rings_per_observation))
    last = slice(-len(ENGINE_EFFECTS), None)
    effects = ENGINE_EFFECTS + step[last]
    *along, across = effects
    *evidence, across_evidence = effects / np.sqrt(np.diag(covariance)[last])
    turned = np.degrees(np.arctan2(across, np.mean(along))) if abs(across_evidence) > CONFIG.evidence else 0.0
    return np.array(evidence), turned


def _fit(problem: Problem) -> _Fit | None:
    """None if the engine cannot be run along the log at all."""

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
    floor[SCENE] = _lasting_shares(problem.scenes)
    found = learn.calibrate(residual_fn, GAINS.stop, floor=floor)
    residuals, slopes, forecast = evaluated(found.best)
    evidence, turned = _jack_evidence(residuals, slopes)
    return _Fit(learn.Calibrated(found.best[SCENE], found.covariance[SCENE, SCENE]), forecast, evidence, turned)


def _far_from_prior(fit: _Fit) -> str:
    """The parameters that the fit moved far, not counting what they take over from the machine's size."""
    far = np.abs(fit.found.best) > CONFIG.conflict
    return ", ".join(np.array(list(engine.PARAMETERS))[far])


def _head_response(scenes: engine.SceneRange, seed: int) -> dict[str, float]:
    """The head's move after five rings of a 10 bar tilt [mm], with its 90% interval."""
    responses = engine.step_responses(scenes.draw(CONFIG.draws, seed))
    fifth_ring_head = responses.to_tilt[:, 4, 0]
    moves = np.log(1e3 * np.asarray(fifth_ring_head, float))
    ends = np.exp(np.nanmean(moves) + np.array([0.0, -NORMAL_NINETY, NORMAL_NINETY]) * np.nanstd(moves))
    return dict(zip(("median", "lower", "upper"), ends.tolist(), strict=True))


def _misfit(fit: _Fit | None, mae: float, last_value_mae: float) -> str | None:
    """Why the engine does not fit, or None if it does."""
    if fit is None or not np.isfinite(mae):
        return say("The engine cannot follow the log. Check the dimensions and the units in the project file.")
    if mae > (1 + CONFIG.tie) * last_value_mae:
        return say(
            "One ring ahead on held-out rings it is off by {error:.2f} mm, and the last value by {baseline:.2f} mm.",
            error=mae,
            baseline=last_value_mae,
        )
    if abs(fit.turned) > CONFIG.turned_degrees:
        return say(
            "The shield moves {degrees:.0f}° clockwise of where the jack pressures push it. Check the groups' places.",
            degrees=fit.turned % 360,
        )
    if fit.evidence.sum() / np.sqrt(2) < CONFIG.evidence or fit.evidence.min() < CONFIG.axis_evidence:
        return say(
            "The deviations of one axis or both show no effect of the jacks. Check the groups' places and the signs."
        )
    return None


def calibrate(log: site.Log, *, seed: int = 0) -> Calibration:
    """Fit the engine to a log's last 960 rings, of which the last fifth is held out and scored.

    Args:
        log: With the four deviations and the jack pressures, over 60 rings or more.
        seed: Of the scenes from which the steering response's interval is taken.

    Returns:
        The calibrated scene and its parameters. If the engine does not fit, they keep their priors.

    Raises:
        InputError: If the log lacks what is needed, or its deviations clearly move against the jacks.
    """
    log = site.by_ring(log, at_least=CONFIG.fewest_rings)
    log = log.select(np.flatnonzero(log.advancing)[-CONFIG.most_rings :])
    log.require([*site.DEVIATIONS, *Jacks.of(log).names], within=len(log) // 2)
    complete = np.isfinite(log.table(site.DEVIATIONS)).all(1)
    if complete.sum() < CONFIG.fewest_rings:
        raise InputError(
            f"{log.name} has all four deviations in {complete.sum()} rings. It needs {CONFIG.fewest_rings} or more."
        )
    log = log.select(slice(int(np.argmax(complete)), None))
    first_held_out = round(len(log) * (1 - CONFIG.held_out))
    problem = _problem(log, first_held_out)
    fit = _fit(problem)
    if fit is not None and fit.evidence.min() < -CONFIG.evidence:
        axis = _AXES[int(np.argmin(fit.evidence))]
        raise InputError(
            f"{log.name}: the {axis} deviations move against the jack pressures. Check [machine] jack_groups, or give "
            f"head_{axis} and tail_{axis} the other sign under [columns]."
        )

    # Spikes are scored, and the last value is the last sound one.
    measured = pd.DataFrame(1e3 * log.unscreened(site.DEVIATIONS), columns=list(site.DEVIATIONS))
    last_value = 1e3 * log.data[list(site.DEVIATIONS)].ffill().shift().to_numpy()
    residuals = measured - (np.nan if fit is None else 1e3 * fit.forecast[: len(log)].reshape(-1, 4))
    mae = float(residuals[first_held_out:].abs().mean().mean())
    last_value_mae = float((measured - last_value)[first_held_out:].abs().mean().mean())

    scenes = problem.scenes
    misfit = _misfit(fit, mae, last_value_mae)
    if fit is not None and misfit is None:
        scenes = engine.SceneRange(scenes.at(fit.found.best), scenes.root @ np.linalg.cholesky(fit.found.covariance))
    parameters = parameter_table(log, problem.scenes, scenes)
    response = None if misfit else _head_response(scenes, seed)

    warnings = log.doubts([*site.DEVIATIONS, *log.family("jack_pressure"), *LOADS])
    notes = []
    if fit is None or response is None:
        answer = say("The engine does not fit this log, so nothing is calibrated. {cause}", cause=misfit)
        warnings.insert(0, say("The engine does not fit: the parameters keep their values, and none is identified."))
    else:
        answer = say(
            "The engine fits: one ring ahead on held-out rings it is off by {error:.2f} mm, and the last value by "
            "{baseline:.2f} mm. A 10 bar tilt moves the head by {median:.1f} mm in five rings ({lower:.1f} to "
            "{upper:.1f} mm).",
            error=mae,
            baseline=last_value_mae,
            **response,
        )
        if mae > (1 - CONFIG.tie) * last_value_mae:
            warnings.append(say("On held-out rings the engine only ties with the last value."))
        if strange := _far_from_prior(fit):
            warnings.append(
                say("Far from what was expected: {names}. Check the units and the project file.", names=strange)
            )
        unknown = ", ".join(parameters.parameter[~parameters.identified])
        notes.append(say("The log cannot identify: {names}.", names=unknown))
    if unstated := sorted(set(DIMENSIONS) - stated_parameters(log.project)):
        notes.append(say("Not in the project file, and so only roughly assumed: {names}.", names=", ".join(unstated)))
    return Calibration(
        answer=answer,
        fits=misfit is None,
        mae_mm=mae,
        last_value_mae_mm=last_value_mae,
        head_response_mm=response,
        parameters=parameters,
        residuals=residuals.assign(row=log.data.index.to_numpy(), held_out=np.arange(len(log)) >= first_held_out),
        rings=len(log),
        scenes=scenes,
        **about(log, warnings=warnings, notes=notes),
    )
