include("${PROJECT_SOURCE_DIR}/cmake/GoogleTest.cmake")

file(GLOB_RECURSE TEST_SOURCES CONFIGURE_DEPENDS *.cc)
add_executable(intarsia_tests ${TEST_SOURCES})
target_include_directories(intarsia_tests PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(intarsia_tests PRIVATE intarsia intarsia_json gmock gtest_main)
intarsia_compile_by_folder(intarsia_tests)
# The tests' own code is not hot, and optimising it would double the build.
target_compile_options(intarsia_tests PRIVATE -O0)
set_source_files_properties(faults/simulated_disk.cc PROPERTIES COMPILE_OPTIONS -O2
                            SKIP_PRECOMPILE_HEADERS ON)
# Of a template that both use, the linker keeps the first copy, which should be the optimised one.
if(NOT APPLE)
  target_link_options(intarsia_tests PRIVATE "LINKER:--whole-archive,$<TARGET_FILE:intarsia>,--no-whole-archive")
endif()
target_precompile_headers(intarsia_tests PRIVATE <arrow/api.h> <gmock/gmock.h> <nlohmann/json.hpp>)

# The benchmarks and the tests of other engines run it. It needs the tests' simulated clock.
add_executable(intarsia_day_of_flushes "${PROJECT_SOURCE_DIR}/bench/day_of_flushes.cc")
target_include_directories(intarsia_day_of_flushes PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(intarsia_day_of_flushes PRIVATE intarsia)

# In shards, so that `ctest -j` uses every core.
foreach(SHARD RANGE 3)
  add_test(NAME shard_${SHARD} COMMAND intarsia_tests --gtest_brief=1
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(shard_${SHARD} PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${SHARD}")
endforeach()
