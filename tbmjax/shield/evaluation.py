"""Walk forward through a log with the twin and with the methods that it is set beside."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from tbmjax import learn, site
from tbmjax.learn import series
from tbmjax.shield.model import rings_of, start_of, twin_of
from tbmjax.shield.rings import MIN_RINGS, Rings
from tbmjax.text import say
from tbmjax.twin import Prior
from tbmjax.twin.steering import Reading, Settings, SteeringTwin, walk_through

TWINS: dict[str, Callable[[Prior], Prior]] = {
    "tbmjax": lambda belief: belief,
    "physics": Prior.without_learning,
    "no_physics": Prior.without_means,
}
# x (cases, inputs) and y (cases, targets) -> the function from x to y.
LearnerFn = Callable[[np.ndarray, np.ndarray], Callable[[np.ndarray], np.ndarray]]


class _Cases(NamedTuple):
    """One drive for a learner: at each origin its `inputs`, the targets' `levels`, and their later `changes` [mm]."""

    inputs: Float[np.ndarray, "origins *lags inputs"]
    levels: Float[np.ndarray, "origins targets"]
    changes: Float[np.ndarray, "origins-horizon targets"]


def _at_rings(readings: Reading, rings: slice | Int[np.ndarray, " rings"]) -> Reading:
    return jax.tree.map(lambda values: values[rings], readings)


