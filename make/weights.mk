# The checks that need a model's real weights.

.PHONY: check-weights

WEIGHTS ?= LiquidAI/LFM2.5-VL-450M
ENGINES ?= llama $(filter mlx,$(FEATURES))
CASES = $(abspath $(CARGO_TARGET_DIR))/check-weights
CHECK_WEIGHTS = "$(VENV)/bin/python" scripts/check_weights.py --model "$(WEIGHTS)"

check-weights: build $(VENV)/models-ready ## Compare real weights with transformers, and time them (slow; WEIGHTS=)
	$(CHECK_WEIGHTS) prepare "$(CASES)"
	set -e; for engine in $(ENGINES); do \
		CHECK_FOLDER="$(CASES)" CHECK_MODEL="$(WEIGHTS)" CHECK_ENGINE=$$engine \
			$(CARGO) test --release $(CARGO_FLAGS) --lib answer_the_cases -- --ignored; \
		$(CHECK_WEIGHTS) compare "$(CASES)"; \
	done
	$(MAKE) bench MODEL="$(WEIGHTS)" BENCH_FLAGS="--engine llama --suites crops"
	$(if $(filter mlx,$(ENGINES)),$(CARGO) bench $(CARGO_FLAGS) --bench ladder -- \
		--model "$(WEIGHTS)" --engine mlx --suites crops)
