PYTHON ?= python3
VENV ?= .venv
EXTRAS := .[coverage,server,watch]
BIN := $(VENV)/bin

.PHONY: test lint format demo demo-web bench

test: $(VENV)/installed
	$(BIN)/python -m pytest -n auto -rfEs $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

demo:
	$(PYTHON) -m venv .demo/venv
	.demo/venv/bin/python -m pip install --quiet --disable-pip-version-check .
	.demo/venv/bin/python examples/demo.py

demo-web:
	$(PYTHON) -m venv .demo/venv
	.demo/venv/bin/python -m pip install --quiet --disable-pip-version-check ".[server]"
	.demo/venv/bin/python examples/demo_web.py

bench:
	$(PYTHON) -m benchmarks.selection $(ARGS)

$(VENV)/installed: pyproject.toml requirements-dev.txt aftershock.pth
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt -e "$(EXTRAS)"
	$(BIN)/python -m compileall -q src
	touch $@
