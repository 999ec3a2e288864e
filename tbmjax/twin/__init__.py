"""Twins: the engine reduced to what a log can identify, with its uncertainty.

`estimator` is the one recursive estimator, and `regression` the plainest use of it. `walking` takes a twin through a
log, and `resuming` through a growing one.

- `steering`: posture and tail gaps, as an `autoregression` on each signal's `past`, with `leaps` held in doubt.
  `outline` gives the gap all round, and `effects` tests the log for the jacks' effect. Its `prior` is fitted to
  `trials` of the engine, which `calibration` can first fit to the drive by making its `misfit` small.
- `jacking`: the jacking force. A `bank` of them runs side by side, from the `friction` of measured drives.
- `excavation`: the loads of each ring, which `rises` tests for a rise.
- `column` forecasts any column of a log, and `signals` watches any, with their `cycles`. Neither has physics.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
