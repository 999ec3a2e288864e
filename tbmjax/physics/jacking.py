"""The force that jacks a string of pipes, after the jacking-force paper (Eq 1-21), corrected."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from tbmjax.physics._base import Value, array_field, quotient, safe_power
from tbmjax.physics._trig import arctan, tan
from tbmjax.physics.contact import contact
from tbmjax.physics.excavation import face_area

GRAVITY = 9.8  # m/s², as in the paper's case


class JackingCase(eqx.Module):
    """A pipe in one soil. Fields broadcast against each other.

    Attributes:
        diameter, wall: The pipe's outer diameter and wall thickness [m].
        pipe_unit_weight, unit_weight: Of the wall and of the soil [kN/m³].
        overcut: Radius of the bore less that of the pipe [m], > 0.
        cover: Depth of the crown [m].
        friction_angle: The soil's [rad].
        firmness: Protodyakonov's coefficient f_k.
        modulus, poisson: The soil's Young's modulus [kPa] and Poisson's ratio.
        coating: Factor on the friction for a waxed pipe, μ₂; 1 for a bare one.
        slurry_density: [t/m³].
        consistency, flow_index: The slurry's power law, K [kPa·sᴺ] and N.
        speed: [m/s].
    """

    diameter: Value = array_field()
    wall: Value = array_field()
    pipe_unit_weight: Value = array_field()
    overcut: Value = array_field()
    cover: Value = array_field()
    unit_weight: Value = array_field()
    friction_angle: Value = array_field()
    firmness: Value = array_field()
    modulus: Value = array_field()
    poisson: Value = array_field()
    coating: Value = array_field()
    slurry_density: Value = array_field()
    consistency: Value = array_field()
    flow_index: Value = array_field()
    speed: Value = array_field()


class PipeFriction(eqx.Module):
    """Each step from a `JackingCase` to its friction. Loads are per metre of pipe [kN/m]."""

    arch_half_width: Array  # m
    arch_pressure: Array  # kPa
    arch_angle: Array  # rad
    pipe_weight: Array
    buoyancy: Array
    crown_friction: Array
    invert_load: Array  # negative where the pipe floats
    contact_half_angle: Array  # rad
    contact_coefficient: Array
    soil_friction: Array
    slurry_shear: Array  # kPa
    slurry_friction: Array

    @property
    def total(self) -> Array:
        """The friction of soil and slurry together [kN/m]."""
        return self.soil_friction + self.slurry_friction


def face_force(unit_weight: Value, cover: Value, diameter: Value) -> Array:
    """Resistance of the face [kN]: γHπD²/4 (Eq 3).

    Args:
        unit_weight: The soil's, γ [kN/m³].
        cover: Depth of the crown, H [m].
        diameter: Of the face, D [m].
    """
    return unit_weight * cover * face_area(diameter)


def arch_half_width(diameter: Value, friction_angle: Value) -> Array:
    """Half the span [m] of the arch over a bore: D/2 + D·tan(45° − φ/2) (Eq 5).

    Args:
        diameter: D [m].
        friction_angle: The soil's, φ [rad].
    """
    return diameter / 2 + diameter * tan(jnp.pi / 4 - friction_angle / 2)


def arch_pressure(unit_weight: Value, half_width: Value, firmness: Value, cover: Value) -> Array:
    """Vertical pressure [kPa] under Protodyakonov's arch of height h = b/f (Eq 4, 6).

    The arch stands under a cover of 2h or more. Under less than h the whole overburden acts, and between the two the
    pressure passes smoothly from one to the other.

    Args:
        unit_weight: The soil's [kN/m³].
        half_width: The `arch_half_width` b [m].
        firmness: Protodyakonov's coefficient f.
        cover: Depth of the crown [m].
    """
    height = quotient(half_width, firmness)
    formed = jnp.clip(cover / height - 1, 0.0, 1.0)
    return unit_weight * (cover + (height - cover) * formed**2 * (3 - 2 * formed))


def slurry_shear(consistency: Value, flow_index: Value, speed: Value, thickness: Value) -> Array:
    """Shear stress in a power-law slurry [kPa]: K(V/h)ᴺ (Eq 20).

    Args:
        consistency, flow_index: The power law's K [kPa·sᴺ] and N.
        speed: The pipe's, V [m/s].
        thickness: Of the slurry around it, h [m].
    """
    return consistency * safe_power(quotient(speed, thickness), flow_index)


def pipe_friction(case: JackingCase, *, as_printed: bool = False) -> PipeFriction:
    """Friction on one metre of the `case`'s pipe (Eq 4-21).

    `as_printed` follows the paper where it errs: it adds the arch's pressure to loads per metre, takes ε = 90° and
    C = 1.35, and counts the contact arc twice, which can leave the slurry no arc at all.
    """
    diameter = case.diameter
    half_width = arch_half_width(diameter, case.friction_angle)
    pressure = arch_pressure(case.unit_weight, half_width, case.firmness, case.cover)
    arch_angle = arctan(quotient(2 * half_width, diameter))
    friction = tan(case.friction_angle / 3) * case.coating
    crown_friction = friction * pressure * diameter * half_width / jnp.sqrt(half_width**2 + diameter**2 / 4)
    weight = jnp.pi * diameter * case.wall * case.pipe_unit_weight
    buoyancy = face_area(diameter) * case.slurry_density * GRAVITY
    load = (pressure if as_printed else pressure * diameter) + weight - buoyancy
    if as_printed:
        half_angle, coefficient = jnp.full_like(load, jnp.pi / 2), jnp.full_like(load, 1.35)
        touching = 2 * half_angle + arch_angle
    else:
        half_angle, coefficient = contact(case.modulus, case.poisson, case.overcut, load)
        # A floating pipe bears on the crown, where its arc overlaps the arch's.
        touching = jnp.where(load < 0, jnp.maximum(half_angle, arch_angle), half_angle + arch_angle)
    shear = slurry_shear(case.consistency, case.flow_index, case.speed, case.overcut)
    return PipeFriction(
        arch_half_width=half_width,
        arch_pressure=pressure,
        arch_angle=arch_angle,
        pipe_weight=weight,
        buoyancy=buoyancy,
        crown_friction=crown_friction,
        invert_load=load,
        contact_half_angle=half_angle,
        contact_coefficient=coefficient,
        soil_friction=coefficient * friction * jnp.abs(load) + crown_friction,
        slurry_shear=shear,
        slurry_friction=shear * diameter * jnp.maximum(jnp.pi - touching, 0.0),
    )


def jacking_force(case: JackingCase, distance: Value, *, as_printed: bool = False) -> Array:
    """Force [kN] after `distance` [m] of a straight drive in one soil (Eq 1-2).

    The `case` holds the pipe, the soil and the slurry. `pipe_friction` describes `as_printed`.
    """
    friction = pipe_friction(case, as_printed=as_printed).total
    return face_force(case.unit_weight, case.cover, case.diameter) + friction * distance
