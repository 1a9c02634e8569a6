# Every target sets up .venv first. It needs only Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# Most of pip's time goes into compiling modules that are never used. Python compiles the others on
# their first import, and must be allowed to keep the result.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
unexport PYTHONDONTWRITEBYTECODE

.PHONY: figures test lint replay lab notebooks record bench pins

figures: $(READY)
	$(BIN)/toolstudy reproduce

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit("toolstudy needs Python 3.11 or newer: try make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

# Apart, since one of JupyterLab's packages needs a compiler on Intel Macs.
$(READY)-lab: $(READY)
	$(INSTALL) '.[lab]'
	touch $@

$(READY)-test: $(READY)
	$(INSTALL) '.[test]'
	touch $@

lint: $(READY)-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

replay: $(READY)
	$(BIN)/toolrig replay data/open-model
	$(BIN)/toolrig replay data/open-model/sample --workflow-file data/open-model/workflows.toml \
		--tasks data/open-model/tasks.toml
	$(BIN)/toolrig replay data/replication
	$(BIN)/toolrig replay data/fixed-workflow

test: $(READY)-test
	$(MAKE) --no-print-directory -j2 lint replay
	$(BIN)/pytest --numprocesses auto --dist loadfile
	$(BIN)/pytest --nbval --nbval-current-env --numprocesses auto --dist loadscope notebooks/[0-9]*.ipynb
	$(BIN)/pytest --nbval-lax --nbval-current-env notebooks/explore.ipynb
	$(BIN)/toolstudy verify

lab: $(READY)-lab
	$(BIN)/jupyter lab notebooks

# Stores the chapters' outputs in the notebooks, where nbval compares them.
notebooks: $(READY)
	$(BIN)/python -m toolstudy.pipeline.refresh notebooks/[0-9]*.ipynb

# Records what data/open-model lacks, which takes hours. Pass options as ARGS='--threads 1'.
record: $(READY)
	$(INSTALL) '.[record]'
	$(BIN)/python scripts/record.py $(ARGS)

# The Inspect baseline has pins of its own, so the benchmarks get their own environment.
bench:
	$(PYTHON) -m venv $(VENV)-bench
	$(VENV)-bench/bin/python -m pip install --quiet --editable '.[bench]'
	for bench in tests/benchmarks/bench_*.py; do $(VENV)-bench/bin/python $$bench || exit 1; done

# Pins the newest versions that work on every platform and on Python 3.11 and later.
pins: $(READY)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --extra test --extra record \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml
