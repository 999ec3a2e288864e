"""Simulated drives with what real logs have and the fitted models lack.

`world` draws a site: its scene, its `crew`, its `faults` and the `conditions` of each ring. `rings` drives the engine
through it, `drive` keeps what has happened, and `files` writes that as a site would. `pipes` does the same for pipe
jacking.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
