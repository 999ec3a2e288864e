"""Independent values of every equation, in float64.

They come from geometry, quadrature or root finding, not from the closed forms that `physics` uses. To check a new
equation, add an entry under its name to `EQUATIONS`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from numpy import arctan, cos, exp, log, pi, sin, sqrt, tan
from scipy.integrate import quad
from scipy.optimize import brentq

from tbmjax import physics


class Equation(NamedTuple):
    """How one function of `physics` is checked.

    Attributes:
        point: The arguments at which it is, all of them numbers.
        reference_fn: Takes them, and gives the independent value.
        call_fn: For a function that takes other arguments than plain numbers: takes it and then the point, and calls
            it.
    """

    point: tuple
    reference_fn: Callable
    call_fn: Callable | None = None


def _root(fn: Callable[[float], float], low: float, high: float) -> float:
    return brentq(fn, low, high, xtol=1e-15, rtol=1e-14)


def _integral(fn: Callable[[float], float], low: float, high: float) -> float:
    return quad(fn, low, high, epsabs=1e-13, epsrel=1e-11, limit=200)[0]


def _sag(length: float, curvature: float, diameter: float) -> float:
    """How far the inside of a ring on a curve falls away from a tangent."""
    inner = 1 / curvature - diameter / 2
    return inner - sqrt(inner**2 - length**2)


def _ellipse(radius: float, diameter: float, alpha: float, crown: float, beta: float) -> float:
    """The gap where a ray meets the shell's ellipse."""
    major = radius / cos(alpha)
    centre = diameter / 2 + crown - major
    return (
        _root(lambda r: (r * cos(beta) / radius) ** 2 + ((r * sin(beta) - centre) / major) ** 2 - 1, 0, 2 * radius)
        - diameter / 2
    )


def _uneven_cutting(diameter: float, shear: float, height: float) -> float:
    radius = diameter / 2
    rise = shear * height / (radius**2 / 4)  # of the shear, per metre of height

    def on_circle(r: float) -> float:
        return _integral(lambda angle: -(shear + rise * r * cos(angle)) * cos(angle) * r, 0, 2 * pi)

    return _integral(on_circle, 0, radius)


def _cylinder(
    radius: float,
    diameter: float,
    angle: float,
    right: float,
    up: float,
    yaw: float,
    pitch: float,
    length: float,
    oval: float,
) -> float:
    """The gap where a ray meets the tail's tilted cylinder."""
    axis = np.array([yaw, pitch, 1]) / np.linalg.norm([yaw, pitch, 1])
    reach = _root(
        lambda r: (
            float(np.linalg.norm(np.cross([r * sin(angle) - right, r * cos(angle) - up, -length], axis))) - radius
        ),
        1,
        2 * radius,
    )
    return reach - diameter / 2 - oval * cos(2 * angle)


def _half_angle(modulus: float, poisson: float, gap: float, load: float) -> float:
    def misfit(angle: float) -> float:
        q = tan(angle / 2) ** 2
        return (
            pi * modulus * gap / (1 - poisson**2) / load
            - (1 - 2 * poisson) / (1 - poisson)
            - (1 - log(1 + q) - 2 * q**2) / (q + q**2)
        )

    return _root(misfit, 1e-6, 2.0)


def _contact(half_angle: float, angle: float) -> float:
    """Persson's pressure."""
    xi = tan(half_angle / 2)
    y = tan(angle / 2)
    inner = sqrt(xi**2 - y**2)
    outer = sqrt(1 + xi**2)
    logarithm = log((outer + inner) / (outer - inner))
    return 2 * inner / (pi * outer * (1 + y**2)) + logarithm / (2 * pi * xi**2 * (1 + xi**2))


def _coefficient(half_angle: float) -> float:
    return _integral(lambda t: 2 * _contact(half_angle, half_angle * sin(t)) * half_angle * cos(t), 0, pi / 2)


def _arch(weight: float, half: float, firmness: float, cover: float) -> float:
    height = half / firmness
    formed = _integral(lambda u: 6 * u * (1 - u), 0, min(max(cover / height - 1, 0), 1))
    return weight * (formed * height + (1 - formed) * cover)


