"""A linear plant fitted to a log by plain least squares. It shares nothing with the twin, so it can judge its advice.

On each axis, head and tail [mm] follow from their last four values and the last five tilts [bar].
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from tbmjax.metrics import robust_spread
from tbmjax.physics import Value

LAGS = 4  # rings that a plant remembers: about a shield's length
_SPIKE = 10.0  # spreads of a step, beyond which a ring stays out of the fit


def _windows(values: np.ndarray, count: int) -> np.ndarray:
    """(rings from `LAGS` on, count, ...): each ring's own value and those before it, the latest first."""
    return values[np.arange(LAGS, len(values))[:, None] - np.arange(count)[None]]


def _least_squares(inputs: np.ndarray, outputs: np.ndarray, drifting: bool) -> np.ndarray:
    """(inputs, head and tail). If `drifting`, the postures' weights add up to 1: all is taken from the last head."""
    if not drifting:
        return np.linalg.lstsq(inputs, outputs)[0]
    last_head = inputs[:, :1]
    is_posture = np.arange(inputs.shape[1]) < 2 * LAGS
    weights = np.linalg.lstsq(inputs - last_head * is_posture, outputs - last_head)[0]
    weights[0] = 1 - weights[1 : 2 * LAGS].sum(0)
    return weights


class Plant(NamedTuple):
    """The weights, with the latest ring first. The *ends* are head and tail.

    Attributes:
        by_posture: (`LAGS`, axes, ends, earlier ends).
        by_tilt: (`LAGS` + 1, axes, ends) [mm/bar].
        constant: (axes, ends) [mm].
    """

    by_posture: Value
    by_tilt: Value
    constant: Value

    @classmethod
    def fit(
        cls,
        posture: Float[np.ndarray, "rings axes ends"],
        tilt: Float[np.ndarray, "rings axes"],
        drifting: bool = False,
    ) -> "Plant":
        """Fit a plant to a drive.

        Args:
            posture: The deviations [mm], with NaN for no reading.
            tilt: [bar], likewise.
            drifting: Whether the shield moves alike wherever the design line lies, as a real one does. A free fit
                follows the log more closely, but takes a part of the crew's corrections for a pull toward the line.
        """
        postures = _windows(posture, LAGS + 1)
        tilts = _windows(tilt, LAGS + 1)
        calm = np.abs(np.diff(postures, axis=1)) <= _SPIKE * robust_spread(np.diff(posture, axis=0))
        weights = []
        for axis in range(2):
            inputs = np.column_stack(
                [postures[:, 1:, axis].reshape(len(tilts), -1), tilts[..., axis], np.ones(len(tilts))]
            )
            usable = calm[:, :, axis].all((1, 2)) & np.isfinite(inputs).all(1)
            weights.append(_least_squares(inputs[usable], postures[usable, 0, axis], drifting))
        stacked = np.stack(weights, 1)  # inputs, axes, head and tail
        by_posture = stacked[: 2 * LAGS].reshape(LAGS, 2, 2, 2).transpose(0, 2, 3, 1)
        return cls(by_posture, stacked[2 * LAGS : -1], stacked[-1])

    def next(self, postures: Value, tilts: Value) -> Value:
        """(axes, head and tail) after the last `postures`, under `tilts` that begin with the ring's own."""
        by_past = (self.by_posture * postures[:, :, None]).sum((0, 3))
        return by_past + (self.by_tilt * tilts[:, :, None]).sum(0) + self.constant

    def disturbances(
        self, posture: Float[np.ndarray, "rings axes ends"], tilt: Float[np.ndarray, "rings axes"]
    ) -> Float[np.ndarray, "rings axes ends"]:
        """What the plant does not explain [mm] of a log's `posture` [mm] under its `tilt` [bar].

        The log must have no gaps. The first four rings get 0.
        """
        pairs = zip(_windows(posture, LAGS + 1), _windows(tilt, LAGS + 1), strict=True)
        found = [postures[0] - self.next(postures[1:], tilts) for postures, tilts in pairs]
        return np.pad(found, ((LAGS, 0), (0, 0), (0, 0)))

    def response(self, rings: int) -> Float[np.ndarray, "rings axes ends"]:
        """How head and tail move [mm] in so many `rings` after the tilt has risen by 1 bar."""
        path = np.zeros((LAGS + rings, 2, 2))
        tilt = np.pad(np.ones((rings, 2)), ((LAGS, 0), (0, 0)))
        for ring in range(rings):
            postures = path[ring : LAGS + ring][::-1]
            tilts = tilt[ring : LAGS + ring + 1][::-1]
            path[LAGS + ring] = self.next(postures, tilts) - self.constant
        return path[LAGS:]
