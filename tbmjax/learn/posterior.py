"""NUTS for a NumPyro model, compiled once for data of one shape."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from tbmjax import drawing, tracing

_PANELS = 9


@dataclass(frozen=True)
class Posterior:
    """Samples of a model's sites. In a notebook it draws their histograms.

    Attributes:
        draws: For each site, the chains joined.
        diagnostics: The worst "r_hat" and "effective_draws" of all values that vary, and the numbers of "divergences"
            and "draws". R-hat is infinite where a draw is not finite or a sampled site never moved.
    """

    draws: dict[str, np.ndarray]
    diagnostics: dict[str, float]

    @property
    def converged(self) -> bool:
        """Whether R-hat is under 1.1, and at most 2% of the draws diverged."""
        return self.diagnostics["r_hat"] < 1.1 and self.diagnostics["divergences"] <= 0.02 * self.diagnostics["draws"]

    def plot(self) -> Any:
        """A Matplotlib figure with a histogram for each of the first nine values that vary."""
        columns = [
            (name + (str(list(index)) if index else ""), values[:, *index])
            for name, values in self.draws.items()
            for index in islice(np.ndindex(values.shape[1:]), _PANELS)
        ]
        shown = [(name, values) for name, values in columns if 0 < np.ptp(values.astype(float)) < np.inf][:_PANELS]
        figure, panels = drawing.panels(max(len(shown), 1))
        for axes, (name, values) in zip(panels, shown, strict=False):
            axes.hist(values.astype(float), 30)
            axes.set(xlabel=name, yticks=[])
        verdict = "" if self.converged else ": not converged"
        figure.suptitle(f"R-hat {self.diagnostics['r_hat']:.2f}{verdict}", fontsize="medium")
        return figure

    def _repr_png_(self) -> bytes:
        return drawing.png(self.plot())


@partial(jax.jit, static_argnames=("model_fn", "digest", "warmup", "draws"))
def _sample(model_fn: Callable, digest: str, warmup: int, draws: int, keys: Array, args: tuple) -> Any:
    from numpyro.infer import NUTS

    def chain(key: Array) -> Any:
        kernel = NUTS(model_fn, max_tree_depth=7)

        def step(state: Any, _: None) -> tuple[Any, Any]:
            state = kernel.sample(state, args, {})
            return state, (state.z, state.diverging)

        _, steps = lax.scan(step, kernel.init(key, warmup, None, args, {}), length=warmup + draws)
        sites, diverging = jax.tree.map(lambda values: values[warmup:], steps)
        return jax.vmap(kernel.postprocess_fn(args, {}))(sites), sites, diverging

    return lax.map(chain, keys)


def _log_density(model_fn: Callable, args: tuple) -> Array:
    """At a start like the sampler's. It passes through all that the model computes."""
    from numpyro import handlers
    from numpyro.infer import init_to_uniform
    from numpyro.infer.util import log_density

    started = handlers.substitute(handlers.seed(model_fn, 0), substitute_fn=init_to_uniform)
    return log_density(started, args, {}, {})[0]


def sample_posterior(
    model_fn: Callable, *args: Any, seed: int = 0, chains: int = 2, warmup: int = 150, draws: int = 200
) -> Posterior:
    """Sample the NumPyro model `model_fn(*args)` with NUTS. Chains start within ±2, so scale its sites to about 1.

    Args:
        model_fn: The model.
        args: Arrays, which may change without a new compilation.
        seed: Of all chains.
        chains: How many run, one after another.
        warmup, draws: Steps of each chain that tune the sampler, and that are kept.

    Returns:
        The draws. Read `converged` before you rely on them.
    """
    digest = tracing.digest(partial(_log_density, model_fn), args)
    keys = np.random.SeedSequence(seed).generate_state(2 * chains).reshape(chains, 2)
    sites, sampled, diverging = jax.device_get(_sample(model_fn, digest, warmup, draws, keys, args))
    diagnostics = mixing(sites, sampled) | {"divergences": int(diverging.sum()), "draws": chains * draws}
    return Posterior({name: values.reshape(-1, *values.shape[2:]) for name, values in sites.items()}, diagnostics)


def mixing(sites: dict[str, np.ndarray], sampled: dict[str, np.ndarray]) -> dict[str, float]:
    """The worst R-hat and effective sample size of `sites`, each (chains, draws, ...).

    A deterministic site may be constant, and then says nothing. The `sampled` sites may not.
    """
    from numpyro.diagnostics import effective_sample_size, split_gelman_rubin

    values = np.concatenate([np.reshape(site, (*site.shape[:2], -1)) for site in sites.values()], 2, dtype=float)
    stuck = any((np.ptp(site, axis=1) == 0).any() for site in sampled.values())
    if stuck or not np.isfinite(values).all():
        return {"r_hat": np.inf, "effective_draws": 0.0}
    varying = values[..., np.ptp(values, axis=(0, 1)) > 0]
    return {
        "r_hat": float(np.max(np.nan_to_num(split_gelman_rubin(varying), nan=np.inf))),
        "effective_draws": float(np.min(np.nan_to_num(effective_sample_size(varying)))),
    }
