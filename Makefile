# Every target sets up what it needs in $(VENV). `make test PINS=` takes the newest dependencies instead of the pinned.
# h5py has no build for Python 3.15 yet, so .python-version names the one before.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
PINS ?= -c constraints.txt
BIN := $(VENV)/bin
# Without bytecode, importing scanpy takes 13 s instead of 3. rpy2 needs no C compiler in its ABI mode.
INSTALL = RPY2_CFFI_MODE=ABI $(BIN)/uv pip install --quiet --system-certs --compile-bytecode --python $(BIN)/python $(PINS)
# rpy2 cannot be built without R. The shell decides, because a prerequisite may just have installed it.
EXTRAS = "dask$$(command -v R >/dev/null && echo ,r)"

.PHONY: report install test lint bench docs pins

report: install  ## The paper's comparison on every available data set, in out/
	$(BIN)/hgaclus compare --all -o out

install: $(VENV)/.installed  ## The package and the hgaclus command, in $(VENV)

test: $(BIN)/uv  ## All tests; installs R and Chromium on Debian and Ubuntu if they are missing
	@bash .ci/system-packages test
	$(INSTALL) -e .[$(EXTRAS)] --group test
	$(BIN)/python -m pytest -n auto --dist loadgroup $(ARGS)

lint: $(BIN)/uv  ## ruff, mypy and the import layers
	$(INSTALL) -e .[dask] --group lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(BIN)/uv  ## Measure again and rewrite docs/benchmarks.md; ARGS names topics
	@bash .ci/system-packages bench
	$(INSTALL) -e .[$(EXTRAS)] --group bench
	$(BIN)/python benchmarks/run.py $(ARGS)

docs: install  ## Rebuild docs/api.md from the docstrings
	$(BIN)/python docs/build_api.py

pins: $(BIN)/uv  ## Move constraints.txt to the newest versions
	RPY2_CFFI_MODE=ABI $(BIN)/uv pip compile --quiet --system-certs --upgrade --universal --python-version $(PYTHON_VERSION) --no-header \
		--no-annotate --all-extras --group test --group lint --group bench pyproject.toml -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(PINS) uv

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	@touch $@
