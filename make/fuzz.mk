FUZZ_SECONDS ?= 30
FUZZ_SEED ?= $(shell date +%s)000

.PHONY: fuzz

fuzz: test-tools ## Feed damaged files to the parsers and to llama.cpp, FUZZ_SECONDS for each kind (slow)
	FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_SEED=$(FUZZ_SEED) $(CARGO) test --release $(CARGO_FLAGS) \
		--config profile.release.package.glanced.overflow-checks=true --lib --test it fuzz_ -- --nocapture --test-threads 1
