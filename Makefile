# Every target sets up what it needs: system packages, a virtual environment and the build.
PYTHON ?= python3
VENV ?= .venv
JOBS ?= $(shell nproc)
TEST_JOBS ?= 2
MACHINES ?= x86_64 aarch64

BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
export PATH := $(BIN):$(PATH)

C_FOLDERS := base ir frontend analysis opt parfor threading device runtime gufunc lower engine python/extension
C_SOURCES := $(shell find $(C_FOLDERS) -name '*.c')
C_FILES := $(shell find $(C_FOLDERS) tests -name '*.[ch]' -o -name '*.cpp')
PACKAGE_FILES := $(shell find $(C_FOLDERS) -type f) \
    $(shell find python/parloop -name '*.py' -o -name '*.pyi') CMakeLists.txt pyproject.toml LICENSE THIRD_PARTY_NOTICES

.PHONY: run test build-c-tests test-c golden test-python test-slow format wheel install bench system test-system clean
.PHONY: build-tools check-tools dist test-dist lint lint-python lint-format lint-types lint-c
.NOTPARALLEL:

run: install
	$(BIN)/python examples/mandelbrot.py

test: test-c test-python

build-c-tests: $(VENV)/group-build
	cmake -S . -B build/tests -G Ninja -DPARLOOP_C_TESTS=ON --log-level=WARNING
	cmake --build build/tests --parallel $(JOBS)

test-c: build-c-tests
	ctest --test-dir build/tests --parallel $(JOBS) --timeout 120 --output-on-failure --no-tests=error

# Stores what the passes now give as the expected IR. Read the diff before committing it.
golden: build-c-tests
	build/tests/tests/c/golden --rewrite tests/ir/*/*.plir

test-python: install test-system $(VENV)/group-test
	$(BIN)/python -m pytest -q -n $(TEST_JOBS) --dist worksteal --timeout 300 --durations 10 $(TESTS)

# The tests that take too long for CI.
test-slow: install test-system $(VENV)/group-test
	@tools/system-packages $(PYTHON) intel-opencl-icd
	$(BIN)/python -m pytest -q -n $(TEST_JOBS) --timeout 600 -m slow $(TESTS)

lint: lint-python lint-format lint-types lint-c

lint-python: $(VENV)/group-lint
	ruff check --output-format concise .

lint-format: $(VENV)/group-lint
	ruff format --check --output-format concise .
	@clang-format --dry-run --Werror $(C_FILES)

lint-types: $(VENV)/group-build $(VENV)/group-lint
	mypy
	PYRIGHT_PYTHON_IGNORE_WARNINGS=1 pyright

lint-c: $(VENV)/group-build $(VENV)/group-lint
	cmake -S . -B build/lint -G Ninja -DPARLOOP_WERROR=ON -DPARLOOP_TUNE=OFF -DCMAKE_C_FLAGS=-O2 \
	    -DPython_EXECUTABLE=$(BIN)/python --log-level=WARNING
	cmake --build build/lint --parallel $(JOBS)
	@# clang-tidy has no omp.h. It reads the compiler's, less an attribute's argument that only GCC knows.
	@mkdir -p build/lint/include
	@sed 's/__malloc__ *([a-z_]*)/__malloc__/' "$$($(CC) -print-file-name=include/omp.h)" > build/lint/include/omp.h
	@echo clang-tidy
	@printf '%s\n' $(C_SOURCES) | xargs -n 4 -P $(JOBS) clang-tidy -p build/lint --quiet \
	    --extra-arg=-fno-caret-diagnostics --extra-arg=-isystem$(CURDIR)/build/lint/include

format: $(VENV)/group-lint
	ruff format .
	@clang-format -i $(C_FILES)

bench: install $(VENV)/group-bench
	$(BIN)/python bench/run.py

wheel: build/wheel-built

# Wheels for other machines, and an sdist. These two targets need micromamba.
dist: system
	tools/dist $(MACHINES)

test-dist:
	@tools/system-packages $(PYTHON) qemu-user-static
	tools/test-dist $(MACHINES)

install: $(VENV)/installed

build/wheel-built: $(PACKAGE_FILES) $(VENV)/group-build
	@echo "Building the wheel (about a minute the first time)"
	rm -f build/wheel/parloop-*.whl
	$(PIP) wheel . --no-build-isolation --no-deps --wheel-dir build/wheel --config-settings build-dir=build/release
	@touch $@

$(VENV)/installed: build/wheel-built
	$(PIP) install --force-reinstall --no-deps build/wheel/parloop-*.whl
	@touch $@

# With these two made first, the targets that test and lint can run side by side: see .ci/run.
build-tools: $(VENV)/group-build

check-tools: test-system $(VENV)/group-test $(VENV)/group-lint

$(VENV)/group-%: pyproject.toml | system $(VENV)/created
	@echo "Installing the $* tools into $(VENV)"
	$(PIP) install --group $*
	@touch $@

$(VENV)/created: | system
	$(PYTHON) -m venv $(VENV)
	$(PIP) install 'pip>=25.1'
	@touch $@

system:
	@tools/system-packages $(PYTHON)

# The vendors' headers, and the checker of SPIR-V.
test-system:
	@tools/system-packages $(PYTHON) libamdhip64-dev opencl-c-headers spirv-tools

clean:
	rm -rf build dist
