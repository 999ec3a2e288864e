PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test docs manual pictures lint translations bench bench-gpu test-lowest test-newest

demo: $(READY)
	$(BIN)/tbmjax demo

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not docs"

manual: $(READY)
	$(BIN)/python docs/build.py

pictures: $(READY)
	$(BIN)/python docs/examples.py

docs: manual
	$(BIN)/pytest -q -n 2 -m docs

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

translations: $(READY)
	$(BIN)/python -m tbmjax.report.extraction

bench: $(READY)
	$(BIN)/pip install -q -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks

bench-gpu: $(READY)
	$(BIN)/pip install -q -r benchmarks/requirements.txt "jax[cuda12]==$$($(BIN)/python -c 'import jax; print(jax.__version__)')"
	$(BIN)/python -m benchmarks.accelerator

test-lowest: $(READY)
	$(BIN)/pip install -q uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install -q --python .venv-lowest --resolution lowest-direct -e ".[baselines]"
	$(BIN)/uv pip install -q --python .venv-lowest hypothesis import-linter pytest pytest-xdist xlwt
	.venv-lowest/bin/pytest -q -n 2 --dist loadfile --ignore tests/test_docs.py

test-newest: $(READY)
	$(BIN)/pip install -q uv
	$(BIN)/uv venv -q --clear --python 3.13 .venv-newest
	$(BIN)/uv pip install -q --python .venv-newest -e ".[baselines,dev]"
	.venv-newest/bin/pytest -q -n 2 --dist loadfile -m "not docs"

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 14) else "tbmjax needs Python 3.11 to 3.13: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --compile --no-deps -r requirements.lock
	$(BIN)/pip install -q --no-deps --no-build-isolation -e .
	$(BIN)/python -m compileall -q tbmjax
	touch $@
