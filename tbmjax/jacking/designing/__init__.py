"""The design of a jacking drive, as a calculation that a checker can follow by hand.

`inputs` reads a project into cells along the drive. Each of the published `methods`, and the `default` that rests on
measured `cases`, is a list of `steps`; `shared_steps` has those that several use. The `calculator` turns them into
forces, `capacity` sets the limits and `stations` places the stations. `worksheet` sets it all out as a table, and
`job` makes the result.
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
