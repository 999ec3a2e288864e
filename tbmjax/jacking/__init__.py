"""Pipe jacking: design a drive, then forecast its force while it runs.

The design is in `designing`. The forecast is in `model`: `tracking` takes `twin.bank` through a log's `readings`, from
the design as its `prior`, and `risks` sets the force against its limit. `evaluation` scores it beside the `baselines`.
`nowcast` adds what the other channels read in the same row, and `explanation` shares that out among them.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
