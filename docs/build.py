"""Build the manual as a site in out/manual: these pages, the notebooks, and a reference made from the docstrings."""

import inspect
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from nbconvert import MarkdownExporter

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "out" / "manual-source"  # a copy with the project's layout, so that the same links work in both
PACKAGES = (
    "site posture clearance jacking anomaly sheet simulate physics engine twin plan learn search explain parallel "
    "studies report"
)


def _public_names(module: ModuleType) -> list[str]:
    """Those of `__all__`, or else those that the module defines without an underscore."""
    if hasattr(module, "__all__"):
        return module.__all__
    own = [name for name, member in vars(module).items() if getattr(member, "__module__", "") == module.__name__]
    return [name for name in own if not name.startswith("_")]


def _members(module: ModuleType) -> list[str]:
    """The full names of the public functions and classes, with those of any public module that has no page."""
    names = []
    for name in _public_names(module):
        member = inspect.unwrap(getattr(module, name))
        if inspect.isfunction(member) or inspect.isclass(member):
            names.append(f"{member.__module__}.{member.__name__}")
        elif inspect.ismodule(member) and module.__name__ != "tbmjax":
            names += _members(member)
    return names


def reference_page(package: str) -> str:
    """A page that has mkdocstrings describe each public function and class of `package`."""
    module = import_module(package)
    lines = [f"# `{package}`", inspect.getdoc(module), *(f"::: {name}" for name in dict.fromkeys(_members(module)))]
    return "\n\n".join(lines) + "\n"


def write_notebook_page(notebook: Path) -> None:
    """Write a page beside the `notebook` with its stored outputs, and its pictures in a folder of the same name."""
    text, resources = MarkdownExporter().from_filename(str(notebook), {"output_files_dir": notebook.stem})
    if not resources["outputs"]:
        raise SystemExit(f"{notebook.name} has no picture. Run it, and save it with its outputs.")
    notebook.with_suffix("").mkdir()
    for name, content in resources["outputs"].items():
        (notebook.parent / name).write_bytes(content)
    notebook.with_suffix(".md").write_text(text, "utf-8")


def main() -> None:
    shutil.rmtree(SOURCE, ignore_errors=True)
    for folder in ("docs", "notebooks"):
        shutil.copytree(ROOT / folder, SOURCE / folder, ignore=shutil.ignore_patterns("*.py", "out"))
    for name in ("README.md", "CHANGELOG.md", "CITATION.cff", "LICENSE"):
        shutil.copy(ROOT / name, SOURCE)

    for notebook in SOURCE.glob("notebooks/*.ipynb"):
        write_notebook_page(notebook)
    for page in SOURCE.rglob("*.md"):
        page.write_text(page.read_text("utf-8").replace(".ipynb)", ".md)"), "utf-8")

    reference = SOURCE / "reference"
    reference.mkdir()
    packages = ["tbmjax", *(f"tbmjax.{name}" for name in PACKAGES.split())]
    for package in packages:
        (reference / f"{package}.md").write_text(reference_page(package), "utf-8")
    links = "".join(f"- [`{package}`]({package}.md)\n" for package in packages)
    (reference / "index.md").write_text(f"# Reference\n\n{links}", "utf-8")
    subprocess.run([sys.executable, "-m", "zensical", "build", "--clean", "--strict"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
