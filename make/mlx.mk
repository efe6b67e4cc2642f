# The MLX engine: part of the product on Apple silicon, and of the tests on x86-64 Linux.

.PHONY: mlx-linux renamed-gguf-symbol mlx-fixtures

PLATFORM := $(shell uname -sm)

ifeq ($(PLATFORM),Darwin arm64)
M5_TARGET := $(shell scripts/m5-target.sh)
# MLX needs the Metal compiler, which the command-line tools lack. llama.cpp does not, as it compiles
# its kernels when it starts. An archive must have both engines.
ifneq ($(shell xcrun -sdk macosx metal --version >/dev/null 2>&1 && echo found)$(filter dist,$(MAKECMDGOALS)),)
FEATURES ?= mlx
endif
# The oldest release that MLX runs on, unless this Mac gains from a newer one.
ifndef MACOSX_DEPLOYMENT_TARGET
MACOSX_DEPLOYMENT_TARGET := $(or $(if $(PORTABLE)$(filter dist,$(MAKECMDGOALS)),,$(M5_TARGET)),14.0)
endif
export MACOSX_DEPLOYMENT_TARGET
export CMAKE_PROJECT_INCLUDE = $(CURDIR)/cmake/rename-gguf-symbol.cmake
build-tools: renamed-gguf-symbol
endif

ifeq ($(PLATFORM),Linux x86_64)
MLX_TEST_FLAGS = --config "$(CARGO_TARGET_DIR)/mlx-linux/cargo.toml" --features mlx
test lint-rust: mlx-linux
endif

mlx-linux: test-tools
	@CARGO="$(CARGO)" scripts/mlx-linux.sh "$(CARGO_TARGET_DIR)/mlx-linux"

# Cargo does not notice CMAKE_PROJECT_INCLUDE, and would keep a llama.cpp that it built without it.
renamed-gguf-symbol:
	@for cache in "$(CARGO_TARGET_DIR)"/release/build/llama-cpp-sys-2-*/out/build/CMakeCache.txt; do \
		test ! -f "$$cache" || grep -qF "$(CMAKE_PROJECT_INCLUDE)" "$$cache" || \
			$(CARGO) clean --release --package llama-cpp-sys-2; \
	done

mlx-fixtures: $(CARGO_TARGET_DIR)/mlx-venv/ready ## Make the fixtures that mlx-vlm quantises again
	"$(CARGO_TARGET_DIR)/mlx-venv/bin/python" scripts/fixtures/quantised.py tests/fixtures

# mlx-vlm pins other versions than the rest of the scripts use.
$(CARGO_TARGET_DIR)/mlx-venv/ready: scripts/mlx-requirements.txt | test-tools
	python3 -m venv "$(@D)"
	"$(@D)/bin/pip" install --quiet --requirement $<
	touch "$@"
