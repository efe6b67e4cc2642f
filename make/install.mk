.PHONY: check-install

check-install: build-tools ## Install from git and from the crate's archive, and run each demo (slow)
	CARGO="$(CARGO)" scripts/check-install.sh
