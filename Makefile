PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest -q -n auto

.PHONY: setup demo test contract slow lint docs cover bench clean

setup: $(READY)

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable '.[all]'
	touch $@

tools/%/node_modules/.ready: tools/%/package-lock.json
	tools/install $*
	touch $@

demo: $(READY)
	$(BIN)/crew demo

test: $(READY)
	$(PYTEST)

# The real coding CLIs, test runners, gh and a browser, with no network but loopback.
contract: $(READY) tools/clis/node_modules/.ready tools/runners/node_modules/.ready
	tools/offline $(PYTEST) -m 'contract and not slow'

slow: $(READY) tools/clis/node_modules/.ready tools/openclaw/node_modules/.ready
	tools/offline $(PYTEST) -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports
	$(BIN)/python tools/reference.py --check

docs: $(READY)
	$(BIN)/python tools/reference.py

cover: $(READY)
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q -n auto
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report --skip-covered

clean:
	rm -rf .venv .tools tools/*/node_modules .pytest_cache .ruff_cache .import_linter_cache .hypothesis .coverage* dist
