# `make help` lists the targets. Written for GNU make 3.81, which macOS ships.
#
# Everything uses the release profile: llama.cpp takes minutes to build, once for each profile.

CARGO ?= cargo
CARGO_TARGET_DIR ?= target
export CARGO_TARGET_DIR

# FEATURES lists Cargo features. The default is `mlx` on Apple silicon with Xcode, and elsewhere suits the GPU.
CARGO_FLAGS = --locked $(if $(FEATURES),--features "$(FEATURES)")
GLANCED = $(CARGO_TARGET_DIR)/release/glanced
VENV = $(CARGO_TARGET_DIR)/venv

# Tests build glanced itself with its assertions. Below this level its kernels for the model take 15 times as long.
CHECKED = $(addprefix --config profile.release.package.glanced.,opt-level=2 debug-assertions=true overflow-checks=true)

# A test is counted as ignored unless its optional input is listed here. CI on Linux lists both programs
# without looking, so that their tests fail if one is missing.
has_program = $(or $(and $(CI),$(filter Linux,$(shell uname -s))),$(shell command -v $1 || command -v "$(CARGO_TARGET_DIR)/$2/bin/$1"))
TEST_INPUTS = $(if $(call has_program,grpcurl,grpcurl),grpcurl) \
	$(if $(LLAMA_SERVER)$(call has_program,llama-server,llama.cpp),llama-server) \
	$(notdir $(wildcard ../shared/models ../shared/traces)) $(if $(GLANCED_TRACES),traces)

SOURCES = $(wildcard $(shell git ls-files --cached --others --exclude-standard 2>/dev/null))
PYTHON_FILES = $(filter %.py,$(SOURCES))
SHELL_FILES = .ci/run $(filter %.sh,$(SOURCES))

.PHONY: help demo test install build lint lint-rust lint-shell lint-js lint-python build-tools test-tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: build ## Set up, build, and watch a HUD that glanced draws itself
	"$(GLANCED)" demo

test: lint test-tools node_modules/.package-lock.json $(VENV)/ready ## Set up, lint, and run the tests
	GLANCED_TEST_INPUTS="$(strip $(TEST_INPUTS))" $(CARGO) test --release $(CARGO_FLAGS) $(CHECKED) $(MLX_TEST_FLAGS)

install: build-tools ## Set up, build, and install glanced in Cargo's bin folder
	$(CARGO) install --path . --force $(CARGO_FLAGS)

build: build-tools ## Build target/release/glanced
	$(CARGO) build --release $(CARGO_FLAGS)

lint: lint-rust lint-shell lint-js $(if $(PYTHON_FILES),lint-python) ## Check formatting, lints and types

lint-rust: test-tools
	$(CARGO) fmt --check
	$(CARGO) clippy --release --all-targets $(CARGO_FLAGS) -- -D warnings
	$(if $(MLX_TEST_FLAGS),$(CARGO) clippy --release --all-targets $(CARGO_FLAGS) $(MLX_TEST_FLAGS) -- -D warnings)

lint-shell: test-tools
	shellcheck $(SHELL_FILES)

lint-js: node_modules/.package-lock.json
	node_modules/.bin/eslint
	node_modules/.bin/tsc

node_modules/.package-lock.json: package-lock.json | test-tools
	npm ci --ignore-scripts --no-audit --no-fund

lint-python: $(VENV)/ready
	"$(VENV)/bin/ruff" format --check $(PYTHON_FILES)
	"$(VENV)/bin/ruff" check $(PYTHON_FILES)
	"$(VENV)/bin/mypy" --cache-dir "$(VENV)/mypy-cache" $(PYTHON_FILES)

$(VENV)/ready: scripts/lint-requirements.txt tests/clients/requirements.txt examples/python/requirements.txt | test-tools
	python3 -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --quiet $(addprefix --requirement ,$^)
	touch "$@"

build-tools:
	@FEATURES="$(FEATURES)" scripts/setup.sh build

test-tools: build-tools
	@scripts/setup.sh test

# MLX, and the slow checks that CI leaves out.
include make/*.mk
