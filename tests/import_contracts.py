"""The contract for import-linter that a package is used only through the names that it lists as public."""

import ast
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from importlinter import Contract, ContractCheck, output


def names_used(source):
    """The full names in tbmjax that some `source` imports, or reaches as attributes of what it has imported."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = {"tbmjax": "tbmjax"}
    names = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in imported and all(map(str.isidentifier, rest.split("."))):
                names.add(f"{imported[first]}.{rest}")
    return {name for name in names | set(imported.values()) if name.startswith("tbmjax.")}


def private_in(user, name):
    """The package or module whose inside the module `user` reaches into with this full `name`, or None."""
    parts = name.split(".")
    for depth in range(2, len(parts)):
        owner = import_module(".".join(parts[:depth]))
        is_outside = not f"{user}.".startswith(f"{owner.__name__}.")
        if not hasattr(owner, "__path__"):  # A module's public names are those without an underscore.
            return owner.__name__ if is_outside and parts[depth].startswith("_") else None
        if is_outside and parts[depth] not in getattr(owner, "__all__", ()):
            return owner.__name__
        if not find_spec(f"{owner.__name__}.{parts[depth]}"):
            break
    return None


class PublicNames(Contract):
    def check(self, graph, verbose):
        breaches = [
            f"{user} uses {name}, which is not public in {owner}."
            for user in sorted(graph.modules)
            for name in sorted(names_used(Path(find_spec(user).origin).read_text("utf-8")))
            if (owner := private_in(user, name))
        ]
        return ContractCheck(kept=not breaches, metadata={"breaches": breaches})

    def render_broken_contract(self, check):
        for breach in check.metadata["breaches"]:
            output.print_error(breach)
