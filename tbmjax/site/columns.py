"""Which column holds which quantity, in what unit."""

from collections import defaultdict
from dataclasses import dataclass

from tbmjax.site import headers as spelling
from tbmjax.site.headers import Header
from tbmjax.site.project import Project
from tbmjax.site.quantities import family_of, kind_of, unit_factor
from tbmjax.site.schema import nearest
from tbmjax.site.sections import ColumnSpec

Found = dict[str, tuple[list[int], str]]  # each quantity's columns, and the unit that their header states


@dataclass(frozen=True)
class Column:
    """Where a quantity is in a file, and how it is read.

    Attributes:
        header: As the file has it.
        places: Its column's number; for a date and a time apart, both.
        unit: Of the values in the file.
        factor: Turns them into the unit inside, with the project's sign and scale.
        assumed: Whether nothing states the unit.
        format: Of a date, if the project gives one.
        checked: False if the project exempts it from the screening.
    """

    header: str
    places: tuple[int, ...]
    unit: str = ""
    factor: float = 1.0
    assumed: bool = False
    format: str | None = None
    checked: bool = True


@dataclass
class ColumnMap:
    """What a file's headers offer, by quantity.

    Attributes:
        columns: Those that were found.
        absent: For each that the project names and the file lacks, the cause and the remedy.
        faulty: The same for each that is there but cannot be used.
    """

    columns: dict[str, Column]
    absent: dict[str, str]
    faulty: dict[str, str]


def _column(
    quantity: str, headers: list[Header], places: list[int], stated: str, spec: ColumnSpec | None
) -> Column | str:
    """The column, or what is wrong with its unit. `stated` is the unit in its header."""
    kind = kind_of(quantity)
    name = " + ".join(headers[place].name for place in places)
    spec = spec or ColumnSpec(column=name)
    # What stands in brackets behind a count or a date is a remark, not a unit.
    is_count = kind is not None and not kind.unit
    is_date = quantity == "time" and not unit_factor(quantity, stated or "?")
    if is_count or is_date:
        stated = ""
    unit = spec.unit or stated or (kind.unit if kind else "")
    factor = unit_factor(quantity, unit)
    if factor is None and kind is not None:
        return (
            f"column {name!r}: {unit!r} is not a known unit of {quantity}. "
            f'Give it in the project file, as in {quantity} = {{ column = "{name}", unit = "{kind.unit}" }}'
        )
    return Column(
        header=name,
        places=tuple(places),
        unit=unit,
        factor=(factor or 1.0) * spec.sign * spec.scale,
        assumed=bool(unit) and not (spec.unit or stated),
        format=spec.format,
        checked=spec.checked,
    )


def _named_by_project(headers: list[Header], project: Project, mapping: ColumnMap) -> Found:
    """The columns under `[columns]`. Those that are absent or there twice go to the `mapping`."""
    found = {}
    for quantity, spec in project.columns.items():
        names = [spec.column] if isinstance(spec.column, str) else spec.column
        matches = [spelling.find(headers, name) for name in names]
        for name, places in zip(names, matches, strict=True):
            if not places:
                hint = nearest(name, [header.name for header in headers])
                mapping.absent[quantity] = f"there is no column {name!r} for {quantity}. {hint}"
            elif len(places) > 1:
                mapping.faulty[quantity] = (
                    f"{len(places)} columns are called {name!r}. Rename all but that of {quantity}"
                )
        if all(len(places) == 1 for places in matches):
            header = headers[matches[0][0]]
            known = spelling.recognise(header)
            unit = known[1] if known else header.stated_unit
            found[quantity] = ([places[0] for places in matches], unit)
    return found


def _known_by_header(headers: list[Header], named: Found, specs: dict[str, ColumnSpec], mapping: ColumnMap) -> Found:
    """The other columns whose header is known. Two for one quantity are a fault of the `mapping`, not a choice."""
    taken = {place for places, _ in named.values() for place in places}
    # Where the project names its groups, a header that names another is not one more group.
    complete = {family_of(quantity) for quantity in named} & {"jack_pressure", "stroke"}
    candidates = defaultdict(list)
    for place, header in enumerate(headers):
        if place not in taken and (known := spelling.recognise(header)):
            quantity, unit = known
            if quantity not in specs and family_of(quantity) not in complete:
                candidates[quantity].append((place, unit))

    # A date goes in front of a time of day, or else is the time itself.
    dates = [place for place, _ in candidates.pop("date", [])] if "time" not in specs else []
    if len(dates) == 1 and "time" not in candidates:
        candidates["time"] = [(dates.pop(), "")]

    found = {}
    for quantity, options in candidates.items():
        if kind_of(quantity) is None:
            continue
        place, unit = options[0]
        if len(options) > 1:
            listed = " and ".join(repr(headers[option].name) for option, _ in options)
            choice = f'{quantity} = {{ column = "{headers[place].name}" }}'
            mapping.faulty[quantity] = f"{listed} could each be {quantity}. Choose in the project file, as in {choice}"
        else:
            found[quantity] = ([*dates[:1], place] if quantity == "time" else [place], unit)
    return found


def map_columns(headers: list[Header], project: Project) -> ColumnMap:
    """Find each quantity among the `headers`: first as the `project` names it, then by a spelling that is known."""
    mapping = ColumnMap({}, {}, {})
    named = _named_by_project(headers, project, mapping)
    # Files that are joined share a project, and each may call its ring and its time otherwise.
    called_otherwise = {"ring", "time"} & set(mapping.absent)
    specs = {name: spec for name, spec in project.columns.items() if name not in called_otherwise}
    found = named | _known_by_header(headers, named, specs, mapping)
    for quantity, (places, stated) in found.items():
        column = _column(quantity, headers, places, stated, specs.get(quantity))
        mapping.absent.pop(quantity, None)
        if isinstance(column, Column):
            mapping.columns[quantity] = column
        else:
            mapping.faulty[quantity] = column
    return mapping
