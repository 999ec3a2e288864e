"""The design of a drive before it starts: its force by every method, its limits and its stations."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tbmjax import site
from tbmjax.errors import InputError
from tbmjax.jacking.designing import inputs, worksheet
from tbmjax.jacking.designing.calculator import Calculator
from tbmjax.jacking.designing.capacity import Capacity
from tbmjax.jacking.designing.default import DEFAULT_METHOD
from tbmjax.jacking.designing.methods import METHODS
from tbmjax.jacking.designing.stations import Layout, place_stations
from tbmjax.jacking.designing.steps import FACE_FORCE, FRICTION, GIVEN, Step, value_of
from tbmjax.jacking.results import Design
from tbmjax.site import SOIL_KINDS
from tbmjax.text import say


@dataclass(frozen=True)
class DesignConfig:
    """When a design warns, and how it finds the inputs that matter.

    Attributes:
        unlikeness: From here on the band is noticeably wider than among the measured drives.
        joint_angle_deg: The usual limit on the angle between two pipes.
        least_granular_deg: No sand, gravel or rock has a smaller friction angle.
        least_elasticity: An input that moves the peak by less, in % for 1%, is not listed.
        change: The share by which an input is moved each way. Differences need no program compiled for a gradient.
    """

    unlikeness: float = 0.4
    joint_angle_deg: float = 0.5
    least_granular_deg: float = 15.0
    least_elasticity: float = 1e-3
    change: float = 0.01


CONFIG = DesignConfig()
_PERCENTILES = {"p10": 10.0, "p50": 50.0, "p90": 90.0}


def design(project: str | Path | dict | site.Project, *, method: str = DEFAULT_METHOD, seed: int = 0) -> Design:
    """Design a jacking drive.

    Args:
        project: A project file, or the same as a dictionary, with [pipe], [jacking] and [ground].
        method: What the design force and the stations follow: "tbmjax", which is the friction of measured drives at
            `jacking.design_percentile`, or a published method's name.
        seed: Every job takes one. A design draws nothing at random.

    Returns:
        The force [kN], the limits, the stations and every step of the calculation.

    Raises:
        InputError: The project lacks something, or the method is unknown or was not made for its ground.
    """
    project = site.read_project(project)
    needed = ("jacking.length_m", "pipe.outer_diameter_m", "pipe.wall_m", "jacking.bore_diameter_m")
    length = inputs.required(project, *needed)[0]
    calculator = Calculator.of(project, length)
    steps = {name: calculator.steps(name) for name in _applicable(calculator, method)}
    pushes = {name: calculator.push(one) for name, one in steps.items()}
    forces = _forces_table(calculator, {name: pushed.jacking_force for name, pushed in pushes.items()})
    peaks = forces.drop(columns="distance").max()
    if not np.isfinite(pushes[method].jacking_force).all():
        raise InputError("The force is beyond any number. Check the curves' radii and the units in the project file.")

    capacity = Capacity.of(project, calculator.given, length)
    parts = {say("input"): worksheet.input_steps(calculator), **steps}
    parts[say("design")] = worksheet.force_steps(calculator, steps[method], pushes[method])
    layout = None
    if capacity.least is not None:
        layout = place_stations(
            lambda places: np.asarray(calculator.push(steps[method], places).sections),
            project,
            calculator.given,
            length,
            capacity.least,
        )
        parts[say("limits")] = _limit_steps(project, capacity)
        parts[say("stations")] = layout.steps() if layout else []
    cell = int(np.argmax(value_of(steps[method], FRICTION)[calculator.driven]))
    limits = pd.DataFrame({"limit": list(capacity.limits), "capacity_kn": list(capacity.limits.values())})
    return Design(
        name=project.name,
        simulated=project.simulated,
        answer=_answer(project, method, peaks, capacity, layout),
        warnings=(
            *_force_warnings(project, method, peaks, capacity, layout),
            *_ground_warnings(calculator, steps[DEFAULT_METHOD]),
        ),
        notes=(
            *_direction_notes(project, length),
            say(
                "This is a comparison of methods, and claims compliance with no code. Coefficients marked unconfirmed "
                "are yours to check."
            ),
        ),
        method=method,
        percentile=project.jacking.design_percentile if method == DEFAULT_METHOD else None,
        peak_kn=float(peaks[method]),
        peak_percentiles_kn={name: float(peaks[name]) for name in _PERCENTILES},
        governing=capacity.governing,
        limit_kn=capacity.least,
        steps_at_m=min(float(calculator.cells.distance[cell]), length),
        methods=_methods_table(calculator, steps, peaks),
        forces=forces,
        sensitivity=_sensitivity(calculator, method, peaks[method]),
        steps=worksheet.table_of(parts, cell),
        limits=limits.assign(utilisation=peaks[method] / limits.capacity_kn),
        coefficients=worksheet.coefficients_table(calculator),
        ground=_ground_table(calculator, steps[method]),
        stations=layout.table() if layout else None,
        sections=_sections_table(calculator, layout) if layout else None,
    )


def _applicable(calculator: Calculator, chosen: str) -> list[str]:
    """The methods that were made for all of the drive's ground. The `chosen` one must be among them."""
    if chosen != DEFAULT_METHOD and chosen not in METHODS:
        raise InputError(f"There is no method {chosen!r}. Choose from: {', '.join([DEFAULT_METHOD, *METHODS])}.")
    holds = {name: method.scope.holds(calculator.cells)[calculator.driven] for name, method in METHODS.items()}
    names = [DEFAULT_METHOD, *(name for name in METHODS if holds[name].all())]
    if chosen not in names:
        raise InputError(
            f"The method {chosen} is for {METHODS[chosen].scope.words}, which this drive is not at "
            f"{inputs.CELL * np.argmin(holds[chosen]):g} m. Choose from: {', '.join(names)}."
        )
    return names


