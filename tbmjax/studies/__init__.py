"""Each paper's whole study, on a simulated site of its size or on the user's logs.

A paper has one module. Its `trial` runs the study for one seed, and gives the tables and figures in the paper's order
with a verdict on each claim. `running` pools the seeds, and `printed` holds the papers' own values.
"""

from tbmjax._lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    running=("PAPERS", "cost_of", "reproduce"),
    results=("Reproduction",),
    beside_default=(),
)
