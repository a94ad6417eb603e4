add_executable(main_job main_job.cc)
target_link_libraries(main_job PRIVATE intarsia)

# The examples insist on new tables, so each run starts from an empty folder.
set(LAKE "${CMAKE_CURRENT_BINARY_DIR}/lake")
add_test(NAME example_clear_lake COMMAND ${CMAKE_COMMAND} -E rm -rf "${LAKE}" manual-run/lake)
add_test(NAME example_main_job
  COMMAND main_job "${CMAKE_CURRENT_SOURCE_DIR}/weather.csv" "${LAKE}/air/weather")
set_tests_properties(example_clear_lake PROPERTIES FIXTURES_SETUP empty_lake)
set_tests_properties(example_main_job PROPERTIES FIXTURES_REQUIRED empty_lake
  PASS_REGULAR_EXPRESSION "Updated 8 rows at version 3.*3 rows are below freezing")

# The blocks of docs/cpp.md, as one program that must print what the page says.
set(MANUAL "${PROJECT_SOURCE_DIR}/docs/cpp.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${MANUAL}")

function(join_blocks language after_first result)
  file(READ "${MANUAL}" text)
  set(joined "")
  while(text MATCHES "```${language}\n([^`]*)```(.*)")
    string(APPEND joined "${CMAKE_MATCH_1}${after_first}")
    set(text "${CMAKE_MATCH_2}")
    set(after_first "")
  endwhile()
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

join_blocks(cpp "int main() {\n" code)
join_blocks(text "" promised)
file(CONFIGURE OUTPUT manual.cpp CONTENT "@code@}\n" @ONLY)
file(COPY weather.csv DESTINATION manual-run/examples)
add_executable(manual "${CMAKE_CURRENT_BINARY_DIR}/manual.cpp")
target_link_libraries(manual PRIVATE intarsia::intarsia)
target_compile_options(manual PRIVATE -O0)
add_test(NAME example_manual COMMAND manual
  WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/manual-run")
set_tests_properties(example_manual PROPERTIES FIXTURES_REQUIRED empty_lake
  PASS_REGULAR_EXPRESSION "^${promised}$")
