"""What measured drives say about friction: a small Bayesian regression on the soil's kind, the size and a formula.

    ln τ = features·coefficients + weight·ln(formula/usual formula) + scatter·ε

The coefficients are normal, and are integrated out exactly. The posterior of the three other unknowns is summed over a
grid, so nothing is sampled and a design is a smooth function of its inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float

from tbmjax import physics, programs
from tbmjax.site.project import SOIL_KINDS, FinishedDrive


@dataclass(frozen=True)
class CasesConfig:
    """The regression's priors, and its formula's constants. Spreads are standard deviations of a logarithm.

    Attributes:
        friction_kpa, friction_spread: Lubricated drives are reported from under 1 kPa to over 10 kPa.
        diameter_m, size_spread: The size that `friction_kpa` is for, and the doubt in the diameter's exponent.
        dry_factor, dry_spread: Without lubrication: a coefficient of friction of 0.5 in place of 0.2.
        kind_spread: The scale of the differences between kinds of soil.
        scatter, scatter_spread: What remains between like drives, a factor of about 1.6.
        weight: The Beta prior of the formula's weight. It is positive, so more adhesion never means less friction.
        least_kpa: The friction of the best lubrication, by the Pipe Jacking Association's guide.
        adhesion_share, most_adhesion_kpa: Adhesion starts at this share of the cohesion. It levels off, since stiff
            ground stands clear of the pipe.
        lateral: The earth pressure on the pipe's side, over that on its crown.
        unlike_spread: Is added for a project that is wholly unlike the cases, and about doubles the variance.
    """

    friction_kpa: float = 2.5
    friction_spread: float = 1.0
    diameter_m: float = 1.5
    size_spread: float = 0.25
    dry_factor: float = 2.5
    dry_spread: float = 0.3
    kind_spread: float = 0.4
    scatter: float = 0.5
    scatter_spread: float = 0.4
    weight: tuple[float, float] = (2.0, 3.0)
    least_kpa: float = 1.0
    adhesion_share: float = 0.3
    most_adhesion_kpa: float = 20.0
    lateral: float = 0.3
    unlike_spread: float = 0.6


CONFIG = CasesConfig()
_GRID = {
    "weight": np.linspace(0.05, 0.95, 10),
    "scatter": np.linspace(0.1, 1.5, 15),
    "kind_spread": np.linspace(0.075, 1.125, 8),
}


class Drives(NamedTuple):
    """What the regression knows of some drives, or of the cells of one. Units and names are those of `Cells`."""

    diameter: Any
    cover: Any
    effective_weight: Any
    friction_angle: Any
    cohesion: Any
    coating: Any
    dry: Any
    kinds: Float[Array, "drives kinds"]

    @classmethod
    def of(cls, cases: Sequence[FinishedDrive]) -> "Drives":
        """The same from finished drives, the `cases`."""
        table = pd.DataFrame([case.model_dump() for case in cases])
        return cls(
            diameter=table.outer_diameter_m.to_numpy(),
            cover=table.cover_m.to_numpy(),
            effective_weight=table.unit_weight_kn_m3.to_numpy(),
            friction_angle=np.radians(table.friction_angle_deg.to_numpy()),
            cohesion=table.cohesion_kpa.to_numpy(),
            coating=np.ones(len(table)),
            dry=1.0 - table.lubricated.to_numpy(float),
            kinds=jax.device_put(np.array([[case.kind == kind for kind in SOIL_KINDS] for case in cases], float)),
        )

    def silo_stress(self) -> Float[Array, " drives"]:
        """Terzaghi's vertical stress [kPa], with no relief for cohesion."""
        width = 2 * physics.arch_half_width(self.diameter, self.friction_angle)
        return physics.silo_pressure(self.effective_weight, width, self.cover, 0.0, jnp.tan(self.friction_angle))

    def adhesion(self) -> Float[Array, " drives"]:
        """Of the ground on the pipe [kPa]."""
        adhesion = CONFIG.adhesion_share * self.cohesion
        return adhesion / (1 + adhesion / CONFIG.most_adhesion_kpa)

    def formula(self) -> Float[Array, " drives"]:
        """The friction [kPa] by mechanics alone: Terzaghi's silo, the paper's angle of sliding, and adhesion."""
        sliding = jnp.tan(self.friction_angle / 3)
        drag = physics.silo_friction(self.diameter, self.effective_weight, self.silo_stress(), sliding, CONFIG.lateral)
        return CONFIG.least_kpa + self.coating * (drag / (jnp.pi * self.diameter) + self.adhesion())

    def features(self) -> Float[Array, "drives coefficients"]:
        """A constant, the size, the lack of lubrication, and each kind's share."""
        size = jnp.log(self.diameter / CONFIG.diameter_m)
        return jnp.column_stack([jnp.ones_like(size), size, self.dry, self.kinds])

    def traits(self) -> Float[Array, "drives traits"]:
        """What makes drives alike, scaled so that 1 is another sort of drive: half the size, or 10° of friction."""
        return jnp.column_stack(
            [
                jnp.log2(self.diameter),
                jnp.log2(self.cover) / 2,
                jnp.degrees(self.friction_angle) / 10,
                jnp.log1p(self.cohesion / 20),
                self.dry,
                self.kinds[:, SOIL_KINDS.index("rock")],
            ]
        )


