intarsia_find_python_package(nanobind NANOBIND_DIR)
find_package(nanobind CONFIG REQUIRED HINTS "${NANOBIND_DIR}/cmake")
if(NOT PYARROW_DIR)
  message(FATAL_ERROR "The Python module shares pyarrow's libraries: install pyarrow, "
                      "and leave INTARSIA_SYSTEM_ARROW off.")
endif()
file(GLOB ARROW_PYTHON_LIBRARY "${PYARROW_DIR}/libarrow_python.so.[0-9][0-9][0-9][0-9]"
     "${PYARROW_DIR}/libarrow_python.[0-9][0-9][0-9][0-9].dylib")

set(RECORD_HEADERS scan.h options.h reports.h read_file.h)
list(TRANSFORM RECORD_HEADERS PREPEND ${PROJECT_SOURCE_DIR}/include/intarsia/)
add_custom_command(OUTPUT members.inc DEPENDS list_members.py ${RECORD_HEADERS}
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/list_members.py members.inc
          ${RECORD_HEADERS})

nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOSTRIP members.inc
  adapters.cc callbacks.cc config.cc errors.cc module.cc scan.cc streams.cc table.cc writer.cc)
target_include_directories(_core SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# For ingest/lines.h, which serves only the command.
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE intarsia ${ARROW_PYTHON_LIBRARY})
# Nearly all of each file's compile time is the same headers.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(APPLE)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "@loader_path/../pyarrow")
else()
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/../pyarrow")
endif()
install(TARGETS _core LIBRARY DESTINATION intarsia)