def _pipe(
    diameter: float,
    wall: float,
    concrete: float,
    overcut: float,
    cover: float,
    weight: float,
    phi: float,
    firmness: float,
    *rest: float,
) -> float:
    """The friction on a metre of pipe, from the fields of a `JackingCase` in their order."""
    modulus, poisson, coating, density, consistency, index, speed = rest
    half = diameter * (0.5 + (1 - tan(phi / 2)) / (1 + tan(phi / 2)))
    pressure = weight * half / firmness
    mu = coating * tan(phi / 3)
    load = diameter * (pressure + pi * wall * concrete - pi / 4 * diameter * density * 9.8)
    angle = _half_angle(modulus, poisson, overcut, load)
    arch = np.arctan2(half, diameter / 2)
    soil = mu * (_coefficient(angle) * load + pressure * diameter * sin(arch))
    slurry = consistency * (speed / overcut) ** index * diameter * (pi - angle - arch)
    return soil + slurry


def _joint(angle: float, radius: float, closure: float) -> float:
    """The share of its full load that an opened joint carries."""
    edge = np.arccos(1 - closure / angle / radius)
    return _integral(lambda t: 1 - angle * radius * (1 - cos(t)) / closure, 0, edge) / pi


def _active(phi: float) -> float:
    return tan(pi / 4 - phi / 2) ** 2


def _strip(level: float, radius: float, power: int) -> float:
    """The area of a circle below a level, or for a `power` of 1 or 2 its first or second moment."""
    return _integral(
        lambda t: 2 * (radius * cos(t)) ** 2 * (radius * sin(t)) ** power, -pi / 2, np.arcsin(level / radius)
    )


def _groups(fn: Callable, *pressures: Any) -> Any:
    """Call a function of the jacks for four even groups of 0.3 m² at 2.6 m."""
    return fn(jnp.stack(pressures), 0.3, 2.6, _QUARTERS.copy())


_QUARTERS = np.arange(4) * pi / 2
_CASE = (3.3, 0.25, 26.0, 0.03, 7.72, 18.76, pi / 6, 1.0, 7400.0, 0.35, 0.5, 1.05, 0.5, 0.5, 0.00125)
_TAIL_NAMES = ("right", "up", "yaw", "pitch", "length", "ovality")

