"""Reports on a jacking drive."""

from dataclasses import replace
from itertools import cycle

import pandas as pd

from tbmjax.jacking import Design, JackingEvaluation, JackingForecast
from tbmjax.report.charts import BLACK, COLOURS, GREY, RED, Chart
from tbmjax.report.evaluations import evaluation_part, forecast_table, scores_table
from tbmjax.report.page import Part, Table, part_of
from tbmjax.text import say

_AXES = ("distance", "m"), ("jacking_force", "kN")


def _end_table(result: JackingForecast) -> Table:
    end = result.outlook.tail(1).round().assign(limit=result.limit_kn)
    if result.chance_over_limit is not None:
        end[say("chance over the limit")] = f"{result.chance_over_limit:.0%}"
    units = dict.fromkeys(("predicted", "lower", "upper", "limit"), "kN") | {"distance": "m"}
    return Table(say("At the end of the outlook"), end, units=units)


@part_of.register
def forecast(result: JackingForecast) -> Part:
    history = result.history
    outlook = result.outlook
    forces = Chart(say("Force against distance"), *_AXES)
    for kind, colour in (("loaded", BLACK), ("unloaded", GREY), ("station", COLOURS[1])):
        if len(part := history[history.kind == kind]):
            forces.line(part.distance, part.force, kind, colour, mode="markers")
    forces.band(outlook.distance, outlook.lower, outlook.upper, say("90% interval")).line(
        outlook.distance, outlook.predicted, "predicted"
    )
    if limit := result.limit_kn:
        forces.limit(limit, "limit")
    known = history.dropna(subset="friction")
    friction = Chart(say("Friction along the drive"), _AXES[0], say("friction (kN/m)")).line(
        known.distance, known.friction, ""
    )
    method = say(
        "The forecast starts from the design, and each reading corrects its face force and friction. It is the force "
        "on the main jacks, with the stations that are at work now and no more."
    )
    items: list[Chart | Table] = [forces, friction, forecast_table(result, "m"), _end_table(result)]
    if result.sections is not None:
        items.append(Table(say("Stations"), result.sections))
    return Part(say("Jacking force forecast"), method, items)


@part_of.register
def evaluation(result: JackingEvaluation) -> Part:
    loaded = result.loaded_scores
    part = evaluation_part(result, result.main_table() if loaded is None else loaded, result.places.distance)
    if loaded is not None:
        return replace(part, items=[scores_table(say("Scores on the loaded readings"), loaded, result), *part.items])
    return part


def _force_chart(title: str, result: Design) -> Chart:
    """With the design's limits drawn in."""
    chart = Chart(title, *_AXES)
    for dash, limit in zip(cycle(("dash", "dot", "dashdot", "longdash")), result.limits.itertuples()):
        chart.limit(limit.capacity_kn, limit.limit, RED if limit.limit == result.governing else GREY, dash=dash)
    return chart


def _design_chart(result: Design) -> Chart:
    """The design force within its band, and what the main jacks and each station carry."""
    forces = result.forces
    chart = _force_chart(say("The design force, without and with stations"), result)
    chart.band(forces.distance, forces.p10, forces.p90, "P10–P90")
    chart.line(forces.distance, forces.p50, "P50", dash="dot")
    chart.line(forces.distance, forces[result.method], say("design force"))
    if result.stations is None or result.sections is None or len(result.stations) == 1:
        return chart
    *stations, main = result.stations.station
    chart.line(result.sections.distance, result.sections[main], main, COLOURS[1])
    for name, colour in zip(stations, cycle(COLOURS[2:])):
        launched = result.sections[result.sections[name] > 0]
        chart.line(launched.distance, launched[name], say("station {number}", number=name), colour, dash="dash")
    launches = result.stations[:-1]
    return chart.line(launches.behind_face_m, launches.peak_kn, say("a station goes in"), BLACK, mode="markers")


@part_of.register
def design(result: Design) -> Part:
    methods = _force_chart(say("Force against distance, by method"), result)
    for name, colour in zip(result.applicable_methods.method, cycle(COLOURS)):
        methods.line(result.forces.distance, result.forces[name], name, colour)
    top = result.sensitivity[:8]
    sensitivity = Chart(say("The inputs that matter most"), say("% of the peak force for 1% of the input"))
    items: list[Chart | Table] = [
        _design_chart(result),
        methods,
        Table(say("Limits"), result.limits),
        Table(say("Stations"), pd.DataFrame(result.stations)),
        Table(say("Methods"), result.applicable_methods),
        Table((say("The peak force"), "kN"), pd.DataFrame([result.peak_percentiles_kn])),
        sensitivity.bars(top.input, top.elasticity),
    ]
    for part, steps in result.steps.groupby("method", sort=False):
        title = say("Steps: {part}", part=part)
        compared = part != result.method and part in set(result.methods.method)
        items.append(Table(title, steps.drop(columns="method"), folded=compared))
    method = say(
        "Each method gives a face force F₀ and a friction f for each metre of ground; the steps show them at "
        "{distance:.0f} m, where the friction is highest. The force follows from dF/dx = r·f + μκF along the string. "
        "The stations' formulas are for a straight drive in one soil, and their values follow the ground and curves.",
        distance=result.steps_at_m,
    )
    return Part(say("Jacking design"), method, [*items, Table(say("Coefficients"), result.coefficients, folded=True)])
