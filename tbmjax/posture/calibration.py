"""The engine's own ground and machine parameters, fitted to a log and tried on its last rings."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tbmjax import engine, site
from tbmjax.errors import InputError
from tbmjax.posture.parameters import parameter_table
from tbmjax.posture.results import Calibration
from tbmjax.results import about
from tbmjax.shield import Jacks
from tbmjax.site import AXES
from tbmjax.site.scene import scenes_of, stated_parameters
from tbmjax.text import say
from tbmjax.twin import calibration
from tbmjax.twin.calibration import DIMENSIONS, LOADS, Fit


@dataclass(frozen=True)
class CalibrationConfig:
    """Which rings a calibration takes, and when it is believed.

    Attributes:
        fewest_rings, most_rings: Of a log's last rings that are used. More rings cost time and add little.
        held_out: The share of them, at the end, that is scored and not fitted.
        tie: Errors within this share of the last value's are level with it.
        evidence: Standard errors from zero at which the jacks' effect counts as shown, or as contradicted.
        axis_evidence: The least that each axis must show by itself.
        turned_degrees: A jack effect that is turned further points to wrong places of the groups.
        conflict: Prior standard deviations beyond which a fitted value points to a wrong unit or entry.
    """

    fewest_rings: int = 60
    most_rings: int = 960
    held_out: float = 0.2
    tie: float = 0.02
    evidence: float = 3.0
    axis_evidence: float = 2.0
    turned_degrees: float = 30.0
    conflict: float = 3.0


CONFIG = CalibrationConfig()


def _used_rings(log: site.Log) -> site.Log:
    """The last rings of advance, from the first that has all four deviations."""
    log = site.by_ring(log, at_least=CONFIG.fewest_rings)
    log = log.select(np.flatnonzero(log.advancing)[-CONFIG.most_rings :])
    log.require([*site.DEVIATIONS, *Jacks.of(log).names], within=len(log) // 2)
    complete = np.isfinite(log.table(site.DEVIATIONS)).all(1)
    if complete.sum() < CONFIG.fewest_rings:
        raise InputError(
            f"{log.name} has all four deviations in {complete.sum()} rings. It needs {CONFIG.fewest_rings} or more."
        )
    return log.select(slice(int(np.argmax(complete)), None))


def _controls(log: site.Log, jacks: Jacks, scene: engine.Scene) -> engine.Controls:
    """The logged settings. A missing one keeps its last value, and one that is not logged is the usual one."""

    def setting(name: str, usual: float) -> np.ndarray:
        values = pd.Series(log[name] if log.offers(name) else np.full(len(log), np.nan))
        return values.ffill().bfill().fillna(usual).to_numpy()

    def pair(family: str) -> np.ndarray:
        return np.column_stack([setting(f"{family}_{axis}", 0.0) for axis in AXES])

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


def _fit(log: site.Log, jacks: Jacks, prior: engine.SceneRange, held_out: np.ndarray) -> Fit | None:
    """As `calibration.fit`. It refuses a log whose deviations clearly move against the jacks."""
    logged = engine.Logged(_controls(log, jacks, prior.scene), log.table(site.DEVIATIONS).reshape(-1, 2, 2))
    loads = np.column_stack([np.abs(log[name]) if log.offers(name) else np.full(len(log), np.nan) for name in LOADS])
    pressures_read = np.isfinite(log.table(jacks.names)).all(1)
    fit = calibration.fit(prior, logged, loads, usable=pressures_read & ~held_out)
    if fit is not None and fit.along.min() < -CONFIG.evidence:
        axis = AXES[int(np.argmin(fit.along))]
        raise InputError(
            f"{log.name}: the {axis} deviations move against the jack pressures. Check [machine] jack_groups, or give "
            f"head_{axis} and tail_{axis} the other sign under [columns]."
        )
    return fit


def _misfit(fit: Fit | None, mae: float, last_value_mae: float) -> str | None:
    """Why the engine does not fit, or None if it does."""
    if fit is None or not np.isfinite(mae):
        return say("The engine cannot follow the log. Check the dimensions and the units in the project file.")
    if mae > (1 + CONFIG.tie) * last_value_mae:
        return say(
            "One ring ahead on held-out rings it is off by {error:.2f} mm, and the last value by {baseline:.2f} mm.",
            error=mae,
            baseline=last_value_mae,
        )
    if abs(fit.across) > CONFIG.evidence and abs(fit.turned) > CONFIG.turned_degrees:
        return say(
            "The shield moves {degrees:.0f}° clockwise of where the jack pressures push it. Check the groups' places.",
            degrees=fit.turned % 360,
        )
    if fit.along.sum() / np.sqrt(2) < CONFIG.evidence or fit.along.min() < CONFIG.axis_evidence:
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
    log = _used_rings(log)
    jacks = Jacks.of(log)
    jacks.require_places(log)
    prior = _prior(log, jacks)
    held_out = np.arange(len(log)) >= round(len(log) * (1 - CONFIG.held_out))
    fit = _fit(log, jacks, prior, held_out)

    # Spikes are scored, and the last value is the last sound one.
    measured = pd.DataFrame(1e3 * log.unscreened(site.DEVIATIONS), columns=list(site.DEVIATIONS))
    last_value = 1e3 * log.data[list(site.DEVIATIONS)].ffill().shift().to_numpy()
    residuals = measured - (np.nan if fit is None else 1e3 * fit.forecast.reshape(-1, 4))
    mae = float(residuals[held_out].abs().mean().mean())
    last_value_mae = float((measured - last_value)[held_out].abs().mean().mean())

    misfit = _misfit(fit, mae, last_value_mae)
    scenes = prior if fit is None or misfit else fit.scenes
    parameters = parameter_table(log, prior, scenes)
    response = None

    warnings = log.doubts([*site.DEVIATIONS, *log.family("jack_pressure"), *LOADS])
    notes = []
    if fit is None or misfit:
        answer = say("The engine does not fit this log, so nothing is calibrated. {cause}", cause=misfit)
        warnings.insert(0, say("The engine does not fit: the parameters keep their values, and none is identified."))
    else:
        median, lower, upper = map(float, calibration.head_response(scenes, seed))
        response = {"median": median, "lower": lower, "upper": upper}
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
        if strange := ", ".join(np.array(list(engine.PARAMETERS))[np.abs(fit.shifts) > CONFIG.conflict]):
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
        residuals=residuals.assign(row=log.data.index.to_numpy(), held_out=held_out),
        rings=len(log),
        scenes=scenes,
        **about(log, warnings=warnings, notes=notes),
    )
