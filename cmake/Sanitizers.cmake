option(INTARSIA_FUZZERS "Build the fuzzers" OFF)
