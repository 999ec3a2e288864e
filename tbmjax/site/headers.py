"""From a header as a site spells it to a quantity and a unit. The spellings are in `headers.tsv`."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import chain, permutations

from tbmjax.site import units

SIDE_DEGREES = {"top": 0, "topright": 45, "right": 90, "bottomright": 135, "bottom": 180}
SIDE_DEGREES |= {"bottomleft": 225, "left": 270, "topleft": 315}
_SIDES = dict(zip(("上", "右上", "右", "右下", "下", "左下", "左", "左上"), SIDE_DEGREES, strict=True))
_SIDES |= {side: side for side in SIDE_DEGREES} | {"up": "top", "crown": "top", "down": "bottom", "invert": "bottom"}
_AXES = ("上下", "左右", "水平", "垂直", "拼装前", "拼装后", "horizontal", "vertical", "before", "after")
_SIDE = "|".join(sorted(_SIDES, key=len, reverse=True))
_BRACKET = re.compile(r"\s*[(\[【]([^()\[\]【】]*)[)\]】]\s*$")
_WIDTH = r"\d+\s*(?:位|bits?|字节|bytes?)|u?d?(?:int|word|real|float)\d*"
_REGISTER = re.compile(rf"\d+|{_WIDTH}", re.IGNORECASE)
_BARE_REGISTER = re.compile(rf"(?:[\s_.:,-]+|(?<=[^ -~]))(?:{_WIDTH})$", re.IGNORECASE)
# A PLC tag holds a digit, and ends at a separator or where Chinese text begins.
_TAG_END = re.compile(r"[\s_.:\])】-]+|(?<=\d)(?=[a-z]?[^ -~])", re.IGNORECASE)
_LONGEST = 200  # characters in a header that names a quantity


@dataclass(frozen=True)
class Header:
    """A column's header.

    Attributes:
        name: What the column is called.
        unit: The unit from a row of units, or from the cells.
        above: The merged cells above it, from the top down.
        leaf: Its own cell, where `name` has those above in front.
    """

    name: str
    unit: str = ""
    above: tuple[str, ...] = ()
    leaf: str = ""

    @property
    def spellings(self) -> tuple[str, ...]:
        """The names that a project may call it by: its own, and that with each run of merged cells in front."""
        own = self.leaf or self.name
        return (self.name, *(" ".join((*self.above[level:], own)) for level in range(len(self.above))))

    @property
    def stated_unit(self) -> str:
        """The unit in its row of units, else behind its name, else behind the nearest merged cell's; or ""."""
        stated = (self.unit, *(split_unit(name)[1] for name in (self.name, *self.above[::-1])))
        return next(filter(None, stated), "")


def plain(text: str) -> str:
    """The `text` without case, width, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


@cache
def split_unit(text: str) -> tuple[str, str]:
    """The name in a header's `text`, and the unit behind it. Brackets hold a unit unless they hold a place."""
    text = unicodedata.normalize("NFKC", text).strip()
    unit = ""
    while (bracket := _BRACKET.search(text)) and bracket.start() and plain(bracket[1]) not in {*_SIDES, *_AXES}:
        if not _REGISTER.fullmatch(bracket[1].strip()):
            unit = unit or bracket[1].strip()
        text = text[: bracket.start()]
    if not unit and text.endswith(("%", "‰", "°")):
        return text[:-1].rstrip(" _/,"), text[-1]
    return text, unit


@cache
def _patterns() -> list[tuple[str, re.Pattern]]:
    """Each spelling in `headers.tsv`, with its quantity. In one, {angle} and {group} stand for a member's place."""
    parts = {"angle": rf"(?P<part>{_SIDE}|\d{{1,3}})[部侧]?", "group": rf"(?P<part>{_SIDE}|[a-l]|\d{{1,2}})[部侧]?"}
    rows = [line.split("\t") for line in files(__package__).joinpath("headers.tsv").read_text("utf-8").splitlines()[1:]]
    return [
        (quantity, re.compile(spelling.format(**parts)))
        for quantity, spellings in rows
        for spelling in spellings.split()
    ]


@cache
def _quantity(name: str) -> str | None:
    """The quantity that a `plain` name spells, such as "gap_90"; None if it spells none."""
    for quantity, pattern in _patterns():
        if found := pattern.fullmatch(name):
            if "part" not in pattern.groupindex:
                return quantity
            side = _SIDES.get(found["part"])
            if quantity.startswith("gap"):
                return f"{quantity}_{SIDE_DEGREES[side] if side else int(found['part']) % 360}"
            return f"{quantity}_{side or found['part'].upper()}"
    return None


def _untagged(name: str) -> list[str]:
    """The name, and what follows each possible PLC tag in front of it."""
    ends = [cut.end() for cut in _TAG_END.finditer(name)]
    return [name, *(name[end:] for end in ends if re.fullmatch(r"[ -~【】]*\d[\W_]*", name[:end]))]


def _readings(text: str) -> Iterator[tuple[str, str]]:
    """The ways to read a header as a name and a unit, the most literal first."""
    name, unit = split_unit(text)
    if plain(unit) or not unit:  # A sign such as % would vanish from the text unread.
        yield text, ""
    if _BARE_REGISTER.search(name):
        name, inner = split_unit(_BARE_REGISTER.sub("", name))
        unit = unit or inner
    for rest in _untagged(name):
        yield rest, unit
        yield re.sub(r"(?<=[^ -~])-[a-z]+$", "", rest), unit
        for cut in re.finditer(r"[\s_/,]+|(?<=[^ -~])(?=[A-Za-z°])", rest):
            behind = rest[cut.end() :].replace("_per_", "/")
            if _quantity(plain(front := rest[: cut.start()])):
                yield from ((front, spelt) for spelt in (behind, behind.replace("_", "/")) if units.is_unit(spelt))


@cache
def recognise(header: Header) -> tuple[str, str] | None:
    """The quantity that a `header` names and the unit that it states, which may be empty; None if it is unknown.

    Merged cells above it count, in any order: as many of the nearest as make a known name.
    """
    above = [split_unit(name) for name in header.above]
    above_unit = next((unit for _, unit in above[::-1] if unit), "")
    own = header.leaf or header.name
    if len(own) > _LONGEST:
        return None
    for level in range(len(above) + 1):
        names = [name for name, _ in above[level:]]
        bare, own_unit = split_unit(own)
        orders = [(" ".join(order), own_unit) for order in permutations([*names, bare])] if names else []
        for name, unit in chain(_readings(" ".join([*names, own])), orders):
            if quantity := _quantity(plain(name)):
                return quantity, header.unit or unit or above_unit
    return None


def find(headers: list[Header], name: str) -> list[int]:
    """The `headers` called `name`: exactly, else in any case and spacing, else with or without a unit behind."""

    def without_unit(text: str) -> str:
        return plain(split_unit(text)[0])

    for key_fn in (str, plain, without_unit):
        wanted = key_fn(name)
        found = [place for place, header in enumerate(headers) if wanted in map(key_fn, header.spellings)]
        if wanted and found:
            return found
    return []
