"""The ring sheet: what every job that a log can serve says about the next ring.

`making` asks the jobs. `watching` does so whenever the log changes: it reads through a `mirror` of the site's files,
`packing` a folder's many into one, follows the log's `freshness`, and keeps a `record` of the advice.
The page itself is drawn in `report.sheet`.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
