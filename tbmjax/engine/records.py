"""What goes into a shield drive and what comes out, in m, s, rad, kN and kPa."""

from dataclasses import replace
from enum import IntEnum
from string import ascii_uppercase
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from jaxtyping import Float, Int

from tbmjax import drawing
from tbmjax.errors import SolveError
from tbmjax.physics import Value, array_field

GAUGE_DEGREES = (0, 45, 90, 135, 180, 225, 270, 315)


def _optional(value: Any) -> Float[Array, "..."] | None:
    return None if value is None else jnp.asarray(value, float)


class Controls(eqx.Module):
    """The operator's settings, one row a ring.

    Attributes:
        jack_pressure: (rings, groups) [kPa], the groups clockwise from the crown.
        speed: [m/s]. The machine is slower if the thrust cannot keep it up.
        rpm: The cutterhead's rotation [rad/s]; its sign gives the direction.
        key_position: Of the ring that is built after the shove.
        articulation: (rings, 2) [rad]: the front body's angle to the right and upward, on a machine with a joint.
        copy_cutter: (rings, 2) [m]: extra overcut to the right and upward, on a machine with a copy cutter.
    """

    jack_pressure: Value = array_field()
    speed: Value = array_field()
    rpm: Value = array_field()
    key_position: Value = array_field()
    articulation: Value = eqx.field(default=None, converter=_optional)
    copy_cutter: Value = eqx.field(default=None, converter=_optional)


class Disturbance(eqx.Module):
    """What no borehole or drawing shows, one row a ring.

    Attributes:
        moment: (rings, 2) [kN·m], as from an uneven face.
        cutting: Factor on the ground's cutting resistance.
        face_friction, tool_friction: Factors on the machine's, as from a blocked face or blunt tools.
        ovality: (rings, 2) [m] of the ring that is built, as in `physics.tail_gap`.
        misplacement: (rings, 2) [m] of that ring against the one before.
        force: (rings, 2) [kN] across the middle of the shield, as from uneven ground around it.
    """

    moment: Value = array_field(default=(0.0, 0.0))
    cutting: Value = array_field(default=1.0)
    face_friction: Value = array_field(default=1.0)
    tool_friction: Value = array_field(default=1.0)
    ovality: Value = array_field(default=(0.0, 0.0))
    misplacement: Value = array_field(default=(0.0, 0.0))
    force: Value = array_field(default=(0.0, 0.0))


class State(eqx.Module):
    """A drive between two steps. Pairs are (right, up), measured from the design axis's tangent at the face.

    Attributes:
        chainage: Of the face [m].
        head: The cutterhead's deviation.
        tilt: The slope of the shield's rear body.
        articulation: The front body's, against that.
        widening: The copy cutter's overcut, averaged along the shield.
        bore: The cutterhead's earlier places, against its present one.
        axis: The design axis at the same chainages.
        ring_centre: The last ring's leading face, against the cutterhead.
        ring_distance: That face's distance behind the cutterhead.
        ring_tilt: That face's slope.
        ovality: That ring's, as in `physics.tail_gap`.
        roll: The shield's [rad].
    """

    chainage: Float[Array, ""]
    head: Float[Array, "2"]
    tilt: Float[Array, "2"]
    articulation: Float[Array, "2"]
    widening: Float[Array, "2"]
    bore: Float[Array, "2 steps"]
    axis: Float[Array, "2 steps"]
    ring_centre: Float[Array, "2"]
    ring_distance: Float[Array, ""]
    ring_tilt: Float[Array, "2"]
    ovality: Float[Array, "2"]
    roll: Float[Array, ""]

    def moved(self, shift: Float[Array, "2"], turn: Float[Array, "2"], advance: Float[Array, ""]) -> "State":
        """The same shield, bore and lining, found elsewhere against the design axis, as after a survey.

        Args:
            shift: Of the cutterhead, (right, up) [m].
            turn: About the cutterhead, (right, up) [rad].
            advance: One step's length [m].
        """
        behind = advance * jnp.arange(self.axis.shape[1])
        return replace(
            self,
            head=self.head + shift,
            tilt=self.tilt + turn,
            bore=self.bore - turn[:, None] * behind[None],
            ring_centre=self.ring_centre - turn * self.ring_distance,
            ring_tilt=self.ring_tilt + turn,
        )


class Status(IntEnum):
    """How a ring's solve ended."""

    OK = 0
    STALLED = 1
    OFF_COURSE = 2
    UNBALANCED = 3
    INVALID_SCENE = 4
    INVALID_CONTROLS = 5


