"""The contract for import-linter that a package is used only through the names that it lists as public."""

from importlib import import_module

from importlinter import Contract, ContractCheck, output


def private_package(importer, imported):
    """The package whose inside the module `importer` reaches into by importing the module `imported`, or None."""
    parts = imported.split(".")
    for depth in range(2, len(parts)):
        package = ".".join(parts[:depth])
        is_outside = not f"{importer}.".startswith(f"{package}.")
        if is_outside and parts[depth] not in getattr(import_module(package), "__all__", ()):
            return package
    return None


class PublicNames(Contract):
    def check(self, graph, verbose):
        breaches = [
            f"{importer} imports {imported}, which is not public in {package}."
            for importer in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(importer))
            if (package := private_package(importer, imported))
        ]
        return ContractCheck(kept=not breaches, metadata={"breaches": breaches})

    def render_broken_contract(self, check):
        for breach in check.metadata["breaches"]:
            output.print_error(breach)
