"""The measured drives that a design learns its friction from: the published ones, and a project's own."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array, Float

from tbmjax.site import SOIL_KINDS, FinishedDrive
from tbmjax.twin.friction import Drives, Experience, learnt_from


def drives_of(cases: Sequence[FinishedDrive]) -> Drives:
    """The `cases` as the regression reads them."""
    table = pd.DataFrame([case.model_dump() for case in cases])
    return Drives(
        diameter=table.outer_diameter_m.to_numpy(),
        cover=table.cover_m.to_numpy(),
        effective_weight=table.unit_weight_kn_m3.to_numpy(),
        friction_angle=np.radians(table.friction_angle_deg.to_numpy()),
        cohesion=table.cohesion_kpa.to_numpy(),
        coating=np.ones(len(table)),
        dry=1.0 - table.lubricated.to_numpy(float),
        kinds=np.array([[case.kind == kind for kind in SOIL_KINDS] for case in cases], float),
        rock=(table.kind == "rock").to_numpy(float),
    )


def measured_friction(cases: Sequence[FinishedDrive]) -> Float[np.ndarray, " cases"]:
    """The friction of each of the `cases` for a square metre of pipe [kPa]."""
    return np.array([case.friction_kn_per_m / (np.pi * case.outer_diameter_m) for case in cases])


@lru_cache(maxsize=32)
def experience_of(cases: tuple[FinishedDrive, ...]) -> Experience:
    """The regression, fitted to the `cases`."""
    return learnt_from(drives_of(cases), measured_friction(cases))


@cache
def published() -> tuple[FinishedDrive, ...]:
    """The drives of cases.csv. Where a source gives a range of friction, its geometric mean counts."""
    with files(__package__).joinpath("cases.csv").open(encoding="utf-8") as file:
        table = pd.read_csv(file, comment="#").fillna({"cohesion_kpa": 0.0})
    table["friction_kn_per_m"] = np.sqrt(table.pop("friction_low_kn_m") * table.pop("friction_high_kn_m"))
    return tuple(FinishedDrive.model_validate(row) for row in table.to_dict("records"))


@jax.jit
def _band(experience: Experience, drives: Drives) -> tuple[Float[Array, " drives"], Float[Array, " drives"]]:
    """The median friction [kPa], and the standard deviation of its logarithm."""
    return experience.median(drives), experience.spread(drives)


def left_out(cases: Sequence[FinishedDrive] | None = None) -> pd.DataFrame:
    """Each drive's measured friction beside P10, P50 and P90 [kPa] from all the others.

    Args:
        cases: By default the published ones.

    Returns:
        A row for each drive, with `ratio`, P50 over the measured friction, and `within`, whether P10 to P90 holds it.
    """
    from scipy.special import ndtri

    cases = tuple(cases or published())
    rows = []
    for index, (case, measured) in enumerate(zip(cases, measured_friction(cases), strict=True)):
        others = experience_of(cases[:index] + cases[index + 1 :])
        median, spread = (float(value[0]) for value in jax.device_get(_band(others, drives_of([case]))))
        low, high = median * np.exp(spread * ndtri([0.1, 0.9]))
        rows.append(
            {
                "drive": case.name,
                "soil": case.kind,
                "diameter_m": case.outer_diameter_m,
                "measured_kpa": measured,
                "p10_kpa": low,
                "p50_kpa": median,
                "p90_kpa": high,
                "ratio": median / measured,
                "within": low <= measured <= high,
                "source": case.source,
            }
        )
    return pd.DataFrame(rows)