@dataclass(frozen=True)
class Walk:
    """An evaluation's set-up.

    Attributes:
        drives: The earlier ones, and last the one that is scored.
        origins: For each horizon, the last ring that each ring's forecast may know.
        first: The first ring that is scored.
        given_settings: Whether the pressures after an origin are known. The keys always are.
    """

    drives: list[Rings]
    origins: dict[int, np.ndarray]
    first: int
    given_settings: bool

    @classmethod
    def of(
        cls,
        logs: site.Log | Sequence[site.Log],
        job: str,
        horizons: Sequence[int],
        longest: int,
        start: int | None,
        given_settings: bool,
    ) -> "Walk":
        """The set-up of `posture.evaluate` or `clearance.evaluate`, with their arguments.

        Args:
            job: "posture" or "clearance".
            longest: The longest horizon that the job allows [rings].

        Raises:
            InputError: The logs lack what the job needs, or the horizons or the start do not fit the last one.
        """
        drives = rings_of(logs, job, 1)
        log = drives[-1].log
        origins = learn.row_origins(len(log), horizons, longest)
        first = learn.scored_start(origins, log.position(start), MIN_RINGS, log.name, log.data.index)
        return cls(drives, origins, first, given_settings)

    @property
    def rings(self) -> Rings:
        """The drive that is scored."""
        return self.drives[-1]

    @property
    def notes(self) -> list[str]:
        if not self.given_settings:
            return []
        return [say("The later rings' logged pressures were given, so this scores a what-if and not a forecast.")]

    @cached_property
    def twin(self) -> SteeringTwin:
        """Its twin, with the project's prior."""
        return twin_of(self.rings)

    def _ahead(self, rings: Rings, origins: np.ndarray, count: int, given: bool) -> Settings:
        """What is known at each origin of the `count` rings after it."""
        steps = np.arange(1, count + 1)
        later = origins[:, None] + steps[None]
        tilt = series.at(series.filled(rings.readings.tilt), later)
        return Settings(
            tilt if given else np.full_like(tilt, np.nan),
            rings.turns(origins, steps),
            series.at(rings.readings.key, later),
        )

    def twin_method(self, name: str) -> learn.Method:
        """One of `TWINS`. It learns from every ring, so one pass through the log makes all of its forecasts."""
        twin = replace(self.twin, motion=replace(self.twin.motion, prior=TWINS[name](self.twin.motion.prior)))
        rings = self.rings

        def fit(known: int) -> Callable:
            origins = np.arange(known - 1, len(rings) - 1)
            before = _at_rings(rings.readings, slice(known - 1))
            scored = _at_rings(rings.readings, origins)
            following = _at_rings(rings.readings, origins + 1)
            state, _ = walk_through(twin, start_of(twin, self.drives[:-1]), before)

            @cache
            def bounds(nowcast: bool) -> np.ndarray:
                ahead = following if nowcast else self._ahead(rings, origins, max(self.origins), self.given_settings)
                _, trace = walk_through(twin, state, scored, ahead)
                return np.stack(rings.forecast(trace.course, rings.targets))

            def predict(rows: np.ndarray, row_origins: np.ndarray, horizon: int) -> np.ndarray:
                # Rings before the scored ones are asked for only by methods that need them for their intervals.
                places = np.maximum(row_origins - origins[0], 0)
                return bounds(horizon == 0)[:, places, max(horizon - 1, 0)]

            return predict

        return learn.Method(fit, growth=None)

    def cases(self, rings: Rings, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """For a learner, at each origin: the twin's own inputs and the targets' levels, and those levels [mm]."""
        twin = self.twin
        readings = rings.readings
        longer = jax.tree.map(lambda values: series.at(values, np.arange(len(rings) + 1)), readings)
        _, trace = walk_through(twin, start_of(twin, []), longer)
        coming = len(twin.signals) - twin.motion.outputs  # the last features, which are not known at the origin
        remembered = trace.features[1:, :, :-coming]
        levels = series.filled(1e3 * rings.log.table(rings.targets))
        origins = np.arange(len(rings))
        ahead = self._ahead(rings, origins, max(horizon, 1), given=True)
        parts: list[Any] = [remembered, levels, ahead.turn, ahead.key]
        if self.given_settings or horizon == 0:
            parts.append(ahead.tilt - series.filled(readings.tilt)[:, None])
        if horizon == 0 and rings.gauges.names:
            others = series.filled(np.hstack([readings.head, readings.tail, readings.gap_before, readings.stroke]))
            parts += [series.at(others, origins + 1), series.at(others, origins + 1) - others]
        return np.column_stack([part.reshape(len(rings), -1) for part in parts]), levels

    def learner_method(self, learner_fn: LearnerFn, lags: int = 0) -> learn.Method:
        """A learner on changes, with the twin's inputs; with `lags`, those of so many last rings as a sequence."""

        @cache
        def cases(drive: int, horizon: int) -> _Cases:
            rings = self.drives[drive]
            inputs, levels = self.cases(rings, horizon)
            if lags:
                inputs = series.at(inputs, np.arange(len(inputs))[:, None] + np.arange(1 - lags, 1)[None])
            steps = max(horizon, 1)
            return _Cases(inputs, levels, changes=1e3 * rings.log.table(rings.targets)[steps:] - levels[:-steps])

        def fit(known: int) -> Callable:
            def predict(rows: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
                earlier = [cases(drive, horizon) for drive in range(len(self.drives) - 1)]
                inputs, levels, changes = cases(-1, horizon)
                usable = known - max(horizon, 1)
                x = np.concatenate([*(drive.inputs[: len(drive.changes)] for drive in earlier), inputs[:usable]])
                y = np.concatenate([*(drive.changes for drive in earlier), changes[:usable]])
                return self.rings.as_logged(self.rings.targets, levels[origins] + learner_fn(x, y)(inputs[origins]))

            return predict

        return learn.Method(fit)

    def predictions(
        self,
        methods: learn.Methods,
        others: Mapping[str, Callable[[], learn.Method]],
        progress: learn.ProgressFn | None,
    ) -> pd.DataFrame:
        """`Evaluation.predictions` of the `methods`: of `TWINS`, of the job's `others`, or the user's own."""
        log = self.rings.log
        known = (*TWINS, *others)
        chosen = {
            name: self.twin_method(name) if name in TWINS else others[name]()
            for name in learn.choose_methods(methods, known, {})
        }
        chosen |= learn.own_methods(methods, lambda count: log.select(slice(count)), known)
        measured = log.logged(self.rings.targets)
        return learn.walk_forward(
            measured, chosen, origins=self.origins, start=self.first, min_rows=MIN_RINGS, progress=progress
        )
