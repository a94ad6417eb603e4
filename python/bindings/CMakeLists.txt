intarsia_find_python_package(nanobind NANOBIND_DIR)
find_package(nanobind CONFIG REQUIRED HINTS "${NANOBIND_DIR}/cmake")
include(PrivateArrow.cmake)

set(RECORD_HEADERS scan.h options.h reports.h read_file.h)
list(TRANSFORM RECORD_HEADERS PREPEND ${PROJECT_SOURCE_DIR}/include/intarsia/)
add_custom_command(OUTPUT members.inc DEPENDS list_members.py ${RECORD_HEADERS}
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/list_members.py members.inc
          ${RECORD_HEADERS})

nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOSTRIP members.inc adapters.cc callbacks.cc
  config.cc crossing.cc errors.cc module.cc scan.cc streams.cc table.cc writer.cc)
target_include_directories(_core SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# For base/status.h, and for ingest/lines.h, which serves only the command.
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE intarsia)
# Nearly all of each file's compile time is the same headers.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
intarsia_use_private_arrow(_core)
install(TARGETS _core LIBRARY DESTINATION intarsia)

# The licences of all that the module carries or has compiled in.
foreach(package pyarrow nanobind nlohmann_json)
  intarsia_find_python_package(${package} folder)
  file(GLOB_RECURSE licences "${folder}-*.dist-info/LICEN[CS]E*" "${folder}-*.dist-info/NOTICE*")
  install(FILES ${licences} DESTINATION intarsia/licenses/${package})
endforeach()
