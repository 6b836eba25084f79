PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
# Tests run in parallel processes, and BLAS threads on top of those only fight for the cores. There
# is one process more than there are cores, since those that drive a browser often wait.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --dist loadfile \
	--numprocesses $$(($$(getconf _NPROCESSORS_ONLN) + 1))

.PHONY: run test quick lint kernels browser services pins docs pictures

run: .venv/.installed
	$(BIN)/linlens

test: browser services
	$(MAKE) --no-print-directory --jobs 2 lint kernels
	$(PYTEST)

quick: lint
	$(PYTEST) -m "not browser and not slow"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled once here, and not by every process of the tests at the same time.
kernels: .venv/.installed
	$(BIN)/python -m dashboard.warm_up

browser: .venv/.installed-dev
	@command -v chromium-headless-shell \
		|| (apt-get update -qq && apt-get install -y -qq chromium-headless-shell) 2>/dev/null \
		|| command -v chromium || command -v chromium-browser \
		|| $(BIN)/playwright install chromium

# The tests start their own servers on loopback, and need only the programs.
services: .venv/.installed-dev
	@$(BIN)/python -m benchmarks.stack.services 2>/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq \
			&& DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql redis-server openssl; } \
		|| $(BIN)/python -m benchmarks.stack.services

docs: .venv/.installed-dev
	$(BIN)/mkdocs build --strict

pictures: browser
	$(BIN)/python -m docs.scripts.pictures

pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --no-header -o requirements.txt
	$(BIN)/uv pip compile --group dev --quiet --universal --no-header --no-annotate \
		-c requirements.txt -o requirements-dev.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) -r requirements.txt -e .
	@touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	$(INSTALL) -r requirements-dev.txt
	@touch $@
