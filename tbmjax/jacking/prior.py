"""The design as the live forecast's prior, for a project that may give little or nothing."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from tbmjax import site
from tbmjax.jacking.designing import DEFAULT_METHOD, Calculator
from tbmjax.jacking.designing.inputs import CELL
from tbmjax.jacking.designing.steps import value_of
from tbmjax.site import SoilSpec
from tbmjax.text import say
from tbmjax.twin.jacking import Stretch


@dataclass(frozen=True)
class Assumed:
    """What stands in for data that a project lacks: a drive in the midst of the measured ones.

    Attributes:
        diameter_m, cover_m: Of the pipe.
        wall, bore: Over the diameter.
        spread: Is added to that of the friction's logarithm, for an assumed diameter and again for assumed ground.
    """

    diameter_m: float = 2.0
    cover_m: float = 7.0
    wall: float = 0.1
    bore: float = 1.02
    spread: float = 0.4


ASSUMED = Assumed()


@dataclass(frozen=True)
class Prior:
    """The default design's median along a drive, with no stoppage.

    Attributes:
        distance: Of the face [m].
        face_force, drag: At each distance [kN]. The drag holds what the curves add.
        spread: Of the friction's logarithm.
        notes: What was assumed.
        warnings: About the project's chainages.
    """

    distance: Float[np.ndarray, " places"]
    face_force: Float[np.ndarray, " places"]
    drag: Float[np.ndarray, " places"]
    spread: float
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, project: site.Project, length: float) -> "Prior":
        """For at least the first `length` [m] of a project's drive."""
        completed, notes = _completed(project)
        calculator = Calculator.of(completed, length + CELL)
        steps = calculator.steps(DEFAULT_METHOD, percentile=50.0)
        pushed = calculator.push(steps, hours=0.0)
        face = np.asarray(pushed.face_force)
        at_shaft = float(value_of(steps, "s")[0])
        spread = np.sqrt(at_shaft**2 + len(notes) * ASSUMED.spread**2)
        drag = np.asarray(pushed.jacking_force) - face
        return cls(calculator.distance, face, drag, spread, tuple(notes), site.shaft_of(project).warnings)

    def drag_at(self, distance: Float[np.ndarray, "*places"] | float) -> Float[np.ndarray, "*places"]:
        """The design's drag [kN] with the face at `distance` [m]."""
        return np.asarray(np.interp(distance, self.distance, self.drag))

    def stretch(self, start: Float[np.ndarray, " stretches"], end: Float[np.ndarray, " stretches"]) -> Stretch:
        """What the design expects between two distances [m] of the face. An `end` behind the start is the start."""
        end = np.maximum(start, end)
        face_start, face_end = (np.interp(place, self.distance, self.face_force) for place in (start, end))
        return Stretch(end - start, self.drag_at(end) - self.drag_at(start), face_end - face_start)


def _completed(project: site.Project) -> tuple[site.Project, list[str]]:
    """The project with all that a design needs, and a note on each assumption that matters."""
    notes = []
    diameter = project.pipe.outer_diameter_m or ASSUMED.diameter_m
    if project.pipe.outer_diameter_m is None:
        notes.append(say("The project gives no pipe diameter, so the friction starts from that of a 2 m pipe."))
    ground = project.ground
    if not (ground.file or ground.boreholes or ground.soils):
        notes.append(say("The project gives no ground, so the friction starts from that of sand."))
        ground = ground.model_copy(update={"soils": {"sand": SoilSpec()}})
    pipe = {"outer_diameter_m": diameter, "wall_m": project.pipe.wall_m or ASSUMED.wall * diameter}
    drive = {
        "bore_diameter_m": project.jacking.bore_diameter_m or ASSUMED.bore * diameter,
        "cover_m": project.jacking.cover_m or ASSUMED.cover_m,
    }
    sections = {
        "pipe": project.pipe.model_copy(update=pipe),
        "jacking": project.jacking.model_copy(update=drive),
        "ground": ground,
    }
    return project.model_copy(update=sections), notes
