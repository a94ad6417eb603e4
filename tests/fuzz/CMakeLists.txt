# Compiling several files as one halves this build. No batch spans two folders, so that a new file
# leaves most of them in ccache.
set_target_properties(intarsia PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS INTARSIA_SOURCES)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  list(LENGTH files_in_${folder} count)
  list(APPEND files_in_${folder} "${source}")
  math(EXPR batch "${count} / 10")
  set_source_files_properties("${source}" TARGET_DIRECTORY intarsia
                              PROPERTIES UNITY_GROUP ${folder}_${batch})
endforeach()

file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS *.cc)
add_executable(intarsia_fuzz ${FUZZ_SOURCES})
target_include_directories(intarsia_fuzz PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(intarsia_fuzz PRIVATE intarsia intarsia_json)
target_link_options(intarsia_fuzz PRIVATE -fsanitize=fuzzer)
target_precompile_headers(intarsia_fuzz REUSE_FROM intarsia)
# That header is compiled with -fPIC, and a program would get -fPIE.
set_target_properties(intarsia_fuzz PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(intarsia_fuzz PRIVATE -fPIC)
