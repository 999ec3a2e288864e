"""Tail clearance: forecast every gap, and choose the keys together with the jack pressures.

`model` has what a user calls, and `forecasting` and `advising` make its answers. `keys` says which keys may come next,
and `planning` ranks them. `evaluation` scores the forecast beside the `baselines`. What posture shares is in `shield`.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
