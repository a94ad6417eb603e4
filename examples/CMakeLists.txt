add_executable(main_job main_job.cc)
target_link_libraries(main_job PRIVATE intarsia)

# The example insists on a new table, so each run starts from an empty folder.
set(LAKE "${CMAKE_CURRENT_BINARY_DIR}/lake")
add_test(NAME example_clear_lake COMMAND ${CMAKE_COMMAND} -E rm -rf "${LAKE}")
add_test(NAME example_main_job
  COMMAND main_job "${CMAKE_CURRENT_SOURCE_DIR}/weather.csv" "${LAKE}/air/weather")
set_tests_properties(example_clear_lake PROPERTIES FIXTURES_SETUP empty_lake)
set_tests_properties(example_main_job PROPERTIES FIXTURES_REQUIRED empty_lake
  PASS_REGULAR_EXPRESSION "Updated 8 rows at version 4.*3 rows are below freezing")
