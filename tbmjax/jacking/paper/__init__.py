"""The jacking-force paper's method: DANN, PIDANN I and II, and its baselines, from any number of source drives.

`pool` makes the rows, `networks` defines the models, and `job` trains them.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
