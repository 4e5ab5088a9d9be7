PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PORT ?= 8000
LATENCY ?= 0.05
TIMES ?= 10
EXTRAS ?= lint test
LLAMA_SERVER ?= $(or $(shell command -v llama-server),.cache/llama/bin/llama-server)
LMMS_VENV ?= .cache/lmms-venv
CURATOR_VENV ?= .cache/curator-venv

# Without cached bytecode, every process that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-slow test-browser test-models test-lmms lint format bench standin clean

# Runs the demo, or builds from LIBRARY=path.
run: $(VENV)/.base
	$(BIN)/mtqa $(if $(LIBRARY),build "$(LIBRARY)",demo)

# Installs several extras at once, which is faster than leaving each to the target that needs it.
install: | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -e ".[$$(echo $(EXTRAS) | tr ' ' ,)]"
	@touch $(addprefix $(VENV)/.,base $(EXTRAS))

test: $(VENV)/.test
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow"

# Many of these wait for a rate limit or another process, so three run at once on two cores.
test-slow: $(VENV)/.test
	$(BIN)/pytest -q -n 3 --dist worksteal -m slow

test-browser: $(VENV)/.test $(VENV)/.test-browser
	$(BIN)/pytest -q -n 2 tests/browser

# One of these waits for up to two minutes, so three run at once here too.
test-models: $(VENV)/.test $(VENV)/.models $(VENV)/.test-models $(LLAMA_SERVER)
	LLAMA_SERVER="$(abspath $(LLAMA_SERVER))" $(BIN)/python -m pytest -q -n 3 --dist worksteal --timeout 900 tests/models

test-lmms: $(VENV)/.test $(LMMS_VENV)/.lmms
	LMMS_PYTHON="$(abspath $(LMMS_VENV))/bin/python" $(BIN)/python -m pytest -q -n 2 tests/lmms

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.lint
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# About an hour. TIMES=1 halves that, by leaving out the build at ten times the paper's scale.
bench: $(VENV)/.bench $(CURATOR_VENV)/.curator
	$(BIN)/python -m benchmarks --times $(TIMES) --curator $(CURATOR_VENV)/bin/python \
		$(if $(MUSIC),--music "$(MUSIC)") $(if $(CAPTIONS),--captions "$(CAPTIONS)")

standin: $(VENV)/.base
	$(BIN)/python -m tests.standin --port $(PORT) --latency $(LATENCY)

# Never touches data/, which may hold replies that were paid for.
clean:
	rm -rf $(VENV) .cache build dist *.egg-info

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mtqa needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# Most modules of the dependencies are never imported, so pip need not compile them.
$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -e .
	@touch $@

# One stamp for each extra of pyproject.toml.
$(VENV)/.bench $(VENV)/.test $(VENV)/.models $(VENV)/.test-models $(VENV)/.test-browser $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -e '.[$*]'
	@touch $@ $(VENV)/.base

.cache/llama/bin/llama-server:
	@command -v micromamba >/dev/null || { echo "Put llama.cpp's llama-server, or micromamba, on the PATH."; exit 2; }
	micromamba create -q -y -p "$(CURDIR)/.cache/llama" --override-channels -c conda-forge 'llama.cpp=*=cpu*'

# lmms-eval needs older versions of PyAV and filelock than mtqa, so it has an environment of its own.
$(LMMS_VENV)/.lmms:
	test -x $(LMMS_VENV)/bin/pip || $(PYTHON) -m venv $(LMMS_VENV)
	$(LMMS_VENV)/bin/pip install -q --no-compile 'lmms-eval>=0.7.3' 'filelock<4'
	@touch $@

# Curator is a baseline of the benchmarks. It needs other versions of mtqa's dependencies, so it too has its own.
$(CURATOR_VENV)/.curator:
	test -x $(CURATOR_VENV)/bin/pip || $(PYTHON) -m venv $(CURATOR_VENV)
	$(CURATOR_VENV)/bin/pip install -q --no-compile 'bespokelabs-curator>=0.1.31'
	@touch $@
