"""A fitted model of a shield: its twin, and what that has learnt. Posture and clearance fit and store the same one."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float

from tbmjax import engine, programs, site
from tbmjax.errors import InputError
from tbmjax.shield.rings import MIN_RINGS, Rings, signals_of
from tbmjax.shield.sensors import Jacks
from tbmjax.shield.warnings import screening_warnings, twin_warnings
from tbmjax.site import store
from tbmjax.site.scene import scenes_of, typical
from tbmjax.twin import Prior
from tbmjax.twin.steering import Reading, State, SteeringTwin, Trace, walk_through


@dataclass(frozen=True)
class ShieldConfig:
    """How a model recognises a log, and how far back its answers look. The numbers are judgements.

    Attributes:
        opening_rings: The first rings, by whose readings a log is known again.
        opening_share: More than this share of those readings must be the same. A few may have been corrected since.
        recent_rings: Over which the crew's step is taken.
        stale_rings: An answer needs a sound reading of what it forecasts among so many last rings.
        traced_rings: No answer looks further back in the twin's trace.
        least_step: What a crew that has hardly steered yet could still do in a ring [bar].
    """

    opening_rings: int = 8
    opening_share: float = 0.6
    recent_rings: int = 600
    stale_rings: int = 3
    traced_rings: int = 1000
    least_step: float = 1.0


CONFIG = ShieldConfig()

WalkFn = Callable[[SteeringTwin, State, Reading], tuple[State, Trace]]

_init = programs.jit(SteeringTwin.init)


def twin_of(rings: Rings, scenes: engine.SceneRange | None = None) -> SteeringTwin:
    """The twin before any ring, with its prior from the engine: for the given `scenes`, or else for the project's."""
    log = rings.log
    if scenes is None:
        jacks = rings.jacks if "tilt" in rings.signals else Jacks([], np.zeros(1), np.ones(1), known=False)
        scenes = scenes_of(log.project, jacks.angles, jacks.shares)
    twin = SteeringTwin.from_engine(typical(scenes), rings.signals, rings.gauges.angles)
    if not np.isfinite(twin.motion.prior.covariance).all():
        raise InputError(f"{log.name}: no shield has these dimensions. Check [machine], [ring] and [ground].")
    return twin


def start_of(twin: SteeringTwin, earlier: Sequence[Rings]) -> State:
    """The state before a drive's first ring, after learning from the `earlier` drives."""
    state = _init(twin)
    for rings in earlier:
        learnt, _ = walk_through(twin, state, rings.readings)
        state = _init(twin, learnt)
    return state


def rings_of(logs: site.Log | Sequence[site.Log], job: str, at_least: int) -> list[Rings]:
    """Each log's rings.

    Raises:
        InputError: If one has fewer than `at_least`, or they differ in their instruments.
    """
    drives = [Rings.of(log, signals_of(log, job), at_least) for log in site.as_logs(logs)]
    if len({(rings.signals, tuple(rings.gauges.names)) for rings in drives}) > 1:
        raise InputError("The logs differ in their gauges, strokes or keys. Fit on logs of one layout.")
    return drives


def crew_step_of(tilt: Float[np.ndarray, "rings axes"], rings: int = CONFIG.recent_rings) -> float:
    """The mean size of the changes of a `tilt` [bar] over its last `rings`."""
    steps = np.abs(np.diff(tilt, axis=0))
    steps = steps[np.isfinite(steps).all(1)][-rings:]
    return max(float(steps.mean()) if len(steps) else 0.0, CONFIG.least_step)


def _opening(rings: Rings) -> np.ndarray:
    return np.nan_to_num(rings.log.table(rings.targets)[: CONFIG.opening_rings])


class Situation(NamedTuple):
    """A log's `rings`, the twin's `state` after them, its latest `trace`, the crew's step [bar], and `warnings`."""

    rings: Rings
    state: State
    trace: Trace
    crew_step: float
    warnings: list[str]


