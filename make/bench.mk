# Benchmarks. docs/performance.md gives the method.

.PHONY: bench bench-450m bench-gate bench-history

MODEL ?= HuggingFaceTB/SmolVLM-256M-Instruct
PEER_BUILD = $(CARGO_TARGET_DIR)/llama-server
PEER ?= $(PEER_BUILD)/bin/llama-server
# The peer's native build has AMX, which cpu.mk explains. This flag keeps its weights off it.
NO_AMX = $(if $(call cpu_lists,amx_tile),--peer-arg=--no-repack)
LADDER = $(CARGO) bench $(CARGO_FLAGS) --bench ladder -- --peer "$(PEER)" $(NO_AMX)
# SmolVLM's smallest setting. As shipped, llama-server enlarges a small crop to 13 tiles.
PEER_FLAGS = $(if $(findstring SmolVLM,$(MODEL)),--peer-arg=--image-max-tokens --peer-arg=64)

bench: build $(PEER) ## Time the model and its caches beside llama-server and --no-cache (slow; MODEL=, BENCH_FLAGS=)
	$(LADDER) --model "$(MODEL)" $(PEER_FLAGS) $(BENCH_FLAGS)

bench-450m: build $(PEER) random-450m ## Time crops on a random model of LFM2.5-VL-450M's shape (slow)
	$(LADDER) --model "$(CARGO_TARGET_DIR)/random-450m" --suites crops,sharing $(BENCH_FLAGS)

bench-gate: build-tools ## Time the change gate beside an exact comparison
	$(CARGO) bench $(CARGO_FLAGS) --bench gate

bench-history: build ## Time queries of a history of a million readings
	$(CARGO) bench $(CARGO_FLAGS) --bench history

$(PEER_BUILD)/bin/llama-server:
	$(MAKE) "$(LLAMA_CPP)/convert_hf_to_gguf.py"
	cmake -S "$(LLAMA_CPP)" -B "$(PEER_BUILD)" -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF \
		-DLLAMA_BUILD_TESTS=OFF -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF \
		$(if $(filter cuda,$(FEATURES)),-DGGML_CUDA=ON) $(if $(filter vulkan,$(FEATURES)),-DGGML_VULKAN=ON)
	cmake --build "$(PEER_BUILD)" --parallel "$$(getconf _NPROCESSORS_ONLN)" --target llama-server

.PHONY: bench-load soak

LOAD = $(CARGO) bench $(CARGO_FLAGS) --bench load -- --model "$(MODEL)"

bench-load: build test-tools ## Measure OCR at 30 Hz, idle cost, unloading, the time budget, fan-out and fairness under Xvfb (slow)
	set -e; for part in pace idle budget fan-out crowd; do $(LOAD) $$part; done

soak: build test-tools ## Run for 30 minutes with changing frames, clients and configs (slow)
	$(LOAD) soak $(BENCH_FLAGS)
