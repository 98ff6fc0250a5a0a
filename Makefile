# The tests need onnxruntime, which has no build for the newest Python yet.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST_ARGS ?= -n 2 --dist loadfile
SLOW := frameworks or plugins or slow

# Many tests start a Python of their own, which would compile the package each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-proxy-tools lint

demo: $(VENV)/.demo
	$(BIN)/qpp-search demo --output build/demo

test: $(VENV)/.development
	$(BIN)/pytest -m "not ($(SLOW) or proxy_tools)" $(PYTEST_ARGS)

test-slow: $(VENV)/.development
	$(BIN)/pytest -m "$(SLOW)" $(PYTEST_ARGS)

test-proxy-tools: $(VENV)/.development
	$(BIN)/pytest -m proxy_tools tests/proxy

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python 3.14 or later is needed: run make with PYTHON=/path/to/python3.14")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	@touch $@

$(VENV)/.demo: pyproject.toml $(VENV)/.created
	$(BIN)/python -m pip install --editable ".[demo]"
	@touch $@

$(VENV)/.development: pyproject.toml $(VENV)/.created
	$(BIN)/python -m pip install --editable ".[all]" --group test --group frameworks --group lint
	@touch $@
