PYTHON ?= python3
EXTRAS ?=
comma := ,
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run install test lint bench pins

run: install
	$(BIN)/ser dashboard

# EXTRAS: any of embeddings, cluster and dev, with commas between them.
install: .venv/installed $(addprefix .venv/installed-,$(subst $(comma), ,$(EXTRAS)))

test: install .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: install .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .venv/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

# Needs uv.
pins:
	uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate -o requirements.txt
	uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate --extra dev \
		-c requirements.txt -o requirements-dev.txt

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or newer is needed: set PYTHON=')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r requirements.txt -e .
	touch $@

.venv/installed-%: requirements-%.txt .venv/installed
	$(BIN)/python -m pip install -q -c requirements.txt -r $<
	touch $@