@dataclass(frozen=True)
class ShieldModel:
    """Every answer first runs the twin through the log that it is asked about, so a model needs no refitting.

    Attributes:
        twin: With its prior.
        before, after: Its state before the first ring of the last log that it was fitted on, and after that log.
        opening: That log's first readings. A log that opens alike is run from `before`, so no ring counts twice.
        rings: How many rings it had.
        crew_step: The mean size of the crew's recent changes of tilt [bar], which advice keeps to.
        training: What it was fitted on.
        walk_fn: What takes the twin through a log. A `ResumingWalk` does so without repeating itself.
    """

    twin: SteeringTwin
    before: State
    after: State
    opening: np.ndarray
    rings: int
    crew_step: float
    training: site.Training
    walk_fn: WalkFn = field(default=walk_through, repr=False)

    job: ClassVar[str]

    @classmethod
    def fit(cls, logs: site.Log | Sequence[site.Log], scenes: engine.SceneRange | None = None) -> Self:
        """Fit on `logs`, the last being the drive in hand, with the prior of `scenes` or else of its project."""
        drives = rings_of(logs, cls.job, MIN_RINGS)
        *earlier, rings = drives
        twin = twin_of(rings, scenes)
        return cls.of_twin(twin, start_of(twin, earlier), drives)

    @classmethod
    def of_twin(cls, twin: SteeringTwin, before: State, drives: list[Rings], walk_fn: WalkFn = walk_through) -> Self:
        """The model of a `twin` whose state is `before` at the start of the last of the `drives`."""
        rings = drives[-1]
        rings.log.require(rings.targets, within=len(rings))
        after, _ = walk_fn(twin, before, rings.readings)
        read = [name for name in rings.quantities if np.isfinite(rings.log[name]).any()]
        training = site.Training.of([drive.log for drive in drives], read)
        return cls(
            twin=twin,
            before=before,
            after=after,
            opening=_opening(rings),
            rings=len(rings),
            crew_step=crew_step_of(rings.readings.tilt),
            training=training,
            walk_fn=walk_fn,
        )

    def situation(self, log: site.Log, at: int | None = None) -> Situation:
        """Run the twin through the `log`, or through its rings up to `at`.

        Raises:
            InputError: If the log has another layout than the model's, or no recent sound reading of the targets.
        """
        log = site.up_to_ring(site.as_logs(log)[-1], at)
        rings = Rings.of(log, self.twin.signals)
        rings.log.require(rings.targets, within=CONFIG.stale_rings)
        warnings = [*screening_warnings(log, rings), *self.training.check(rings.log)]
        same_drive = self._opens_alike(rings)
        start = self.before if same_drive else _init(self.twin, self.after)
        state, trace = self.walk_fn(self.twin, start, rings.readings)
        trace = jax.tree.map(lambda values: values[-CONFIG.traced_rings :], trace)

        # Rings after those of the fit may have been steered by advice, which is not to set its own measure.
        crew_step = self.crew_step
        if len(rings) >= MIN_RINGS and not (same_drive and len(rings) >= self.rings):
            crew_step = crew_step_of(rings.readings.tilt)
        return Situation(rings, state, trace, crew_step, [*twin_warnings(self.twin, rings, state, trace), *warnings])

    def _opens_alike(self, rings: Rings) -> bool:
        """Whether most of the first readings are those of the fit."""
        opening = _opening(rings)
        if len(opening) > len(self.opening):
            return False
        return bool(np.isclose(opening, self.opening[: len(opening)]).mean() > CONFIG.opening_share)

    def save(self, path: str | Path) -> None:
        """Store the model in one file.

        Raises:
            InputError: If `path` holds anything but an earlier model of this job.
        """
        facts: dict[str, Any] = {"signals": self.twin.signals, "rings": self.rings, "crew_step": self.crew_step}
        facts["training"] = asdict(self.training)
        arrays = store.nested(
            prior=self.twin.motion.prior._asdict(), before=_named(self.before), after=_named(self.after)
        )
        arrays |= {"opening": self.opening, "gauge_angles": np.arctan2(*np.asarray(self.twin.normals, float).T)}
        store.write_stored(path, store.Stored(self.job, facts, arrays))

    @classmethod
    def restore(cls, stored: store.Stored) -> Self:
        """The model that `save` wrote, or one of format 1 with what it held as the twin's prior."""
        training = site.Training(**stored.facts["training"])
        if stored.format == 1:
            from tbmjax.shield.migration import twin_from_format_1

            twin, crew_step = twin_from_format_1(stored, training)
            return cls(
                twin=twin,
                before=_init(twin),
                after=_init(twin),
                opening=np.zeros((0, 0)),
                rings=0,
                crew_step=max(crew_step, CONFIG.least_step),
                training=training,
            )
        belief = Prior(**{name: _floats(array) for name, array in stored.under("prior").items()})
        twin = SteeringTwin.of(belief, tuple(stored.facts["signals"]), stored.arrays["gauge_angles"])
        layout = eqx.filter_eval_shape(twin.init)
        return cls(
            twin=twin,
            before=_filled(layout, stored.under("before")),
            after=_filled(layout, stored.under("after")),
            opening=stored.arrays["opening"],
            rings=stored.facts["rings"],
            crew_step=stored.facts["crew_step"],
            training=training,
        )


def _floats(array: np.ndarray) -> Any:
    return jax.device_put(array.astype(float))


def _name(path: tuple) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _named(state: State) -> dict[str, Any]:
    """A state's arrays by their stored names."""
    return {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(state)}


def _filled(layout: State, arrays: dict[str, np.ndarray]) -> State:
    """The inverse of `_named`, for a state with this `layout`."""
    return jax.tree.map_with_path(lambda path, _: _floats(arrays[_name(path)]), layout)
