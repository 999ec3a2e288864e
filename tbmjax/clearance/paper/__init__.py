"""The tail-clearance paper's method: a physics-informed network for each gap, updated online, and its search.

`table` makes the inputs, `network` defines one gap's network, `online` trains them, `searches` narrows the gaps with
them, and `job` runs all that on a log.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
