"""The anomaly paper's method on a log. Its first stage is in `rolling`, and its second in `fusion`."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from tbmjax import learn, site
from tbmjax.anomaly.paper import fusion
from tbmjax.anomaly.paper.energy import energy_per_advance
from tbmjax.anomaly.paper.library import built_in
from tbmjax.anomaly.paper.networks import WINDOW
from tbmjax.anomaly.paper.rolling import CONFIG as ROLLING_CONFIG
from tbmjax.anomaly.paper.rolling import SPAN, Rolling, watch
from tbmjax.anomaly.results import EVENT_COLUMNS, UNKNOWN, Detection, ring_answer, row_answer, row_scores, runs
from tbmjax.anomaly.rings import energy_of, ring_numbers, ring_starts, ring_table
from tbmjax.errors import InputError
from tbmjax.results import about
from tbmjax.text import say

QUANTITIES = [*fusion.CHANNELS[1:], "power"]  # of a log, that the method reads
_OTHER_SIGNALS = {"paper_torque": "torque", "paper_thrust": "thrust"}  # watched in place of the energy


def _watched(
    signal: pd.Series,
    bounds: Int[np.ndarray, " stretches+1"],
    log: site.Log,
    method: str,
    seed: int,
    progress: learn.ProgressFn | None,
) -> Float[np.ndarray, "stretches 2"]:
    """`watch` on one of a log's signals, once it is smoothed."""
    if not SPAN <= bounds[0] < len(signal):
        raise InputError(
            f"{log.name} gives {len(signal)} samples, {bounds[0]} of them for training. The paper's method trains on "
            f"at least {SPAN}."
        )
    smoothed = signal.ffill().bfill().rolling(ROLLING_CONFIG.smoothing, min_periods=1).mean().to_numpy()
    return watch(smoothed, bounds, Rolling.of(method, seed), method == "paper_fixed", progress)


def _on_signals(
    log: site.Log, method: str, headers: list[str], train_rows: int, seed: int, progress: learn.ProgressFn | None
) -> Detection:
    """Each signal by itself, in stretches of one window; the score is the largest error over its threshold."""
    bounds = np.append(np.arange(train_rows, len(log), WINDOW), len(log))
    ratios = []
    for header in headers:
        error, threshold = _watched(log.others[header], bounds, log, method, seed, progress).T
        ratios.append(error / np.maximum(threshold, 1e-9))
    score = np.repeat(np.max(ratios, 0), np.diff(bounds))
    rows = log.data.index[train_rows:]
    scores = pd.DataFrame({"row": rows, "score": score, "threshold": 1.0, "alarm": (score > 1).astype(int)})
    events = [(rows[first], rows[last], UNKNOWN) for first, last in runs(score > 1)]
    return Detection(
        scores=scores,
        events=pd.DataFrame(events, columns=EVENT_COLUMNS),
        rings=pd.DataFrame(),
        signals=log.others[headers],
        answer=row_answer(scores, len(events)),
        **about(log),
    )


def first_stage(
    log: site.Log,
    samples: pd.DataFrame,
    method: str,
    train_rows: int | None,
    seed: int,
    progress: learn.ProgressFn | None = None,
) -> pd.DataFrame:
    """The detector's verdict on each ring.

    Args:
        samples: The log's `energy_per_advance`.
        log, method, train_rows, seed, progress: As in `anomaly.detect`.

    Returns:
        Each `ring`, its `rows` and `energy` [MJ/m], and its `score` and `threshold`. The last two are NaN in the rings
        that it first trains on.

    Raises:
        InputError: The log lacks the method's signal, or has too few samples to train on.
    """
    channel = _OTHER_SIGNALS.get(method, "energy")
    if channel != "energy":
        log.table([channel])  # which refuses a log without it
    numbers = ring_numbers(log)
    normal = ROLLING_CONFIG.normal_samples
    if train_rows is not None:
        normal = int(np.isin(samples.ring, numbers[:train_rows]).sum())
    starts = ring_starts(samples.ring.to_numpy())
    bounds = np.append(starts[starts >= normal], len(samples))
    found = _watched(samples[channel], bounds, log, method, seed, progress)
    verdicts = pd.DataFrame(found, samples.ring.to_numpy()[bounds[:-1]], ["score", "threshold"]).groupby(level=0).last()
    return ring_table(log, numbers).assign(energy=energy_of)[["ring", "rows", "energy"]].join(verdicts, on="ring")


def second_stage(log: site.Log, rings: pd.DataFrame, samples: pd.DataFrame, fused: bool) -> Detection:
    """Name the events of a first stage.

    Args:
        log: The drive.
        rings: Its `first_stage`.
        samples: Its `energy_per_advance`.
        fused: Whether the scenarios also correct the alarms, as in `fusion.fuse`.

    Returns:
        The alarms and their events.
    """
    correlations = fusion.signatures(samples).reindex(rings.ring).to_numpy()
    alarm = (rings.score > rings.threshold).to_numpy()
    if fused:
        alarm = fusion.fuse(alarm, correlations, built_in())
    events = fusion.events_of(rings, alarm, correlations, built_in())
    rings = rings.assign(alarm=alarm.astype(int))
    judged = rings.dropna(subset="score")
    notes = [say("The built-in scenarios come from simulated drives.")]
    return Detection(
        scores=row_scores(log.data.index.to_numpy(), rings),
        events=events,
        rings=judged,
        answer=ring_answer(events, len(judged)),
        **about(log, warnings=log.doubts(QUANTITIES), notes=notes),
    )


def detect(
    log: site.Log, method: str, headers: list[str], train_rows: int | None, seed: int, progress: learn.ProgressFn | None
) -> Detection:
    """Find events by one of the paper's methods.

    Args:
        log, train_rows, seed, progress: As in `anomaly.detect`.
        method: One of the paper's among `anomaly.METHODS`. Only "paper" fuses the two stages.
        headers: The columns to watch row by row; none for the energy per advance.
    """
    if headers:
        return _on_signals(log, method, headers, train_rows or 0, seed, progress)
    samples = energy_per_advance(log)
    rings = first_stage(log, samples, method, train_rows, seed, progress)
    return second_stage(log, rings, samples, fused=method == "paper")
