"""Pipe jacking: design a drive, then forecast its force while it runs.

The design is in `designing`. It reads a project into `inputs`. The `calculator` works out the forces by the `default`
method, which rests on measured `cases`, and by the published `methods`; `calculation` sets the steps out as a table.
The forecast is in `model`: `tracking` takes the twin through a log's `readings`, from the design as its `prior`, and
`risks` sets the force against its limit.
"""

from tbmjax._lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    model=("JackingModel", "fit", "predict"),
    evaluation=("METHODS", "evaluate"),
    explanation=("explain",),
    designing=("design",),
    cases=("left_out",),
    paper=(),
)
