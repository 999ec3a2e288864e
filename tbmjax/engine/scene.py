"""A scene: the machine, its lining, the ground, the design axis, and the physics that acts between them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from tbmjax import physics, programs
from tbmjax.engine import limits, newton
from tbmjax.engine.loads import BUILT_IN, STATIONS, Load, LoadFn, Pose, Shove
from tbmjax.engine.parts import Alignment, Ground, Lining, Machine
from tbmjax.engine.records import Controls, Disturbance
from tbmjax.engine.section import section_at
from tbmjax.errors import InputError


def _as_tree(fn: Callable) -> Callable:
    """A plain function as a pytree without leaves, so that a scene can be an argument of `jax.jit` and `jax.grad`."""
    if not callable(fn):
        raise InputError(f"A load or a ground law must be a function or a network, not a {type(fn).__name__}.")
    return jax.tree_util.Partial(fn) if jax.tree_util.all_leaves([fn]) else fn


def _as_trees(loads: Mapping[str, Callable]) -> dict[str, Callable]:
    return {name: _as_tree(load_fn) for name, load_fn in loads.items()}


class Scene(eqx.Module):
    """All that a shield drive runs in. Change one with `dataclasses.replace` or `eqx.tree_at`.

    A load or a ground law is a function, or a pytree that can be called: an Equinox or Flax module, or a
    `jax.tree_util.Partial`. Its arrays are then parameters of the scene, and rollouts have gradients by them.

    Attributes:
        machine, lining, ground: The shield, its rings, and what they pass through.
        alignment: The design axis; by default straight and level.
        steps_per_ring: How often in a shove the loads are balanced.
        loads: All that acts on the shield, by name: functions `(shove, pose) -> Load`.
        ground_law: The ground's stress on the skin. It takes the arguments of `physics.ground_reaction`, as arrays of
            one shape, and gives an array of that shape.
    """

    machine: Machine
    lining: Lining
    ground: Ground
    alignment: Alignment = eqx.field(default_factory=Alignment)
    steps_per_ring: int = eqx.field(static=True, default=3)
    loads: Any = eqx.field(default_factory=BUILT_IN.copy, converter=_as_trees)
    ground_law: Any = eqx.field(default_factory=lambda: physics.ground_reaction, converter=_as_tree)

    def with_load(self, name: str, load_fn: LoadFn) -> "Scene":
        """The scene with one more load, or with another in place of one that it has.

        Args:
            name: The load's. Those that are built in are the functions of `engine/loads.py`.
            load_fn: Gives a `Load` from a `Shove` and a `Pose`. JAX must be able to differentiate it by the pose.

        Raises:
            InputError: `load_fn` cannot be called.
        """
        return replace(self, loads=self.loads | {name: load_fn})

    def without_load(self, name: str) -> "Scene":
        """The scene without the load of that `name`.

        Raises:
            InputError: It has none of that name.
        """
        if name not in self.loads:
            raise InputError(f"The scene has no load {name!r}. It has: {', '.join(self.loads)}.")
        return replace(self, loads={other: load_fn for other, load_fn in self.loads.items() if other != name})

    def with_ground_law(self, law_fn: Callable) -> "Scene":
        """The scene with `law_fn(displacement, modulus, rest, active, passive)` for the ground's stress [kPa]."""
        return replace(self, ground_law=law_fn)

    def neutral_controls(self, rings: int) -> Controls:
        """Constant settings for `rings` rings that hold a straight line and support the face in the first ground.

        The keys alternate between crown and invert, so that the tapers cancel.

        Raises:
            InputError: If a value of the scene is outside its range.
        """
        limits.check(self)
        machine = self.machine
        positions = self.lining.key_positions
        _, thrust, moment = trim(self, jnp.zeros(()))
        return Controls(
            jack_pressure=jnp.tile(machine.jack_pressure(thrust, moment), (rings, 1)),
            speed=jnp.full(rings, machine.speed),
            rpm=jnp.full(rings, machine.rpm),
            key_position=np.where(np.arange(rings) % 2, positions // 2, positions),
        )

    @property
    def advance(self) -> Float[Array, ""]:
        """One step's length [m]."""
        return self.lining.width / self.steps_per_ring

    @property
    def erection_distance(self) -> Float[Array, ""]:
        """From the cutterhead back to a new ring's leading face [m]."""
        return self.machine.length - self.machine.seal_length - self.lining.width

    def shove(self, chainage: Float[Array, ""], controls: Controls, disturbance: Disturbance) -> Shove:
        """What the loads see while the shield advances by one ring.

        Args:
            chainage: Of the face in the middle of the shove [m].
            controls, disturbance: That ring's.
        """
        section = section_at(self.machine, self.ground, chainage)
        resistance = section.cutting_resistance * disturbance.cutting
        thrust, jack_moment = self.machine.jack_load(controls.jack_pressure)
        return Shove(
            machine=self.machine,
            lining=self.lining,
            ground_law=self.ground_law,
            section=section,
            chainage=chainage,
            gradient=self.alignment.gradient_at(chainage),
            controls=controls,
            disturbance=disturbance,
            thrust=thrust,
            jack_moment=jack_moment,
            cutting_stress=self.machine.cutting_stress(resistance, controls.speed, controls.rpm),
        )

    def total_load(self, shove: Shove, pose: Pose) -> Load:
        """The sum of all loads on a shield in a `pose` during a `shove`.

        Raises:
            InputError: A load gives something else than a `Load` of the right shapes.
        """
        total = Load()
        for name, load_fn in self.loads.items():
            load = load_fn(shove, pose)
            if not isinstance(load, Load) or jax.tree.map(jnp.shape, load) != jax.tree.map(jnp.shape, total):
                raise InputError(
                    f"The load {name!r} must return an engine.Load, with a force and a moment of the shape (2,) and "
                    "one number for the drag."
                )
            total += load
        return total


@programs.jit
def trim(scene: Scene, chainage: Float[Array, ""]) -> tuple[Float[Array, "2"], Float[Array, ""], Float[Array, "2"]]:
    """How the shield of a `scene` must lie and be pushed to run straight at `chainage` [m].

    Returns:
        The tilt (right, up) [rad], the thrust [kN] and the jack moment (right, up) [kN·m].
    """
    machine = scene.machine
    none = jnp.zeros(2)

    # The thrust is not known yet, so a load that depends on it sees the face's share.
    support = physics.face_area(machine.diameter) * section_at(machine, scene.ground, chainage).support_pressure
    controls = Controls(machine.jack_pressure(support, none), machine.speed, machine.rpm, 0, none, none)
    shove = scene.shove(chainage, controls, Disturbance())

    def load_at(drop: Float[Array, "2"]) -> Load:
        """With the tail's end `drop` [m] left of and below the head."""
        tilt = drop / machine.length
        pose = Pose(
            head=none,
            tilt=tilt,
            articulation=none,
            course=none,
            skin_offset=-drop[:, None] * STATIONS[None],
            widening=none,
            ring_distance=scene.erection_distance + (scene.lining.width + scene.advance) / 2,
            ring_offset=none,
            ring_tilt=none,
            ring_ovality=none,
            tail_slip=-tilt,
        )
        return scene.total_load(shove, pose)

    drop = newton.solve(lambda drop: load_at(drop).force / machine.weight, none)
    load = load_at(drop)
    thrust = physics.excavation_thrust(
        machine.diameter, shove.section.support_pressure, shove.cutting_stress, load.drag
    )
    return drop / machine.length, thrust, shove.jack_moment - load.moment
