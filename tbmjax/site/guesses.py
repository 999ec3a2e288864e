"""What an unknown column is likely to hold, by its header, its unit and its values. A guess is only ever shown."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from tbmjax.site import cells, times, units
from tbmjax.site.headers import plain, split_unit
from tbmjax.site.log import Log
from tbmjax.site.quantities import DEVIATIONS, family_of, kind_of, unit_factor

if TYPE_CHECKING:
    from jaxtyping import Float


_SETTING = re.compile("设[置定]|报警|正常|状态|setpoint|alarm|limit|status")


@dataclass(frozen=True)
class GuessConfig:
    """How a column's values suggest its quantity.

    Attributes:
        most_guesses: That are offered for a column by its size alone.
        nearly_all: The share of steps or rows that must show a pattern.
        stroke_range_mm: How far the jacks travel: from the narrowest ring to a long pipe.
        deviation_range_mm: A deviation swings at least the first figure to either side, and spans under the second.
        product_tolerance: Ring means of speed, and of penetration times rpm, agree within 1% on real logs.
        product_medians: Their medians must agree within this factor before the rows are compared.
        product_rows, product_columns: How many rows are compared, and columns tried as each of the three. They bound
            the time on a wide log.
    """

    most_guesses: int = 3
    nearly_all: float = 0.9
    stroke_range_mm: tuple[float, float] = (500.0, 5000.0)
    deviation_range_mm: tuple[float, float] = (2.0, 400.0)
    product_tolerance: float = 0.03
    product_medians: float = 1.25
    product_rows: int = 2_000
    product_columns: int = 40


CONFIG = GuessConfig()


@dataclass(frozen=True)
class Clue:
    """A `quantity` or family; `words` that its header may hold; and where its `usual` size lies, in its usual unit."""

    quantity: str
    words: str
    usual: tuple[float, float] | None = None


_CLUES = [
    Clue("ring", "^环|环[号数]|(?<![a-z])ring"),
    Clue("chainage", "里程|桩号|距离|chainage|station"),
    Clue("head_horizontal", "(切口|盾首|前|刀盘|head|front).*(水平|平面|左右|hor)"),
    Clue("head_vertical", "(切口|盾首|前|刀盘|head|front).*(垂直|竖直|高程|上下|vert)"),
    Clue("tail_horizontal", "(盾尾|后|tail|rear).*(水平|平面|左右|hor)"),
    Clue("tail_vertical", "(盾尾|后|tail|rear).*(垂直|竖直|高程|上下|vert)"),
    Clue("gap", "间隙|gap|clearance"),
    Clue("thrust", "推力|推进力|thrust(?!.*(press|speed))", (5e3, 2.5e5)),
    Clue("jacking_force", "顶力|jacking.*(force|load)"),
    Clue("torque", "^(?!.*螺旋).*(扭[矩距]|转矩|torque)", (300, 3e4)),
    Clue("jack_pressure", "(推进|千斤顶|jack|thrust|cylinder|ram).*(压力|press)", (35, 350)),
    Clue("stroke", "(推进|千斤顶).*(行程|位移)|stroke"),
    Clue("rpm", "刀盘.*(转速|速度)|rpm|cutter.*(speed|rot)", (0.5, 4)),
    Clue("speed", "[推掘顶]进.*速度|advance", (8, 90)),
    Clue("penetration", "贯入|penetr", (3, 60)),
    Clue("face_pressure", "土压|[土水泥][仓舱].*压力|(face|earth|chamber).*press", (0.5, 8)),
    Clue("power", "功率|power"),
    Clue("pitch", "俯仰|pitch"),
    Clue("roll", "滚动角|滚转|roll"),
    Clue("articulation_horizontal", "(铰接|artic).*(水平|左右|hor)"),
    Clue("articulation_vertical", "(铰接|artic).*(垂直|上下|vert)"),
    Clue("key_position", "封顶|点位|key"),
]


def _by_shape(values: Float[np.ndarray, " rows"]) -> list[str]:
    """Counters, lengths along the drive, strokes and deviations each move in a way of their own."""
    steps = np.diff(values)
    steps = steps[steps != 0]
    if len(steps) < 3:
        return []
    rising = np.mean(steps > 0)
    if np.all(values % 1 == 0) and np.mean(steps == 1) > CONFIG.nearly_all:
        return ["ring"]
    if max(rising, 1 - rising) > CONFIG.nearly_all and abs(steps.sum()) > np.abs(steps).sum() / 2:
        return ["time"] if np.median(values) > 1e9 else ["chainage", "distance"]  # seconds since 1970
    shortest, longest = CONFIG.stroke_range_mm
    if rising > CONFIG.nearly_all and shortest < np.ptp(values) < longest:
        return ["stroke"]
    low, high = np.percentile(values, [5, 95])
    swing, span = CONFIG.deviation_range_mm
    if low < -swing and high > swing and high - low < span:
        return list(DEVIATIONS)
    return []


def _guess(header: str, values: Float[np.ndarray, " rows"]) -> list[str]:
    """By the header's words if they tell, else by the values' shape, else by their size."""
    name, unit = split_unit(header)
    unit = unit if units.is_unit(unit) else ""

    def fits(quantity: str) -> bool:
        return not unit or unit_factor(_member(quantity), unit) is not None

    if _SETTING.search(plain(name)) or len(np.unique(values)) <= 2:
        return []
    if found := [clue.quantity for clue in _CLUES if re.search(clue.words, name.casefold()) and fits(clue.quantity)]:
        return found
    # A header in words that names no quantity names something else; only a code leaves the values to tell.
    if re.search(r"[^ -~]{3}|[a-z]{5}", name.casefold()) and not re.match(r"(?i)col|chan|field|sens|signal", name):
        return []
    if found := list(filter(fits, _by_shape(values))):
        return found
    size = np.median(np.abs(values[values != 0]))
    misses = {}
    for clue in (clue for clue in _CLUES if clue.usual and fits(clue.quantity)):
        quantity = _member(clue.quantity)
        kind = kind_of(quantity)
        assert kind and clue.usual
        scaled = size * (unit_factor(quantity, unit or kind.unit) or 1) / (unit_factor(quantity, kind.unit) or 1)
        if clue.usual[0] <= scaled <= clue.usual[1]:
            misses[clue.quantity] = abs(np.log(scaled / np.sqrt(clue.usual[0] * clue.usual[1])))
    return sorted(misses, key=misses.__getitem__)[: CONFIG.most_guesses]


def _member(quantity: str) -> str:
    """A family's first member, and any other quantity itself."""
    return {"gap": "gap_0", "stroke": "stroke_A", "jack_pressure": "jack_pressure_A"}.get(quantity, quantity)


