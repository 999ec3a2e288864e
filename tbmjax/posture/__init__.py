"""Posture: forecast the four deviations, steer back to the line, and calibrate the engine.

`model` forecasts and advises, `evaluation` scores that, and `replaying` estimates what advice would have done.
`calibration` fits the engine, and `parameters` sets that out as a table. What clearance shares is in `shield`.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
