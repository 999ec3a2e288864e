"""The anomaly paper's second stage: name a section by its correlations, and fuse that with the detector's alarms."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from tbmjax.anomaly.paper.library import Library
from tbmjax.anomaly.results import EVENT_COLUMNS, UNKNOWN, runs

CHANNELS = ("energy", "torque", "rpm", "thrust", "speed", "face_pressure")
NORMAL = "normal"  # the library's name for rings without an event


@dataclass(frozen=True)
class FusionConfig:
    """What the paper leaves open about its sections.

    Attributes:
        recent_rings: Whose correlations tell whether a scenario still goes on: as many as make one of the library's
            examples.
        usual_rings: Before an event, from whose median energy its rise is measured.
    """

    recent_rings: int = 3
    usual_rings: int = 20


CONFIG = FusionConfig()


def signatures(samples: pd.DataFrame) -> pd.DataFrame:
    """Eq 6: each ring's Pearson correlations of the `CHANNELS`.

    Args:
        samples: A log's `energy_per_advance`.

    Returns:
        A row for each ring and a column for each pair, such as "energy~torque". It is NaN where a channel is absent
        or constant.
    """
    channels = samples.reindex(columns=list(CHANNELS))
    centred = channels - channels.groupby(samples.ring).transform("mean")
    size = np.sqrt((centred**2).groupby(samples.ring).transform("sum"))
    unit = centred / size.where(size > 1e-12)
    products = {f"{first}~{second}": unit[first] * unit[second] for first, second in combinations(CHANNELS, 2)}
    return pd.DataFrame(products).groupby(samples.ring).sum(min_count=1)


def fuse(
    detected: Bool[np.ndarray, " rings"], correlations: Float[np.ndarray, "rings pairs"], library: Library
) -> Bool[np.ndarray, " rings"]:
    """The final alarms, in which the scenario mends the detector's errors of both kinds (the paper's section 4.3.3).

    Only the detector opens a section. Its alarm is dropped while the section so far matches normal rings best. Once
    the section has a known scenario, it stays in alarm after the detector falls silent, for as long as the recent
    rings match that scenario. No ring's alarm depends on a later ring.

    Args:
        detected: Whether each ring's error passes its threshold.
        correlations: Each ring's `signatures`.
        library: The known scenarios.
    """
    alarm = np.zeros(len(detected), bool)
    start = None  # of the open section
    scenario = UNKNOWN
    for ring, passes in enumerate(detected):
        if passes:
            start = ring if start is None else start
            scenario, _ = library.match(correlations[start : ring + 1].mean(0))
            alarm[ring] = scenario != NORMAL
            continue
        if start is not None and scenario not in {NORMAL, UNKNOWN}:
            recent = correlations[max(start, ring + 1 - CONFIG.recent_rings) : ring + 1]
            alarm[ring] = library.match(recent.mean(0))[0] == scenario
        if not alarm[ring]:
            start = None
    return alarm


def events_of(
    rings: pd.DataFrame,
    alarm: Bool[np.ndarray, " rings"],
    correlations: Float[np.ndarray, "rings pairs"],
    library: Library,
) -> pd.DataFrame:
    """Eq 7: each run of rings in `alarm`, named by the scenario that its `correlations` match in the `library`.

    Args:
        rings: With each one's `ring` number and `energy`.
        alarm, correlations, library: As in `fuse`.

    Returns:
        The `EVENT_COLUMNS`, the energy's `peak_rise` as a share, and the distance to each scenario.
    """
    events = []
    for first, last in runs(alarm):
        scenario, distances = library.match(correlations[first : last + 1].mean(0))
        section = rings.iloc[first : last + 1]
        usual_energy = rings.energy.iloc[max(first - CONFIG.usual_rings, 0) : first].median()
        event = {
            "start_ring": int(section.ring.iloc[0]),
            "end_ring": int(section.ring.iloc[-1]),
            "scenario": UNKNOWN if scenario == NORMAL else scenario,
            "peak_rise": section.energy.max() / usual_energy - 1,
        }
        events.append(event | {f"distance_{name}": distance for name, distance in distances.items()})
    return pd.DataFrame(events) if events else pd.DataFrame(columns=EVENT_COLUMNS)
