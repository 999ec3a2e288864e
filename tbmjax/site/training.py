"""What a model was fitted on, and whether another log is like that."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tbmjax.errors import InputError
from tbmjax.site.log import Log
from tbmjax.site.quantities import DEVIATIONS, family_of
from tbmjax.text import say


@dataclass(frozen=True)
class RangeConfig:
    """When a log ends outside what a model was fitted on.

    Attributes:
        percentiles: They bound the training range, without its spikes.
        latest_rows: How many of a log's last rows of advance are checked.
        least_width: A range counts as at least this share of its upper end wide, so that a steady channel may move.
        widths_off: A reading is far outside this many widths from the middle, which is one width beyond an end.
    """

    percentiles: tuple[float, float] = (0.5, 99.5)
    latest_rows: int = 3
    least_width: float = 0.1
    widths_off: float = 1.5


CONFIG = RangeConfig()


@dataclass(frozen=True)
class Training:
    """What a model was fitted on.

    Attributes:
        columns: For each quantity: its header and unit in the file, as "column" and "unit"; its range in the unit
            inside, as "low" and "high"; its place as "degrees", or None; and for the key, the count of "positions".
        rows: Of all logs together.
        simulated: Whether any was simulated.
    """

    columns: dict[str, dict[str, Any]]
    rows: int
    simulated: bool

    @classmethod
    def of(cls, logs: list[Log], quantities: Iterable[str]) -> Training:
        """Describe some `quantities` over all `logs`. Headers, units and places are those of the last."""
        last = logs[-1]
        described = {}
        for quantity in quantities:
            column = last.columns[quantity]
            angle = last.angles([quantity])
            readings = np.concatenate([log[quantity] for log in logs if quantity in log])
            low, high = np.nanpercentile(readings, CONFIG.percentiles).tolist()
            described[quantity] = {"column": column.header, "unit": column.unit, "low": low, "high": high}
            described[quantity]["degrees"] = None if angle is None else float(np.degrees(angle[0]))
        if "key_position" in described:
            described["key_position"]["positions"] = last.project.ring.key_positions
        return cls(described, sum(map(len, logs)), any(log.project.simulated for log in logs))

    def check(self, log: Log) -> list[str]:
        """The warnings for a `log` that ends far outside the training range, or is real where that was simulated.

        Raises:
            InputError: It has other gauges, groups or key positions, or no recent deviation or gap.
        """
        far = []
        for family in {family_of(name) for name in self.columns} & {"jack_pressure", "gap"}:
            if extra := [name for name in log.family(family) if name not in self.columns]:
                raise InputError(f"{log.name} has {extra[0]}, which the model was not fitted with. Fit a new model.")
        for quantity, known in self.columns.items():
            latest = log[quantity][log.advancing][-CONFIG.latest_rows :]
            angle = log.angles([quantity])
            if angle is not None and (
                known["degrees"] is None or not np.isclose(np.degrees(angle[0]), known["degrees"])
            ):
                raise InputError(
                    f"{log.name}: {quantity} is at another place than when the model was fitted. Fit again."
                )
            if known.get("positions") not in {None, log.project.ring.key_positions}:
                raise InputError(
                    f"{log.name}: the model was fitted with {known['positions']} key positions. Fit again."
                )
            if (quantity in DEVIATIONS or family_of(quantity) == "gap") and np.isnan(latest).all():
                raise InputError(
                    f"{log.name} has no {quantity} in its last {len(latest)} rows of advance. Enter a reading."
                )
            width = max(known["high"] - known["low"], CONFIG.least_width * abs(known["high"]))
            if np.any(np.abs(latest - (known["low"] + known["high"]) / 2) > CONFIG.widths_off * width):
                far.append(quantity)
        warnings = []
        if far:
            warnings.append(
                say("Far outside the training range: {names}. Check the units, or fit again.", names=", ".join(far))
            )
        if self.simulated and not log.project.simulated:
            warnings.append(say("The model was fitted on a simulated drive."))
        return warnings
