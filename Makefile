# A thin front for CMake. Downloads and the compiler cache go to WEFT_CACHE, outside the checkout.
export WEFT_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/weft
export CCACHE_DIR ?= $(WEFT_CACHE)/ccache
export CCACHE_BASEDIR := $(CURDIR)
PYTHON := $(WEFT_CACHE)/venv/bin/python
WEFT_CUDA ?= AUTO
JOBS ?= $(shell nproc)
CASES ?= 240
FUZZ_SECONDS ?= 60
COMPARISONS := $(addprefix compare-,caches growth ranks serving shortcuts tasks weights)

.PHONY: build package demo test sweep fuzz lint format compare $(COMPARISONS) bundle gpu-check configure

build: configure
	cmake --build build -j $(JOBS)

configure:
	@tools/setup.sh build
	@cmake -B build -G Ninja --log-level=NOTICE -DLIBTORCH="$$(tools/setup.sh libtorch)" \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache -DWEFT_WARNINGS_AS_ERRORS=ON \
	  -DWEFT_CUDA=$(WEFT_CUDA) -DWEFT_BUILD_TESTS=ON -DWEFT_PYTHON="$(PYTHON)"

package: build
	cmake --build build --target package

demo: build
	@picture=$$(build/bin/weft run configs/demo.toml --overwrite) && echo "The picture is $$picture"

test: build
	@tools/setup.sh oracle browser
	cmake --build build -j $(JOBS) --target tests
	OMP_WAIT_POLICY=passive ctest --test-dir build --output-on-failure -j $(JOBS)

lint: configure
	@tools/setup.sh oracle lint
	tools/lint.sh $(SINCE)

format:
	@tools/setup.sh lint
	git ls-files -co --exclude-standard '*.cpp' '*.h' '*.cu' | xargs clang-format-22 -i
	"$(PYTHON)" -m ruff format --quiet

sweep: build
	@tools/setup.sh oracle
	cmake --build build -j $(JOBS) --target tests
	ctest --test-dir build -R '^references$$'
	WEFT_SWEEP_CASES=$(CASES) build/bin/weft_tests --gtest_filter='*Sweep*'

fuzz: build
	@tools/setup.sh oracle fuzz
	cmake --build build -j $(JOBS) --target tests
	[ -d build/references ] || ctest --test-dir build -R '^references$$'
	tools/fuzz.sh $(FUZZ_SECONDS) $(ARGS)

compare: build
	@tools/setup.sh oracle
	"$(PYTHON)" tools/compare.py $(ARGS)

$(COMPARISONS): compare-%: build
	@tools/setup.sh oracle
	cmake --build build -j $(JOBS) --target embed strict_device
	"$(PYTHON)" tools/compare_$*.py $(ARGS)

bundle: WEFT_CUDA := ON
bundle: build
	@tools/setup.sh oracle bundle
	cmake --build build -j $(JOBS) --target tests
	tools/bundle.sh build build/gpu-bundle

# Where only the bundle was brought along, there is nothing to build.
gpu-check: $(if $(and $(wildcard build/gpu-bundle),$(if $(wildcard build/CMakeCache.txt),,alone)),,bundle)
	$(if $(wildcard $(PYTHON)),"$(PYTHON)",python3) build/gpu-bundle/tools/gpu_check.py $(ARGS)
