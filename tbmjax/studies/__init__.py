"""Each paper's whole study, on a simulated site of its size or on the user's logs.

A paper has one module. Its `trial` runs the study for one seed, and gives the tables and figures in the paper's order
with a verdict on each claim. `running` pools the seeds, and `printed` holds the papers' own values.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
