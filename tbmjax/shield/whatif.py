"""A forecast beyond the log's end: from the user's settings to the twin's, and from its course to a table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np
import pandas as pd

from tbmjax import programs
from tbmjax.errors import InputError
from tbmjax.plan import steering
from tbmjax.shield import signs
from tbmjax.shield.model import Situation
from tbmjax.shield.rings import Rings
from tbmjax.shield.sensors import BAR
from tbmjax.shield.sensors import CONFIG as SENSOR_CONFIG
from tbmjax.text import say
from tbmjax.twin.steering import Course, Settings, SteeringTwin

RINGS = steering.CONFIG.rings  # every forecast is as long as a plan, so that both come from one program
# None for the crew, "held", {quantity: value or values}, or one such for each ring ahead.
Given: TypeAlias = str | Mapping[str, Any] | Sequence[Mapping[str, Any]] | pd.DataFrame | None

_forecast = programs.jit(SteeringTwin.forecast)


class WhatIf(NamedTuple):
    """What a user has set.

    Attributes:
        tilt_change: (`RINGS`, 2) against the last ring's tilt [bar]; None where the crew steers.
        keys: Of the first rings ahead.
        warnings: On settings that the project does not allow, or that the log does not bear out.
    """

    tilt_change: np.ndarray | None
    keys: list[int]
    warnings: list[str]


def _by_ring(given: Given) -> pd.DataFrame:
    """One row a ring ahead, with NaN for what is not set in it."""
    try:
        if isinstance(given, Mapping):
            return pd.DataFrame({name: pd.Series(np.atleast_1d(values), dtype=float) for name, values in given.items()})
        return pd.DataFrame(given).astype(float)
    except (TypeError, ValueError):
        raise InputError(
            f'The settings are {given!r}. Give "held", {{quantity: number}}, or a list of those, one a ring.'
        ) from None


def checked_keys(keys: Any, rings: Rings) -> list[int]:
    """The `keys` as whole numbers; an `InputError` if they are none of the ring's positions."""
    positions = rings.log.project.ring.key_positions or 0
    listed = np.atleast_1d(keys).tolist()
    if "key" not in rings.signals:
        raise InputError("A key changes only a clearance forecast, on a log that has key_position. Leave it out.")
    if not listed or not all(key in range(1, positions + 1) for key in listed):
        raise InputError(f"The keys are {listed}; give whole numbers from 1 to {positions}.")
    return [int(key) for key in listed]


def what_if(twin: SteeringTwin, situation: Situation, given: Given) -> WhatIf:
    """Read the `given` settings, in the log's units. A pressure stays as it was until it is set.

    Raises:
        InputError: If a setting is unknown or impossible, a last pressure is not believed, or the groups' places
            are unknown or wrong.
    """
    rings = situation.rings
    if given is None:
        return WhatIf(tilt_change=None, keys=[], warnings=[])
    table = pd.DataFrame() if isinstance(given, str) and given == "held" else _by_ring(given)
    keys = checked_keys(table.pop("key_position").dropna(), rings) if "key_position" in table else []
    if keys and table.empty:
        return WhatIf(tilt_change=None, keys=keys, warnings=[])
    names = rings.jacks.names
    unknown = table.columns.difference(names)
    if len(unknown):
        raise InputError(f"A forecast does not depend on {unknown[0]!r}. You can set: {', '.join(names)}.")
    rings.log.require(names)
    current = rings.jacks.pressures(rings.log)[-1]
    in_bar = table.reindex(index=range(RINGS), columns=names) / [rings.log.as_logged(name, BAR) for name in names]
    pressures = in_bar.ffill().fillna(dict(zip(names, current, strict=True))).to_numpy()
    if not ((pressures >= 0) & (pressures <= SENSOR_CONFIG.highest_pressure)).all():
        raise InputError(
            f"A jack pressure must lie between 0 and {SENSOR_CONFIG.highest_pressure:g} bar. Give it in the log's unit."
        )
    warnings = []
    if not table.empty:
        jacks = rings.jacks.actuators(rings.log)
        warnings = signs.check_jacks(twin, situation) if "head" in twin.signals else []
        outside = ((pressures < jacks.lower) | (pressures > jacks.upper)).any(0)
        if outside.any():
            beyond = ", ".join(np.array(names)[outside])
            warnings.insert(0, say("Outside the project's limits, or else the log's range: {names}.", names=beyond))
    return WhatIf(rings.jacks.tilt(pressures - current), keys, warnings)


def settings_of(twin: SteeringTwin, situation: Situation, tilt_change: Any, keys: Sequence[int] = ()) -> Settings:
    """The twin's settings for a `WhatIf`. Rings beyond its keys are taken as untapered."""
    rings = situation.rings
    tilt = np.full((RINGS, 2), np.nan)
    if tilt_change is not None:
        tilt = np.asarray(situation.state.motion.past.level)[:, twin.place("tilt")] + np.asarray(tilt_change, float)
    positions = np.append(keys, np.full(RINGS, np.nan))[:RINGS]
    return Settings(tilt, rings.turns_ahead(RINGS), rings.key_directions(positions))


def course_of(twin: SteeringTwin, situation: Situation, tilt_change: Any, keys: Sequence[int] = ()) -> Course:
    """The forecast for a `WhatIf`, in NumPy arrays."""
    return jax.device_get(_forecast(twin, situation.state, settings_of(twin, situation, tilt_change, keys)))


def forecast_table(rings: Rings, course: Course, horizons: int) -> pd.DataFrame:
    """`Forecast.table` for the job's targets over the first `horizons` rings."""
    targets = rings.targets
    forecast = rings.forecast(course, targets).mapped(lambda values: values[:horizons].ravel())
    last_value = rings.as_logged(targets, 1e3 * rings.log.data[targets].ffill().to_numpy()[-1])
    return pd.DataFrame(
        {
            "target": np.tile(targets, horizons),
            "horizon": np.repeat(np.arange(1, horizons + 1), len(targets)),
            **forecast._asdict(),
            "last_value": np.tile(last_value, horizons),
        }
    )
