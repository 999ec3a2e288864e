"""Ask every job that a log can serve, and gather the answers in one `RingSheet`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from tbmjax import jacking, site
from tbmjax.anomaly import Detection, RingDetector, ring_numbers
from tbmjax.clearance import ClearanceAdvice, ClearanceForecast, ClearanceModel
from tbmjax.errors import InputError
from tbmjax.jacking import JackingEvaluation
from tbmjax.posture import PostureModel
from tbmjax.results import about
from tbmjax.sheet.results import RingSheet, ShieldAdvice
from tbmjax.shield import Refitter
from tbmjax.shield.wording import ring_words
from tbmjax.site import Training
from tbmjax.text import Message, say
from tbmjax.twin import ResumingWalk, rises

_RECORD_HORIZON = 10.0  # m ahead, at which a jacking drive's forecasts are compared with what happened
_RECORD_ROWS = 20  # the latest, which are compared

Answer = TypeVar("Answer")


def jobs_of(log: site.Log) -> set[str]:
    """The jobs whose columns the log has. A faulty column counts, so that its job says what is wrong with it."""
    has_loads = log.offers("power") or all(map(log.offers, ("torque", "rpm")))
    has_force = log.offers("distance") and log.offers("jacking_force")
    served = {
        "posture": any(map(log.offers, site.DEVIATIONS)) and bool(log.family("jack_pressure")),
        "clearance": bool(log.family("gap")),
        "jacking": has_force,
        "anomaly": has_loads and log.offers("speed"),
    }
    return {job for job, has_columns in served.items() if has_columns}


class _Refusals:
    """The warnings of the jobs that would not answer. A cause that stops several is given once."""

    def __init__(self) -> None:
        self.by_cause: dict[str, str] = {}

    def attempt(self, subject: str, answer_fn: Callable[[], Answer]) -> Answer | None:
        """What `answer_fn` gives; or None if it refuses, and then its cause is kept under the `subject`."""
        try:
            return answer_fn()
        except InputError as error:
            self.by_cause.setdefault(str(error), say("{subject}: {cause}", subject=subject, cause=error.args[0]))
            return None


class SheetMaker:
    """Makes the sheets of one drive. It keeps their twins, which then take in only a log's new rings."""

    def __init__(self) -> None:
        self._posture = Refitter(PostureModel)
        self._clearance = Refitter(ClearanceModel)
        self._load_walk = ResumingWalk(rises.walk_through)

    def make(self, log: site.Log, advice: ShieldAdvice | None = None) -> RingSheet:
        """As the function `make`."""
        jobs = jobs_of(log)
        if not jobs:
            raise InputError(
                say("{file} has the columns of no job. `tbmjax inspect` shows what each one needs.", file=log.name)
            )
        refusals = _Refusals()
        sheet = RingSheet(**about(log))
        if jobs & {"posture", "clearance"}:
            sheet = self._with_shield(sheet, log, advice, refusals)
        if "jacking" in jobs:
            forecast = refusals.attempt(say("No forecast of the force"), lambda: jacking.predict(log))
            sheet = replace(sheet, jacking=forecast, jacking_record=_jacking_record(log) if forecast else None)
        if "anomaly" in jobs:
            detector = RingDetector(Training({}, 0, log.project.simulated))
            detection = refusals.attempt(
                say("Events are not watched"), lambda: detector.open_events(log, self._load_walk)
            )
            if detection and log.next_ring is None:
                detection = _without_ring_numbers(detection, last_ring=int(ring_numbers(log)[-1]))
            sheet = replace(sheet, detection=detection)
        return _with_sentences(sheet, list(refusals.by_cause.values()))

    def _with_shield(
        self, sheet: RingSheet, log: site.Log, advice: ShieldAdvice | None, refusals: _Refusals
    ) -> RingSheet:
        """The fullest advice that the log allows: key and pressures, else the pressures, else only a forecast."""
        jobs = jobs_of(log)
        rings = refusals.attempt(say("No advice"), lambda: site.by_ring(log))
        if rings is None:
            return sheet
        if advice is None and "clearance" in jobs and log.offers("key_position") and log.may_set("key_position"):
            advice = refusals.attempt(say("No key is advised"), lambda: self._clearance.fit(rings).advise(rings))
        if advice is None and "posture" in jobs:
            advice = refusals.attempt(say("No pressures are advised"), lambda: self._posture.fit(rings).advise(rings))
        posture = None
        if advice is None and "posture" in jobs:
            posture = refusals.attempt(say("No forecast"), lambda: self._posture.fit(rings).predict(rings))
        gaps = None
        if "clearance" in jobs:
            gaps = refusals.attempt(say("No forecast of the gaps"), lambda: self._gaps(rings, advice))
        return replace(sheet, advice=advice, posture=posture, gaps=gaps)

    def _gaps(self, rings: site.Log, advice: ShieldAdvice | None) -> ClearanceForecast:
        if isinstance(advice, ClearanceAdvice):
            return advice.forecast
        return self._clearance.fit(rings).predict(rings, settings=advice.planned_settings if advice else None)


def make(log: site.Log, advice: ShieldAdvice | None = None) -> RingSheet:
    """The ring sheet after the log's last row. A job that refuses becomes a warning, and the others still answer.

    Args:
        log: A shield's or a jacking drive's.
        advice: Advice on this log to build the sheet around. By default it is that of `clearance.advise` where the log
            has keys and gaps, and else that of `posture.advise`.

    Raises:
        InputError: If the log has the columns of no job.
    """
    return SheetMaker().make(log, advice)


def _jacking_record(log: site.Log) -> JackingEvaluation | None:
    """None while the drive is too short to have had a forecast."""
    with suppress(InputError):
        start = int(log.data.index[max(len(log) - _RECORD_ROWS, len(log) // 2)])
        return jacking.evaluate(log, horizons=[_RECORD_HORIZON], start=start)
    return None


def _without_ring_numbers(detection: Detection, last_ring: int) -> Detection:
    """The detector counts the rings of a log without numbers from 1. The sheet names them from its `last_ring` back."""

    def renamed(value: Any) -> Any:
        if not isinstance(value, Message):
            return value
        if value.template == "ring {number}":
            return ring_words(None, value.values["number"] - last_ring)
        return say(value.template, **{name: renamed(one) for name, one in value.values.items()})

    sentences = pd.Series(map(renamed, detection.events.sentence), detection.events.index, dtype=object)
    return replace(
        detection, events=detection.events.assign(sentence=sentences), warnings=tuple(map(renamed, detection.warnings))
    )


def _load_warnings(detection: Detection) -> list[str]:
    """An open event's own sentence is long and has its place on the sheet, so a short one stands for it here."""
    events = detection.events
    short = [
        say("The loads have been unusual since {start}: see the open events.", start=sentence.values["start"])
        for sentence in events.sentence
    ]
    return short + [warning for warning in detection.warnings if warning not in set(events.sentence)]


def _with_sentences(sheet: RingSheet, refusals: list[str]) -> RingSheet:
    """With the lead's answer, and the warnings and the notes of all its results."""
    forecasts = [result for result in (sheet.advice, sheet.posture, sheet.gaps, sheet.jacking) if result]
    warnings = [*(warning for result in forecasts for warning in result.warnings), *refusals]
    if sheet.detection:
        warnings += _load_warnings(sheet.detection)
    notes = [*(note for result in forecasts for note in result.notes), *sheet.notes]
    return replace(
        sheet,
        answer=sheet.lead.answer if sheet.lead else say("There is no answer for this log yet."),
        warnings=tuple(dict.fromkeys(warnings)),
        notes=tuple(dict.fromkeys(notes)),
    )
