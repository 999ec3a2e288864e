"""What a caller's function computes now, so that no compiled loop goes on with what it computed before.

JAX knows a function by its identity, and keeps the values that it read when it was first traced. In a notebook those
change: a constant is edited, or a network is trained again under the same name. So each loop that is compiled around a
caller's function takes that function's `digest` as a static argument, and is compiled again when the digest differs.
"""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.extend import core


def digest(fn: Callable[..., Any], *args: Any) -> str:
    """A hash of the operations and constants of `fn(*args)`, from a fresh trace. Of `args` only the shapes count."""
    program = jax.make_jaxpr(lambda *traced: fn(*traced))(*args)  # a new function, for which JAX has no old trace
    hashed = hashlib.sha256(str(program).encode())
    for constant in _constants(program):
        if isinstance(constant, jax.core.Tracer):  # of a transform around this call, which has no value yet
            continue
        is_key = jax.dtypes.issubdtype(jax.typeof(constant).dtype, jax.dtypes.prng_key)
        hashed.update(np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes())
    return hashed.hexdigest()


def _constants(part: Any) -> Iterator[Any]:
    """The values that a program and the programs inside it hold. Its text leaves the arrays among them out."""
    if not isinstance(part, core.ClosedJaxpr | core.Jaxpr):  # one class in later releases of JAX
        return
    yield from getattr(part, "consts", ())
    for equation in part.eqns:
        yield from (value.val for value in equation.invars if isinstance(value, core.Literal))
        for inner in jax.tree.leaves(equation.params):
            yield from _constants(inner)
