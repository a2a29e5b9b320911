PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest -q -n auto
CONDA_go := go-nocgo=1.26
CONDA_python3.12 := python=3.12
CONDA_python3.13 := python=3.13
CONDA_gh := gh=2.102
CONDA_temporal := temporalio-cli=1.7
PROGRAMS := tools/clis/node_modules/.ready tools/runners/node_modules/.ready benchmarks/rivals/hooks/node_modules/.ready \
	.tools/go/.ready .tools/gh/.ready .tools/temporal/.ready

.PHONY: pins setup demo test contract slow lint docs cover bench clean

setup: $(READY)

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable '.[all]'
	touch $@

tools/%/node_modules/.ready: tools/%/package-lock.json
	tools/install $*
	touch $@

benchmarks/rivals/%/node_modules/.ready: benchmarks/rivals/%/package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error --prefix benchmarks/rivals/$*
	touch $@

.tools/guides/.ready: requirements-guides.txt
	$(PYTHON) -m venv .tools/guides
	.tools/guides/bin/pip install --quiet --requirement $<
	touch $@

.tools/bernstein/.ready: benchmarks/rivals/bernstein/requirements.txt .tools/python3.12/.ready
	.tools/python3.12/bin/python -m venv --clear .tools/bernstein
	.tools/bernstein/bin/pip install --quiet --requirement $<
	touch $@

# Its lock has ast-grep's binary only for Linux x64, which `npm ci` refuses.
benchmarks/rivals/sisyphus/node_modules/.ready: benchmarks/rivals/sisyphus/package-lock.json
	npm install --no-save --ignore-scripts --no-audit --no-fund --loglevel=error --prefix $(<D)
	touch $@

.tools/%/.ready:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/$* --channel conda-forge $(CONDA_$*)
	touch $@

demo: $(READY)
	$(BIN)/crew demo

test: $(READY)
	$(PYTEST)

# The real coding CLIs, test runners, gh and a browser, with no network but loopback.
contract: $(READY) $(PROGRAMS)
	tools/offline $(PYTEST) -m 'contract and not slow'

slow: $(READY) $(PROGRAMS) tools/openclaw/node_modules/.ready .tools/guides/.ready \
		.tools/python3.12/.ready .tools/python3.13/.ready
	tools/offline $(PYTEST) -m slow
	$(PYTEST) -m install

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports
	$(BIN)/python tools/reference.py --check

docs: $(READY)
	$(BIN)/python tools/reference.py

bench: $(READY) $(PROGRAMS) benchmarks/rivals/sisyphus/node_modules/.ready .tools/bernstein/.ready
	@missed=0; for one in benchmarks/engine.py benchmarks/hooks.py benchmarks/rivals.py benchmarks/memory.py \
		benchmarks/idle_hooks.py benchmarks/request_size.py benchmarks/gate_cost.py benchmarks/scale.py \
		benchmarks/mcp_tools.py '-m benchmarks.dashboard' '-m benchmarks.workers'; do \
		tools/offline $(BIN)/python $$one || missed=1; done; \
	$(BIN)/python benchmarks/gate_packages.py || missed=1; exit $$missed

pins: $(READY)
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 --extra all --group dev \
		--output-file requirements-dev.txt pyproject.toml

cover: $(READY)
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q -n auto
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report --skip-covered

clean:
	rm -rf .venv .tools tools/*/node_modules benchmarks/rivals/*/node_modules
	rm -rf .pytest_cache .ruff_cache .import_linter_cache .hypothesis .coverage* dist
