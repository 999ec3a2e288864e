"""Models of format 1. They hold a fitted law of steering and of the rings, whose responses become the twin's prior."""

from typing import Any

import numpy as np
from jaxtyping import Float

from tbmjax import engine, site
from tbmjax.shield.sensors import BAR
from tbmjax.site import store
from tbmjax.twin import prior
from tbmjax.twin.steering import SteeringTwin

_RINGS = 20  # of a response
_DOUBT = 0.3  # the standard deviation of the logarithm of each stored coefficient
# The first coefficients of each law, in their stored order, and the spread by which their departures were scaled.
_STEERING = {"turning": 1.0, "sliding": 1.0, "swinging": 1.0, "length": 0.6, "damping": 1.2}
_LINING = {"taper": 0.6, "lead": 0.6, "turning": 1.0, "swinging": 1.0, "centring": 1.0, "yielding": 1.0}
_STROKE = (8, 0.4)  # its place and spread
# For a part that the file lacks. The twin then has no signal of that part, so any stable law will do.
_ABSENT = {"law/centres": np.full(16, 0.3), "law/departures": np.zeros((3, 16))}


def _coefficients(arrays: dict[str, np.ndarray], spreads: dict[str, float]) -> dict[str, np.ndarray]:
    """Each one for every machine of the prior, half of them from each axis's stored value."""
    departures = arrays["law/departures"]
    by_axis = departures[:1] + 0.4 * departures[1:]  # The first row is shared; each axis's own was stored scaled.
    by_machine = np.resize(by_axis, (prior.CONFIG.machines, departures.shape[1]))
    doubt = np.random.default_rng(0).normal(np.zeros(by_machine.shape), _DOUBT)
    places = {name: (place, spread) for place, (name, spread) in enumerate(spreads.items())} | {"stroke": _STROKE}
    return {
        name: arrays["law/centres"][place] * np.exp(spread * by_machine[:, place] + doubt[:, place])
        for name, (place, spread) in places.items()
    }


def _posture(
    law: dict[str, np.ndarray], moment: float, push: float, turn: float
) -> Float[np.ndarray, "machines rings 2"]:
    """Head and tail under a steady moment, push or turn of the axis."""
    head = np.zeros(prior.CONFIG.machines)
    course = np.zeros(prior.CONFIG.machines)
    path = []
    for _ in range(_RINGS):
        course = course / (1 + law["damping"]) + law["turning"] * moment - turn
        head = head + course + law["sliding"] * (moment + push)
        path.append([head, head - law["length"] * course - law["swinging"] * moment])
    return np.transpose(path, (2, 0, 1))


def _lining(law: dict[str, np.ndarray], moment: float, key: float) -> Float[np.ndarray, "machines rings 3"]:
    """The tail's offset after and before erection, and the stroke, under a steady moment or key."""
    offset = np.zeros(prior.CONFIG.machines)
    tilt = np.zeros(prior.CONFIG.machines)
    path = []
    for _ in range(_RINGS):
        before = offset - law["swinging"] * moment
        shoved = tilt + law["turning"] * moment
        kept = shoved / (1 + law["yielding"])
        offset = before / (1 + law["centring"]) + kept - law["lead"] * law["taper"] * key
        tilt = kept - law["taper"] * key
        path.append([offset, before, law["stroke"] * shoved])
    return np.transpose(path, (2, 0, 1))


def twin_from_format_1(stored: store.Stored, training: site.Training) -> tuple[SteeringTwin, float]:
    """The twin for a stored posture or clearance model, and its crew's usual step of tilt [bar]."""
    columns = training.columns
    pressures = [(known["low"] + known["high"]) / 2 / BAR for name, known in columns.items() if "jack_pressure" in name]
    is_posture = stored.job == "posture"
    steering: dict[str, Any] = stored.facts if is_posture else stored.facts["steering"]
    steering_arrays = stored.arrays if is_posture else stored.under("steering")
    steering_law = _coefficients(steering_arrays or _ABSENT, _STEERING)
    lining_law = _coefficients(_ABSENT if is_posture else stored.arrays, _LINING)

    def bar_per_moment(facts: dict[str, Any]) -> float:
        """A law's moment was the tilt over twice the mean pressure, in its usual spread."""
        return 2 * float(np.mean(pressures or [1.0])) * facts["moment_scale"]

    def response(tilt: float = 0.0, push: float = 0.0, turn: float = 0.0, key: float = 0.0) -> np.ndarray:
        facts = steering or stored.facts
        posture = _posture(steering_law, tilt / bar_per_moment(facts), push, turn / facts["length_scale"])
        lining = _lining(lining_law, tilt / bar_per_moment(stored.facts), key)
        return np.concatenate([posture * facts["length_scale"], lining * stored.facts["length_scale"]], 2) / 1e3

    responses = engine.Response(
        to_tilt=response(tilt=engine.TILT / BAR),
        to_force=response(push=1.0),
        to_curve=response(turn=1e3 * engine.TURN),
        to_key=response(key=1.0),
        moment=np.zeros(prior.CONFIG.machines),
    )
    signals: tuple[str, ...] = prior.POSTURE
    angles = np.zeros(0)
    if not is_posture:
        _, has_before, has_strokes = stored.arrays["law/present"]
        present = {"head": steering, "tail": steering, "gap_before": has_before, "stroke": has_strokes}
        present |= {"tilt": pressures, "key": "key_position" in columns}
        signals = tuple(name for name in prior.SIGNALS if present.get(name, True))
        degrees = [known["degrees"] for name, known in columns.items() if name.removeprefix("gap_")[0].isdigit()]
        angles = np.sort(np.radians(degrees) % (2 * np.pi))
    return SteeringTwin.of(prior.from_responses(responses, signals), signals, angles), bar_per_moment(stored.facts)
