# GPUs through llama.cpp. docs/gpu.md has the rest. On Apple silicon, llama.cpp always has Metal.

.PHONY: cuda-library bench-gpu

# A back end needs both a device and its compiler. `FEATURES=` builds for the CPU alone.
ifeq ($(shell uname -s)$(PORTABLE),Linux)
ifneq ($(shell command -v nvcc >/dev/null && nvidia-smi --list-gpus >/dev/null 2>&1 && echo found),)
FEATURES ?= cuda
# By itself, llama.cpp compiles every kernel once for each generation of card.
ifndef CMAKE_CUDA_ARCHITECTURES
export CMAKE_CUDA_ARCHITECTURES := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sort -u | sed 's/$$/-real/' | paste -sd ';')
endif
else ifneq ($(shell command -v glslc >/dev/null && pkg-config --exists vulkan && vulkaninfo --summary 2>/dev/null | grep -E '(DISCRETE|INTEGRATED)_GPU'),)
FEATURES ?= vulkan
endif
endif

# The back end must come from the same llama.cpp as the binary.
PINNED_LLAMA_CPP = $(shell $(CARGO) metadata --locked --format-version 1 | grep -o '/[^"]*llama-cpp-sys-2-[0-9.]*/' | head -n 1)llama.cpp

cuda-library: build-tools ## Build the CUDA back end alone, for a binary that lacks it (slow; CMAKE_FLAGS=)
	scripts/cuda-library.sh "$(PINNED_LLAMA_CPP)" "$(abspath $(CARGO_TARGET_DIR))/cuda-library" $(CMAKE_FLAGS)

bench-gpu: build $(PEER) random-450m ## Time reads on a GPU beside llama-server and transformers (slow)
	$(LADDER) --model "$(CARGO_TARGET_DIR)/random-450m" --suites reads,frames --repeats 61 --pause 20ms \
		$(addprefix --peer-arg=,--gpu-layers 99 --parallel 16 --cache-ram 0 --ctx-checkpoints 0) $(BENCH_FLAGS)
	"$(VENV)/bin/python" scripts/bench_transformers.py "$(CARGO_TARGET_DIR)/random-450m"
