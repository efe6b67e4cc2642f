# The Mac's code, which Linux can only type-check, and the workflow that builds and packs it.

.PHONY: lint-macos lint-workflows dist

ifeq ($(shell uname -s),Darwin)
# MLX's build puts its Metal library here, and `glanced service install` takes it from here.
MLX_SYS := $(shell awk -F '"' 'found { print $$2; exit } $$2 == "mlx-sys" && /^name/ { found = 1 }' Cargo.lock)
export MLX_RS_METAL_PATH ?= $(HOME)/.mlx/lib/glanced-mlx-sys-$(MLX_SYS)-$(MACOSX_DEPLOYMENT_TARGET)
else
lint: lint-macos
endif

# Only the workflow depends on it, so a machine with no way to get actionlint can do without.
ifneq ($(shell command -v actionlint || command -v micromamba || command -v brew),)
lint: lint-workflows
endif

lint-macos: test-tools ## Run clippy for Apple silicon, on Linux
	scripts/check-macos.sh "$(CARGO_TARGET_DIR)/macos"

# Debian does not package it.
ACTIONLINT := $(or $(shell command -v actionlint),$(if $(filter Darwin,$(shell uname -s)),actionlint),$(CARGO_TARGET_DIR)/actionlint/bin/actionlint)

lint-workflows: test-tools $(filter $(CARGO_TARGET_DIR)/%,$(ACTIONLINT))
	"$(ACTIONLINT)" .github/workflows/*.yml

$(CARGO_TARGET_DIR)/actionlint/bin/actionlint:
	scripts/conda-forge.sh "$(CARGO_TARGET_DIR)/actionlint" actionlint

# CMake keeps the CPU flags and deployment target of a folder's first build, so where those suit only
# this machine, an archive is built in its own.
DIST_BUILD = $(CARGO_TARGET_DIR)$(if $(filter Linux,$(shell uname -s))$(M5_TARGET),/portable)

dist: ## Pack a release archive in target/dist, for any CPU with AVX2 or for Apple silicon
	$(MAKE) build PORTABLE=1 CARGO_TARGET_DIR="$(DIST_BUILD)" FEATURES="$(filter mlx,$(FEATURES))"
	scripts/pack.sh "$(DIST_BUILD)/release/glanced" "$(CARGO_TARGET_DIR)/dist" $(if $(filter mlx,$(FEATURES)),"$(MLX_RS_METAL_PATH)/mlx.metallib")
