SCORE ?= ../shared/bench/score
SCORE_FLAGS ?=

.PHONY: score

score: build ## Score the readings on labelled traces, which are kept outside the repository (slow)
	@test -x "$(SCORE)" || { echo "no scorer at $(SCORE): name it with SCORE=PATH" >&2; exit 1; }
	"$(SCORE)" --bin "$(GLANCED)" $(SCORE_FLAGS)