def _forces_table(calculator: Calculator, by_method: dict) -> pd.DataFrame:
    columns = {"distance": calculator.distance}
    columns |= {name: by_method.get(name, np.nan) for name in (DEFAULT_METHOD, *METHODS)}
    for name, percentile in _PERCENTILES.items():
        columns[name] = np.asarray(calculator.push(calculator.steps(DEFAULT_METHOD, percentile)).jacking_force)
    return pd.DataFrame(columns).drop_duplicates("distance")


def _sections_table(calculator: Calculator, layout: Layout) -> pd.DataFrame:
    table = pd.DataFrame(layout.loads, columns=list(layout.table().station))
    table.insert(0, "distance", calculator.distance)
    return table.drop_duplicates("distance")


def _ground_table(calculator: Calculator, steps: list[Step]) -> pd.DataFrame:
    columns = {
        "distance": calculator.cells.distance,
        "face_force_kn": value_of(steps, FACE_FORCE),
        "friction_kn_per_m": value_of(steps, FRICTION),
        "curvature": calculator.cells.curvature,
    }
    return pd.DataFrame(columns, dtype=float)[calculator.driven]


def _methods_table(calculator: Calculator, steps: dict[str, list[Step]], peaks: pd.Series) -> pd.DataFrame:
    scopes = {DEFAULT_METHOD: say("any ground")} | {name: method.scope.words for name, method in METHODS.items()}
    perimeter = np.pi * calculator.cells.diameter[0]
    rows = []
    for name, scope in scopes.items():
        friction = np.mean(value_of(steps[name], FRICTION)[calculator.driven]) / perimeter if name in steps else np.nan
        rows.append((name, peaks[name], friction, scope))
    return pd.DataFrame(rows, columns=["method", "peak_kn", "mean_friction_kpa", "made_for"])


def _limit_steps(project: site.Project, capacity: Capacity) -> list[Step]:
    symbols = [step.symbol for step in capacity.steps if step.name in capacity.limits]
    steps = [*capacity.steps, Step("R", say("least limit"), f"min({', '.join(symbols)})", "kN", capacity.least)]
    if "R_p" not in symbols:
        steps.append(Step("l", say("length of one pipe"), GIVEN, "m", project.pipe.length_m))
    return steps


def _sensitivity(calculator: Calculator, method: str, peak: float) -> pd.DataFrame:
    """The % by which the peak rises for 1% of each input."""

    def peak_with(name: str, factor: float) -> float:
        scaled = {name: getattr(calculator.cells, name) * factor}
        if name == "diameter":  # The overcut stays as it is.
            scaled["bore"] = calculator.cells.bore + scaled[name] - calculator.cells.diameter
        changed = replace(calculator, cells=replace(calculator.cells, **scaled))
        return float(np.max(changed.push(changed.steps(method)).jacking_force))

    names = [spec.name for spec in fields(calculator.cells) if spec.name not in {*SOIL_KINDS, "dry", "bore"}]
    rises = [peak_with(name, 1 + CONFIG.change) - peak_with(name, 1 - CONFIG.change) for name in names]
    table = pd.DataFrame({"input": names, "elasticity": np.array(rises) / (2 * CONFIG.change * peak)})
    table = table[table.elasticity.abs() > CONFIG.least_elasticity]
    return table.sort_values("elasticity", key=np.abs, ascending=False, ignore_index=True)


