"""The project file: what is known about a site. `sections` has its tables."""

import difflib
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator, model_validator

from tbmjax.site.quantities import KINDS, family_of, kind_of, unit_factor
from tbmjax.site.schema import Section, nearest, read_toml, validated
from tbmjax.site.sections import (
    AlignmentSpec,
    ColumnSpec,
    FileOptions,
    GroundSpec,
    JackingSpec,
    Limits,
    MachineSpec,
    PipeSpec,
    RingSpec,
)

SETTINGS = ("jack_pressure", "speed", "rpm", "key_position", "articulation", "copy_cutter")


class Project(Section):
    """All that a project file says. `read_project` makes one."""

    name: str = ""
    simulated: bool = False
    settings: list[str] = list(SETTINGS)
    file: FileOptions = FileOptions()
    machine: MachineSpec = MachineSpec()
    ring: RingSpec = RingSpec()
    limits: Limits = Limits()
    alignment: AlignmentSpec = AlignmentSpec()
    ground: GroundSpec = GroundSpec()
    pipe: PipeSpec = PipeSpec()
    jacking: JackingSpec = JackingSpec()
    columns: dict[str, ColumnSpec] = {}

    @field_validator("settings")
    @classmethod
    def _known_settings(cls, names: list[str]) -> list[str]:
        families = [family_of(name) for name in names]
        for family in families:
            if family not in SETTINGS:
                raise ValueError(f"{family!r} is no setting. {nearest(family, SETTINGS)}")
        return families

    @field_validator("columns", mode="before")
    @classmethod
    def _bare_headers(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: {"column": spec} if isinstance(spec, str | int) else spec for name, spec in given.items()}

    @field_validator("columns")
    @classmethod
    def _known_columns(cls, columns: dict[str, ColumnSpec]) -> dict[str, ColumnSpec]:
        for name, spec in columns.items():
            kind = kind_of(name)
            family = family_of(name)
            known = [*KINDS, *(f"{group}_{name.rpartition('_')[2]}" for group in ("jack_pressure", "stroke", "gap"))]
            if kind is None and (close := difflib.get_close_matches(name, known, 1, 0.8)):
                raise ValueError(f"there is no quantity {name!r}. Did you mean {close[0]!r}?")
            if family.startswith("gap") and kind and not name.removeprefix(f"{family}_").replace(".", "", 1).isdigit():
                raise ValueError(f"{name!r} needs its angle from the crown in degrees, such as {family}_90")
            if isinstance(spec.column, list) and len(spec.column) > 1 and name != "time":
                raise ValueError(f"{name} takes one column; only time may have two")
            if spec.unit and unit_factor(name, spec.unit) is None:
                usual = f", such as {kind.unit!r}" if kind else ""
                raise ValueError(f"{spec.unit!r} is not a known unit of {name}. Give another{usual}")
        return columns

    @model_validator(mode="after")
    def _possible(self) -> Self:
        pipe = self.pipe.outer_diameter_m
        ring = self.ring.outer_diameter_m
        tail = self.machine.tail_inner_diameter_m
        if pipe and self.pipe.wall_m and self.pipe.wall_m >= pipe / 2:
            raise ValueError(f"pipe.wall_m ({self.pipe.wall_m:g}) must be less than the pipe's radius ({pipe / 2:g})")
        if pipe and (bore := self.jacking.bore_diameter_m) and not pipe < bore <= 1.5 * pipe:
            raise ValueError(
                f"jacking.bore_diameter_m ({bore:g}) must exceed pipe.outer_diameter_m ({pipe:g}), by half at most"
            )
        if ring and tail and tail <= ring:
            raise ValueError(f"machine.tail_inner_diameter_m ({tail:g}) must exceed ring.outer_diameter_m ({ring:g})")
        if (positions := self.ring.key_positions) and not all(0 <= key <= positions for key in self.ring.banned_keys):
            raise ValueError(f"ring.banned_keys must lie between 1 and ring.key_positions ({positions})")
        return self


def read_project(source: "str | Path | dict | Project | None") -> Project:
    """Read and check a project.

    Args:
        source: A TOML file, or the same as a dictionary; None for an empty project. The files that a project file names
            lie beside it.

    Raises:
        InputError: The file cannot be read, or has an unknown key or an impossible value.
    """
    if isinstance(source, Project):
        return source
    if source is None or isinstance(source, dict):
        return validated(Project, source or {}, "The project")
    path = Path(source)
    given = read_toml(path)
    for section in (given.get("alignment"), given.get("ground")):
        if isinstance(section, dict) and isinstance(section.get("file"), str):
            section["file"] = str(path.parent / section["file"])
    return validated(Project, given, path.name)