class Experience(NamedTuple):
    """The regression's posterior.

    Attributes:
        mean, covariance: Of the coefficients of `Drives.features`.
        weight: The exponent of the formula.
        usual_formula: The geometric mean of the formula over the cases [kPa].
        scatter: Of ln τ between like drives.
        lowest, highest: The range of the cases' `Drives.traits`.
    """

    mean: Float[Array, " coefficients"]
    covariance: Float[Array, "coefficients coefficients"]
    weight: Float[Array, ""]
    usual_formula: Float[Array, ""]
    scatter: Float[Array, ""]
    lowest: Float[Array, " traits"]
    highest: Float[Array, " traits"]

    def usual(self, drives: Drives) -> Float[Array, " drives"]:
        """The friction [kPa] of measured drives of this kind of soil, size and lubrication."""
        return jnp.exp(jnp.sum(drives.features() * self.mean[None], 1))

    def median(self, drives: Drives) -> Float[Array, " drives"]:
        """The friction [kPa] that half of such drives pass."""
        return self.usual(drives) * (drives.formula() / self.usual_formula) ** self.weight

    def model_spread(self, drives: Drives) -> Float[Array, " drives"]:
        """The standard deviation of ln τ for each of the `drives`, if it is like the cases."""
        features = drives.features()
        doubt = jnp.sum(features[:, :, None] * self.covariance[None] * features[:, None], (1, 2))
        return jnp.sqrt(self.scatter**2 + doubt)

    def unlikeness(self, drives: Drives) -> Float[Array, " drives"]:
        """For each of the `drives`: 0 within the range of the cases, and toward 1 far outside it."""
        traits = drives.traits()
        outside = traits - jnp.clip(traits, self.lowest[None], self.highest[None])
        return jnp.tanh(jnp.sum(jnp.abs(outside), 1))


def _coefficient_prior(
    kind_spread: Float[Array, ""],
) -> tuple[Float[Array, " coefficients"], Float[Array, " coefficients"]]:
    """The coefficients' means and variances."""
    means = jnp.array([np.log(CONFIG.friction_kpa), 0.0, np.log(CONFIG.dry_factor)])
    spreads = jnp.array([CONFIG.friction_spread, CONFIG.size_spread, CONFIG.dry_spread])
    kinds = jnp.ones(len(SOIL_KINDS))
    return jnp.append(means, 0 * kinds), jnp.append(spreads, kind_spread * kinds) ** 2


def model(
    features: Float[Array, "drives coefficients"],
    log_formula: Float[Array, " drives"],
    log_friction: Float[Array, " drives"],
) -> None:
    """The NumPyro model. Its deterministic sites give the coefficients' posterior, given the sampled ones.

    Args:
        features: Of the finished drives, from `Drives.features`.
        log_formula: The logarithm of their friction by the formula, less its mean.
        log_friction: That of their measured friction [kPa].
    """
    import numpyro
    from numpyro import distributions

    weight = numpyro.sample("weight", distributions.Beta(*CONFIG.weight))
    scatter = numpyro.sample("scatter", distributions.LogNormal(np.log(CONFIG.scatter), CONFIG.scatter_spread))
    kind_spread = numpyro.sample("kind_spread", distributions.HalfNormal(CONFIG.kind_spread))
    mean, variance = _coefficient_prior(kind_spread)
    shared = features * variance[None]
    expected = jnp.sum(features * mean[None], 1) + weight * log_formula
    covariance = jnp.matmul(shared, features.T, precision="highest") + scatter**2 * jnp.eye(len(features))
    numpyro.sample("friction", distributions.MultivariateNormal(expected, covariance), obs=log_friction)

    gain = jnp.linalg.solve(covariance, shared)
    numpyro.deterministic("mean", mean + jnp.sum(gain * (log_friction - expected)[:, None], 0))
    numpyro.deterministic("covariance", jnp.diag(variance) - jnp.matmul(gain.T, shared, precision="highest"))


@programs.jit
def _posterior(
    drives: Drives, friction: Float[Array, " drives"], grid: dict[str, Float[Array, " points"]]
) -> Experience:
    from numpyro.infer.util import log_density

    log_formula = jnp.log(drives.formula())
    data = (drives.features(), log_formula - log_formula.mean(), jnp.log(friction))

    def at(
        point: dict[str, Float[Array, ""]],
    ) -> tuple[Float[Array, ""], Float[Array, " coefficients"], Float[Array, "coefficients coefficients"]]:
        density, sites = log_density(model, data, {}, point)
        return density, sites["mean"]["value"], sites["covariance"]["value"]

    # Not vmap: batched LAPACK calls that run side by side can wait for each other's threads on a small CPU.
    density, means, covariances = jax.lax.map(at, grid)
    probability = jax.nn.softmax(density)
    mean = jnp.sum(probability[:, None] * means, 0)
    apart = means - mean[None]
    return Experience(
        mean=mean,
        covariance=jnp.sum(probability[:, None, None] * (covariances + apart[:, :, None] * apart[:, None]), 0),
        weight=jnp.sum(probability * grid["weight"]),
        usual_formula=jnp.exp(log_formula.mean()),
        scatter=jnp.sqrt(jnp.sum(probability * grid["scatter"] ** 2)),
        lowest=drives.traits().min(0),
        highest=drives.traits().max(0),
    )


def measured_friction(cases: Sequence[FinishedDrive]) -> Float[np.ndarray, " cases"]:
    """The friction of each of the `cases` for a square metre of pipe [kPa]."""
    return np.array([case.friction_kn_per_m / (np.pi * case.outer_diameter_m) for case in cases])


@lru_cache(maxsize=32)
def experience_of(cases: tuple[FinishedDrive, ...]) -> Experience:
    """The regression, fitted to the `cases`."""
    grid = dict(zip(_GRID, map(np.ravel, np.meshgrid(*_GRID.values())), strict=True))
    return jax.device_get(_posterior(Drives.of(cases), measured_friction(cases), grid))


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
    spread = jnp.hypot(experience.model_spread(drives), CONFIG.unlike_spread * experience.unlikeness(drives))
    return experience.median(drives), spread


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
        median, spread = (float(value[0]) for value in jax.device_get(_band(others, Drives.of([case]))))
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
