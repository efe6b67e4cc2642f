SCORE ?= ../shared/bench/score
SCORE_FLAGS ?=

.PHONY: score

LIVE_TRACES = $(addprefix $(dir $(SCORE))../traces/,freedoom chromium-bsu supertux ltris terminal)

score: build ## Score the readings on labelled traces, which are kept outside the repository (slow)
	@test -x "$(SCORE)" || { echo "no scorer at $(SCORE): name it with SCORE=PATH" >&2; exit 1; }
	"$(SCORE)" --bin "$(GLANCED)" $(SCORE_FLAGS)
	"$(SCORE)" --bin "$(GLANCED)" --live $(LIVE_TRACES) $(SCORE_FLAGS)
