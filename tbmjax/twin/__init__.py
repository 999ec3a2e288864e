"""Twins: the engine reduced to what a log can identify, with its uncertainty.

`estimator` is the one recursive estimator. `walking` takes a twin through a log, and `resuming` through a growing one.

- `steering`: posture and tail gaps, as an `autoregression`. Its `prior` comes from the engine, which `calibration` can
  fit to the drive first. `outline` gives the gap all round, and `effects` tests the log for the jacks' effect.
- `jacking`: the jacking force. A `bank` of them runs side by side, from the `friction` of measured drives.
- `excavation`: the loads of each ring, which `rises` tests for a rise.
- `column` and `signals`: any columns of a log, to forecast or to watch. They have no physics.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
