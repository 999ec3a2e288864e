"""From the table of rings to the sequential test's arrays, and from its verdicts back to a table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tbmjax.anomaly.rings import CONFIG as RING_CONFIG
from tbmjax.anomaly.rings import energy_of
from tbmjax.twin.excavation import CONDITIONS, LOADS, Reading
from tbmjax.twin.rises import Ring, RiseTest, walk_through


@dataclass(frozen=True)
class Breaks:
    """Where a change in a load is no step.

    Attributes:
        hole_rings: More rings than this from one reading to the next are a hole. The ground may be other ground.
        stoppage_hours: A longer time than this from one ring to the next is a stoppage. The ground has closed in.
        times_usual: Either must also be so many times what is usual in the log, which may be sparse or slow.
        memory: The rings from which that is judged.
    """

    hole_rings: float = 4.0
    stoppage_hours: float = 24.0
    times_usual: float = 3.0
    memory: int = 20

    def _long(self, places: pd.Series, least: float) -> pd.Series:
        steps = places.diff().abs()
        usual = steps.rolling(self.memory, min_periods=1).median()
        return (steps > least) & (steps > self.times_usual * usual)

    def holes(self, rings: pd.Series) -> pd.Series:
        """Which of these ring numbers follow a hole."""
        return self._long(rings, self.hole_rings)

    def stoppages(self, began: pd.Series) -> pd.Series:
        """Which rings, that `began` at these times [s], follow a long stoppage."""
        return self._long(began, 3600 * self.stoppage_hours)


def logarithms(table: pd.DataFrame, names: tuple[str, ...]) -> pd.DataFrame:
    """Of some columns of a `ring_table`; NaN for what is not above 0."""
    if "energy" in names:
        table = table.assign(energy=energy_of(table))
    values = table.assign(cohesion=table.cohesion + RING_CONFIG.least_cohesion)[list(names)]
    return values.where(values > 0).apply(np.log)


def rings_of(table: pd.DataFrame, warm_up: int = RING_CONFIG.warm_up) -> Ring:
    """The test's input for a `ring_table`. The first `warm_up` rings with a load are not watched."""
    breaks = Breaks()
    loads = logarithms(table, LOADS)
    read = loads.notna()
    holes = pd.DataFrame({name: breaks.holes(table.ring[read[name]]) for name in LOADS}, table.index).eq(True)
    dug = read.any(axis=1)
    clean_slate = breaks.holes(table.ring[dug]).reindex(table.index, fill_value=False) | (table.tool_change > 0)
    restart = holes.to_numpy() | clean_slate.to_numpy()[:, None]
    conditions = logarithms(table, CONDITIONS).to_numpy()
    stoppage = breaks.stoppages(table.began).to_numpy()
    return Ring(
        reading=Reading(loads.to_numpy(), conditions, restart, stoppage),
        watched=(dug.cumsum() > warm_up).to_numpy(),
        clean_slate=clean_slate.to_numpy(),
    )


def judge(
    table: pd.DataFrame, false_events: float, warm_up: int = RING_CONFIG.warm_up, walk_fn: Callable = walk_through
) -> pd.DataFrame:
    """A `ring_table` with the verdict on each ring, as in `sequential.Verdict`.

    It gains the columns score, threshold, alarm, window and clean_slate, and `rise_` and `wander_` for each load.

    Args:
        table: One row a ring.
        false_events: How many events in 100 rings a drive without faults is to have.
        warm_up: How many of the first rings with a load only show what is normal.
        walk_fn: What takes the test through the rings, such as a `ResumingWalk` of `walk_through`.
    """
    test = RiseTest(false_events=np.array(false_events, float))
    rings = rings_of(table, warm_up)
    _, verdicts = walk_fn(test, test.init(), rings)
    return table.assign(
        score=verdicts.score,
        threshold=verdicts.threshold,
        alarm=(verdicts.score > verdicts.threshold).astype(np.int8),
        window=verdicts.window.astype(int),
        clean_slate=rings.clean_slate,
        **{f"rise_{name}": verdicts.rise[:, place] for place, name in enumerate(LOADS)},
        **{f"wander_{name}": verdicts.wander[:, place] for place, name in enumerate(LOADS)},
    )