EQUATIONS = {
    "tilt_offset": Equation((2.0, 0.006), lambda length, a: length * sin(a) / cos(a)),
    "curve_offset": Equation((2.0, 1 / 350, 12.1), _sag),
    "gap_range": Equation(
        (0.045, 2.0, 0.008, 1 / 350, 12.1),
        lambda gap, length, a, k, d: gap + np.array([-1, 1]) * (length * tan(a) - _sag(length, k, d)),
    ),
    "ellipse_gap": Equation((3.28, 6.48, 0.02, 0.025, 0.7), _ellipse),
    "tail_gap": Equation(
        (3.28, 6.48, 2.2, 0.012, -0.008, 0.004, -0.003, 1.1, 0.002),
        _cylinder,
        lambda fn, *x: fn(*x[:3], **dict(zip(_TAIL_NAMES, x[3:], strict=True))),
    ),
    "tail_pressure": Equation(
        (0.005, 0.012, 8e4), lambda gap, seal, k: _integral(lambda u: 2 * k * u / seal, 0, seal - gap)
    ),
    "key_angle": Equation((5.0, 16.0), lambda key, count: np.radians(360 / count * key)),
    "taper_turn": Equation((0.04, 6.2), lambda taper, d: 2 * np.arcsin(taper / np.hypot(taper, 2 * d))),
    "ring_turn": Equation(
        (0.04, 6.2, 1.0), lambda taper, d, key: 2 * arctan(taper / 2 / d) * np.array([cos(pi / 2 - key), cos(key)])
    ),
    "ring_lead": Equation((0.04, 1.0, 2.5), lambda taper, key, angle: taper / 2 * cos(angle - key - pi)),
    "smallest_radius": Equation(
        (1.5, 6.2, 0.04),
        lambda width, d, taper: _root(lambda r: width * ((r + d / 2) - (r - d / 2)) / r - taper, 1, 1e4),
    ),
    "jack_stroke": Equation(
        (1.7, 2.8, 1.0, 0.02, -0.03),
        lambda s, r, angle, yaw, pitch: s - np.dot([r * sin(angle), r * cos(angle)], [yaw, pitch]),
    ),
    "group_lever": Equation(
        (2.85, pi / 2),
        lambda r, span: r * np.mean(cos(span * (np.arange(4) - 1.5) / 4)),
        lambda fn, r, span: fn(r, 4, span),
    ),
    "jack_load": Equation(
        (9e3, 12e3, 14e3, 10e3),
        lambda a, b, c, d: 0.3 * np.array([a + b + c + d, 2.6 * (d - b), 2.6 * (c - a)]),
        _groups,
    ),
    "jack_eccentricity": Equation(
        (9e3, 12e3, 14e3, 10e3),
        lambda a, b, c, d: np.array([d - b, c - a]) / (a + b + c + d),
        lambda fn, *p: _groups(lambda pressure, *_: fn(pressure, _QUARTERS.copy()), *p),
    ),
    "steering_pressure": Equation(
        (13e3, -1500.0, 3000.0),
        lambda thrust, right, up: thrust / 1.2 + np.array([-up, -right, up, right]) / (2 * 0.3 * 2.6),
        lambda fn, thrust, *m: _groups(lambda moment, *rest: fn(thrust, moment, *rest), *m),
    ),
    "side_cutting_force": Equation((3e4, 0.001, 0.004), lambda k, course, tilt: -k * course + k * tilt),
    "articulation_angle": Equation(
        (8.0, 1 / 350), lambda length, k: _integral(lambda s: k, length / 4, 3 * length / 4)
    ),
    "curve_overcut": Equation((8.0, 1 / 350), lambda length, k: _integral(lambda s: k * s, 0, length / 2)),
    "effective_unit_weight": Equation(
        (19.0, 4.0, 10.0), lambda weight, water, depth: (weight * (depth - water) + (weight - 9.81) * water) / depth
    ),
    "rest_coefficient": Equation((0.5,), lambda phi: 2 * sin(pi / 4 - phi / 2) ** 2),
    "active_coefficient": Equation((0.5,), _active),
    "stress_limits": Equation(
        (150.0, 0.5, 10.0),
        lambda stress, phi, c: (stress + c / tan(phi)) * _active(phi) ** np.array([1, -1]) - c / tan(phi),
    ),
    "rest_stress": Equation(
        (150.0, 0.5, 1.0), lambda stress, phi, angle: stress * (1 - sin(phi) / 2 + sin(phi) / 2 * cos(2 * angle))
    ),
    "ground_reaction": Equation(
        (0.03, 4e3, 100.0, 50.0, 400.0),
        lambda u, k, rest, _, top: rest + (top - rest) * (2 / (1 + exp(-2 * k * u / (top - rest))) - 1),
    ),
    "face_below": Equation((1.2, 3.35), lambda level, r: np.array([_strip(level, r, 0), _strip(level, r, 1)])),
    "face_gradient_moment": Equation((14.0, 6.7), lambda weight, d: -weight * _strip(d / 2, d / 2, 2)),
    "face_area": Equation((6.7,), lambda d: _strip(d / 2, d / 2, 0)),
    "penetration": Equation((6e-4, 0.15), lambda speed, rotation: speed * (2 * pi / rotation) / (2 * pi)),
    "open_overcut": Equation(
        (0.03, 3.0, 2.0),
        lambda gap, s, length: _root(lambda left: _integral(lambda g: length / g, left, gap) - s, 1e-4, gap),
    ),
    "cutting_stress": Equation(
        (60.0, 0.004, 0.5), lambda resistance, rate, n: resistance * (rate * 2e3 * pi / 20) ** n
    ),
    "uneven_cutting_force": Equation((6.7, 12.0, 0.4), _uneven_cutting),
    "excavation_thrust": Equation(
        (6.7, 200.0, 80.0, 3e3), lambda d, p, s, drag: _integral(lambda r: 2 * pi * r * (p + s), 0, d / 2) + drag
    ),
    "excavation_torque": Equation(
        (6.7, 200.0, 80.0, 0.1, 0.2),
        lambda d, p, s, a, b: _integral(lambda r: 2 * pi * r * r * (a * p + b * s), 0, d / 2),
    ),
    "excavation_power": Equation(
        (15e3, 3e3, 6e-3, -0.15), lambda thrust, torque, speed, rotation: thrust * speed - torque * rotation
    ),
    "specific_energy": Equation(
        (6.7, 15e3, 3e3, 6e-4, 0.15),
        lambda d, thrust, torque, speed, rotation: (thrust + torque * rotation / speed) * 4 / pi / d**2,
    ),
    "contact_half_angle": Equation((7400.0, 0.35, 0.03, 200.0), _half_angle),
    "contact_pressure": Equation((0.8, 0.3), _contact),
    "contact_coefficient": Equation((0.8,), _coefficient),
    "face_force": Equation((18.76, 7.72, 3.3), lambda weight, cover, d: weight * cover * pi * (d / 2) ** 2),
    "arch_half_width": Equation((3.3, 0.5), lambda d, phi: d / 2 + d * sqrt((1 - sin(phi)) / (1 + sin(phi)))),
    "arch_pressure": Equation((18.76, 3.5, 1.2, 4.0), _arch),
    "slurry_shear": Equation((1.31, 0.5, 0.00125, 0.03), lambda k, n, speed, h: k * exp(n * (log(speed) - log(h)))),
    "pipe_friction": Equation(_CASE, _pipe, lambda fn, *x: fn(physics.JackingCase(*x)).total),
    "jacking_force": Equation(
        (*_CASE, 100.0),
        lambda *x: x[5] * x[4] * pi * x[0] ** 2 / 4 + x[-1] * _pipe(*x[:-1]),
        lambda fn, *x: fn(physics.JackingCase(*x[:-1]), x[-1]),
    ),
    "silo_pressure": Equation(
        (18.0, 4.3, 8.0, 5.0, 0.58),
        lambda w, b, h, c, k: _integral(lambda z: (w - 2 * c / b) * exp(-2 * k * (h - z) / b), 0, h),
    ),
    "silo_friction": Equation(
        (2.0, 18.0, 60.0, 0.2, 0.3),
        lambda d, w, s, mu, k: _integral(
            lambda t: mu * d / 2 * (s + w * d / 2) * (cos(t) ** 2 + k * sin(t) ** 2), 0, 2 * pi
        ),
    ),
    "staheli_friction": Equation(
        (2.0, 18.0, 0.5, 0.3),
        lambda d, w, phi, mu: mu * pi * d * w * d / 2 * sqrt((1 - sin(phi)) / 2) * cos(phi) / sin(phi),
    ),
    "bennett_friction": Equation(
        (2.0, 9.0, 0.5, 0.66, 0.7), lambda d, w, phi, a, f: (pi * d) * (a * w * d) * sin(f * phi) / cos(f * phi)
    ),
    "jmta_friction": Equation(
        (2.0, 52.0, 25.0, 0.5, 6.0, 0.4),
        lambda d, q, w, phi, c, b: b * (pi * d * (q * sin(phi) / (1 + cos(phi)) + c) + w * sin(phi) / (1 + cos(phi))),
    ),
    "traffic_pressure": Equation((100.0, 3.0), lambda wheel, h: 0.9 * (2 * wheel / 2.75) * (16.5 - h) / (2 + 20 * h)),
    "restart_factor": Equation((12.0, 0.12, 0.4, 2.0), lambda t, gain, s, d: 1 + gain * log(1 + t) / exp(s / d) ** 3),
    "wall_capacity": Equation(
        (5.0, 4.0, 3.0, 18.0, 0.5, 8.0),
        lambda b, h, z, w, phi, c: b * _integral(lambda y: w * y / _active(phi) + 2 * c / sqrt(_active(phi)), z, z + h),
    ),
    "open_joint_share": Equation((0.008, 1.5, 0.003), _joint),
}
