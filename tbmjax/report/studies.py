"""Reports on what uses several jobs: sweeps, the validation and simulated drives."""

from itertools import cycle

import pandas as pd

from tbmjax.report.charts import COLOURS, Chart
from tbmjax.report.page import Part, Table, part_of
from tbmjax.results import Sweep, Validation
from tbmjax.simulate import Simulation
from tbmjax.text import say


@part_of.register
def sweep(result: Sweep) -> Part:
    table = result.results
    chart = Chart(
        say("Error against learning rate"),
        "learning_rate",
        ("mae", "mm"),
        layout={"xaxis": {"type": "log", "tickformat": ".2~g"}},
    )
    for (name, members), colour in zip(table.groupby("log"), cycle(COLOURS)):
        chart.line(members.learning_rate, members.mae, name, colour, mode="markers")
        chart.limit(members.last_value_mae.iloc[0], "last_value", colour)
    method = say(
        "Each network trains on the first 80% of its drive and is scored on the rest. The best of many is chosen on "
        "those same rows, so its score is optimistic."
    )
    ranking = Table(
        say("Members, the best first"), table.sort_values("mae"), units={"mae": "mm", "last_value_mae": "mm"}
    )
    return Part(say("Sweep"), method, [chart, ranking])


@part_of.register
def validation(result: Validation) -> Part:
    method = say(
        "Each equation is compared with an independent calculation and with finite differences, in both precisions. "
        "The engines are checked for balance and convergence."
    )
    tables = [
        Table(say("Real and simulated drives"), result.statistics),
        Table(say("Measured jacking drives, each left out in turn"), result.cases),
        Table(say("Checks"), result.worst_checks),
    ]
    return Part(say("Validation"), method, tables)


def _log_charts(name: str, log: pd.DataFrame, place: str) -> list[Chart]:
    """A simulated log's deviations, gaps and forces against its column `place`."""
    groups = {
        (say("right or high +, left or low −"), "mm"): log.filter(regex="^(head|tail)_"),
        (say("gap"), "mm"): log.filter(regex=r"^gap_\d"),
        (say("force"), "kN"): log.filter(items=["thrust", "jacking_force"]),
    }
    charts = []
    for y_label, columns in groups.items():
        chart = Chart(name, place if place == "ring" else (place, "m"), y_label)
        for column, colour in zip(columns, cycle(COLOURS)):
            chart.line(log[place], columns[column], column, colour)
        if chart.traces:
            charts.append(chart)
    return charts


@part_of.register
def simulation(result: Simulation) -> Part:
    files = pd.DataFrame({"name": list(result.logs), "rows": [len(log) for log in result.logs.values()]})
    items: list[Chart | Table] = [Table(say("Summary"), files)]
    for name, log in result.logs.items():
        place = next((column for column in ("distance", "chainage", "ring") if column in log), None)
        is_stream = "time" in log and place != "distance"
        if place is None:
            items.append(Table(name, log))
        elif not is_stream:
            items += _log_charts(name, log, place)
    method = say(
        "The engine drives through ground that differs from the project file, and the logs add sensor noise, spikes "
        "and drift."
    )
    return Part(say("Simulated drive"), method, items)
