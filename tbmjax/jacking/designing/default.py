"""The default design method: the friction of measured drives, at a percentile of its error."""

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import ArrayLike

from tbmjax import physics
from tbmjax.jacking.designing import shared_steps
from tbmjax.jacking.designing.inputs import Cells
from tbmjax.jacking.designing.steps import Step, Values
from tbmjax.site import SOIL_KINDS
from tbmjax.text import say
from tbmjax.twin.friction import CONFIG as FRICTION_CONFIG
from tbmjax.twin.friction import Drives, Experience

DEFAULT_METHOD = "tbmjax"
_FITTED = say("from the measured drives")


@jax.jit
def steps(cells: Cells, given: Values, experience: Experience, percentile: ArrayLike, scatter: ArrayLike) -> list[Step]:
    """The steps to F₀ and f.

    Args:
        cells: The pipe and the ground.
        given: The coefficients' values.
        experience: What the measured drives say.
        percentile: The share of such drives [%] whose friction stays below f.
        scatter: A further standard deviation of ln τ, for ground that is poorly known.
    """
    weight = shared_steps.effective_weight(cells)
    drives = Drives(
        diameter=cells.diameter,
        cover=cells.cover,
        effective_weight=weight.value,
        friction_angle=cells.friction_angle,
        cohesion=cells.cohesion,
        coating=cells.coating,
        dry=cells.dry,
        kinds=jnp.column_stack([getattr(cells, kind) for kind in SOIL_KINDS]),
        rock=cells.rock,
    )
    median = experience.median(drives)
    model_spread = experience.model_spread(drives)
    unlikeness = experience.unlikeness(drives)
    spread = jnp.hypot(experience.spread(drives), scatter)
    score = ndtri(percentile / 100)
    stress = median * jnp.exp(score * spread)

    overburden = shared_steps.overburden(cells)
    cutting = shared_steps.cutting_pressure(cells, given)
    face = jnp.maximum(overburden.value, cutting.value) * physics.face_area(cells.bore)

    silo = "γ′b/tan φ·(1 − exp(−H·tan φ/b)), b = D/2 + D·tan(45° − φ/2)"
    share = FRICTION_CONFIG.adhesion_share
    adhesion = f"{share:g}c/(1 + {share:g}c/{FRICTION_CONFIG.most_adhesion_kpa:g})"
    formula = f"{FRICTION_CONFIG.least_kpa:g} + μ₂({(1 + FRICTION_CONFIG.lateral) / 2:g}(σ₀ + γ′D/2)·tan(φ/3) + a)"
    spreads = f"√(s_m² + ({FRICTION_CONFIG.unlike_spread:g}·d)² + s_g²)"
    return [
        weight,
        Step("σ₀", say("Terzaghi's stress, without cohesion"), silo, "kPa", drives.silo_stress()),
        Step("a", say("adhesion"), adhesion, "kPa", drives.adhesion()),
        Step("τ_f", say("friction by the formula"), formula, "kPa", drives.formula()),
        Step("τ_u", say("the formula's usual value"), _FITTED, "kPa", experience.usual_formula),
        Step("w", say("weight of the formula"), _FITTED, "", experience.weight),
        Step("τ_m", say("friction measured in such soil, at this size"), _FITTED, "kPa", experience.usual(drives)),
        Step("τ₅₀", say("median friction"), "τ_m·(τ_f/τ_u)^w", "kPa", median),
        Step("s_m", say("scatter of the measured drives"), _FITTED, "", model_spread),
        Step("d", say("unlikeness to the measured drives"), _FITTED, "", unlikeness),
        Step("s", say("scatter of the friction's logarithm"), spreads, "", spread),
        Step("z", say("normal score of the percentile"), "Φ⁻¹(P_d/100)", "", score),
        shared_steps.unit_friction("τ₅₀·exp(z·s)", stress),
        overburden,
        cutting,
        shared_steps.face_force("max(σ_v, p_c)·πD_g²/4", face),
        shared_steps.friction("πD·τ", jnp.pi * cells.diameter * stress),
    ]
