"""Anomalies: find where trouble began, and what it looks like.

`job` chooses a `detector`. By ring: `rings` makes one row a ring, and `readings` has `twin.rises` judge them. `causes`
names an event from its `evidence`, and `events` describes it; `ring_detector` joins these steps. For any other columns,
`signal_detector` does the same with `twin.signals`.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
