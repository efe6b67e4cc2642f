.PHONY: test-wayland

test-wayland: build-tools ## Capture through the real portal under headless GNOME, on Debian (slow)
	@scripts/setup.sh wayland
	$(CARGO) test --release $(CARGO_FLAGS) $(CHECKED) --test it wayland -- --include-ignored --test-threads 1
