"""The examples in the README and the docs, in the order in which a reader meets them, and the notebooks."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import tbmjax
from docs import build, examples
from tbmjax import physics

ROOT = Path(__file__).parents[1]
PAGES = examples.PAGES
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))

pytestmark = pytest.mark.docs


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in PAGES:
        for example in examples.examples_of(page):
            outcome = examples.run(example["language"], example["code"])
            if example["output"] is not None:
                assert example["output"].strip() and outcome.printed.strip(), example["code"]
    assert (tmp_path / "out" / "report.html").is_file()


def test_every_equation_is_in_the_docs_and_every_link_leads_somewhere():
    page = (ROOT / "docs" / "physics.md").read_text("utf-8")
    assert [name for name in physics.__all__ if name.islower() and not re.search(f"`{name}[`(]", page)] == [
        "array_field",
        "safe_power",
    ]
    for page in PAGES:
        assert all(
            (page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
        )


def test_every_dotted_name_in_a_guide_resolves_after_importing_tbmjax():
    unresolved = []
    for page in PAGES:
        for name in re.findall(r"`(?:tbmjax\.)?([a-z]+(?:\.\w+)+)[`(]", page.read_text("utf-8")):
            parts = name.split(".")
            if parts[0] not in {*tbmjax.__all__, "site", "studies"} or parts[-1] in {"py", "csv", "html", "toml"}:
                continue
            found = tbmjax
            try:
                for part in parts:
                    # Ask a lazy package itself, since another test's import may have given it the attribute.
                    lazy_fn = vars(found).get("__getattr__")
                    found = lazy_fn(part) if lazy_fn else getattr(found, part)
            except AttributeError:
                unresolved.append((page.name, name))
    assert not unresolved


def test_a_notebooks_page_has_its_outputs_and_pictures(tmp_path):
    path = Path(shutil.copy(NOTEBOOKS[0], tmp_path))
    build.write_notebook_page(path)
    pictures = re.findall(r"!\[png\]\((.+)\)", path.with_suffix(".md").read_text("utf-8"))
    assert pictures and all((tmp_path / picture).read_bytes().startswith(b"\x89PNG") for picture in pictures)

    bare = tmp_path / "bare.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1")]), bare)
    with pytest.raises(SystemExit, match="no picture"):
        build.write_notebook_page(bare)


each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@each_notebook
def test_a_notebook_can_be_read_without_running_it(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]
    assert path.stat().st_size < 250_000
    shown = [output.get("text") or output.data["text/plain"] for output in outputs]
    assert not re.findall(r"(?<![\w\]])/\w+/\w+", "\n".join(shown)), "an output holds a path"
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert all((path.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", prose))


@each_notebook
def test_a_notebook_runs_and_its_conclusion_holds(path):
    notebook = nbformat.read(path, 4)
    assert "assert " in notebook.cells[-1].source
    NotebookClient(notebook, timeout=600).execute()
