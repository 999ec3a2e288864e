"""Channels that measure one thing twice: thrust and the jacks' pressures; speed, and penetration times rpm."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tbmjax.site.screening.readings import Readings, first_outside, sudden_steps, upper_median
from tbmjax.site.verdicts import Verdict

if TYPE_CHECKING:
    from jaxtyping import Bool


@dataclass(frozen=True)
class Balance:
    """Some quantities, and a ratio of them that stays the same while all are read correctly."""

    names: list[str]
    ratio_fn: Callable[[Mapping[str, Any]], Any]

    def log_ratio(self, values: Mapping[str, Any]) -> Any:
        """The logarithm of the ratio's size for some `values` by quantity; not finite where one is 0 or NaN."""
        with np.errstate(all="ignore"):
            return np.log(np.abs(self.ratio_fn(values)))

    def row(self, readings: Readings, row: int) -> dict[str, Any]:
        """Its quantities' sound `readings` in one `row`."""
        return {name: readings[name][row] for name in self.names}


def jack_balance(readings: Readings) -> Balance | None:
    """The jacks' force over the thrust. Without a thrust, their force alone: a crew steers by shifting it."""
    groups = readings.of("jack_pressure")
    if len(groups) < 3:
        return None
    jacks = {name: readings.project.machine.jacks.get(name.removeprefix("jack_pressure_"), 0) for name in groups}
    if not all(jacks.values()):
        jacks = dict.fromkeys(groups, 1)

    def ratio(row: Mapping[str, Any]) -> Any:
        return sum(jacks[name] * row[name] for name in groups) / row.get("thrust", 1.0)

    return Balance([*readings.of("thrust"), *groups], ratio)


def _cutting_balance(readings: Readings) -> Balance | None:
    names = readings.of("speed", "penetration", "rpm")
    return Balance(names, lambda row: row["penetration"] * row["rpm"] / row["speed"]) if len(names) == 3 else None


def vouch_for(readings: Readings, quantity: str, before: int, row: int) -> bool:
    """Whether the other readings bear out a `quantity`'s change from `before` to `row`, or it is too small to tell."""
    for balance in filter(None, (jack_balance(readings), _cutting_balance(readings))):
        if quantity in balance.names:
            then = balance.row(readings, before)
            now = balance.row(readings, row)
            usual = balance.log_ratio(then)
            changed = balance.log_ratio(now)
            unchanged = balance.log_ratio(now | {quantity: then[quantity]})
            if np.isfinite([usual, changed, unchanged]).all():
                slight = abs(changed - unchanged) < readings.tolerances.slight_share
                return bool(slight or abs(changed - usual) < abs(unchanged - usual))
    return False


def _culprit(readings: Readings, balance: Balance, before: int, row: int, usual: float) -> str | None:
    """The one reading that has changed much, and whose earlier value would restore the balance."""
    then = balance.row(readings, before)
    now = balance.row(readings, row)
    factor = readings.tolerances.culprit
    left = {
        name: abs(balance.log_ratio(now | {name: then[name]}) - usual)
        for name in balance.names
        if not abs(then[name]) / factor <= abs(now[name]) <= abs(then[name]) * factor
    }
    best = min(left, key=left.__getitem__, default=None)
    return best if best and left[best] < readings.tolerances.unexplained * abs(balance.log_ratio(now) - usual) else None


def mark_imbalances(readings: Readings, working: Bool[np.ndarray, " rows"]) -> None:
    """Mark a reading at work that suddenly breaks a balance as contradicted, until the balance is back."""
    tolerances = readings.tolerances
    jacks = jack_balance(readings) if "thrust" in readings else None
    for balance in filter(None, (jacks, _cutting_balance(readings))):
        ratios = balance.log_ratio(readings.sound)
        rows = np.flatnonzero(working & np.isfinite(ratios))
        ratios = ratios[rows]
        kept = np.ones(len(rows), bool)
        # Channels that part by more than the tolerance in a usual step do not measure one thing.
        suspects = sudden_steps(ratios, tolerances.imbalance, tolerances.lone_factor / 2, tolerances.imbalance)
        for start in suspects.tolist():
            recent = slice(max(start - tolerances.memory, 0), start)
            earlier = ratios[recent][kept[recent]]
            if not kept[start - 1] or len(earlier) < tolerances.history:
                continue
            usual = upper_median(earlier)
            excess = ratios[start] - usual
            # Rounded readings, or groups of unequal size, balance loosely.
            tolerance = max(tolerances.imbalance, tolerances.lone_factor * upper_median(np.abs(earlier - usual)))
            if abs(excess) > tolerance and (name := _culprit(readings, balance, rows[start - 1], rows[start], usual)):
                bounds = (usual + tolerance / 2, np.inf) if excess > 0 else (-np.inf, usual - tolerance / 2)
                stop = first_outside(ratios, start, *bounds)
                kept[start:stop] = False
                readings.mark(name, rows[start:stop], Verdict.CONTRADICTED)
