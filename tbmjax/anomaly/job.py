"""`fit` and `detect`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tbmjax import site
from tbmjax.anomaly import paper
from tbmjax.anomaly.detector import Detector, checked_rate
from tbmjax.anomaly.results import Detection
from tbmjax.errors import InputError

if TYPE_CHECKING:
    from tbmjax.anomaly.ring_detector import RingDetector
    from tbmjax.anomaly.signal_detector import SignalDetector

PAPER_METHODS = ("paper", "paper_detector", "paper_fixed", "paper_vae", "paper_ae", "paper_torque", "paper_thrust")
METHODS = ("tbmjax", *PAPER_METHODS)
_RANGED = ("speed", "rpm", "thrust", "power")  # whose range is stored, to notice a log of another machine


def _headers(signals: str | Sequence[str]) -> list[str]:
    return [signals] if isinstance(signals, str) else list(dict.fromkeys(signals))


# The detectors are imported where they are used, since only that of rings needs JAX and only that of signals SciPy.
def _ring_detector(training: site.Training) -> "RingDetector":
    from tbmjax.anomaly.ring_detector import RingDetector

    return RingDetector(training)


def _signal_detector(log: site.Log, headers: list[str]) -> "SignalDetector":
    from tbmjax.anomaly.signal_detector import SignalDetector

    return SignalDetector.trained(log, headers)


def _with_rate(detector: Any, false_events: float | None) -> Any:
    return detector if false_events is None else replace(detector, false_events=checked_rate(false_events))


def fit(
    logs: site.Log | Sequence[site.Log],
    *,
    signals: str | Sequence[str] = (),
    events: Any = None,
    false_events: float | None = None,
    seed: int = 0,
) -> Detector:
    """A detector that has seen the logs, to carry on as rows arrive.

    Args:
        logs: One log, or several in the order of driving.
        signals: Headers to watch instead of the loads. The first log is then taken as normal.
        events: Labelled events of the last log, to be recognised when they recur: a table or a file with start_ring,
            end_ring and scenario.
        false_events: How many events in 100 rings, or in 1,000 rows of signals, a log without faults is to have;
            by default 0.8.
        seed: Unused, since nothing is drawn at random.

    Raises:
        InputError: A log lacks a column that is needed, or an event cannot be placed in the last log.
    """
    logs = site.as_logs(logs)
    if signals and events is not None:
        raise InputError("Labelled events describe the loads, so they cannot be used with signals. Leave one out.")
    detector: Any
    if signals:
        detector = _signal_detector(logs[0], _headers(signals))
    else:
        digging = [log.select(log.advancing) for log in logs]
        ranged = [name for name in _RANGED if name in logs[-1] and digging[-1].data[name].notna().any()]
        detector = _ring_detector(site.Training.of(digging, ranged))
    detector = _with_rate(detector, false_events)
    for log in logs[:-1]:
        detector = detector.update(log)
    if events is not None:
        detector = detector.with_events(logs[-1], events)
    return detector.update(logs[-1])


def _check_choices(model: Detector | None, method: str, headers: list[str], false_events: float | None) -> None:
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    if method != "tbmjax" and false_events is not None:
        raise InputError("The paper's methods set their own threshold. Leave out the false events.")
    if model is not None and (method != "tbmjax" or (headers and set(headers) != set(model.signals))):
        raise InputError(
            f"The stored detector has its own method, and watches {list(model.signals) or 'the loads'}. Leave those "
            "options out."
        )


def detect(
    log: site.Log,
    model: Detector | None = None,
    *,
    signals: str | Sequence[str] = (),
    train_rows: int | None = None,
    false_events: float | None = None,
    method: str = "tbmjax",
    seed: int = 0,
    progress: Any = None,
) -> Detection:
    """Find events: in the loads ring by ring, or in any columns row by row.

    Args:
        log: The rows to judge, at any rate.
        model: A detector from `fit`, to carry on from.
        signals: Headers to watch instead of the loads.
        train_rows: The first rows, which are taken as normal and not judged. By default 12 rings, or for signals a
            quarter of the rows.
        false_events: As in `fit`; by default the model's.
        method: One of `METHODS`.
        seed: For the paper's networks.
        progress: Called with a label, the rings done and their total while those train.

    Raises:
        InputError: The log lacks a column that is needed or has too few rows, or the options contradict each other.
    """
    log = site.as_logs(log)[-1]
    headers = _headers(signals)
    _check_choices(model, method, headers, false_events)
    if headers:
        log = log.with_others(headers)
    if headers and train_rows is None and model is None:
        from tbmjax.twin.signals import CONFIG as SIGNAL_CONFIG

        train_rows = max(len(log) // 4, SIGNAL_CONFIG.least_rows)
        if train_rows >= len(log):
            raise InputError(
                f"{log.name} has {len(log)} rows: too few. The first {train_rows} only show what is normal."
            )
    if train_rows is not None and not 0 <= train_rows < len(log):
        raise InputError(
            f"{log.name} has {len(log)} rows, so {train_rows} training rows leave none to judge. Give fewer."
        )
    if method in PAPER_METHODS:
        return paper.detect(log, method, headers, train_rows, seed, progress)
    if model is None and headers:
        model = _signal_detector(log.select(slice(train_rows)), headers)
    elif model is None:
        model = _ring_detector(site.Training({}, 0, log.project.simulated))
    return _with_rate(model, false_events).detect(log, train_rows)
