"""The anomaly paper's study: its detector beside other networks, thresholds and signals, event by event."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Bool

from tbmjax import anomaly, simulate, site
from tbmjax.anomaly import Detection, paper
from tbmjax.studies import printed
from tbmjax.studies.results import Claims, Exhibit, Plot, Trial, figure, table
from tbmjax.studies.scoring import ProgressFn, Setting, higher, indexed, silent, stated
from tbmjax.text import say

TITLE = say("Anomalies, from the energy per advance")
MARGIN = 10  # rings on either side of an event that count with it; the paper's events lie 9 and 17 rings apart
DETECTOR = "DT_VAE-LSTM"
FUSED = "AD_SI"
DEFAULT = "tbmjax"
ALGORITHMS = {"VAE": "paper_vae", "AE-LSTM": "paper_ae", "VAE-LSTM": "paper_fixed", DETECTOR: "paper_detector"}
SIGNALS = {f"{DETECTOR} (torque)": "paper_torque", f"{DETECTOR} (thrust)": "paper_thrust"}


@dataclass(frozen=True)
class Budget:
    """The simulated drive's `rings`, and how many `seeds` run by default. The method itself is always whole."""

    rings: int
    seeds: int


# The paper watches 490 of its 616 rings. The shortest simulated drive with an event has 185.
BUDGETS = {"tiny": Budget(185, 1), "quick": Budget(490, 2), "full": Budget(616, 20)}


def _scores(true: Bool[np.ndarray, " rings"], alarm: Bool[np.ndarray, " rings"]) -> dict[str, float]:
    hits = np.sum(true & alarm)
    return {
        "precision": hits / max(alarm.sum(), 1),
        "recall": hits / max(true.sum(), 1),
        "f1": 2 * hits / max(true.sum() + alarm.sum(), 1),
    }


def _spans(rings: pd.DataFrame, events: pd.DataFrame, margin: int = 0) -> Bool[np.ndarray, "events rings"]:
    """Whether a ring lies within `margin` rings of an event."""
    numbers = rings.ring.to_numpy()[None]
    first = events[["start_ring"]].to_numpy() - margin
    last = events[["end_ring"]].to_numpy() + margin
    return (numbers >= first) & (numbers <= last)


def _by_kind(events: pd.DataFrame) -> pd.MultiIndex:
    """Each event's scenario, and which one of that kind it is. Seeds are pooled by this, and paired with the paper."""
    number = events.groupby("scenario", dropna=False).cumcount() + 1
    return pd.MultiIndex.from_arrays([events.scenario, number], names=["scenario", "event"])


