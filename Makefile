PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := .venv/bin
LOWEST := .venv/lowest
COMPILE := -c "from app.worker.precompiling import precompile; precompile(everything=True)"

.PHONY: run demo test test-all test-lowest lint format
.PHONY: bench paper reproduce compare corrections decisions chaos soak room expiry watching rehearse

# `make run EXTRAS=encoder` also installs that extra.
run: .venv/installed$(EXTRAS:%=-%)
	$(BIN)/driftline serve

demo: .venv/installed
	$(BIN)/driftline demo

test: CHOICE := -m "not slow"
test test-all: .venv/installed-dev
	@sh scripts/install-test-programs.sh
	$(BIN)/python $(COMPILE)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --durations 10 $(CHOICE)

# The tests that lean most on the dependencies, with the lowest version that we allow of each.
test-lowest: export NUMBA_CACHE_DIR := $(CURDIR)/$(LOWEST)/kernels
test-lowest: $(LOWEST)/installed
	@sh scripts/install-test-programs.sh
	$(LOWEST)/bin/python -c "from app.worker.precompiling import precompile; precompile()"
	$(LOWEST)/bin/pytest -m "not slow" tests/driftline tests/app/test_settings.py \
		$(patsubst %,tests/app/api/test_%.py,connection learning openapi refusals) \
		$(patsubst %,tests/app/cli/test_%.py,delimited server) \
		$(patsubst %,tests/app/store/test_%.py,protocol redis sqlite) \
		tests/system/test_topologies.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/installed-compare
	$(BIN)/python -m benchmarks.speed $(ARGS)

paper: .venv/installed-bench
	$(BIN)/python -m benchmarks.paper

reproduce: .venv/installed-bench
	$(BIN)/python -m benchmarks.reproduce $(ARGS)

compare: .venv/installed-compare
	$(BIN)/python -m benchmarks.compare $(ARGS)

corrections: .venv/installed-bench
	$(BIN)/python -m benchmarks.corrections

decisions: .venv/installed-compare
	$(BIN)/python -m benchmarks.decisions

chaos: .venv/installed
	@sh scripts/install-test-programs.sh
	$(BIN)/python -m benchmarks.chaos $(ARGS)

soak: .venv/installed
	@sh scripts/install-test-programs.sh
	$(BIN)/python -m benchmarks.soak $(ARGS)

room: .venv/installed
	@sh scripts/install-test-programs.sh
	$(BIN)/python -m benchmarks.room $(ARGS)

expiry: .venv/installed-bench
	$(BIN)/python -m benchmarks.expiry

watching: .venv/installed-bench
	$(BIN)/python -m benchmarks.watching $(ARGS)

rehearse: .venv/installed-dev
	$(BIN)/python -m scripts.rehearsal

$(BIN)/pip:
	$(or $(PYTHON),$(error Driftline needs Python 3.11 or later)) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@ .venv/installed

$(LOWEST)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m venv --clear $(LOWEST)
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\(.*\)".*/\1==\2/p' $< >$(LOWEST)/floors.txt
	$(LOWEST)/bin/pip install --quiet --requirement $(LOWEST)/floors.txt --editable '.[test]'
	@touch $@
