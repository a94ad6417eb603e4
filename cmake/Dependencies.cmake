# Defines intarsia_arrow and intarsia_json. Each comes from the Python environment if it is there,
# and else from an installed copy.

find_package(Threads REQUIRED)
find_package(Python 3.10 COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)

function(intarsia_find_python_package name result)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('${name}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

if(NOT INTARSIA_SYSTEM_ARROW)
  intarsia_find_python_package(pyarrow PYARROW_DIR)
endif()
include(cmake/ArrowTarget.cmake)

add_library(intarsia_json INTERFACE)
intarsia_find_python_package(nlohmann_json JSON_DIR)
if(JSON_DIR)
  target_include_directories(intarsia_json SYSTEM INTERFACE "${JSON_DIR}/include")
else()
  find_package(nlohmann_json 3.11 REQUIRED)
  target_link_libraries(intarsia_json INTERFACE nlohmann_json::nlohmann_json)
endif()
