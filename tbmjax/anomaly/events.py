"""From the verdicts on rings to events, each with its evidence, its causes and a sentence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tbmjax.anomaly.causes import Classifier
from tbmjax.anomaly.evidence import Observer, onset_of
from tbmjax.anomaly.results import EVENT_COLUMNS, SIGNATURE, UNKNOWN, event_table, time_text
from tbmjax.errors import InputError
from tbmjax.site import read_table
from tbmjax.text import listed, say
from tbmjax.twin.excavation import LOADS


@dataclass(frozen=True)
class EventConfig:
    """How alarms are told as events. The numbers are judgements, not fitted figures.

    Attributes:
        lull_rings: So many rings under the threshold do not end an event, since one fault's score wavers about it.
        least_normal_rings: Before a labelled event, whose signature is a change against them.
        inspection_rise: The share by which wear has raised a load when the tools are due.
        wear_factor: By which wear may yet quicken, or slow. It sets the range of the rings that are left.
    """

    lull_rings: int = 2
    least_normal_rings: int = 5
    inspection_rise: float = 1.0
    wear_factor: float = 2.0


CONFIG = EventConfig()
_COLUMNS = [*EVENT_COLUMNS, "ongoing", "onset_ring", "began", "load", "peak_rise", "peak_score", "sentence"]
_CHECKS = {
    "cutter_wear": say("Check the cutters at the next stop."),
    "mud_cake": say("Check the cutterhead's openings, its flushing and the conditioning of the spoil."),
    "ground_change": say("Check the spoil against the boreholes."),
}


def spans(judged: pd.DataFrame) -> list[tuple[int, int]]:
    """The first and the last position of each event.

    A lull does not end one if it lasts a ring or two, or if the same rise goes on after it. Nor does a ring without a
    reading. A hole or a tool change does.
    """
    scored = np.flatnonzero(judged.score.notna())
    stretches = judged.clean_slate.cumsum().to_numpy()[scored]
    onsets = np.arange(len(judged)) - judged.window.to_numpy()
    found = []
    for places in np.split(scored, np.flatnonzero(np.diff(stretches)) + 1):
        alarms = np.flatnonzero(judged.alarm.to_numpy()[places])
        long_lull = np.diff(alarms) > CONFIG.lull_rings + 1
        new_onset = np.diff(onsets[places[alarms]]) != 0
        events = np.split(places[alarms], np.flatnonzero(long_lull & new_onset) + 1)
        found += [(event[0], event[-1]) for event in events if len(event)]
    return found


def _peak(values: pd.Series, first: int, last: int) -> int:
    """The position of the highest of the `values` from the position `first` to `last`."""
    return first + int(np.nanargmax(values.to_numpy()[first : last + 1]))


def _leading_load(ring: pd.Series) -> str:
    """The load that rose most. The energy rises with the others, so it leads only if slowing makes most of its rise."""
    rises = pd.Series({name: ring[f"rise_{name}"] for name in LOADS})
    rises["energy"] /= 2
    return str(rises.idxmax())


def _cause_text(scenario: str, remaining: pd.Series) -> str:
    """What the event looks like, and what to check."""
    if remaining.idxmax() == UNKNOWN and (len(remaining) == 1 or remaining[UNKNOWN] >= Classifier().sure):
        return say("It is like no known cause. Check the spoil, the sensors and the shift's notes.")
    causes = [say("{cause} ({chance:.0%})", cause=name, chance=chance) for name, chance in remaining.items()]
    if scenario == UNKNOWN:
        return say(
            "The cause is not certain: {causes}. Check the spoil, the cutterhead's temperature and the tools.",
            causes=listed(causes),
        )
    check = _CHECKS.get(scenario, say("Check what was found when this happened before."))
    return say("It looks like {cause}. {check}", cause=causes[0], check=check)


def _sentence(event: dict[str, Any], ring: pd.Series, remaining: pd.Series) -> str:
    """For an `event`, and the `ring` at which its leading load was highest."""
    start = say("ring {number}", number=event["onset_ring"])
    if event["began"]:
        start = say("{ring} ({time})", ring=start, time=event["began"])
    others = [name for name in LOADS if name != event["load"] and ring[f"rise_{name}"] > ring[f"wander_{name}"]]
    rises = [
        say("{load} by {rise:.0%}", load=name, rise=np.expm1(ring[f"rise_{name}"])) for name in (event["load"], *others)
    ]
    cause = _cause_text(event["scenario"], remaining)
    if event["load"] == "energy":
        cause = say(
            "Most of it comes from a lower speed: ask whether the operator chose that, and check the speed's sensor. "
            "{cause}",
            cause=cause,
        )
    return say(
        "A rise began at {start}, and by {ring} had passed what was expected: {rises}. "
        "Over such a stretch this drive's {load} usually moves by {wander:.0%}. {cause}",
        start=start,
        ring=say("ring {number}", number=int(ring.ring)),
        rises=listed(rises),
        load=event["load"],
        wander=np.expm1(ring[f"wander_{event['load']}"]),
        cause=cause,
    )


def _rings_left(rise: float, rings: int) -> dict[str, float]:
    """A range for the rings until the tools are due, where a load has gained the share `rise` in so many `rings`."""
    left = max(CONFIG.inspection_rise - rise, 0.0) * rings / rise
    return {
        "rings_left_low": np.floor(left / CONFIG.wear_factor),
        "rings_left_high": np.ceil(left * CONFIG.wear_factor),
    }


def _event(judged: pd.DataFrame, first: int, last: int, own: pd.DataFrame) -> dict[str, Any]:
    classifier = Classifier()
    peak = _peak(judged.score, first, last)
    evidence = Observer().evidence(judged, peak, last)
    probabilities = classifier.probabilities(evidence, own)

    load = _leading_load(judged.iloc[peak])
    highest = _peak(judged[f"rise_{load}"], first, last)
    ring = judged.iloc[highest]
    onset = judged.iloc[min(onset_of(judged, highest), first)]
    event = {
        "start_ring": int(judged.ring.iloc[first]),
        "end_ring": int(judged.ring.iloc[last]),
        "scenario": classifier.name(probabilities),
        "ongoing": judged.score.last_valid_index() == judged.index[last],
        "onset_ring": int(onset.ring),
        "began": time_text(onset.began),
        "load": load,
        "peak_rise": np.expm1(ring[f"rise_{load}"]),
        "peak_score": judged.score.iloc[peak],
    }
    event["sentence"] = _sentence(event, ring, classifier.remaining(probabilities))
    event |= {f"probability_{name}": chance for name, chance in probabilities.sort_index().items()}
    event |= dict(zip(SIGNATURE, evidence.signature, strict=True))
    event |= {"tool_change": evidence.tool_change, "boundary": evidence.boundary}
    if event["scenario"] == "cutter_wear":
        event |= _rings_left(event["peak_rise"], ring.window)
    return event


def events_of(judged: pd.DataFrame, own: pd.DataFrame, since: int = 0) -> pd.DataFrame:
    """The table of events, as in `Detection.events`.

    Args:
        judged: The rings, from `readings.judge`.
        own: A site's examples, from `examples_of`.
        since: Events that ended before this position are left out.
    """
    events = [_event(judged, first, last, own) for first, last in spans(judged) if last >= since]
    return event_table(events, _COLUMNS)


def examples_of(judged: pd.DataFrame, labelled: Any, name: str) -> pd.DataFrame:
    """The scenario and the signature of each labelled event, at its peak and at some stages of it.

    Args:
        judged: The rings, from `readings.judge`.
        labelled: A table or a file with start_ring, end_ring and scenario.
        name: The log's name, for a message.

    Raises:
        InputError: An event has no scenario, no ring in the log, or too few rings before it.
    """
    examples = []
    for event in read_table(labelled, None, EVENT_COLUMNS, []).itertuples():
        within = judged.ring.between(event.start_ring, event.end_ring) & judged.score.notna()
        in_alarm = within & (judged.alarm > 0)
        places = np.flatnonzero(in_alarm if in_alarm.any() else within)
        if not event.scenario or not len(places) or places[0] < CONFIG.least_normal_rings:
            raise InputError(
                f"The event in row {event.Index} needs a scenario, and rings of {name} with five normal ones before "
                "them."
            )
        stages = {_peak(judged.score, places[0], places[-1]), places[len(places) // 2], places[-1]}
        examples += [(event.scenario, *Observer().signature(judged, place)) for place in sorted(stages)]
    return pd.DataFrame(examples, columns=["scenario", *SIGNATURE])
