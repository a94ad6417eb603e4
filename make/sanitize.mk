# The C++ tests and the fuzzers, in one build under AddressSanitizer and UndefinedBehaviorSanitizer.

CLANG ?= clang++-19
FUZZERS ?= aggregate avro deletion_vector duration expression filter footer foreign_file head \
  key_summary metadata pages text_file
FUZZ_SECONDS ?= 600
# The sweeps try every Nth case here. `make test` tries them all.
SANITIZED_STRIDE ?= 31

SANITIZED := build/sanitized
IN_SANITIZED := PATH="$$PATH:$(CURDIR)/$(BIN)"
# Arrow's own allocator would hide the ends of its buffers.
RUN_SANITIZED := ARROW_DEFAULT_MEMORY_POOL=system UBSAN_OPTIONS=print_stacktrace=1
FUZZ := $(RUN_SANITIZED) $(SANITIZED)/tests/fuzz/intarsia_fuzz -max_len=16384 -timeout=25 \
  -malloc_limit_mb=512 -print_final_stats=1
CXX_FILES += $(wildcard tests/fuzz/*.h tests/fuzz/*.cc)

.PHONY: test-sanitized fuzz-replay fuzz build-fuzzers

test-all: test-sanitized

# Recording each allocation's whole stack would take a quarter of the time. For a fuller report,
# run the failed test by itself.
test-sanitized: fuzz-replay
	$(IN_SANITIZED) ninja -C $(SANITIZED) -j $(JOBS)
	$(IN_SANITIZED) $(RUN_SANITIZED) ASAN_OPTIONS=malloc_context_size=2:quarantine_size_mb=32 \
	  INTARSIA_FAULT_STRIDE=$(SANITIZED_STRIDE) INTARSIA_MODEL_SEEDS=1 \
	  ctest --test-dir $(SANITIZED) -j $(JOBS) --output-on-failure --no-tests=error

# Each fuzzer tries its seeds and 2,500 mutants of them, which are the same in every run.
fuzz-replay: build-fuzzers
	@rm -rf $(SANITIZED)/replay && mkdir $(SANITIZED)/replay
	@for name in $(FUZZERS); do \
	  corpus=$(SANITIZED)/replay/$$name; \
	  $(FUZZ) --target=$$name --write-seeds=$$corpus --mutants=2500 -artifact_prefix=$$corpus- \
	    -seed=1 -runs=0 $$corpus 2>$$corpus.log || { tail -n 80 $$corpus.log; exit 1; }; \
	  echo "$$name: $$(grep DONE $$corpus.log)"; \
	done

# Each fuzzer goes on from its last run. An input that finds a fault is saved beside the corpus.
fuzz: build-fuzzers
	for name in $(FUZZERS); do \
	  corpus=$(SANITIZED)/corpus/$$name; \
	  $(FUZZ) --target=$$name --write-seeds=$$corpus -artifact_prefix=$$corpus- \
	    -max_total_time=$(FUZZ_SECONDS) $(ARGS) $$corpus || exit 1; \
	done

build-fuzzers: $(SANITIZED)/configured
	$(IN_SANITIZED) ninja -C $(SANITIZED) -j $(JOBS) intarsia_fuzz

$(SANITIZED)/configured: | $(HAVE)/build $(HAVE)/build-tools
	$(IN_SANITIZED) cmake -S . -B $(SANITIZED) -G Ninja -DCMAKE_CXX_COMPILER=$(CLANG) \
	  -DINTARSIA_FUZZERS=ON -DINTARSIA_TESTS=ON -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python"
	@touch $@
