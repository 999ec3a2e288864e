"""Reports on anomalies: the charts of what was judged, then the events."""

from typing import Any

import numpy as np
import pandas as pd

from tbmjax.anomaly import SIGNATURE, Detection
from tbmjax.report.charts import COLOURS, RED, Chart
from tbmjax.report.page import Part, Table, part_of
from tbmjax.text import say

_MOST_SIGNALS = 7
_MOST_BARS = 12


@part_of.register
def detection(result: Detection) -> Part:
    if result.signals is not None:
        method = say(
            "Each signal is compared with its cycle and with the other signals, as the training rows show them, over "
            "one row and over short windows."
        )
        return Part(say("Anomalies"), method, [*_signal_charts(result, result.signals), *_tables(result)])
    method = say("The energy per advance is set against what networks that were trained on normal rings expect.")
    if "window" in result.rings:
        method = say(
            "Each load is set against what the settings and the ground lead one to expect. Its rise is over the most "
            "unusual of the last 1 to 60 rings, and the score is that rise over how far this drive usually wanders. "
            "Heating is in °C at twice the torque; thrust and slowing are per unit of its rise; chatter is the "
            "torque's, and pace is the rise per ring, both as logarithms. Rings left run until the load has doubled."
        )
    return Part(say("Anomalies"), method, [*_ring_charts(result), *_tables(result)])


def _with_blanks(rings: pd.DataFrame) -> pd.DataFrame:
    """With an empty row wherever rings are missing, so that no line is drawn across them."""
    rings = rings.reset_index(drop=True)
    steps = rings.ring.diff()
    after_gap = rings[steps > max(steps.median(), 1)]
    blanks = pd.DataFrame({"ring": after_gap.ring.to_numpy() - 1}, after_gap.index - 0.5)
    return pd.concat([rings, blanks]).sort_index()


def _score_chart(table: pd.DataFrame, place: str, spans: np.ndarray) -> Chart:
    chart = Chart(say("Score and threshold"), place, "score").spans(spans, "event")
    chart.line(table[place], table.score, "score")
    return chart.line(table[place], table.threshold, "threshold", RED, dash="dash")


def _ring_charts(result: Detection) -> list[Chart]:
    rings = _with_blanks(result.rings)
    spans = result.events[["start_ring", "end_ring"]].to_numpy()
    if "window" in rings:
        judged = Chart(say("Rise above what was expected"), "ring", "%")
        for colour, (name, rise) in zip(COLOURS, rings.filter(like="rise_").items(), strict=False):
            judged.line(rings.ring, 100 * rise, str(name).removeprefix("rise_"), colour)
    else:
        judged = Chart(say("Energy by ring"), "ring", ("energy", "MJ/m")).line(rings.ring, rings.energy, "measured")
    return [judged.spans(spans, "event"), _score_chart(rings, "ring", spans), *_cause_charts(result.events)]


def _cause_charts(events: pd.DataFrame) -> list[Chart]:
    """The latest events' probabilities, or under the paper's method their distances."""
    latest = events[-_MOST_BARS:]
    charts = {
        "probability_": Chart(say("Probability of each cause"), "", "start_ring"),
        "distance_": Chart(
            say("Distance to each scenario"), say("standard deviations; nearer is likelier"), "start_ring"
        ),
    }
    for prefix, chart in charts.items():
        for index, name in enumerate(name for name in latest if name.startswith(prefix)):
            colour = COLOURS[index % len(COLOURS)]
            chart.bars(latest.start_ring.astype(str), latest[name], name.removeprefix(prefix), colour)
    return [chart for chart in charts.values() if chart.traces]


def _signal_charts(result: Detection, signals: pd.DataFrame) -> list[Chart]:
    events = result.events
    spans = events[["start_row", "end_row"] if "start_row" in events else ["start_ring", "end_ring"]].to_numpy()
    alarmed = set(events.get("signal", ()))
    shown = sorted(signals, key=lambda name: name not in alarmed)[:_MOST_SIGNALS]
    charts = [Chart(name, "row").spans(spans, "event").line(signals.index, signals[name], "") for name in shown]
    return [*charts, _score_chart(result.scores, "row", spans)]


def _summary(result: Detection) -> Table:
    counts: dict[str, Any] = {say("Rings judged"): len(result.rings)} if len(result.rings) else {}
    counts[say("Rows judged")] = result.rows_judged
    counts[say("In alarm")] = f"{result.share_in_alarm:.1%}"
    counts[say("Events")] = len(result.events)
    return Table(say("Summary"), pd.DataFrame([counts]))


def _tables(result: Detection) -> list[Table]:
    events = result.events
    if "peak_rise" in events:
        events = events.assign(peak_rise=events.peak_rise.map("{:+.0%}".format))
    evidence = list(events.filter(items=[*SIGNATURE, "tool_change", "boundary"]))
    charted = list(events.filter(regex="^(probability|distance)_"))
    tables = [Table(say("Events"), events.drop(columns=[*evidence, *charted, "sentence"], errors="ignore"))]
    if "sentence" in events:
        tables.insert(0, Table(say("What happened"), events[["sentence"]]))
    if evidence:
        tables.append(Table(say("Evidence"), events[["start_ring", *evidence]], folded=True))
    return [*tables, _summary(result)]