def window_scores(rings: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """The paper's score: precision, recall and F1 of each event, blind to any alarm outside that event's window.

    Args:
        rings: A detection's, with `ring` and `alarm`.
        events: The true ones, in order, with start_ring, end_ring and scenario.

    Returns:
        A row for each event, by its scenario and its number among those. A window reaches `MARGIN` rings to either
        side, and leaves out the rings of any other event.
    """
    alarm = rings.alarm.to_numpy() > 0
    spans = _spans(rings, events)
    windows = _spans(rings, events, MARGIN) & (spans | ~spans.any(0))
    rows = [_scores(span[window], alarm[window]) for span, window in zip(spans, windows, strict=True)]
    return pd.DataFrame(rows, _by_kind(events), ["precision", "recall", "f1"])


def drive_scores(rings: pd.DataFrame, events: pd.DataFrame) -> dict[str, float]:
    """The stricter score: precision, recall and F1 over every ring that was judged."""
    return _scores(np.asarray(_spans(rings, events).any(0)), rings.alarm.to_numpy() > 0)


def detections(
    log: site.Log, methods: Mapping[str, str], seed: int, progress_fn: ProgressFn = silent
) -> dict[str, Detection]:
    """Run some of the paper's detectors on a log, then both stages together, and the default method.

    Args:
        log: A stream.
        methods: Of `ALGORITHMS` and `SIGNALS`. The `DETECTOR` must be one, since `FUSED` builds on it.
        seed: For the networks.
        progress_fn: Called with each model's name and the share that is done.

    Returns:
        Each detection by its name, with those of `FUSED` and `DEFAULT` last.

    Raises:
        InputError: The log lacks a signal, or is too short to train on.
    """
    samples = anomaly.energy_per_advance(log)
    judged = {}
    for done, (name, method) in enumerate(methods.items()):

        def report(label: str, ring: int, rings: int, name: str = name, done: int = done) -> None:
            progress_fn(name, (done + ring / rings) / len(methods))

        judged[name] = paper.first_stage(log, samples, method, None, seed, report)
    found = {name: paper.second_stage(log, rings, samples, fused=False) for name, rings in judged.items()}
    found[FUSED] = paper.second_stage(log, judged[DETECTOR], samples, fused=True)
    found[DEFAULT] = anomaly.detect(log)
    return found


def _named(truth: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """Each true event beside the sections that overlap it, named by the longest of them."""
    rows = []
    for event in truth.itertuples():
        sections = found[(found.start_ring <= event.end_ring) & (found.end_ring >= event.start_ring)]
        longest = sections.assign(length=sections.end_ring - sections.start_ring).sort_values("length").scenario
        rows.append((sections.start_ring.min(), sections.end_ring.max(), longest.iloc[-1] if len(longest) else ""))
    alarms = pd.DataFrame(rows, truth.index, ["first_alarm", "last_alarm", "named"])
    return truth[["start_ring", "end_ring"]].join(alarms).set_axis(_by_kind(truth))


def _errors(number: int, title: str, found: dict[str, pd.DataFrame], names: Iterable[str]) -> Exhibit:
    parts = [found[name].eval("ratio = score / threshold").assign(model=name) for name in names if name in found]
    rows = pd.concat(parts, ignore_index=True)[["model", "ring", "score", "threshold", "ratio"]]
    return figure(number, title, rows, Plot("lines", "ring", "ratio", "model", logarithmic=True))


def _energy(found: dict[str, pd.DataFrame], truth: pd.DataFrame | None) -> Exhibit:
    rings = found[FUSED]
    parts = {"energy": rings, "alarm": rings.assign(energy=rings.energy.where(rings.alarm > 0))}
    if truth is not None:
        lowest = np.where(_spans(rings, truth).any(0), rings.energy.min(), np.nan)
        parts["true event"] = rings.assign(energy=lowest)
    rows = pd.concat(parts, names=["series", None]).reset_index(level=0)[["series", "ring", "energy"]]
    title = say("Energy per advance, alarms and true events")
    return figure(5, title, rows.reset_index(drop=True), Plot("lines", "ring", "energy", "series"))


def _claims(scores: pd.DataFrame, named: pd.DataFrame) -> Claims:
    mean = scores.groupby("model").mean()
    f1 = mean.f1
    claims = {
        say("The VAE-LSTM beats the VAE and the AE-LSTM."): higher(f1[DETECTOR], f1[["VAE", "AE-LSTM"]]),
        say("The dynamic threshold beats a fixed one."): higher(f1[DETECTOR], f1["VAE-LSTM"]),
    }
    if signals := [name for name in SIGNALS if name in f1]:
        claims[say("Energy is a better signal than torque or thrust.")] = higher(f1[DETECTOR], f1[signals])
    reached = mean.recall[FUSED] >= 0.9 and f1[FUSED] >= 0.8
    return claims | {
        say("Both stages together beat the detector alone."): higher(f1[FUSED], f1[DETECTOR]),
        say("Both stages reach a recall of 0.9 and an F1 of 0.8."): stated(reached),
        say("Every event is named rightly."): stated((named.named == named.index.get_level_values("scenario")).all()),
    }


def _of_models(scores: pd.DataFrame, *models: str) -> pd.DataFrame:
    """Some models' scores. An event of the paper's that this drive lacks gets empty rows, to show what it prints."""
    events = scores.index.droplevel("model").union(printed.ANOMALY_EVENTS.index).unique()
    ran = scores.index.unique("model")
    rows = [(*event, model) for event in events for model in models if model in ran]
    return scores.reindex(pd.MultiIndex.from_tuples(rows, names=scores.index.names))


def trial(setting: Setting) -> Trial:
    """The study on the last of the user's logs, or on a simulated EPB drive. Its scores need the true events."""
    if setting.logs:
        log = setting.logs[-1]
        truth = setting.events
    else:
        drive = simulate.shield(setting.seed, "epb", BUDGETS[setting.budget].rings)
        log = drive.log("stream.csv")
        truth = drive.logs["events.csv"]
    signals = {name: method for name, method in SIGNALS.items() if method.removeprefix("paper_") in log}
    detected = detections(log, ALGORITHMS | signals, setting.seed, setting.progress_fn)
    found = {name: detection.rings for name, detection in detected.items()}
    events = detected[FUSED].events
    warnings = tuple(log.doubts(paper.QUANTITIES))
    by_algorithm = _errors(7, say("Error over threshold, by algorithm"), found, ALGORITHMS)
    by_signal = _errors(8, say("Error over threshold, by signal"), found, [*SIGNALS, DETECTOR])
    if truth is None:
        unscored = say("Without the true events nothing can be scored. Give them with --events.")
        listed = Exhibit("table-1", say("Events"), events[["start_ring", "end_ring", "scenario"]])
        exhibits = [_energy(found, None), listed, by_algorithm, by_signal]
        return Trial(exhibits, {}, log.title, log.project.simulated, (unscored, *warnings))

    windows = {name: window_scores(rings, truth) for name, rings in found.items()}
    scores = pd.concat(windows, names=["model"]).reorder_levels(["scenario", "event", "model"])
    named = _named(truth, events)
    strict = indexed({name: drive_scores(rings, truth) for name, rings in found.items()}, "model")
    strict.insert(0, "f1_in_windows", scores.f1.groupby("model").mean())

    algorithms = _of_models(scores, *ALGORITHMS)
    by_signals = _of_models(scores, *SIGNALS, DETECTOR)
    both_stages = _of_models(scores, DETECTOR, FUSED, DEFAULT)
    values = printed.ANOMALY_SCORES
    exhibits = [
        _energy(found, truth),
        table(1, say("True and detected events"), named, printed.ANOMALY_EVENTS),
        by_algorithm,
        table(3, say("Algorithms, in each event's window"), algorithms, values),
        by_signal,
        table(4, say("Signals, in each event's window"), by_signals, values),
        figure("9-11", say("Both stages together"), both_stages, None, pd.concat([values, printed.ANOMALY_FUSION])),
        Exhibit("whole-drive", say("Not in the paper: scores over the whole drive"), strict),
    ]
    note = say(
        "An event's window has {margin} rings on either side. Each event stands beside the paper's of the same kind; "
        "the paper has two changes of ground, a mud cake, and no cutter wear.",
        margin=MARGIN,
    )
    return Trial(exhibits, _claims(scores, named), log.title, log.project.simulated, warnings, (note,))
