PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal
ifneq ($(wildcard ../shared/corpus),)
export TOKENSEAM_CORPUS ?= $(abspath ../shared/corpus)
endif

.PHONY: demo test test-exhaustive test-engines test-install lint build bench

demo: build
	$(BIN)/tokenseam generate google/flan-t5-small \
		"Is this review positive or negative? Review: I loved it." --regex "positive|negative"

test: lint build
	$(PYTEST) --timeout 300
	$(PYTEST) --timeout 300 --uncompiled -m "law and not exhaustive"

test-exhaustive: build $(VENV)/test.stamp
	TOKENSEAM_EXHAUSTIVE=1 $(PYTEST) -m ""

# Without a GPU, vLLM's kernels run in Triton's interpreter.
test-engines:
	$(MAKE) VENV=.venv-engines build .venv-engines/engines.stamp
	TRITON_INTERPRET=1 CUDA_VISIBLE_DEVICES= .venv-engines/bin/pytest -q -m "" tests/engines
	.venv-engines/bin/pytest -q $$(grep -rl --include=*.py --exclude-dir=engines llama_cpp tests)

test-install:
	$(PYTHON) scripts/check_install.py $(PYTHONS)

lint: $(VENV)/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: build $(VENV)/bench.stamp
	$(BIN)/python -m benchmarks $(ONLY)

build: $(VENV)/demo.stamp
	TOKENSEAM_REQUIRE_COMPILED=1 $(BIN)/python setup.py --quiet build_ext --inplace

$(VENV)/demo.stamp: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) install "pip>=25.1"
	$(PIP) install --group demo
	@# With no compiler pip only links the source, and `build` compiles it once.
	CC=false $(PIP) install --no-build-isolation --editable .
	touch $@

$(VENV)/test.stamp: $(VENV)/demo.stamp
	$(PIP) install --group test
	touch $@

# The servers come without their dependencies, which hold gigabytes of CUDA libraries.
$(VENV)/engines.stamp: $(VENV)/test.stamp
	CMAKE_ARGS="-DLLAVA_BUILD=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O1" $(PIP) install --group engines
	$(PIP) install --no-deps --no-compile --group servers
	touch $@

$(VENV)/bench.stamp: $(VENV)/test.stamp
	$(PIP) install --group bench
	touch $@
