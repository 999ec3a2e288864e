"""Other libraries' regressors, from the extra `baselines`."""

import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from jaxtyping import Float

from tbmjax.errors import InputError

_REGRESSORS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "lightgbm": (
        "lightgbm",
        "LGBMRegressor",
        {"verbose": -1, "n_jobs": 1, "objective": "l1", "n_estimators": 200, "learning_rate": 0.05, "num_leaves": 15},
    ),
    "xgboost": ("xgboost", "XGBRegressor", {"n_estimators": 200, "learning_rate": 0.05, "max_depth": 4, "n_jobs": 1}),
    "svr": ("sklearn.svm", "SVR", {"max_iter": 20_000}),
    "boosting": ("sklearn.ensemble", "GradientBoostingRegressor", {"max_features": "sqrt"}),
    "forest": ("sklearn.ensemble", "RandomForestRegressor", {}),
}


def fit_regressor(
    name: str, x: Float[np.ndarray, "rows inputs"], y: Float[np.ndarray, "rows targets"], seed: int = 0, **options: Any
) -> Callable[[np.ndarray], np.ndarray]:
    """One regressor for each column of `y`, fitted where that is not NaN.

    Args:
        name: "lightgbm", "xgboost", "svr", "boosting" or "forest".
        x, y: The inputs and the targets.
        seed: Of those that draw at random.
        options: For the library's class, in place of the defaults here.

    Returns:
        The function from new inputs to all targets.

    Raises:
        InputError: The library is not installed.
    """
    module, kind, defaults = _REGRESSORS[name]
    try:
        regressor = getattr(import_module(module), kind)
    except ImportError:
        raise InputError(
            f"The method {name} needs {module.partition('.')[0]}: pip install 'tbmjax[baselines]'"
        ) from None
    options = defaults | options
    if name != "svr":
        options["random_state"] = seed
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solver terminated early")  # an SVR's poor member, which its score then shows
        fitted = [regressor(**options).fit(x[~np.isnan(column)], column[~np.isnan(column)]) for column in y.T]
    return lambda rows: np.column_stack([getattr(one, "booster_", one).predict(rows) for one in fitted])
