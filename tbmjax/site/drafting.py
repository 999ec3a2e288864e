"""A project file for a user to edit: the columns as they were read, and comments where something needs a decision."""

import re
from collections import Counter
from string import ascii_uppercase
from typing import Any

import numpy as np

from tbmjax.site.headers import split_unit
from tbmjax.site.log import Log
from tbmjax.site.quantities import kind_of
from tbmjax.text import cell_text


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


def _unknown_lines(unknown: list[dict[str, Any]]) -> list[str]:
    """A line for each, commented out. The members of a family are lettered, or placed, in the order of the columns."""
    lines = []
    members: Counter[str] = Counter()
    for found in sorted(unknown, key=lambda found: not found["likely"]):
        quantity, *rivals = found["likely"] or ["quantity"]
        remarks = ["text" if np.isnan(found["low"]) else f"{cell_text(found['low'])} to {cell_text(found['high'])}"]
        if quantity in {"jack_pressure", "stroke", "gap"}:
            count = members[quantity]
            members[quantity] += 1
            remarks.append("check its place")
            letter = re.search(r"(?<![A-Za-z])[A-H](?![A-Za-z])", found["column"])
            group = letter[0] if letter else ascii_uppercase[count % len(ascii_uppercase)]
            quantity += f"_{90 * count % 360 if quantity == 'gap' else group}"
        entry = {"column": found["column"]}
        if (kind := kind_of(quantity)) and kind.unit and quantity != "time" and not split_unit(found["column"])[1]:
            remarks[0] += f", read as {kind.unit} unless you add a unit"
        if rivals:
            remarks.append(f"or {', '.join(rivals)}")
        lines.append(f"# {quantity} = {_toml(entry)}  # {'; '.join(remarks)}")
    if not lines:
        return []
    return [
        "",
        "# Unknown columns. A line's quantity is a guess: check it, and remove its # to use it.",
        *lines,
    ]


def project_text(log: Log, unknown: list[dict[str, Any]]) -> str:
    """The text of a project file for a `log` and its `unknown` columns, which `guesses.unknown_columns` gives."""
    import tomli_w

    lines = []
    given = log.project.model_dump(exclude_defaults=True, exclude={"columns"}, mode="json")
    if log.angles(groups := log.family("jack_pressure")) is None:
        example = {name.rpartition("_")[2]: 360 * place // len(groups) for place, name in enumerate(groups)}
        lines += ["# Advice needs each jack group's place, in degrees clockwise from the crown, looking forward:"]
        lines += ["# [machine]", f"# jack_groups = {_toml(example)}", ""]
    lines += ["[columns]", *_known_lines(log), *_unknown_lines(unknown)]
    return "\n".join([tomli_w.dumps({"name": log.title} | given), *lines, ""])
