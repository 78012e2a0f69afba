PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The demo takes a GPU where there is one. On a TPU VM, pass EXTRA=tpu.
EXTRA ?= $(if $(shell command -v nvidia-smi),gpu)

.PHONY: demo test test-all lint docs benchmark

demo: $(VENV)/.installed$(EXTRA:%=-%)
	$(BIN)/jaxplore diagnose episodic-count --envs NoisyTV-v1 StickyActions-v1 --steps 2e5 --max-seeds 16 --out runs/demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadscope --no-loadscope-reorder -m 'not slow'

test-all: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadscope --no-loadscope-reorder

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	$(BIN)/mkdocs build

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python benchmarks/speed

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --no-compile --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --no-compile --editable '.[$*]'
	touch $@
