"""What a shield drive is made of: machine, lining, ground and alignment."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from tbmjax import physics
from tbmjax.physics import Value, array_field


class Machine(eqx.Module):
    """A shield, rigid unless it has a joint.

    Attributes:
        diameter, length: Of the skin, from the face to the tail's end [m].
        tail_inner_diameter: [m].
        overcut: Radius of the bore less that of the skin [m].
        weight: [kN].
        weight_distance: The centre of gravity's distance behind the face [m].
        jack_angle: Middle of each jack group [rad], clockwise from the crown.
        jack_area: Piston area of each group [m²].
        jack_lever: Lever arm of each group [m].
        max_pressure: Of the jacks [kPa].
        skin_friction: Coefficient of friction between skin and ground.
        side_cutting: Side force on the cutterhead per radian of slip, over the face's area and the ground's modulus
            [m].
        chamber_unit_weight: Of the muck or slurry that supports the face [kN/m³].
        face_friction, tool_friction: Shear on the cutterhead per unit of face pressure and of cutting stress.
        seal_length: How far the tail still covers a ring when the shove ends [m].
        seal_gap, seal_stiffness: As in `physics.tail_pressure`.
        speed, rpm: The usual advance [m/s] and rotation [rad/s].
        joint_distance: Of the articulation joint behind the face [m].
        max_articulation, max_copy_cutter: [rad] and [m] each way; 0 for a machine that has none.
        shoe_stiffness: Side force of the jack shoes per radian of the tail's slip, over the piston area [kPa].
        cutting_exponent: As in `physics.cutting_stress`.
    """

    diameter: Value = array_field()
    length: Value = array_field()
    tail_inner_diameter: Value = array_field()
    overcut: Value = array_field()
    weight: Value = array_field()
    weight_distance: Value = array_field()
    jack_angle: Value = array_field()
    jack_area: Value = array_field()
    jack_lever: Value = array_field()
    max_pressure: Value = array_field()
    skin_friction: Value = array_field()
    side_cutting: Value = array_field()
    chamber_unit_weight: Value = array_field()
    face_friction: Value = array_field()
    tool_friction: Value = array_field()
    seal_length: Value = array_field()
    seal_gap: Value = array_field()
    seal_stiffness: Value = array_field()
    speed: Value = array_field()
    rpm: Value = array_field()
    joint_distance: Value = array_field(default=0.0)
    max_articulation: Value = array_field(default=0.0)
    max_copy_cutter: Value = array_field(default=0.0)
    shoe_stiffness: Value = array_field(default=3e5)
    cutting_exponent: Value = array_field(default=0.5)

    def axis_behind(
        self, tilt: Float[Array, "2"], articulation: Float[Array, "2"], distance: Float[Array, "*places"]
    ) -> Float[Array, " 2 *places"]:
        """The shield's axis (right, up) against the cutterhead [m].

        Args:
            tilt: The slope of the rear body [rad].
            articulation: That of the front body against it [rad].
            distance: Behind the cutterhead [m].
        """
        bent = jnp.minimum(distance, self.joint_distance)
        return -jnp.multiply.outer(tilt, distance) - jnp.multiply.outer(articulation, bent)

    def cutting_stress(self, resistance: Value, speed: Value, rpm: Value) -> Float[Array, "..."]:
        """The tools' stress on the face [kPa], in ground of `resistance` [kPa], at `speed` [m/s] and `rpm` [rad/s]."""
        return physics.cutting_stress(resistance, physics.penetration(speed, rpm), self.cutting_exponent)

    def jack_load(self, pressure: Float[Array, " groups"]) -> tuple[Float[Array, ""], Float[Array, "2"]]:
        """Thrust [kN] and moment [kN·m] of one ring's `pressure` in each group [kPa]."""
        return physics.jack_load(pressure, self.jack_area, self.jack_lever, self.jack_angle)

    def jack_pressure(self, thrust: Float[Array, ""], moment: Float[Array, "2"]) -> Float[Array, " groups"]:
        """The most even group pressures [kPa] that give a `thrust` [kN] and a `moment` [kN·m]."""
        return physics.steering_pressure(thrust, moment, self.jack_area, self.jack_lever, self.jack_angle)


class Lining(eqx.Module):
    """Universal tapered rings.

    Attributes:
        outer_diameter, width, taper: [m].
        key_positions: How many there are around the ring.
        centring: Share of the last ring's offset from the tail that the next takes up as a step at the joint.
        yielding: Share of the last ring's tilt against the shield that the joint takes up under the thrust.
    """

    outer_diameter: Value = array_field()
    width: Value = array_field()
    taper: Value = array_field()
    key_positions: int = eqx.field(static=True, default=16)
    centring: Value = array_field(default=0.3)
    yielding: Value = array_field(default=0.15)


class Soil(eqx.Module):
    """Properties of each layer, from the top down, as arrays of shape (layers,).

    Attributes:
        unit_weight: [kN/m³].
        friction_angle: [rad].
        cohesion: [kPa].
        modulus: Of subgrade reaction [kN/m³].
        cutting_resistance: As in `physics.cutting_stress` [kPa].
    """

    unit_weight: Value = array_field()
    friction_angle: Value = array_field()
    cohesion: Value = array_field()
    modulus: Value = array_field()
    cutting_resistance: Value = array_field()


class Ground(eqx.Module):
    """A long section, linear between boreholes and constant beyond them. Depths are below the surface [m].

    Attributes:
        soil: The layers.
        chainage: Of each borehole [m], rising.
        boundary_depth: (boreholes, layers − 1): where each layer gives way to the next.
        axis_depth, water_depth: (boreholes,).
        closing_length: As in `physics.open_overcut` [m]. It is long in ground that stands by itself.
    """

    soil: Soil
    chainage: Value = array_field()
    boundary_depth: Value = array_field()
    axis_depth: Value = array_field()
    water_depth: Value = array_field()
    closing_length: Value = array_field(default=2.0)


class Alignment(eqx.Module):
    """The design axis, linear between knots: straights, arcs, spirals and vertical curves.

    Attributes:
        chainage: Of each knot [m], rising. The face starts at 0.
        curvature: [1/m], positive to the right.
        gradient: [m/m], positive uphill. One number for either holds all along.
    """

    chainage: Value = array_field(default=(0.0, 1.0))
    curvature: Value = array_field(default=0.0)
    gradient: Value = array_field(default=0.0)

    def _at(self, chainage: Float[Array, "*places"], values: Float[Array, "#knots"]) -> Float[Array, "*places"]:
        return jnp.interp(chainage, self.chainage, jnp.broadcast_to(values, self.chainage.shape))

    def gradient_at(self, chainage: Float[Array, "*places"]) -> Float[Array, "*places"]:
        """The gradient [m/m] at a `chainage` [m]."""
        return self._at(chainage, self.gradient)

    def curvature_over(self, start: Float[Array, "*places"], length: Float[Array, ""]) -> Float[Array, "*places 2"]:
        """Curvature [1/m], to the right and upward, of the `length` that begins at the chainage `start`."""
        rise = self.gradient_at(start + length) - self.gradient_at(start)
        return jnp.stack([self._at(start + length / 2, self.curvature), rise / length], -1)
