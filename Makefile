PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin

.PHONY: repro test test-services lint template

repro: .venv/installed
	$(BIN)/dvc repro
	@echo "To run these commands, first: source .venv/bin/activate"

test: .venv/installed
	$(BIN)/pytest

# Needs PostgreSQL, SeaweedFS, Chromium and a package index. .ci/run installs them.
test-services: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[team]"
	$(BIN)/pytest -m services

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After an edit to src/geardiag/pipeline/template or data/plant
template: .venv/installed
	cp data/plant/*.toml src/geardiag/plant/packaged/
	$(BIN)/python -m geardiag.pipeline.template

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
