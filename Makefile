# Every target sets up what it needs from Python 3.15, make and g++; the rest comes from PyPI.

PYTHON ?= python3
# DuckDB 1.x has no wheel for Python 3.15.
OLD_PYTHON ?= python3.14
PYTEST_ARGS ?=
BENCH_ARGS ?=
COMPARE_ARGS ?=
SOAK_ARGS ?=
FUZZ_CXX ?= clang++
FUZZ_TARGETS ?= $(notdir $(wildcard tests/cpp/fuzz/seeds/*))
FUZZ_SECONDS ?= 60

# One environment for each supported DuckDB. numbduck runs only in the older one, so benchmarks run there.
# The first has an editable install. The others get a wheel, for which only the bindings are compiled again.
NEW := .venv
OLD := .venv-1.5
OLDEST := .venv-1.4
PYTHON$(NEW) = $(PYTHON)
PYTHON$(OLD) = $(OLD_PYTHON)
PYTHON$(OLDEST) = $(OLD_PYTHON)
PINS$(NEW) := 'duckdb==2.0.*'
PINS$(OLD) := 'duckdb==1.5.*'
PINS$(OLDEST) := 'duckdb==1.4.2'
BUILD := build/release
WHEELS := build/wheels

CXX_FILES := $(shell find cpp tests benchmarks examples -name '*.cpp' -o -name '*.h' -o -name '*.hpp')
# Folders are inputs too: removing a file changes only its folder.
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(shell find cpp)
PYTHON_FILES := $(shell find src -name '*.py' -o -name '*.json')

.PHONY: help demo test test-2.0 test-1.5 test-1.4 test-numbduck bench lint lint-python lint-cpp format clean
.PHONY: docs test-cpp test-threads test-torch compare fuzz soak
.PHONY: test-packages test-lowest test-arm64
# Two pip processes must not write to one environment at once.
ifndef INSTALLED
.NOTPARALLEL:
endif
.SECONDEXPANSION:

help:
	@echo "make demo     find the world's most remote airports"
	@echo "make test     run the tests on both DuckDB versions (one: test-2.0, test-1.5; PYTEST_ARGS=...)"
	@echo "              and the stream engine's C++ tests under sanitizers (alone: test-cpp)"
	@echo "              rabbet.capi alone: test-1.4 on the oldest DuckDB, test-numbduck beside numbduck"
	@echo "make test-torch  install PyTorch, which is large, and run the tests that need it"
	@echo "make test-threads  run the stream engine's threads under ThreadSanitizer"
	@echo "make fuzz     fuzz the parsers with Clang's libFuzzer (FUZZ_CXX=clang++-19 FUZZ_TARGETS=rql FUZZ_SECONDS=600)"
	@echo "make compare  run random stream plans in rabbet and in RetractorDB (COMPARE_ARGS='--plans 5000')"
	@echo "make test-packages  install an sdist, a repaired wheel and a git URL, and use each; check the stubs"
	@echo "make test-lowest    build and test with Python 3.14 and the lowest declared version of each library"
	@echo "make test-arm64     cross-compile the core, and run its C++ tests under qemu"
	@echo "make bench    measure rabbet beside its peers (BENCH_ARGS='haversine --scale 0.1')"
	@echo "make soak     use every feature for ten minutes, and fail if memory grows (SOAK_ARGS='--minutes 60')"
	@echo "make docs     build the manual as a site: build/site/docs/index.html"
	@echo "make lint     check formatting, lint rules and types (one language: lint-python, lint-cpp)"
	@echo "make format   format the C++ and Python sources"
	@echo "make clean    remove the environments, build trees and tool caches"

demo: $(NEW)/rabbet.stamp
	$(NEW)/bin/python examples/remote_airports.py

TESTED := $(NEW) $(if $(shell $(OLD_PYTHON) -V 2>/dev/null),$(OLD))
test: $(foreach env,$(TESTED),$(env)/rabbet.stamp $(env)/test.stamp) $(NEW)/stream.stamp $(NEW)/cpp.stamp
	$(MAKE) --no-print-directory --jobs 2 --output-sync INSTALLED=1 test-2.0 $(if $(word 2,$(TESTED)),test-1.5) test-cpp
	@$(if $(word 2,$(TESTED)),,echo "DuckDB 1.5 was not tested: it needs Python 3.14 (make test OLD_PYTHON=<its path>)")

# The longest job has a worker for each core. A file stays with one worker, which compiles its functions once.
test-2.0: $(NEW)/rabbet.stamp $(NEW)/test.stamp $(NEW)/stream.stamp $(NEW)/cpp.stamp
	$(NEW)/bin/python -m pytest --numprocesses auto --dist loadfile $(PYTEST_ARGS)

# These do not depend on the version of DuckDB or Python, so one environment runs them. For all: make test-1.5 ONCE=
ONCE ?= tests/stream $(patsubst %,tests/test_%.py,arrays bytes cache command containers dask declarations demo \
	features floats import_order integers jitted layers math_routines mixed_values overflow pickling refusals \
	rounding variables)
test-1.5: $(OLD)/rabbet.stamp $(OLD)/test.stamp
	$(OLD)/bin/python -m pytest $(addprefix --ignore=,$(ONCE)) $(PYTEST_ARGS)

test-cpp: $(NEW)/build.stamp
	$(WITH_BUILD_TOOLS) cmake -S tests/cpp -B build/sanitized -G Ninja
	MAKEFLAGS= $(NEW)/bin/cmake --build build/sanitized
	build/sanitized/stream_tests

# These two are not part of `make test`: each builds the engine again.
test-threads: $(NEW)/build.stamp
	$(WITH_BUILD_TOOLS) cmake -S tests/cpp -B build/threads -G Ninja -DCHECK=threads
	MAKEFLAGS= $(NEW)/bin/cmake --build build/threads
	build/threads/stream_tests threads

# What a run has found stays in build/fuzz/<target>, and the next goes on from there. Once a failure is fixed,
# its input belongs among the seeds.
fuzz: $(NEW)/build.stamp
	$(WITH_BUILD_TOOLS) cmake -S tests/cpp -B build/fuzz -G Ninja -DCHECK=fuzz -DCMAKE_CXX_COMPILER=$(FUZZ_CXX)
	MAKEFLAGS= $(NEW)/bin/cmake --build build/fuzz
	for target in $(FUZZ_TARGETS); do \
		mkdir -p build/fuzz/$$target/found && (cd build/fuzz/$$target && FUZZ_TARGET=$$target ../stream_tests \
			-max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=1024 -dict=$(CURDIR)/tests/cpp/fuzz/words.dict \
			found $(CURDIR)/tests/cpp/fuzz/seeds/$$target) || exit; \
	done

test-torch: $(NEW)/rabbet.stamp $(NEW)/test.stamp $(NEW)/torch.stamp
	$(NEW)/bin/python -m pytest tests/stream/test_tensors.py tests/clang/test_tour.py tests/test_import_order.py \
		$(PYTEST_ARGS)

test-packages: $(NEW)/rabbet.stamp $(NEW)/test.stamp $(NEW)/lint.stamp $(NEW)/packages.stamp
	$(WITH_BUILD_TOOLS) $(NEW)/bin/python -m pytest tests/packages/installs.py $(PYTEST_ARGS)

test-lowest: $(NEW)/rabbet.stamp $(NEW)/test.stamp
	OLD_PYTHON=$(OLD_PYTHON) $(NEW)/bin/python -m pytest tests/packages/lowest.py $(PYTEST_ARGS)

# Debian has the tools as g++-aarch64-linux-gnu and qemu-user.
QEMU ?= qemu-aarch64 -L /usr/aarch64-linux-gnu
test-arm64: $(NEW)/build.stamp
	$(WITH_BUILD_TOOLS) cmake -S tests/arm64 -B build/arm64 -G Ninja
	MAKEFLAGS= $(NEW)/bin/cmake --build build/arm64
	$(QEMU) build/arm64/runtime_tests
	$(QEMU) build/arm64/stream_tests

compare: $(NEW)/rabbet.stamp $(NEW)/stream.stamp
	$(NEW)/bin/python tests/stream/compare_with_peer.py $(COMPARE_ARGS)

test-1.4: $(OLDEST)/rabbet.stamp $(OLDEST)/test.stamp
	$(OLDEST)/bin/python -m pytest tests/capi $(PYTEST_ARGS)

test-numbduck: $(OLD)/rabbet.stamp $(OLD)/test.stamp $(OLD)/numbduck.stamp
	$(OLD)/bin/python -m pytest tests/capi/beside_numbduck.py $(PYTEST_ARGS)

bench: $(OLD)/rabbet.stamp $(OLD)/bench.stamp $(OLD)/numbduck.stamp
	$(OLD)/bin/python -m benchmarks $(BENCH_ARGS)

docs: $(NEW)/rabbet.stamp $(NEW)/docs.stamp
	$(NEW)/bin/python tools/draw_ratios.py
	$(NEW)/bin/python -m sphinx --quiet --fail-on-warning --conf-dir docs . build/site
	@echo "Open build/site/docs/index.html"

soak: $(NEW)/rabbet.stamp $(NEW)/stream.stamp
	$(NEW)/bin/python -m benchmarks.soak $(SOAK_ARGS)

lint: lint-python lint-cpp

lint-python: $(NEW)/rabbet.stamp $(NEW)/lint.stamp $(NEW)/test.stamp
	$(NEW)/bin/ruff check .
	$(NEW)/bin/ruff format --check .
	$(NEW)/bin/mypy --strict src

# clang-tidy checks each header through the sources that include it.
EIGEN = $(wildcard $(CURDIR)/$(NEW)/lib/*/site-packages/cmeel.prefix/include/eigen3)
lint-cpp: $(NEW)/rabbet.stamp $(NEW)/lint.stamp $(NEW)/cpp.stamp
	$(NEW)/bin/clang-format --dry-run -Werror $(CXX_FILES)
	echo $(filter %.cpp,$(CXX_FILES)) | xargs -n 4 -P 2 $(NEW)/bin/clang-tidy --quiet -p $(BUILD) \
		--extra-arg='-isystem$(EIGEN)'

format: $(NEW)/lint.stamp
	$(NEW)/bin/clang-format -i $(CXX_FILES)
	$(NEW)/bin/ruff check --select I --fix .
	$(NEW)/bin/ruff format .

clean:
	rm -rf $(NEW) $(OLD) $(OLDEST) build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -prune -exec rm -rf {} +

# A stamp file records one finished installation in its environment, $(@D).
stamps = $(foreach env,$(NEW) $(OLD) $(OLDEST),$(patsubst %,$(env)/%.stamp,$(1)))
PIP_INSTALL = $(@D)/bin/python -m pip install --quiet --disable-pip-version-check

$(call stamps,pip):
	@$(PYTHON$(@D)) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python is too old: run make PYTHON=<the path of Python 3.15>")'
	$(PYTHON$(@D)) -m venv $(@D)
	@touch $@

$(call stamps,build test stream cpp docs torch lint packages bench): $$(@D)/pip.stamp pyproject.toml
	$(PIP_INSTALL) --group $(basename $(@F)) $(PINS$(@D))
	@touch $@

# numbox asks for a Numba before 0.68, but runs on rabbet's. So both sides of a comparison get one compiler.
$(OLD)/numbduck.stamp: $(OLD)/pip.stamp pyproject.toml
	$(PIP_INSTALL) --no-deps --group numbduck
	@touch $@

BUILD_OPTIONS := --no-build-isolation --config-settings build-dir=$(BUILD)
WITH_BUILD_TOOLS := PATH="$(CURDIR)/$(NEW)/bin:$$PATH"

# The install is editable, so only a change to the C++ or to the build repeats it.
$(NEW)/rabbet.stamp: $(NEW)/build.stamp $(BUILD_INPUTS)
	$(WITH_BUILD_TOOLS) $(PIP_INSTALL) $(BUILD_OPTIONS) --editable '.[demo]' $(PINS$(NEW))
	@touch $@

$(WHEELS)/wheel.stamp: $(NEW)/rabbet.stamp $(OLD)/build.stamp $(PYTHON_FILES)
	rm -rf $(WHEELS)
	$(WITH_BUILD_TOOLS) $(OLD)/bin/python -m pip wheel --quiet $(BUILD_OPTIONS) --no-deps --wheel-dir $(WHEELS) .
	@touch $@

$(OLD)/rabbet.stamp $(OLDEST)/rabbet.stamp: $$(@D)/pip.stamp $(WHEELS)/wheel.stamp
	$(PIP_INSTALL) $(WHEELS)/*.whl $(PINS$(@D))
	$(PIP_INSTALL) --force-reinstall --no-deps $(WHEELS)/*.whl
	@touch $@
