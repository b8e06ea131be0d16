PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint

example: .venv/installed
	rm -f .venv/example.db
	$(BIN)/samevoice enroll .venv/example.db --manifest examples/enrol.csv </dev/null
	$(BIN)/samevoice identify .venv/example.db examples/allison/es-test*.opus examples/[cij]*/*-test1.opus

test: .venv/installed-test
	$(BIN)/pytest -n auto

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[test,$*]'
	touch $@
