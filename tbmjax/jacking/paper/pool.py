"""The rows that the jacking-force paper's models learn from: each drive's inputs, and the pool of all drives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from tbmjax import learn, site
from tbmjax.errors import InputError
from tbmjax.jacking.designing import inputs
from tbmjax.jacking.paper.networks import LSTM_ROWS
from tbmjax.jacking.readings import Readings, readings_of, shared_channels
from tbmjax.learn import series

Rows = Float[np.ndarray, "rows inputs"]
ForceFn = Callable[[Rows], Float[np.ndarray, " rows"]]

_CHANNELS = slice(None, -2)  # the columns of `Drive.x` that the machine logs
_PLACE = slice(-2, None)  # and those that are known ahead: the distance and the theory
_WHISKER = 1.5  # Tukey's, in interquartile ranges
_FEWEST_FOR_QUARTILES = 8  # rows: two in each quarter


@dataclass(frozen=True)
class Drive:
    """One log as the paper's models read it.

    Attributes:
        x: Each row's channels, its distance [m] and the theory's force [kN], or 0 where that is not used.
        readings: Its forces [kN], and which rows may be learnt from.
    """

    x: Rows
    readings: Readings

    def rows_at(self, rows: Int[np.ndarray, " rows"], origins: Int[np.ndarray, " rows"], horizon: float) -> Rows:
        """The inputs of some `rows`. At a `horizon` of 0 m they have their own channels, else those at `origins`."""
        logged = origins if horizon else rows
        return np.column_stack([self.x[logged, _CHANNELS], self.x[rows, _PLACE]])

    def histories_at(
        self, rows: Int[np.ndarray, " rows"], origins: Int[np.ndarray, " rows"], horizon: float
    ) -> Float[np.ndarray, "rows steps inputs"]:
        """As `rows_at`, with each row after those before it in the log, `LSTM_ROWS` in all."""
        steps = [
            self.rows_at(np.maximum(rows - back, 0), np.maximum(origins - back, 0), horizon)
            for back in reversed(range(LSTM_ROWS))
        ]
        return np.stack(steps, axis=1)

    def only(self, rows: Int[np.ndarray, " rows"]) -> "Drive":
        """The drive with no other `rows` to learn from."""
        used = np.isin(np.arange(len(self.x)), rows)
        return replace(self, readings=replace(self.readings, used=used))

    def typical(self, known: int | None = None) -> Int[np.ndarray, " rows"]:
        """The loaded rows among the first `known` that pass the box-plot filter."""
        rows = np.flatnonzero(self.readings.used[:known])
        if len(rows) < _FEWEST_FOR_QUARTILES:
            return rows
        values = np.column_stack([self.x[rows, _CHANNELS], self.readings.force[rows]])
        low, high = np.percentile(values, [25, 75], axis=0)
        reach = _WHISKER * (high - low)
        inside = (values >= low - reach) & (values <= high + reach)
        return rows[(inside | (high == low)).all(1)]


def drives_of(logs: Sequence[site.Log], theory: bool = True) -> list[Drive]:
    """Each of the `logs`, with the channels that they all have.

    Args:
        logs: The source drives, and last the target.
        theory: Whether to calculate the theory's force.

    Raises:
        InputError: The theory is asked for, and a project lacks the pipe or the ground.
    """
    drives = []
    for log, channels in zip(logs, shared_channels(list(logs)), strict=True):
        readings = readings_of(log)
        force = inputs.theory(log.project, readings.distance) if theory else np.zeros(len(readings.distance))
        machine = channels.drop(columns="stoppage", errors="ignore")
        drives.append(Drive(np.column_stack([machine, readings.distance, force]), readings))
    return drives


def histories(x: Rows) -> Float[np.ndarray, "rows steps inputs"]:
    """Each of a drive's consecutive rows after those before it, `LSTM_ROWS` in all. The first row is repeated."""
    return series.at(x, np.arange(len(x))[:, None] + np.arange(1 - LSTM_ROWS, 1))


@dataclass(frozen=True)
class Pool:
    """The training rows of all drives. The target is the last drive, and its labels may be few or none.

    Attributes:
        data: The scaled "x", "y" and "theory", the one-hot "domain" and the "history" of each row. A missing label is
            NaN. A history has the inputs just before the row in its own drive, whether or not those are in the pool.
        x_scaler, y_scaler: From `Drive.x` and the force [kN] to those.
    """

    data: dict[str, np.ndarray]
    x_scaler: learn.Scaler
    y_scaler: learn.Scaler

    @classmethod
    def of(cls, drives: list[Drive], known: int | None = None, labelled: int | None = None) -> "Pool":
        """Filter and scale the rows of the `drives`.

        Args:
            drives: The sources, and last the target.
            known: How many of the target's first rows count; by default all.
            labelled: How many of them have their force; by default all.

        Raises:
            InputError: No row has a force.
        """
        *sources, target = drives
        rows = [*(drive.typical() for drive in sources), target.typical(known)]
        pairs = list(zip(drives, rows, strict=True))
        history = np.concatenate([histories(drive.x)[part] for drive, part in pairs])
        x = history[:, -1]
        y = np.concatenate([drive.readings.force[part] for drive, part in pairs])
        domain = np.repeat(np.arange(len(drives)), list(map(len, rows)))
        if labelled is not None:
            y[(domain == len(sources)) & (np.concatenate(rows) >= labelled)] = np.nan
        if np.isnan(y).all():
            raise InputError("No row has a force to learn from. Give a source drive, or label some of the target.")
        x_scaler = learn.Scaler.standard(x)
        y_scaler = learn.Scaler.standard(y)
        data = {
            "x": x_scaler(x),
            "y": y_scaler(y),
            "theory": y_scaler(x[:, -1]),
            "domain": np.eye(len(drives))[domain],
            "history": x_scaler(history),
        }
        return cls(data, x_scaler, y_scaler)

    def predictor(self, scaled_fn: ForceFn) -> ForceFn:
        """A function from rows of `Drive.x` to their force [kN], from a `scaled_fn` that works in the pool's scales."""
        return lambda x: self.y_scaler.undo(scaled_fn(self.x_scaler(x)))

    def named_drives(self, adapted: learn.Adapted, x: Rows) -> Int[np.ndarray, " rows"]:
        """The drive, from 0, to which the `adapted` network's discriminator assigns each row `x` of `Drive.x`."""
        features = adapted.features(self.x_scaler(x))[0]
        return learn.in_blocks(adapted.networks[0].discriminator, features).argmax(1)
