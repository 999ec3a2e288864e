"""The loads on a shield. Each is a function `(shove, pose) -> Load`, and so is any that a user adds to a scene.

Pairs are (right, up). A positive moment turns the head to the right, or lifts it.
"""

from collections.abc import Callable

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from tbmjax import physics
from tbmjax.engine.parts import Lining, Machine
from tbmjax.engine.records import Controls, Disturbance
from tbmjax.engine.section import ANGLES, Section
from tbmjax.errors import InputError
from tbmjax.physics import Value, array_field

# A traced function takes a copy or a view of a constant array: JAX 0.10.1 remembers the array itself in the precision
# in which it first saw it, and then fails in the other.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)
# Where the skin is sampled, and how much of it each place stands for, as shares of the shield's length.
STATIONS = (_NODES + 1) / 2
STATION_SHARES = _WEIGHTS / 2
_NORMALS = np.stack([np.sin(ANGLES), np.cos(ANGLES)])
_ARC = 2 * np.pi / len(ANGLES)


class Load(eqx.Module):
    """What acts on the shield. A part that is left out is zero.

    Attributes:
        force: Across the axis, (right, up) [kN].
        moment: About the face, (right, up) [kN·m].
        drag: Along the axis, against the advance [kN].
    """

    force: Value = array_field(default=(0.0, 0.0))
    moment: Value = array_field(default=(0.0, 0.0))
    drag: Value = array_field(default=0.0)

    @classmethod
    def at(cls, distance: Value, force: Value) -> "Load":
        """A side `force` (right, up) [kN] that acts at `distance` [m] behind the face."""
        force = jnp.asarray(force, float)
        return cls(force, -force * distance)

    def __add__(self, other: "Load") -> "Load":
        return Load(self.force + other.force, self.moment + other.moment, self.drag + other.drag)


class Shove(eqx.Module):
    """What stays the same while the shield advances by one ring.

    Attributes:
        machine, lining: The scene's.
        ground_law: The scene's, with the arguments of `physics.ground_reaction`.
        section: The ground at the middle of the shove.
        chainage: Of the face there [m].
        gradient: Of the design axis there [m/m].
        controls, disturbance: This ring's.
        thrust, jack_moment: What the jack pressures add up to [kN, kN·m].
        cutting_stress: With which the tools press on the face at the set speed [kPa].
    """

    machine: Machine
    lining: Lining
    ground_law: Callable
    section: Section
    chainage: Float[Array, ""]
    gradient: Float[Array, ""]
    controls: Controls
    disturbance: Disturbance
    thrust: Float[Array, ""]
    jack_moment: Float[Array, "2"]
    cutting_stress: Float[Array, ""]


class Pose(eqx.Module):
    """Where the shield lies and how it moves, in m and rad. The engine varies it until the loads balance.

    Attributes:
        head: The cutterhead's deviation from the design axis.
        tilt: The rear body's slope against that axis.
        articulation: The front body's slope against the rear's.
        course: The slope of the cutterhead's path.
        skin_offset: The shield's axis against the centre of the bore, at `STATIONS`.
        widening: The copy cutter's overcut, averaged along the shield.
        ring_distance: From the cutterhead back to the last ring's leading face.
        ring_offset: The shield's axis against the centre of that face.
        ring_tilt: The shield's slope against that ring.
        ring_ovality: As in `physics.tail_gap`.
        tail_slip: The growth of `ring_offset` per metre of advance.
    """

    head: Float[Array, "2"]
    tilt: Float[Array, "2"]
    articulation: Float[Array, "2"]
    course: Float[Array, "2"]
    skin_offset: Float[Array, "2 stations"]
    widening: Float[Array, "2"]
    ring_distance: Float[Array, ""]
    ring_offset: Float[Array, "2"]
    ring_tilt: Float[Array, "2"]
    ring_ovality: Float[Array, "2"]
    tail_slip: Float[Array, "2"]


LoadFn = Callable[[Shove, Pose], Load]


def tail_gap(shove: Shove, pose: Pose, angle: Value, length: Value = 0.0) -> Float[Array, "*angles"]:
    """The tail gap [m] of a shield in a `pose` during a `shove`.

    Args:
        shove, pose: As a load is given them.
        angle: Clockwise from the crown [rad].
        length: Behind the last ring's leading face [m].
    """
    return physics.tail_gap(
        shove.machine.tail_inner_diameter / 2,
        shove.lining.outer_diameter,
        angle,
        right=pose.ring_offset[0],
        up=pose.ring_offset[1],
        yaw=pose.ring_tilt[0],
        pitch=pose.ring_tilt[1],
        length=length,
        ovality=pose.ring_ovality[0],
        diagonal_ovality=pose.ring_ovality[1],
    )


def _outward(offset: Float[Array, "2 places"]) -> Float[Array, "places angles"]:
    """How far each `offset` reaches toward each of `ANGLES`."""
    return offset[0][:, None] * _NORMALS[:1] + offset[1][:, None] * _NORMALS[1:]


def _resultant(outward: Float[Array, "places angles"]) -> Float[Array, "2 places"]:
    """The sum around the ring of what points `outward`."""
    return jnp.matmul(outward, _NORMALS.T, precision="highest").T  # a GPU would otherwise round to 10 bits


