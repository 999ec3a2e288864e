"""A site's files: projects, logs, surveys, stored models and outputs.

`reading` makes a log in five steps. `sources` opens a file as a table of cells. `columns` finds each quantity by its
header. `cells` and `times` turn the cells into numbers. `rows` puts them in order. `screening` and `plausibility` mark
what cannot be true.

To add a quantity, give it a `Kind` in `quantities.py` and its spellings in `headers.tsv`.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
