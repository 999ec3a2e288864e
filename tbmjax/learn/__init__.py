"""Networks, losses, the trainer, calibration and the walk-forward evaluator. Nothing here knows about tunnels."""

from tbmjax.learn.adaptation import adapt
from tbmjax.learn.adapted import Adapted
from tbmjax.learn.baselines import fit_regressor
from tbmjax.learn.calibration import Calibrated, calibrate
from tbmjax.learn.dann import Architecture, Recipe
from tbmjax.learn.ensemble import Ensemble
from tbmjax.learn.evaluator import (
    Method,
    Methods,
    ProgressFn,
    choose_methods,
    own_methods,
    row_origins,
    scored_start,
    walk_forward,
)
from tbmjax.learn.intervals import half_widths
from tbmjax.learn.losses import (
    ODELoss,
    PDELoss,
    Term,
    ValueLoss,
    masked_mean,
    reverse_gradient,
    robust_loss,
    soft_absolute,
    squared_loss,
)
from tbmjax.learn.networks import LSTM, MLP, Conv, Dense, in_blocks, set_weights, weights_of
from tbmjax.learn.posterior import Posterior, sample_posterior
from tbmjax.learn.scaling import Scaler, varies
from tbmjax.learn.sweeping import Sweep, sweep
from tbmjax.learn.tables import in_order, padded, refuse_shuffled
from tbmjax.learn.trained import Trained
from tbmjax.learn.trainer import train
from tbmjax.metrics import BASELINE, scores
from tbmjax.results import Evaluation

__all__ = [
    "BASELINE",
    "LSTM",
    "MLP",
    "Adapted",
    "Architecture",
    "Calibrated",
    "Conv",
    "Dense",
    "Ensemble",
    "Evaluation",
    "Method",
    "Methods",
    "ODELoss",
    "PDELoss",
    "Posterior",
    "ProgressFn",
    "Recipe",
    "Scaler",
    "Sweep",
    "Term",
    "Trained",
    "ValueLoss",
    "adapt",
    "calibrate",
    "choose_methods",
    "fit_regressor",
    "half_widths",
    "in_blocks",
    "in_order",
    "masked_mean",
    "own_methods",
    "padded",
    "refuse_shuffled",
    "reverse_gradient",
    "robust_loss",
    "row_origins",
    "sample_posterior",
    "scored_start",
    "scores",
    "set_weights",
    "soft_absolute",
    "squared_loss",
    "sweep",
    "train",
    "varies",
    "walk_forward",
    "weights_of",
]
