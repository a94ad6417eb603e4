# Lets ccache serve each release build from the first. pip builds in folders with random names,
# which would otherwise enter every hash. The tests pass this file as CMAKE_PROJECT_INCLUDE.

function(link_headers target package)
  set(link "${PROJECT_BINARY_DIR}/${target}-headers")
  file(CREATE_LINK "${package}/include" "${link}" SYMBOLIC)
  set_target_properties(${target} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${link}" INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${link}")
endfunction()

function(hide_random_folders)
  link_headers(intarsia_arrow "${PYARROW_DIR}")
  link_headers(intarsia_json "${JSON_DIR}")

  # A precompiled header differs from build to build, so ccache hashes what it is made of instead.
  file(SHA256 "${PYARROW_DIR}/include/arrow/util/config.h" arrow)
  file(SHA256 "${JSON_DIR}/include/nlohmann/json.hpp" json)
  get_target_property(headers intarsia PRECOMPILE_HEADERS)
  file(WRITE "${PROJECT_BINARY_DIR}/CMakeFiles/intarsia.dir/cmake_pch.hxx.gch.sum"
       "${arrow} ${json} ${headers}")
endfunction()

cmake_language(DEFER CALL hide_random_folders)
