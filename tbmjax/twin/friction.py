"""What measured drives, the *cases*, say about friction. A design follows it, and the jacking twin starts from that.

It is a small Bayesian regression on the soil's kind, the size and a formula:

    ln τ = features·coefficients + weight·ln(formula/usual formula) + scatter·ε

The coefficients are normal, and are integrated out exactly. The posterior of the three other unknowns is summed over a
grid, so nothing is sampled and a design is a smooth function of its inputs.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tbmjax import physics, programs


@dataclass(frozen=True)
class FrictionConfig:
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


CONFIG = FrictionConfig()
_GRID = {
    "weight": np.linspace(0.05, 0.95, 10),
    "scatter": np.linspace(0.1, 1.5, 15),
    "kind_spread": np.linspace(0.075, 1.125, 8),
}


class Drives(NamedTuple):
    """What the regression knows of some drives, or of the cells of one. Each field has a value for each.

    Attributes:
        diameter, cover: The pipe's outer diameter, and the ground over it [m].
        effective_weight: Of that ground [kN/m³].
        friction_angle, cohesion: Of the ground at the pipe [rad, kPa].
        coating: The factor that the pipe's coating puts on the friction.
        dry: 1 without lubrication, and else 0.
        kinds, rock: The share of each kind of soil, and that of rock again.
    """

    diameter: Any
    cover: Any
    effective_weight: Any
    friction_angle: Any
    cohesion: Any
    coating: Any
    dry: Any
    kinds: Any
    rock: Any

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
                self.rock,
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

    def spread(self, drives: Drives) -> Float[Array, " drives"]:
        """The standard deviation of ln τ for each of the `drives`, however unlike the cases it is."""
        return jnp.hypot(self.model_spread(drives), CONFIG.unlike_spread * self.unlikeness(drives))


def _coefficient_prior(
    kind_spread: Float[Array, ""], count: int
) -> tuple[Float[Array, " coefficients"], Float[Array, " coefficients"]]:
    """The means and the variances of so many coefficients."""
    means = jnp.array([np.log(CONFIG.friction_kpa), 0.0, np.log(CONFIG.dry_factor)])
    spreads = jnp.array([CONFIG.friction_spread, CONFIG.size_spread, CONFIG.dry_spread])
    kinds = jnp.ones(count - len(means))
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
    mean, variance = _coefficient_prior(kind_spread, features.shape[1])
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


def learnt_from(drives: Drives, friction: Float[np.ndarray, " drives"]) -> Experience:
    """The regression, fitted to finished `drives` and their measured `friction` [kPa]."""
    grid = dict(zip(_GRID, map(np.ravel, np.meshgrid(*_GRID.values())), strict=True))
    return jax.device_get(_posterior(drives, friction, grid))
