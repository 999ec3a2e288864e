"""The tail-clearance paper's method: a physics-informed network for each gap, updated online, and its search.

`table` makes the inputs, `network` defines one gap's network, `online` trains them, `searches` narrows the gaps with
them, and `job` runs all that on a log.
"""

from tbmjax.clearance.paper.job import advise, fit
from tbmjax.clearance.paper.network import Tuning
from tbmjax.clearance.paper.online import BATCH, LEARNING_RATE, PHYSICS_WEIGHT, UPDATE_RINGS, Online, Protocol
from tbmjax.clearance.paper.searches import (
    ALGORITHMS,
    SPANS,
    Operators,
    compare_operators,
    compare_searches,
    optimise,
    pick,
)
from tbmjax.clearance.paper.table import Table

__all__ = [
    "ALGORITHMS",
    "BATCH",
    "LEARNING_RATE",
    "PHYSICS_WEIGHT",
    "SPANS",
    "UPDATE_RINGS",
    "Online",
    "Operators",
    "Protocol",
    "Table",
    "Tuning",
    "advise",
    "compare_operators",
    "compare_searches",
    "fit",
    "optimise",
    "pick",
]
