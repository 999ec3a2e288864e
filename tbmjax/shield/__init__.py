"""What the posture and the clearance jobs share.

In: `rings` and `sensors` turn a log into the twin's readings, and `signs` checks that they bear out the project file.
The model: `model` fits and stores it, `refitting` follows a growing log, and `migration` opens format 1.
Out: `whatif` forecasts, `advice` plans, `evaluation` scores, `explanation` explains, and `standing` feeds the ring
sheet. `warnings` decides what to warn of, and `wording` has the words for places and rings. `results` has what both
jobs' forecasts share.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