def _product(sample: pd.DataFrame, likely: dict[str, list[str]]) -> dict[str, str]:
    """Three columns of which one is the product of the others are the speed, the rpm and the penetration."""
    roles = ("speed", "rpm", "penetration")
    options = []
    for role in roles:
        names = [name for name in likely if role in likely[name]]
        options.append(names[: CONFIG.product_columns])
    columns = {name: sample[name].abs().to_numpy() for names in options for name in names}
    usual = {name: np.nanmedian(values[values > 0]) for name, values in columns.items()}
    for speed, rpm, penetration in product(*options):
        usual_ratio = usual[rpm] * usual[penetration] / usual[speed]
        if len({speed, rpm, penetration}) == 3 and 1 / CONFIG.product_medians < usual_ratio < CONFIG.product_medians:
            moving = columns[speed] > 0
            ratio = columns[rpm][moving] * columns[penetration][moving] / columns[speed][moving]
            if np.mean(np.abs(ratio - 1) < CONFIG.product_tolerance) > CONFIG.nearly_all:
                return dict(zip((speed, rpm, penetration), roles, strict=True))
    return {}


def _is_time(cell: str) -> bool:
    try:
        times.seconds([pa.array([cell])], None, None, None)
    except cells.CellError as error:
        return isinstance(error, times.AmbiguousDates)
    return True


def unknown_columns(log: Log) -> list[dict[str, object]]:
    """Each unknown `column` of a log that was read with `others=True`: its `low` and `high`, and what is `likely`.

    A quantity that the log already has is never offered.
    """
    others = log.others
    sample = others.iloc[:: len(others) // CONFIG.product_rows + 1]
    likely = {str(name): _guess(str(name), column.dropna().to_numpy()) for name, column in others.items()}
    for name, role in _product(sample, likely).items():
        for guesses in likely.values():
            if role in guesses:
                guesses.remove(role)
        likely[name] = [role]
    likely |= {name: ["time"] if _is_time(cell) else [] for name, cell in log.texts.items()}
    known = {family_of(name) for name in log.columns}
    lows = others.min()
    highs = others.max()
    return [
        {
            "column": name,
            "low": float(lows.get(name, np.nan)),
            "high": float(highs.get(name, np.nan)),
            "likely": [guess for guess in likely[name] if guess not in known],
        }
        for name in dict.fromkeys(log.headers)
        if name in likely
    ]
