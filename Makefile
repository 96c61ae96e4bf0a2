PYTHON ?= python3
VENV ?= .venv
MINIMUMS ?= .venv-minimums
TESTS ?= -n auto --dist worksteal
BIN = $(VENV)/bin

.PHONY: demo test test-minimums lint bench

demo: $(VENV)/installed
	$(BIN)/cuefusion demo

test: $(VENV)/installed
	$(BIN)/pytest -q $(TESTS)

# The tests, with the oldest version that pyproject.toml allows of each dependency. Use the oldest Python too.
test-minimums: $(MINIMUMS)/oldest
	$(MINIMUMS)/bin/pytest -q $(TESTS)

lint: $(VENV)/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# `make bench ONLY=das` runs one.
bench: $(VENV)/installed
	$(BIN)/python -m tests.benchmarks $(ONLY)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(MINIMUMS)/oldest: pyproject.toml
	$(PYTHON) -m venv $(MINIMUMS)
	$(MINIMUMS)/bin/pip install --quiet uv
	$(MINIMUMS)/bin/uv pip install --quiet --upgrade --python $(MINIMUMS) --resolution lowest-direct --editable '.[dev]'
	touch $@
