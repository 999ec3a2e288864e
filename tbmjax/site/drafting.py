"""A project file for a user to edit: the columns as they were read, and comments where something needs a decision."""

import re
from itertools import count
from string import ascii_uppercase
from typing import Any

import numpy as np

from tbmjax.site.headers import split_unit
from tbmjax.site.log import Log
from tbmjax.site.quantities import family_of, kind_of
from tbmjax.text import cell_text

_FAMILIES = ("jack_pressure", "stroke", "gap")
_GROUP_LETTER = re.compile(r"(?<![A-Za-z])[A-H](?![A-Za-z])")


def _toml(value: Any) -> str:
    """A value on one line."""
    import tomli_w

    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_toml(item)}' for key, item in value.items())} }}"
    return tomli_w.dumps({"x": value}).removeprefix("x = ").strip()


def _known_lines(log: Log) -> list[str]:
    """A line of `[columns]` for each quantity that was read, and a comment for each that is faulty."""
    lines = []
    for quantity, column in log.columns.items():
        if not (names := [log.headers[place] for place in column.places]):
            continue
        entry: dict[str, Any] = {"column": names[0] if len(names) == 1 else names}
        if column.unit and not (quantity == "time" and column.assumed):
            entry["unit"] = column.unit
        remark = ""
        if column.assumed and "unit" in entry:
            remark = "  # the unit is assumed: check it"
            if quantity in log.faulty:  # Written out, a wrong assumption would count as a statement.
                del entry["unit"]
                remark = "  # give its unit"
        if spec := log.project.columns.get(quantity):
            entry |= spec.model_dump(exclude_defaults=True)
        lines.append(f"{quantity} = {_toml(entry)}{remark}")
    return lines + [f"# {quantity}: {_toml(cause)[1:-1]}" for quantity, cause in log.faulty.items()]


def _members(family: str, columns: list[str]) -> dict[str, str]:
    """A member of the `family` for some `columns`: by the letters in their headers if any has one, else in order."""
    if family == "gap":
        return {column: f"gap_{360 * place // len(columns)}" for place, column in enumerate(columns)}
    letters = {column: found[0] for column in columns if (found := _GROUP_LETTER.search(column))}
    groups = letters or dict(zip(columns, ascii_uppercase, strict=False))
    return {column: f"{family}_{group}" for column, group in groups.items()}


def _proposed_keys(log: Log, unknown: list[dict[str, Any]]) -> dict[str, str]:
    """A key of `[columns]` for each unknown column, and no key twice, since TOML refuses that.

    A column takes the first of its likely quantities that is free, and those with the fewest choose first. One that is
    left without gets a name of its own, such as unknown_1.
    """
    members: dict[str, str] = {}
    for family in _FAMILIES:
        members |= _members(family, [found["column"] for found in unknown if found["likely"][:1] == [family]])
    taken = set(log.columns)
    spare_names = (name for number in count(1) if (name := f"unknown_{number}") not in log.columns)
    keys = {}
    for found in sorted(unknown, key=lambda found: len(found["likely"])):
        choices = [members.get(found["column"]), *(name for name in found["likely"] if name not in _FAMILIES)]
        key = next((name for name in choices if name and name not in taken), None) or next(spare_names)
        keys[found["column"]] = key
        taken.add(key)
    return keys


def _unknown_line(found: dict[str, Any], key: str) -> str:
    """A line of `[columns]`, commented out, with the column's range and what else it may be."""
    remarks = ["text" if np.isnan(found["low"]) else f"{cell_text(found['low'])} to {cell_text(found['high'])}"]
    if (kind := kind_of(key)) and kind.unit and key != "time" and not split_unit(found["column"])[1]:
        remarks[0] += f", read as {kind.unit} unless you add a unit"
    if family_of(key) in _FAMILIES:
        remarks.append("check its angle" if family_of(key) == "gap" else "check its group")
    if rivals := [name for name in found["likely"] if name != family_of(key)]:
        remarks.append(f"may be {', '.join(rivals)}")
    return f"# {key} = {_toml({'column': found['column']})}  # {'; '.join(remarks)}"


def _unknown_lines(unknown: list[dict[str, Any]], keys: dict[str, str]) -> list[str]:
    """The lines of the columns that have a guess, and then those of the others."""
    guessed: list[str] = []
    others: list[str] = []
    for found in unknown:
        key = keys[found["column"]]
        (guessed if kind_of(key) else others).append(_unknown_line(found, key))
    lines = []
    if guessed:
        lines += ["", "# Unknown columns. A line's quantity is a guess: check it, and remove its # to use it."]
        lines += guessed
    if others:
        lines += ["", "# Other columns. To use one, replace its name on the left by its quantity's, and remove its #."]
        lines += others
    return lines


def _jack_group_lines(log: Log, keys: dict[str, str], has_machine: bool) -> list[str]:
    """A commented example of `jack_groups`, if a pressure that was read or guessed has no angle."""
    groups = log.family("jack_pressure") or sorted(key for key in keys.values() if family_of(key) == "jack_pressure")
    if log.angles(groups) is not None:
        return []
    example = {name.rpartition("_")[2]: 360 * place // len(groups) for place, name in enumerate(groups)}
    return [
        "# Advice needs each jack group's angle, in degrees clockwise from the crown, looking forward. Correct these:",
        "# (Move the next line under [machine] above.)" if has_machine else "# [machine]",
        f"# jack_groups = {_toml(example)}",
        "",
    ]


def project_text(log: Log, unknown: list[dict[str, Any]]) -> str:
    """The text of a project file for a `log` and its `unknown` columns, which `guesses.unknown_columns` gives."""
    import tomli_w

    given = log.project.model_dump(exclude_defaults=True, exclude={"columns"}, mode="json")
    keys = _proposed_keys(log, unknown)
    lines = [
        tomli_w.dumps({"name": log.title} | given),
        *_jack_group_lines(log, keys, has_machine="machine" in given),
        "[columns]",
        *_known_lines(log),
        *_unknown_lines(unknown, keys),
    ]
    return "\n".join([*lines, ""])
