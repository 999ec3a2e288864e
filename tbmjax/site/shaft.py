"""Where a jacking drive starts, in the chainage of its boreholes and its design axis."""

from dataclasses import dataclass

from tbmjax.errors import InputError
from tbmjax.site.axis import axis_of
from tbmjax.site.geology import geology_of
from tbmjax.site.project import Project
from tbmjax.text import say

_USUAL_LENGTH = 1000.0  # m, of a drive whose project gives none
_UNSURVEYED = 0.2  # the share of a drive that may lie beyond a survey's ends without a warning


@dataclass(frozen=True)
class Shaft:
    """The launch shaft's `chainage` [m], and `warnings` if it was assumed or a survey misses part of the drive."""

    chainage: float
    warnings: tuple[str, ...]


def surveyed_spans(project: Project) -> dict[str, tuple[float, float]]:
    """The first and the last chainage [m] of each of a `project`'s surveys that changes along the drive."""
    spans = {}
    if project.alignment.file and (axis := axis_of(project)):
        spans[say("the design axis")] = (float(axis.chainage[0]), float(axis.chainage[-1]))
    if (ground := geology_of(project)) and len(ground.chainage) > 1:
        spans[say("the boreholes")] = (float(ground.chainage[0]), float(ground.chainage[-1]))
    return spans


def shaft_of(project: Project) -> Shaft:
    """A `project`'s launch shaft.

    It is at `alignment.start_chainage_m`; else at 0; or, where the surveys are in site chainage, at their start.

    Raises:
        InputError: The boreholes or the axis lie wholly outside the drive.
    """
    spans = surveyed_spans(project)
    length = project.jacking.length_m or _USUAL_LENGTH
    warnings = []
    start = project.alignment.start_chainage_m
    if start is None:
        first, last = next(iter(spans.values()), (0.0, 0.0))
        # An axis begins at the shaft or before it. The first borehole may lie some way along.
        from_zero = first <= 0 < last if project.alignment.file else first < last - first and last >= 0
        start = 0.0 if from_zero else first
        if start:
            warnings.append(
                say(
                    "The shaft is taken to be at the chainage {start:,.1f} m, where the survey begins. If it is not, "
                    "give alignment.start_chainage_m.",
                    start=start,
                )
            )
    for survey, (first, last) in spans.items():
        figures = {"survey": survey, "first": first, "last": last, "start": start, "end": start + length}
        if last < start or first > start + max(length, last - first):
            raise InputError(
                f"The drive runs from chainage {start:,.0f} to {start + length:,.0f} m, but {survey} from {first:,.0f} "
                f"to {last:,.0f} m. Give the shaft's as alignment.start_chainage_m, and use one chainage throughout."
            )
        if project.jacking.length_m and min(last, start + length) - max(first, start) < (1 - _UNSURVEYED) * length:
            warnings.append(
                say(
                    "The drive runs from chainage {start:,.0f} to {end:,.0f} m, but {survey} only from {first:,.0f} to "
                    "{last:,.0f} m. The nearest values stand for the rest.",
                    **figures,
                )
            )
    return Shaft(start, tuple(warnings))
