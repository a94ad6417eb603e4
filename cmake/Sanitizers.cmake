# One build serves both the fuzzers and the tests, so that the library is compiled for them once.

option(INTARSIA_FUZZERS "Build everything with Clang's sanitizers, and build the fuzzers" OFF)

if(INTARSIA_FUZZERS)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "The fuzzers need Clang, and the compiler is ${CMAKE_CXX_COMPILER_ID}")
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
                      # ccache can reuse a precompiled header only if it holds no time.
                      "SHELL:-Xclang -fno-pch-timestamp")
  # Clang reports GCC 12's own library for this, at every stable sort.
  add_compile_options(-Wno-deprecated-declarations)
  # These catch an index that is past a container's end but inside its allocation.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
