# Each target works alone on a fresh clone: it creates .venv and installs what it needs.
PYTHON ?= python3
PIP_FLAGS ?= -q
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test test-all test-bounds lint bench step-kernels search-kernels

demo: .venv/.installed-base
	$(BIN)/tarsus run biped --out out/biped.h5
	$(BIN)/tarsus report out/biped.h5

# The two large parts of the engine are compiled first, so that no worker waits for another.
step-kernels: .venv/.installed-models
	$(BIN)/python -c "import tarsus; tarsus.Simulator('biped').step()"

search-kernels: .venv/.installed-models
	$(BIN)/python -c "import tarsus; tarsus.check('biped_board')"

test: SELECTION := -m "not long"
test test-all: step-kernels search-kernels
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal --maxprocesses 4 $(SELECTION)

# This compiles the engine a second time, with bounds checks. Without optimisation that is quicker.
test-bounds: .venv/.installed-test
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 TARSUS_CACHE="$(CURDIR)/.bounds_cache" OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest -q tests/jit/test_bounds.py

lint: .venv/.installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-models .venv/.installed-bench
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks $(GROUPS)

$(BIN)/python:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Tarsus needs Python 3.11 or later: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv

.venv/.installed-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install $(PIP_FLAGS) -e .
	$(BIN)/python -m compileall -q src
	touch $@

# Only the model files of these two are needed, and their dependencies are large.
.venv/.installed-models: .venv/.installed-test
	$(BIN)/pip install $(PIP_FLAGS) --no-deps dm_control==1.0.54 mjlab==1.6.1
	touch $@

# Only training needs PyTorch, and its CPU build is enough. CONTRIBUTING.md says how to select that.
.venv/.installed-torch: | $(BIN)/python
	$(BIN)/pip install $(PIP_FLAGS) --no-deps $(TORCH)
	touch $@

.venv/.installed-train: .venv/.installed-torch

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install $(PIP_FLAGS) -e ".[$*]"
	$(BIN)/python -m compileall -q src
	touch $@
