# Each target creates the environment in $(VENV) first, on the Python version in .python-version.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: example test lint bench-tools

example: $(VENV)/.runtime
	$(BIN)/colsift example customers | $(BIN)/colsift cluster -

# Idle OpenMP and OpenBLAS threads spin by default, which takes CPU time from the other worker.
test: $(VENV)/.dev
	OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -q --numprocesses 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-tools: $(VENV)/.dev
	$(BIN)/pip install --quiet --editable '.[bench]'

$(VENV)/.runtime: pyproject.toml .python-version
	@command -v $(PYTHON) >/dev/null || { \
		echo "$(PYTHON) was not found. The tests need it, because h5py has no wheel for a later Python."; \
		echo "Install it (for example with 'uv python install $(PYTHON_VERSION)'), or set PYTHON to its path."; \
		exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