_CAUSES = {
    Status.STALLED: "the thrust does not overcome the skin's drag. Raise the jack pressures",
    Status.OFF_COURSE: "the shield is too far off the design direction for the engine. Steer it, or use fewer rings",
    Status.UNBALANCED: "no pose balances the forces. Check the settings and the scene for NaN or extreme values",
    Status.INVALID_SCENE: "the scene has a value outside its range. Call engine.check(scene) to see which",
    Status.INVALID_CONTROLS: "a setting is out of range. Call engine.check(scene, controls) to see which",
}


class Drive(eqx.Module):
    """What a drive's instruments would read, without error: one value a ring, at the end of its shove.

    Attributes:
        chainage: Of the face [m].
        head_horizontal, head_vertical, tail_horizontal, tail_vertical: Deviations, positive right and up [m].
        yaw: Against the design axis [rad].
        pitch, roll: Against the horizon [rad].
        thrust: [kN].
        torque: [kN·m].
        rpm: The cutterhead's rotation [rad/s].
        speed: [m/s].
        penetration: [m/rad].
        power: [kW].
        energy: For each volume that is dug [kJ/m³].
        face_pressure, jack_pressure: [kPa].
        stroke: [m].
        key_position: Of the ring that was built.
        gap, gap_before: After and before erection, at `GAUGE_DEGREES` [m].
        smallest_gap: The least around the ring, during the shove and after erection [m].
        residual: The largest force that was left unbalanced, over the machine's weight.
        status: A `Status` value.
    """

    chainage: Float[Array, "*rings"]
    head_horizontal: Float[Array, "*rings"]
    head_vertical: Float[Array, "*rings"]
    tail_horizontal: Float[Array, "*rings"]
    tail_vertical: Float[Array, "*rings"]
    yaw: Float[Array, "*rings"]
    pitch: Float[Array, "*rings"]
    roll: Float[Array, "*rings"]
    thrust: Float[Array, "*rings"]
    torque: Float[Array, "*rings"]
    rpm: Float[Array, "*rings"]
    speed: Float[Array, "*rings"]
    penetration: Float[Array, "*rings"]
    power: Float[Array, "*rings"]
    energy: Float[Array, "*rings"]
    face_pressure: Float[Array, "*rings"]
    jack_pressure: Float[Array, "*rings groups"]
    stroke: Float[Array, "*rings groups"]
    key_position: Float[Array, "*rings"]
    gap: Float[Array, "*rings gauges"]
    gap_before: Float[Array, "*rings gauges"]
    smallest_gap: Float[Array, "*rings"]
    residual: Float[Array, "*rings"]
    status: Int[Array, "*rings"]

    def to_frame(self) -> pd.DataFrame:
        """One row a ring and one column a quantity, named as in a log, in m, s, rad, kN and kPa.

        The index counts the rings from 0. A batch from `vmap` has a level before it for each mapped axis.
        """
        shape = np.shape(self.chainage) or (1,)
        columns = {}
        for name, field in vars(self).items():
            values = np.asarray(field).reshape(np.prod(shape), -1)
            if np.ndim(field) == np.ndim(self.chainage):
                columns[name] = values[:, 0]
            else:
                places = GAUGE_DEGREES if name.startswith("gap") else ascii_uppercase
                columns |= {f"{name}_{place}": column for place, column in zip(places, values.T, strict=False)}
        levels = [*(f"batch_{axis}" for axis in range(len(shape) - 1)), "ring"]
        index = pd.MultiIndex.from_product([range(size) for size in shape], names=levels)
        return pd.DataFrame(columns, index if len(shape) > 1 else pd.RangeIndex(shape[0], name="ring"))

    def plot(self) -> Any:
        """A Matplotlib figure of the head's path, the thrust and the smallest gap. Of a batch it shows the first 20."""
        shown = {
            "head, right [mm]": (self.head_horizontal, 1000),
            "head, up [mm]": (self.head_vertical, 1000),
            "thrust [kN]": (self.thrust, 1),
            "smallest gap [mm]": (self.smallest_gap, 1000),
        }
        figure, panels = drawing.panels(len(shown), columns=2)
        for axes, (label, (values, factor)) in zip(panels, shown.items(), strict=True):
            drives = factor * np.atleast_1d(values)
            axes.plot(drives.reshape(-1, drives.shape[-1])[:20].T, ".-", linewidth=1, markersize=2)
            axes.set(xlabel="ring", ylabel=label)
        figure.suptitle("simulated", fontsize="medium")
        return figure

    def _repr_png_(self) -> bytes:
        return drawing.png(self.plot())

    def check(self) -> None:
        """Make sure that every ring was solved.

        Raises:
            SolveError: With the first ring that failed, and what to try.
        """
        status = np.atleast_1d(self.status)
        if status.any():
            place = tuple(np.argwhere(status)[0])
            raise SolveError(f"Ring {place[-1]} (counted from 0): {_CAUSES[Status(status[place])]}.")
