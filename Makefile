# The two commands of the README, and their parts. CMake does the building.
BUILD ?= build
JOBS ?= $(shell nproc)
DIST ?= dist
# This machine's GPU, or one that compiles quickly. ARCHITECTURES= (empty) builds for all, which is
# the default for wheels.
WHEEL_ARCHITECTURES := $(ARCHITECTURES)
ARCHITECTURES ?= $(shell scripts/gpu-architectures)
SAMPLES := $(BUILD)/samples
TOOLS := $(abspath $(BUILD))/tools/bin
LIBRARIES := -DPIXRUSH_STATIC_LIBRARIES=$(abspath $(BUILD))/libraries/lib
FUZZ := $(BUILD)/fuzz
FUZZ_TARGETS ?= jpeg jpeg-kinds png tiff tiff-directories formats host metadata mjpeg text tar
FUZZ_SECONDS ?= 900

configure = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING \
	"-DCMAKE_CUDA_ARCHITECTURES=$(ARCHITECTURES)" -DPIXRUSH_TESTS=$(1) $(LIBRARIES) $(CMAKE_OPTIONS)

.PHONY: all demo test check test-build pytest-packaging pytest-real pytest-emulated pytest-ray
.PHONY: ctest pytorch-environment
.PHONY: pytest-pytorch fuzz fuzz-build stress wheel lint lint-cpp lint-python format bench clean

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
	$(call configure,ON) -DPython_EXECUTABLE=$(TOOLS)/python
	cmake --build $(BUILD) -j $(JOBS)

# PyTorch is downloaded while the C++ tests run.
test: test-build
	$(MAKE) -j 2 --output-sync --no-print-directory ctest pytorch-environment
	$(MAKE) -j $(JOBS) --output-sync --no-print-directory \
		pytest-emulated pytest-real pytest-pytorch pytest-ray

ctest:
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --timeout 900

pytorch-environment:
	@scripts/install-dependencies pytorch $(BUILD)

# What CI runs besides the tests.
check: test-build
	$(MAKE) -j $(JOBS) --output-sync --no-print-directory lint-cpp pytest-packaging lint-python

pytest-%: export PIXRUSH_BUILD := $(abspath $(BUILD))
pytest-packaging:
	$(TOOLS)/pytest -q -rs tests/packaging

pytest-real:
	PYTHONPATH=$(PIXRUSH_BUILD)/python/real $(TOOLS)/pytest -q -rs \
		--ignore tests/packaging --ignore tests/pytorch --ignore tests/ray_data

pytest-pytorch:
	PYTHONPATH=$(PIXRUSH_BUILD)/python/real $(BUILD)/pytorch/bin/python -m pytest -q -rs tests/pytorch

# In a process of its own, since other tests fork and Ray has threads.
pytest-ray:
	PYTHONPATH=$(PIXRUSH_BUILD)/python/real $(TOOLS)/pytest -q -rs tests/ray_data

# The emulator's sanitizer must be loaded first.
pytest-emulated:
	PYTHONPATH=$(PIXRUSH_BUILD)/python/emulated ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		$(TOOLS)/pytest -q tests/python -m "not large" --ignore tests/python/test_frameworks.py

fuzz-build:
	@scripts/install-dependencies fuzz $(BUILD)
	CC=clang-19 CXX=clang++-19 cmake -S . -B $(FUZZ) -G Ninja --log-level=WARNING \
		-DPIXRUSH_CUDA=OFF -DPIXRUSH_TESTS=ON -DPython_EXECUTABLE=$(TOOLS)/python $(LIBRARIES) \
		$(CMAKE_OPTIONS)
	cmake --build $(FUZZ) -j $(JOBS) --target fuzz

fuzz: fuzz-build
	$(MAKE) -j $(JOBS) -k --output-sync --no-print-directory $(FUZZ_TARGETS:%=fuzz-%)

# A finding joins the corpus, so that every later run begins by trying it.
fuzz-%:
	$(FUZZ)/tests/fuzz $(FUZZ)/corpus/$* -artifact_prefix=$(FUZZ)/corpus/$*/ -verbosity=0 \
		-max_total_time=$(FUZZ_SECONDS) -max_len=65536 -timeout=60 -print_funcs=0 -print_final_stats=1

stress: test-build
	cmake --build $(BUILD) -j $(JOBS) --target gpu_stress
	$(BUILD)/tests/gpu_stress

wheel:
	@scripts/install-dependencies wheel $(BUILD)
	scripts/build-wheels $(BUILD) $(DIST) "$(WHEEL_ARCHITECTURES)"

lint: test-build
	$(MAKE) -j $(JOBS) --output-sync --no-print-directory lint-cpp lint-python

lint-cpp:
	$(TOOLS)/python scripts/check_layers.py
	$(TOOLS)/python scripts/lint.py $(BUILD)

# mypy reads the package in the build folder, which links to the sources and has the generated stub.
lint-python:
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(TOOLS)/mypy $(BUILD)/python/real/pixrush bench examples scripts
	$(TOOLS)/python scripts/tables.py --check

format:
	@scripts/install-dependencies test $(BUILD)
	$(TOOLS)/python scripts/lint.py $(BUILD) --format
	$(TOOLS)/ruff format

# Needs a GPU, the standard sets, and a python3 with this pixrush, torchvision, OpenCV,
# nvImageCodec, DALI, CV-CUDA and openslide-bin.
bench: export PIXRUSH_LIBJPEG3 ?= $(wildcard \
	$(shell python3 -c 'import PIL; print(PIL.__path__[0])')/../pillow.libs/libjpeg-*)
bench: all
	$(BUILD)/pixrush-bench --out bench/results.json --force --commit "$$(git describe --always --dirty)"
	python3 bench/python/python_cases.py bench/results.json
	python3 bench/python/load_cases.py bench/results.json
	python3 bench/python/call_cases.py bench/results.json
	python3 bench/python/codec_survey.py bench/results.json --build $(BUILD)
	python3 bench/python/loader_memory.py bench/results.json
	python3 bench/python/operator_cases.py bench/results.json
	python3 bench/python/operator_survey.py bench/results.json
	python3 bench/python/opencv_cases.py bench/results.json
	python3 bench/python/cpu_cases.py bench/results.json
	python3 bench/python/hardware_cases.py bench/results.json
	python3 bench/python/crafted_cases.py bench/results.json
	python3 bench/python/scale_cases.py bench/results.json
	python3 scripts/tables.py
	$(BUILD)/pixrush bench --from bench/results.json --charts docs/charts --force

clean:
	rm -rf $(BUILD)
