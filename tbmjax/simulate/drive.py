"""A simulated shield drive that goes on ring by ring, under its crew or under advice."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float

from tbmjax import engine, site
from tbmjax.errors import InputError
from tbmjax.simulate import rings as ring_by_ring
from tbmjax.simulate.conditions import METERS
from tbmjax.simulate.tables import as_written, column_entries, usual_factor
from tbmjax.simulate.world import draw_world
from tbmjax.site import AXES

_CHUNK = 64  # rings that one call of the compiled loop can drive


class ShieldDrive:
    """`advance` drives a ring; `log` is what the site would have so far, and `truth` what really happened.

    Args:
        seed: It draws the machine, the ground, the crew and all noise.
        machine: "epb" or "slurry".
        rings: The drive's length.
        gauges: Where the tail gap is measured: some of `engine.GAUGE_DEGREES`.
        options: `radius` [m] of the tighter curve, `faults=False` for a drive without events, `articulated=True`.

    Raises:
        InputError: An argument is out of range.
    """

    def __init__(
        self,
        seed: int = 0,
        machine: str = "epb",
        rings: int = 640,
        gauges: tuple[int, ...] = (0, 90, 180, 270),
        **options: Any,
    ) -> None:
        if len(set(gauges)) < 3 or not set(gauges) <= set(engine.GAUGE_DEGREES):
            raise InputError(f"The gauges are at {list(gauges)}. Give three or more of {list(engine.GAUGE_DEGREES)}.")
        self.world = draw_world(seed, machine, rings, **options)
        self.gauges = gauges
        self.rings = rings
        self.groups = list(self.world.project["machine"]["jack_groups"])
        self.progress = ring_by_ring.start(self.world.scene, self.world.crew)
        self._driven: list[ring_by_ring.Ring] = []

    def __len__(self) -> int:
        return sum(len(chunk.truth.chainage) for chunk in self._driven)

    def _drive(self, count: int, settings: Mapping[str, float]) -> None:
        """Drive `count` rings with the same `settings`, which are in a site's usual units.

        Raises:
            InputError: The drive would pass its end.
            SolveError: The engine fails in a ring.
        """

        def ordered(*names: str) -> Float[np.ndarray, " settings"]:
            return np.array([settings.get(name, np.nan) * usual_factor(name) for name in names])

        orders = ring_by_ring.Orders(
            jack_pressure=ordered(*(f"jack_pressure_{group}" for group in self.groups)),
            key_position=ordered("key_position").reshape(()),
            articulation=ordered(*(f"articulation_{axis}" for axis in AXES)),
            copy_cutter=ordered(*(f"copy_cutter_{axis}" for axis in AXES)),
        )
        world = self.world
        first = len(self)
        if first + count > self.rings:
            raise InputError(f"The drive ends after its {self.rings} rings. Simulate a longer one.")
        for start in range(first, first + count, _CHUNK):
            rows = np.minimum(start + np.arange(_CHUNK), self.rings - 1)
            conditions = jax.tree.map(lambda values, rows=rows: values[rows], world.conditions)
            wanted = min(_CHUNK, first + count - start)
            self.progress, chunk = ring_by_ring.advance_some(
                world.scene, world.crew, self.progress, conditions, orders, np.array(wanted)
            )
            self._driven.append(jax.tree.map(lambda values, wanted=wanted: np.asarray(values)[:wanted], chunk))
            if self._driven[-1].truth.status.any():
                self.truth.check()

    def advance(self, settings: Mapping[str, float] | None = None) -> None:
        """Drive one ring.

        Args:
            settings: By quantity, as advice has them: jack pressures [bar], the key, the articulation [°] and the copy
                cutter [mm]. The crew chooses whatever is left out.

        Raises:
            InputError: The drive has ended.
            SolveError: The engine fails in this ring.
        """
        self._drive(1, settings or {})

    def run(self, rings: int | None = None) -> "ShieldDrive":
        """Let the crew drive `rings` more, or to the end."""
        self._drive(self.rings - len(self) if rings is None else rings, {})
        return self

    def shift(self, right: float, up: float = 0.0) -> None:
        """Move the design line, as a survey may, so that the machine is further `right` and `up` of it [m]."""
        shield = self.progress.shield
        self.progress = self.progress._replace(shield=replace(shield, head=shield.head + np.array([right, up])))

    def _so_far(self) -> ring_by_ring.Ring:
        if not self._driven:
            raise InputError("No ring has been driven yet. Call run or advance first.")
        self._driven = [jax.tree.map(lambda *chunks: np.concatenate(chunks), *self._driven)]
        return self._driven[0]

    @property
    def truth(self) -> engine.Drive:
        """What really happened in each ring so far."""
        return self._so_far().truth

    @property
    def data(self) -> pd.DataFrame:
        """The ring report in the units inside."""
        driven = self._so_far()
        names = ["chainage", "key_position", *site.DEVIATIONS, "pitch", "roll", *METERS]
        names += [f"{family}_{group}" for group in self.groups for family in ("jack_pressure", "stroke")]
        names += [f"{family}_{degrees}" for degrees in self.gauges for family in ("gap", "gap_before")]
        table = driven.reading.to_frame()[names].astype(float).reset_index(drop=True)
        table.insert(0, "ring", table.index + 1.0)
        if "joint_distance_m" in self.world.project["machine"]:
            for family in ("articulation", "copy_cutter"):
                table[[f"{family}_{axis}" for axis in AXES]] = getattr(driven.controls, family).astype(float)
        return table

    @property
    def project(self) -> dict[str, Any]:
        """The site's project file, with the columns of the ring report."""
        return self.world.project | {"columns": column_entries(self.data)}

    def log(self) -> site.Log:
        """The ring report as written, and read back."""
        return site.read_log(as_written(self.data), self.project, name="rings.csv")
