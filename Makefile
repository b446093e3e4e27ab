# The two commands of the README, and their parts. CMake does the building.
BUILD ?= build
JOBS ?= $(shell nproc)
# This machine's GPU, or one that compiles quickly. ARCHITECTURES= (empty) builds for all.
ARCHITECTURES ?= $(shell scripts/gpu-architectures)
SAMPLES := $(BUILD)/samples
TOOLS := $(abspath $(BUILD))/tools/bin

configure = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING \
	"-DCMAKE_CUDA_ARCHITECTURES=$(ARCHITECTURES)" -DPIXRUSH_TESTS=$(1) $(CMAKE_OPTIONS)

.PHONY: all demo test test-build lint format bench clean

all:
	@scripts/install-dependencies build $(BUILD)
	$(call configure,OFF)
	cmake --build $(BUILD) -j $(JOBS)

# The folder goes through the environment, so that it may have any name.
demo: all
	@[ -n "$$IMAGES" ] || $(BUILD)/bench/make-samples $(SAMPLES)
	@case "$$IMAGES" in "~"/*) IMAGES="$$HOME$${IMAGES#?}";; esac; \
		$(BUILD)/examples/demo "$${IMAGES:-$(SAMPLES)}"

test-build:
	@scripts/install-dependencies test $(BUILD)
	$(call configure,ON)
	cmake --build $(BUILD) -j $(JOBS)

test: lint
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --timeout 900
	PIXRUSH_BUILD=$(abspath $(BUILD)) $(TOOLS)/pytest -q -rs

lint: test-build
	$(TOOLS)/python scripts/lint.py $(BUILD)
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(TOOLS)/mypy
	$(TOOLS)/python scripts/tables.py --check

format:
	@scripts/install-dependencies test $(BUILD)
	$(TOOLS)/python scripts/lint.py $(BUILD) --format
	$(TOOLS)/ruff format

# Needs a GPU and the standard sets.
bench: all
	$(BUILD)/pixrush bench --out bench/results.json --force --commit "$$(git describe --always --dirty)"
	python3 scripts/tables.py

clean:
	rm -rf $(BUILD)