def weight(shove: Shove, pose: Pose) -> Load:
    """The machine's weight, and the lift of the water that it displaces."""
    machine = shove.machine
    volume = physics.face_area(machine.diameter) * machine.length
    buoyancy = physics.WATER_UNIT_WEIGHT * volume * shove.section.submerged
    upward = np.array([0.0, 1.0])
    own = Load.at(machine.weight_distance, -machine.weight * upward)
    uphill = Load(drag=machine.weight * shove.gradient)
    return own + uphill + Load.at(machine.length / 2, buoyancy * upward)


def jacks(shove: Shove, pose: Pose) -> Load:
    """The moment of the jack pressures."""
    return Load(moment=shove.jack_moment)


def face(shove: Shove, pose: Pose) -> Load:
    """The face's resistance to being cut sideways.

    Where its pressure or its hardness varies with height, it also turns the shield, and pushes it to the side that
    depends on the cutterhead's direction.
    """
    machine = shove.machine
    section = shove.section
    area = physics.face_area(machine.diameter)
    stiffness = machine.side_cutting * area * jnp.mean(section.modulus)
    side_cutting = physics.side_cutting_force(stiffness, pose.course, pose.tilt + pose.articulation)

    shear = machine.tool_friction * shove.disturbance.tool_friction * shove.cutting_stress
    walking = physics.uneven_cutting_force(machine.diameter, shear, section.cutting_height)
    walking *= jnp.sign(shove.controls.rpm)

    lift = physics.face_gradient_moment(machine.chamber_unit_weight, machine.diameter)
    lift += shove.cutting_stress * area * section.cutting_height
    return Load(side_cutting + walking * np.array([1.0, 0.0]), lift * np.array([0.0, 1.0]))


def skin(shove: Shove, pose: Pose) -> Load:
    """The ground, which closes the overcut and then presses and rubs on the skin.

    Raises:
        InputError: The scene's ground law gives another shape than its arguments have.
    """
    machine = shove.machine
    section = shove.section
    radius = machine.diameter / 2
    distance = machine.length * STATIONS[:, None]

    # Arrays are (stations, angles). The copy cutter's room is cut afresh beside the body, so it does not close.
    widening = jnp.maximum(_outward(pose.widening[:, None]), 0.0)
    room = physics.open_overcut(machine.overcut, distance, section.closing_length) + widening
    outward = _outward(pose.skin_offset)
    soil = (section.modulus, section.rest, section.active, section.passive)
    stress = shove.ground_law(outward - room, *(jnp.broadcast_to(values, outward.shape) for values in soil))
    if jnp.shape(stress) != outward.shape:
        raise InputError(f"The ground law gave the shape {jnp.shape(stress)}, not its arguments' {outward.shape}.")

    # The undisturbed stress balances by itself.
    area = radius * _ARC * machine.length * STATION_SHARES.copy()
    pushes = -_resultant(stress - section.rest[None]) * area[None]
    force = jnp.sum(pushes, 1)
    moment = -jnp.sum(pushes * STATIONS[None], 1) * machine.length
    friction_moment = -machine.skin_friction * radius * force  # the side that is pressed harder drags more
    return Load(force, moment + friction_moment, machine.skin_friction * jnp.sum(stress * area[:, None]))


def shoes(shove: Shove, pose: Pose) -> Load:
    """The jack shoes stand on the last ring, so the rods bend when the tail slips across it.

    The shoes are set down afresh on each ring. So the force follows the rate of slip, and not the sum of it.
    """
    stiffness = shove.machine.shoe_stiffness * jnp.sum(shove.machine.jack_area)
    return Load.at(pose.ring_distance, -stiffness * pose.tail_slip)


def seals(shove: Shove, pose: Pose) -> Load:
    """The last ring on the tail's brushes where the gap closes: at its leading face, and at the tail's end."""
    machine = shove.machine
    lengths = jnp.stack([jnp.zeros_like(pose.ring_distance), machine.length - pose.ring_distance])
    # `tail_gap` to first order in the offset: within 0.3 mm of it, and a rollout is 1.5 times as fast.
    offset = pose.ring_offset[:, None] - pose.ring_tilt[:, None] * lengths[None]
    ovality = pose.ring_ovality[0] * np.cos(2 * ANGLES) + pose.ring_ovality[1] * np.sin(2 * ANGLES)
    gap = (machine.tail_inner_diameter - shove.lining.outer_diameter) / 2 + _outward(offset) - ovality[None]
    arc = shove.lining.outer_diameter / 2 * _ARC
    outward = physics.tail_pressure(gap, machine.seal_gap, machine.seal_stiffness) * arc
    pushes = _resultant(outward)
    moment = -jnp.sum(pushes * (pose.ring_distance + lengths)[None], 1)
    return Load(jnp.sum(pushes, 1), moment, machine.skin_friction * jnp.sum(outward))


def unseen(shove: Shove, pose: Pose) -> Load:
    """The force and the moment of the ring's `Disturbance`."""
    return Load.at(shove.machine.length / 2, shove.disturbance.force) + Load(moment=shove.disturbance.moment)


BUILT_IN: dict[str, LoadFn] = {load.__name__: load for load in (weight, jacks, face, skin, shoes, seals, unseen)}
