"""The planner over a twin: jack pressures and keys, several rings ahead. It works under jit and vmap.

`steering` and `keys` write down what a plan is to make small, `jacks` has the actuators' limits, and `planner` solves
it. In `closed_loop` the planner steers a `plant` that was fitted to a log.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
