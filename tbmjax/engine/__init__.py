"""The engines: mechanical models of a shield drive and of a jacking drive, differentiable in all their inputs.

A `Scene` holds the `parts` of a shield drive and the `loads` between them. `shield` advances it: each `step` finds the
`balance` of the loads, builds a ring, and gives a `Drive`'s readings. To add a load, see `Scene.with_load`. `jacking`
is the engine of a string of pipes.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
