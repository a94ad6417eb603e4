find_package(GTest CONFIG REQUIRED)

file(GLOB_RECURSE TEST_SOURCES CONFIGURE_DEPENDS *.cc)
add_executable(intarsia_tests ${TEST_SOURCES})
target_include_directories(intarsia_tests PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(intarsia_tests PRIVATE intarsia intarsia_json GTest::gmock GTest::gtest_main)
# The tests' own code is not hot, and optimising it would double the build.
target_compile_options(intarsia_tests PRIVATE -O0)
target_precompile_headers(intarsia_tests PRIVATE <arrow/api.h> <gmock/gmock.h> <nlohmann/json.hpp>)

add_test(NAME intarsia_tests COMMAND intarsia_tests --gtest_brief=1
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
