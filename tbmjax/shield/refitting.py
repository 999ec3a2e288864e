"""A model that follows a growing log: it answers as a new fit would, but takes in only the newest rings."""

from typing import Generic, TypeVar

from tbmjax import site
from tbmjax.shield.model import CONFIG as MODEL_CONFIG
from tbmjax.shield.model import ShieldModel, rings_of, start_of, twin_of
from tbmjax.shield.rings import MIN_RINGS
from tbmjax.twin import ResumingWalk
from tbmjax.twin.steering import walk_through

Model = TypeVar("Model", bound=ShieldModel)


class Refitter(Generic[Model]):
    """Fits a `kind` of model on one drive's log, again and again as that grows."""

    def __init__(self, kind: type[Model]) -> None:
        self._kind = kind
        self._layout: tuple = ()
        self._model: Model | None = None

    def fit(self, log: site.Log) -> Model:
        """A model that answers about this `log` as `kind.fit(log)` does, and raises what that would."""
        drives = rings_of(log, self._kind.job, MIN_RINGS)
        rings = drives[-1]
        layout = (log.project, rings.signals, rings.quantities)
        if self._model is None or layout != self._layout:
            twin = twin_of(rings)
            walk_fn = ResumingWalk(walk_through, MODEL_CONFIG.traced_rings)
            self._model = self._kind.of_twin(twin, start_of(twin, []), drives, walk_fn)
        else:
            self._model = self._kind.of_twin(self._model.twin, self._model.before, drives, self._model.walk_fn)
        self._layout = layout
        return self._model
