"""Any columns, row by row: each against what its cycle and the other columns lead one to expect."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy.special import stdtrit

from tbmjax.errors import InputError
from tbmjax.twin import cycles

Rows = Float[np.ndarray, "rows columns"]
Views = Float[np.ndarray, "rows views"]
_VIEWS = 3  # of a column, as in `SignalModel`


@dataclass(frozen=True)
class SignalConfig:
    """The numbers of the signals' model. They were chosen on simulated series and on SKAB's `valve1`.

    Attributes:
        least_rows: The fewest training rows.
        windows: The rows over which each view is averaged: for a spike, a burst and a shift.
        single_row_tails: By how much a single row's tails are wider than those of a mean.
        cap: The most standard deviations that a row adds to a mean, so that a fault is soon forgotten once over.
        trimmed: The share of the training readings, at either end, that count only as much as the next one in.
        shrinkage: What is added to the diagonal of the columns' correlations, beside columns over rows, so that two
            columns that nearly repeat each other can still be inverted.
        drift_penalty: How fast a view's spread widens with its drift in training, which tells little of how far it
            may go.
        most_memory: The most rows of a drifting column's recent level.
        still_rows: A column that never stayed constant for so many training rows is expected to keep varying.
        frozen_score: What such a column scores when it stays constant or blank for the longest window.
        rows_per_ring: How many rows stand for a ring in the setting of false events.
        rows_per_freedom: The training rows for one independent look at a view's spread. On `valve1` this gives the
            highest threshold whose F1 ties with the best.
        least_freedom: The fewest degrees of freedom, so that a short training still finds a gross fault.
        block_rows, lasting_blocks: A view that passes the threshold to one side in each of so many blocks of rows has a
            new level. Together they outlast a passing fault, and fit in the rows that a detector remembers.
    """

    least_rows: int = 30
    windows: tuple[int, ...] = (1, 5, 18)
    single_row_tails: float = 1.3
    cap: float = 8.0
    trimmed: float = 0.002
    shrinkage: float = 0.01
    drift_penalty: float = 20.0
    most_memory: int = 1000
    still_rows: int = 4
    frozen_score: float = 100.0
    rows_per_ring: float = 10.0
    rows_per_freedom: float = 40.0
    least_freedom: float = 10.0
    block_rows: int = 100
    lasting_blocks: int = 5

    def threshold(self, false_events: float, columns: int, training_rows: int) -> float:
        """The alarm's threshold in standard deviations: the t quantile that shares the false events among all tests.

        Args:
            false_events: In 100 rings.
            columns: How many signals are watched.
            training_rows: How many rows gave the spreads. Fewer raise the threshold.
        """
        chance = false_events / (100 * self.rows_per_ring) / (columns * _VIEWS * len(self.windows))
        freedom = max(training_rows / self.rows_per_freedom, self.least_freedom)
        return float(-stdtrit(freedom, chance / 2))


CONFIG = SignalConfig()


def _means(values: np.ndarray, window: int) -> Rows:
    return pd.DataFrame(values).rolling(window, min_periods=1).mean().to_numpy()


def _constant(values: Rows, rows: int) -> Bool[np.ndarray, "rows columns"]:
    """Where a column has repeated its reading, or had none, for so many `rows`."""
    unchanged = (np.diff(values, axis=0, prepend=np.inf) == 0) | np.isnan(values)
    return _means(unchanged, rows) > 1 - 0.5 / rows


@dataclass(frozen=True)
class SignalModel:
    """What normal rows look like.

    A column has three views: its departure from its cycle, the part of that which the other columns leave unexplained,
    and its jitter from row to row. One that drifted in training has a fourth: its departure from its recent median.

    Attributes:
        periods, cycles: Each column's cycle, as from `cycles.fit_cycle`.
        scale: The standard deviation of its departures.
        unexplained: What turns the departures into their unexplained parts.
        centre, spreads: Each view's mean, and its standard deviation for each window.
        lively: Whether a column always varied in training. It then raises an alarm if it stays constant.
        memory: The rows of its recent median; 0 if it did not drift.
    """

    periods: Float[np.ndarray, " columns"]
    cycles: Float[np.ndarray, "columns points"]
    scale: Float[np.ndarray, " columns"]
    unexplained: Float[np.ndarray, "columns columns"]
    centre: Float[np.ndarray, " views"]
    spreads: Float[np.ndarray, "windows views"]
    lively: Bool[np.ndarray, " columns"]
    memory: Int[np.ndarray, " columns"]

    def views(self, values: Rows, places: Float[np.ndarray, " rows"]) -> Views:
        """Of `values` at these `places` on the training's clock. A missing reading departs by 0."""
        own = np.nan_to_num((values - _cycled(places, self.periods, self.cycles)) / self.scale)
        views = [own, own @ self.unexplained, np.abs(np.diff(own, axis=0, prepend=own[:1]))]
        drifting = self.memory > 0
        if drifting.any():
            recent = pd.DataFrame(own[:, drifting]).rolling(int(self.memory.max()), min_periods=1).median()
            from_recent = np.zeros_like(own)
            from_recent[:, drifting] = own[:, drifting] - recent
            views.append(from_recent)
        return np.column_stack(views)

    def departures(self, values: Rows, places: Float[np.ndarray, " rows"]) -> Views:
        """`views(values, places)` less their means in training, in standard deviations of a single row."""
        return (self.views(values, places) - self.centre) / self.spreads[0]

    def levels(self, departures: Views, first_row: int, earlier: Views, threshold: float) -> Views:
        """The level to which each view has lastingly shifted, at each row and from the rows before it alone.

        Args:
            departures: Of the rows.
            first_row: The first one's number, counted from the training's first row.
            earlier: The levels of as many of the first rows as are already known.
            threshold: The score above which a row is in alarm.
        """
        block = CONFIG.block_rows
        lasting = CONFIG.lasting_blocks * block
        means = _means(departures, CONFIG.windows[-1])
        limit = threshold * self.spreads[-1] / self.spreads[0]
        # The fourth views follow a level by themselves.
        shifting = np.arange(departures.shape[1]) < _VIEWS * len(self.scale)
        level = earlier[-1] if len(earlier) else np.zeros(departures.shape[1])
        levels = np.vstack([earlier, np.tile(level, (len(departures) - len(earlier), 1))])
        first = max(len(earlier), lasting)
        first += -(first_row + first) % block  # Blocks count from the training's start, however the rows arrive.
        for row in range(first, len(departures), block):
            recent = means[row - lasting : row]
            blocks = (recent - level).reshape(CONFIG.lasting_blocks, block, -1)
            shifted = shifting & ((blocks.max(1) > limit).all(0) | (blocks.min(1) < -limit).all(0))
            if shifted.any():
                level = np.where(shifted, np.median(recent, axis=0), level)
            levels[row : row + block] = level
        return levels

    def _standard_scores(self, departures: Views) -> Views:
        """Each view's largest score over the windows."""
        largest = np.abs(departures) / CONFIG.single_row_tails
        capped = departures.clip(-CONFIG.cap, CONFIG.cap)
        for window, spread in zip(CONFIG.windows[1:], self.spreads[1:], strict=True):
            largest = np.maximum(largest, np.abs(_means(capped, window)) * self.spreads[0] / spread)
        return largest

    def scores(
        self, values: Rows, departures: Views, levels: Views
    ) -> tuple[Float[np.ndarray, " rows"], Int[np.ndarray, " rows"]]:
        """Each row's score in standard deviations, and the column that gives it.

        A view is set against its level or the training's, whichever is nearer, so that the way back is no event.

        Args:
            values: The readings, which show a frozen signal.
            departures: Their `departures`.
            levels: The departure at which each view has settled; 0 where it has not moved.
        """
        columns = values.shape[1]
        largest = self._standard_scores(departures)
        if levels.any():
            largest = np.minimum(largest, self._standard_scores(departures - levels))
        frozen = _constant(values, CONFIG.windows[-1]) & self.lively
        largest = largest.clip(max=np.nextafter(CONFIG.frozen_score, 0))
        largest[:, :columns][frozen] = CONFIG.frozen_score
        return largest.max(1), largest.argmax(1) % columns