def _answer(project: site.Project, method: str, peaks: pd.Series, capacity: Capacity, layout: Layout | None) -> str:
    force = say("By the method {method} the force peaks at {peak:,.0f} kN", method=method, peak=peaks[method])
    if method == DEFAULT_METHOD:
        force = say(
            "Design for {peak:,.0f} kN, the P{percentile:g} of the peak force (the median is {median:,.0f} kN)",
            peak=peaks[method],
            percentile=project.jacking.design_percentile,
            median=peaks["p50"],
        )
    if capacity.least is None:
        return say("{force}; the project gives no capacity to set against it.", force=force)
    figures = {"force": force, "limit": capacity.least, "governing": capacity.governing}
    if layout is None:
        return say("{force}. The limit is {limit:,.0f} kN ({governing}), and no stations can carry it.", **figures)
    return say(
        "{force}. The limit is {limit:,.0f} kN ({governing}); intermediate stations needed: {count}.",
        count=len(layout.places),
        **figures,
    )


def _force_warnings(
    project: site.Project, method: str, peaks: pd.Series, capacity: Capacity, layout: Layout | None
) -> list[str]:
    warnings = []
    if capacity.least is not None and layout is None:
        warnings.append(say("No stations of this capacity can carry the force. Raise the limit, or shorten the drive."))
    elif layout and layout.places:
        warnings.append(say("Without its stations the drive would pass the limit."))
    for name in METHODS:
        if METHODS[name].is_code and peaks[name] > peaks[method]:
            warnings.append(
                say(
                    "The code's method {method} asks for more: {peak:,.0f} kN. Where that code binds, design by it.",
                    method=name,
                    peak=peaks[name],
                )
            )
    if peaks[DEFAULT_METHOD] > peaks[method]:
        warnings.append(
            say(
                "Measured drives ask for more than this method: {peak:,.0f} kN at P{percentile:g}.",
                peak=peaks[DEFAULT_METHOD],
                percentile=project.jacking.design_percentile,
            )
        )
    if capacity.joint_angle_deg > CONFIG.joint_angle_deg:
        warnings.append(
            say(
                "The joints turn by {angle:.2f}°, where {usual:g}° is the usual limit. Use shorter pipes.",
                angle=capacity.joint_angle_deg,
                usual=CONFIG.joint_angle_deg,
            )
        )
    return warnings


def _direction_notes(project: site.Project, length: float) -> list[str]:
    """Within a long survey nothing shows which way a drive runs, so the design says which way it took."""
    if not site.surveyed_spans(project):
        return []
    start = site.shaft_of(project).chainage
    return [
        say("The drive is taken to run from chainage {start:,.0f} up to {end:,.0f} m.", start=start, end=start + length)
    ]


def _ground_warnings(calculator: Calculator, default_steps: list[Step]) -> list[str]:
    project = calculator.project
    warnings = list(site.shaft_of(project).warnings)
    if axis := site.axis_of(project):
        warnings += axis.warnings
    if len(project.ground.soils) > 1 and site.geology_of(project) is None:
        soil = next(iter(project.ground.soils))
        warnings.append(say("Without boreholes, the whole drive is taken to be in the first soil, {soil}.", soil=soil))
    for name, spec in project.ground.soils.items():
        if spec.kind in {"sand", "gravel", "rock"} and spec.friction_angle_deg < CONFIG.least_granular_deg:
            warnings.append(
                say(
                    "The soil {soil} has the friction angle of a clay, but its kind is not clay. Set its kind.",
                    soil=name,
                )
            )
        if spec.friction_angle_deg == spec.cohesion_kpa == 0:
            warnings.append(
                say("The soil {soil} has no strength. Give its undrained strength as cohesion_kpa.", soil=name)
            )
    unlikeness = value_of(default_steps, "d")
    if unlikeness[calculator.driven].max() > CONFIG.unlikeness:
        warnings.append(
            say(
                "No measured drive is like this one in ground, size, depth and lubrication, so the band is wider and "
                "untested. Add finished drives of your own."
            )
        )
    return warnings
