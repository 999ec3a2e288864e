"""The posture paper's method: a genetically chosen model for each deviation, and a grid controller.

`pipelines` defines one model, `selection` chooses it, and `job` makes the inputs from a log, fits and controls.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