def _cycled(
    places: Float[np.ndarray, " rows"],
    periods: Float[np.ndarray, " columns"],
    profiles: Float[np.ndarray, "columns points"],
) -> Rows:
    return np.column_stack([cycles.expected(places, *cycle) for cycle in zip(periods, profiles, strict=True)])


def _drift(views: Views, spread: Float[np.ndarray, " views"]) -> Float[np.ndarray, " views"]:
    """How far the means of the rows' thirds lie apart, in units of the `spread`."""
    return np.std([third.mean(0) for third in np.array_split(views, 3)], axis=0) / spread


def fit_signals(values: Rows, places: Float[np.ndarray, " rows"]) -> SignalModel:
    """The model of normal rows.

    Args:
        values: NaN where a reading is missing.
        places: Of the rows on an even clock.

    Raises:
        InputError: There are too few rows, or a column has no reading.
    """
    rows, columns = values.shape
    if rows < CONFIG.least_rows or np.isnan(values).all(0).any():
        raise InputError(
            f"Each signal needs readings within at least {CONFIG.least_rows} training rows; there are {rows} rows. "
            "Train on more."
        )
    always_varied = np.sum(_constant(values, CONFIG.still_rows), axis=0) == 0
    values = pd.DataFrame(values).ffill().bfill().to_numpy()
    ordered = np.sort(values, axis=0)
    trimmed = int(np.ceil(CONFIG.trimmed * rows))
    values = values.clip(ordered[trimmed], ordered[-1 - trimmed])

    fitted = [cycles.fit_cycle(places, column) for column in values.T]
    periods = np.array([period for period, _ in fitted])
    profiles = np.array([profile for _, profile in fitted])
    departures = values - _cycled(places, periods, profiles)
    # A constant column is given a scale of a thousandth of its value, so that any real change is an alarm.
    scale = np.where(np.ptp(values, axis=0) == 0, 1e-3 * np.abs(values[0]), departures.std(0)) + 1e-12
    correlation = (departures / scale).T @ (departures / scale) / rows
    precision = np.linalg.inv(correlation + (CONFIG.shrinkage + columns / rows) * np.eye(columns))
    drifted = CONFIG.drift_penalty * _drift(departures, scale) ** 2 > 1
    model = SignalModel(
        periods=periods,
        cycles=profiles,
        scale=scale,
        unexplained=precision / np.diag(precision),
        centre=np.zeros(0),
        spreads=np.zeros(0),
        lively=always_varied,
        memory=np.where(drifted, min(rows // 3, CONFIG.most_memory), 0),
    )

    views = model.views(values, places)
    spread = np.where(views.std(0) > 1e-6, views.std(0), 0.1)
    spreads = [np.maximum(_means(views, window)[window:].std(0), spread / window**0.5) for window in CONFIG.windows]
    widening = 1 + CONFIG.drift_penalty * _drift(views, spread) ** 2
    return replace(model, centre=views.mean(0), spreads=np.array(spreads) * widening)
