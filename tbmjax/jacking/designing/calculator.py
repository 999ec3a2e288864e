"""A project, ready to be calculated by any method. The design and the live forecast's prior both start here."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float

from tbmjax import engine, site
from tbmjax.jacking.designing import capacity, cases, default, shared_steps, stations
from tbmjax.jacking.designing.inputs import Cells
from tbmjax.jacking.designing.methods import METHODS, StepsFn
from tbmjax.jacking.designing.steps import FACE_FORCE, FRICTION, Coefficient, Step, Values, value_of, values_of
from tbmjax.twin.friction import Experience

_NEVER_LAUNCHED = 1e6  # m behind the face: the place of a station that only keeps an array's shape


def all_coefficients() -> dict[str, Coefficient]:
    """Every coefficient, by its key in `[jacking.coefficients]`."""
    of_methods = {key: value for method in METHODS.values() for key, value in method.coefficients.items()}
    return shared_steps.COEFFICIENTS | of_methods | capacity.COEFFICIENTS | stations.COEFFICIENTS


def _published_steps(cells: Cells, given: Values, functions: tuple[tuple[str, StepsFn], ...]) -> dict[str, list[Step]]:
    return {name: steps_fn(cells, given) for name, steps_fn in functions}


# Compiled by the functions and not by their names, since a notebook may define a method again.
_compiled_steps = jax.jit(_published_steps, static_argnames="functions")


@dataclass(frozen=True)
class Calculator:
    """Works out one drive's steps and forces, by any method.

    Attributes:
        project: What is known of it.
        length: How much of it is calculated [m].
        cells: The pipe and the ground along it.
        given: The coefficients' values.
        experience: What the published drives and the project's own finished ones say.
    """

    project: site.Project
    length: float
    cells: Cells
    given: Values
    experience: Experience

    @classmethod
    def of(cls, project: site.Project, length: float) -> "Calculator":
        """For the first `length` [m] of a `project`'s drive; an `InputError` if it lacks the pipe or the ground."""
        drives = (*cases.published(), *project.jacking.finished_drives)
        given = values_of(all_coefficients(), project)
        return cls(project, length, Cells.of(project, length), given, cases.experience_of(drives))

    @property
    def distance(self) -> Float[np.ndarray, " places"]:
        """Where the force is calculated [m]: the shaft and the cells' middles, held at the drive's end."""
        return np.minimum(np.append(0.0, self.cells.distance), self.length)

    @property
    def driven(self) -> slice:
        """The cells that the drive passes through."""
        return slice(int(np.ceil(self.length / self.cells.length * len(self.cells.cover))))

    def steps(self, method: str, percentile: float | None = None) -> list[Step]:
        """A method's steps. The default's are for a `percentile`, or else for the project's."""
        drive = self.project.jacking
        if method == default.DEFAULT_METHOD:
            percentile = float(percentile or drive.design_percentile)
            found = default.steps(self.cells, self.given, self.experience, percentile, drive.ground_scatter)
        else:
            functions = tuple((name, one.steps_fn) for name, one in METHODS.items())
            found = _compiled_steps(self.cells, self.given, functions)[method]
        return jax.device_get(found)

    def push(self, steps: list[Step], places: Sequence[float] = (), hours: float | None = None) -> engine.Push:
        """The forces at each `distance`.

        Args:
            steps: A method's, which hold F₀ and f.
            places: Of the stations behind the face [m].
            hours: The stoppage before each restart; by default the project's.
        """
        route = engine.Route(
            length=self.cells.length,
            face_force=value_of(steps, FACE_FORCE),
            friction=value_of(steps, FRICTION),
            bend=shared_steps.sliding(self.cells, self.given).value * self.cells.curvature,
            diameter=self.cells.diameter,
            restart_gain=self.given["restart_gain"],
        )
        behind = np.full(stations.MOST_STATIONS + 1, _NEVER_LAUNCHED)
        behind[: len(places)] = places
        stoppage = self.project.jacking.stoppage_h if hours is None else hours
        found = jax.device_get(engine.push(route, self.distance, behind, stoppage))
        sections = found.sections[:, [*range(len(places)), -1]]
        forces = (np.asarray(force, float) for force in (found.jacking_force, found.face_force, sections))
        return engine.Push(self.distance, *forces)  # type: ignore[arg-type]
