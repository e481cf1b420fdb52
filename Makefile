# Needs only python3 (3.11 or later, with venv). uv goes into .tools and the project into .venv.
PYTHON ?= python3
UV := .tools/bin/uv
SYNC := $(UV) sync --quiet --frozen --inexact --python $(PYTHON) --no-default-groups
BIN := .venv/bin

.PHONY: setup serve test test-triton test-libraries test-gpu lint schemas bench limits fuzz

setup: $(UV)
	$(SYNC)

serve: setup
	exec $(BIN)/kmeta serve

# A tool that the tests run. It pins another httpx than kmeta's, so it lives beside uv.
GENERATOR := .tools/bin/openapi-python-client
$(GENERATOR): | $(UV)
	.tools/bin/pip install --quiet openapi-python-client==0.29.1

# The oldest pytest that the plugin is tested with. A test puts it ahead of the one in .venv.
.venv-pytest6/ready: | $(UV)
	$(UV) pip install --quiet --python $(PYTHON) --target $(@D) pytest==6.2.5
	touch $@

test: $(UV) $(GENERATOR) .venv-pytest6/ready
	$(SYNC) --group test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Each older Triton lies in a folder of its own, which is put ahead of the one in .venv. To compile
# for AMD, these need ROCm's linker or PyTorch.
OLDER_TRITONS := 3.3.1 3.4.0 3.6.0
TRITONS := .venv-tritons
$(TRITONS)/%/ready: | $(UV)
	$(UV) pip install --quiet --python $(PYTHON) --target $(@D) triton==$*
	touch $@

test-triton: $(OLDER_TRITONS:%=$(TRITONS)/%/ready)
	$(SYNC) --group test
	for release in $(OLDER_TRITONS); do \
		TRITON_RELEASE=$$release PYTHONPATH="$(CURDIR)/$(TRITONS)/$$release" $(BIN)/pytest \
			tests/faces/test_docs.py::test_the_readme_finds_its_bug_and_proves_its_cure \
			tests/launches/test_compile.py tests/launches/test_triton_releases.py \
			-k 'not an_amd_device' || exit; \
	done

# The oldest release of each dependency that pyproject.toml allows. The test tools are resolved
# apart, so that they stay new.
LOWEST := .venv-lowest
$(LOWEST)/ready: pyproject.toml | $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) $(LOWEST)
	$(UV) pip compile --quiet --python $(LOWEST) --resolution lowest-direct \
		--output-file $(LOWEST)/pins.txt pyproject.toml
	$(UV) pip install --quiet --python $(LOWEST) --requirement $(LOWEST)/pins.txt \
		--group test-base --editable .
	touch $@

# Left out are the tests that need other tools or wait for the solver's limit, the text of the
# schemas, which changes with Pydantic, and a missing certificate file, which an old httpx ignores.
NOT_AT_LOWEST := schemathesis or generated_client or real_library or hard_relation or not_stale \
	or SSL_CERT_FILE
.PHONY: test-lowest resolve-vllm
test-lowest: $(LOWEST)/ready
	$(LOWEST)/bin/pytest --numprocesses 2 \
		$(patsubst %,tests/faces/test_%.py,conformance cli client service streams) \
		$(patsubst %,tests/deployment/test_%.py,embedding guards real_clients) \
		tests/analysis/test_offsets.py tests/analysis/test_tiles.py tests/library/test_blobs.py \
		tests/launches/test_contents.py tests/launches/test_running.py tests/modules/test_scan.py \
		-k 'not ($(NOT_AT_LOWEST))'

# CUDA 12's headers and libraries, for `kmeta run` with another toolkit than the one on the path.
CUDA_12 := .venv-cuda12
$(CUDA_12)/ready: | $(UV)
	$(UV) pip install --quiet --no-deps --python $(PYTHON) --target $(@D) \
		$(patsubst %,'nvidia-%-cu12==12.9.*',cuda-runtime cuda-nvcc cuda-cccl cublas) \
		'nvidia-curand-cu12==10.3.*'
	touch $@

.PHONY: test-toolkits
test-toolkits: $(CUDA_12)/ready
	$(SYNC) --group test
	$(BIN)/pytest tests/toolkits

# kmeta must fit beside vLLM's pins. This installs nothing.
resolve-vllm: $(UV)
	echo vllm==0.36.0 | $(UV) pip compile --quiet --python $(PYTHON) --extra triton \
		pyproject.toml - >/dev/null

# PyTorch has an environment of its own, filled by pip, which can be pointed at the CPU build.
LIBRARIES := .venv-libraries
$(LIBRARIES)/ready: tests/libraries/requirements.txt pyproject.toml
	$(PYTHON) -m venv $(LIBRARIES)
	$(LIBRARIES)/bin/pip install --quiet --requirement $< --editable .
	touch $@

# Only the Python of its kernels is used, which needs just one of its dependencies.
VLLM := .venv-vllm
$(VLLM)/ready: | $(LIBRARIES)/ready
	$(LIBRARIES)/bin/pip install --quiet --no-deps --only-binary :all: --target $(@D) \
		vllm==0.11.0 einops==0.8.2
	touch $@

# Liger's own tests are only in its source package.
LIGER := .venv-liger-source
$(LIGER)/ready: tests/libraries/requirements.txt | $(LIBRARIES)/ready
	rm -rf $(@D)
	$(LIBRARIES)/bin/pip download --quiet --no-deps --no-binary liger-kernel --dest $(@D) \
		$$(grep '^liger-kernel' $<)
	tar --extract --strip-components 1 --directory $(@D) --file $(@D)/*.tar.gz
	touch $@

test-libraries: $(LIBRARIES)/ready $(VLLM)/ready $(LIGER)/ready
	$(LIBRARIES)/bin/pytest tests/libraries

# With the Python on your path, which needs kmeta, pytest, Hypothesis, psutil and PyTorch for CUDA.
test-gpu:
	$(PYTHON) -m pytest tests/gpu

# The C++ that records a program is linted against OpenCL's headers, and those of the nvcc on the path.
NATIVE := app/kmeta/checking/recording/native
NATIVE_SOURCES := $(wildcard $(NATIVE)/*.cpp $(NATIVE)/*/*.cpp)
NATIVE_HEADERS := $(wildcard $(NATIVE)/*.hpp $(NATIVE)/*/*.hpp)
PRINT_INCLUDES := from kmeta.checking.recording.cuda.toolkit import *; print(include_folder())
lint: $(UV)
	$(UV) lock --check
	$(SYNC) --group lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(NATIVE_SOURCES) $(NATIVE_HEADERS)
	includes=$$($(BIN)/python -c '$(PRINT_INCLUDES)') && echo $(NATIVE_SOURCES) | xargs -n 1 -P 2 \
		sh -c '$(BIN)/clang-tidy --quiet "$$1" -- -std=c++17 -Wall -Wextra -isystem "$$0"' "$$includes"

schemas: setup
	$(BIN)/python -m kmeta.server.schemas schemas

bench: $(UV) $(LIBRARIES)/ready $(VLLM)/ready
	$(SYNC) --group bench
	$(BIN)/python -m compileall -q app
	$(BIN)/python -m benchmarks.speed $(PARTS)

limits: $(UV)
	$(SYNC) --group bench
	$(BIN)/python -m compileall -q app
	$(BIN)/python -m benchmarks.limits

FUZZ_SECONDS ?= 300
fuzz: $(UV)
	$(SYNC) --group fuzz
	for target in frames beignet expressions ttir ptx spirv binaries; do \
		$(BIN)/python -m fuzz.run $$target $(FUZZ_SECONDS) || exit; \
	done

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv==0.13.15
