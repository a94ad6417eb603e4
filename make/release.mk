# Builds each package from the last commit, and uses it outside the checkout. CI does not run this.

.PHONY: test-release
test-release: $(HAVE)/build $(HAVE)/build-tools $(HAVE)/test
	PATH="$$PATH:$(CURDIR)/$(BIN)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  $(BIN)/python -m pytest tests/release --durations=0 $(ARGS)
