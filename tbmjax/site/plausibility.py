"""Whole columns whose size makes no sense in their unit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tbmjax.site.log import Log
from tbmjax.site.quantities import DEVIATIONS, Kind, family_of, kind_of, unit_factor
from tbmjax.site.verdicts import Verdict
from tbmjax.text import say


@dataclass(frozen=True)
class PlausibilityConfig:
    """When a whole column is taken to be in another unit than it is read in.

    Attributes:
        sample_rows: Enough for a steady median, whatever the log's length.
        fewest: Readings that show a column's largest values.
        high_percentile: Stands for the largest values, without the spikes.
        least_deviation: No guidance system reads so finely [m], and no shield is steered so well.
        least_jack_pressure: Under an assumed unit, some group must reach this [kPa]. Jacks work up to 35 MPa, so
            pressures that never pass 35 may be in MPa.
        least_gap: Likewise [m]: gaps that never pass 10 may be in cm.
        least_face_pressure: Likewise [kPa]: under a few metres of cover a closed face needs more.
        lever: The range of torque over thrust [m]. A thousandfold error in either one falls outside.
        ring_width: The range of the chainage that a ring takes [m].
        agreement: The factor within which two measures of one thing agree, if their units are right.
        suggested_decades: A unit is suggested if it comes within so many powers of ten of a usual size.
    """

    sample_rows: int = 5_000
    fewest: int = 5
    high_percentile: float = 90.0
    least_deviation: float = 0.3e-3
    least_jack_pressure: float = 3500.0
    least_gap: float = 0.01
    least_face_pressure: float = 50.0
    lever: tuple[float, float] = (1e-3, 10.0)
    ring_width: tuple[float, float] = (0.1, 10.0)
    agreement: float = 5.0
    suggested_decades: float = 1.5


CONFIG = PlausibilityConfig()


def _sample(log: Log) -> pd.DataFrame:
    """Sizes at work, with NaN for zero. Rows after a change of unit are left to the screening."""
    rows = np.flatnonzero(log.advancing) if log.advancing.any() else np.arange(len(log))
    rows = rows[:: len(rows) // CONFIG.sample_rows + 1]
    sizes = {}
    for name in (name for name in log.raw if name in log):
        values = np.abs(log.raw[name].to_numpy()[rows])
        kept = (values > 0) & (log.verdicts[name].to_numpy()[rows] != Verdict.OTHER_UNIT)
        if kept.any():
            sizes[name] = np.where(kept, values, np.nan)
    return pd.DataFrame(sizes)


def _beyond(value: float, low: float, high: float) -> float | None:
    """The factor that would bring a value to the middle of a range; None if it is within."""
    if low <= value <= high or np.isnan(value):
        return None
    return float((np.sqrt(low * high) if low else high / 30) / value)


def _by_size(log: Log, sizes: pd.DataFrame, usual: pd.Series) -> dict[str, float]:
    """For each quantity of a size that no machine has, roughly the factor that it lacks."""
    wrong = {}
    high = {
        name: np.nanpercentile(sizes[name], CONFIG.high_percentile)
        for name in sizes
        if sizes[name].count() >= CONFIG.fewest
    }
    for name in sizes:
        kind = kind_of(name) or Kind()
        inside = unit_factor(name, kind.unit) or 1.0
        if kind.sensible and (factor := _beyond(usual[name] / inside, *kind.sensible)):
            wrong[name] = factor
        elif name in DEVIATIONS and high.get(name, np.inf) < CONFIG.least_deviation:
            wrong[name] = 1e3
    lowest = {"jack_pressure": CONFIG.least_jack_pressure, "gap": CONFIG.least_gap, "gap_before": CONFIG.least_gap}
    for family, least in lowest.items():
        names = [name for name in high if family_of(name) == family]
        if len(names) > 1 and max(high[name] for name in names) < least:
            wrong = {name: 10.0 for name in names if log.columns[name].assumed} | wrong
    shield = "thrust" in sizes
    if (
        shield
        and high.get("face_pressure", np.inf) < CONFIG.least_face_pressure
        and log.columns["face_pressure"].assumed
    ):
        wrong["face_pressure"] = 10.0
    return wrong


def _by_comparison(log: Log, sizes: pd.DataFrame, usual: pd.Series) -> dict[str, float]:
    """The same for quantities that are out of proportion to each other."""
    wrong: dict[str, float | None] = {}
    if {"torque", "thrust"} <= set(sizes):
        wrong["torque"] = _beyond(usual["torque"] / usual["thrust"], *CONFIG.lever)
    groups = [name for name in sizes if family_of(name) == "jack_pressure"]
    if (area := log.project.machine.jack_area_m2) and len(groups) >= 3 and "thrust" in sizes:
        share = usual[groups].mean() * area / usual["thrust"]
        if factor := _beyond(share, 1 / CONFIG.agreement, CONFIG.agreement):
            # Of the two, a unit that is only assumed is the likelier to be wrong.
            thrust = log.columns["thrust"].assumed and not log.columns[groups[0]].assumed
            wrong |= {"thrust": 1 / factor} if thrust else dict.fromkeys(groups, factor)
    if {"ring", "chainage"} <= set(sizes) and (rings := sizes["ring"].diff()).gt(0).sum() >= CONFIG.fewest:
        width = (sizes["chainage"].diff().abs() / rings)[rings > 0].median()
        wrong["chainage"] = _beyond(width, *CONFIG.ring_width) if width > CONFIG.ring_width[1] else None
    return {name: factor for name, factor in wrong.items() if factor}


def _suggestion(log: Log, name: str, lacking: float) -> str:
    """The unit that sites use which comes nearest to the factor that is lacking, or else a scale."""
    column = log.columns[name]
    given = unit_factor(name, column.unit) or 1.0
    misses = {
        unit: abs(np.log10((unit_factor(name, unit) or 1.0) / given / lacking))
        for unit in (kind_of(name) or Kind()).other_units
        if unit_factor(name, unit) != given
    }
    if misses and min(misses.values()) < CONFIG.suggested_decades:
        return f'unit = "{min(misses, key=misses.__getitem__)}"'
    return f'unit = "{column.unit}", scale = {10.0 ** round(np.log10(lacking)):g}'


def _cause(log: Log, name: str, usual: float, lacking: float) -> str:
    column = log.columns[name]
    return say(
        "column {header!r}: a usual {name} of {size:.3g} {unit} makes no physical sense. Give its true unit in the "
        "project file, perhaps {keyword}; or add checked = false if it is right",
        header=column.header,
        name=name,
        size=abs(log.as_logged(name, usual)),
        unit=say("{unit} (an assumed unit)", unit=column.unit) if column.assumed else column.unit,
        keyword=f'{name} = {{ column = "{column.header}", {_suggestion(log, name, lacking)} }}',
    )


def implausible(log: Log) -> dict[str, str]:
    """For each quantity of a `log` whose unit cannot be right, the cause and the remedy."""
    sizes = _sample(log)
    usual = sizes.median()
    wrong = _by_size(log, sizes, usual)
    wrong |= _by_comparison(log, sizes.drop(columns=list(wrong)), usual)
    return {
        name: _cause(log, name, usual[name], lacking) for name, lacking in wrong.items() if log.columns[name].checked
    }
