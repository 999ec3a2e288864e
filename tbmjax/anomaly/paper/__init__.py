"""The anomaly paper's method: a VAE-LSTM on the energy per advance, fused with a library of correlations.

`energy` makes the samples. `rolling` watches them with the `networks`, `fusion` names a section from the `library`, and
`job` runs both stages on a log.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
