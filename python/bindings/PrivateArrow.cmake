# Makes a module load its own copies of Arrow's libraries, from the folder `libs` beside it, so that
# it runs beside any version of pyarrow.
function(intarsia_use_private_arrow module)
  if(NOT PYARROW_DIR OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "The Python module is built on Linux, from pyarrow's libraries: install "
                        "pyarrow 27, and leave INTARSIA_SYSTEM_ARROW off.")
  endif()
  cmake_path(GET Python_EXECUTABLE PARENT_PATH python_folder)
  find_program(PATCHELF patchelf HINTS ${python_folder} REQUIRED)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/libs)
  get_target_property(libraries intarsia_arrow INTERFACE_LINK_LIBRARIES)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(SHA256 ${library} hash)
    string(SUBSTRING ${hash} 0 8 hash)
    string(REPLACE ".so" "-${hash}.so" private_name ${name})
    list(APPEND pairs ${library}=${private_name})
    list(APPEND copies ${folder}/${private_name})
    list(APPEND renames --replace-needed ${name} ${private_name})
  endforeach()

  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/private_arrow.py)
  add_custom_command(OUTPUT ${copies} DEPENDS ${script} ${libraries} VERBATIM
    COMMAND Python::Interpreter ${script} ${PATCHELF} ${folder} ${pairs})
  add_custom_target(private_arrow DEPENDS ${copies})
  add_dependencies(${module} private_arrow)
  add_custom_command(TARGET ${module} POST_BUILD VERBATIM
    COMMAND ${PATCHELF} ${renames} $<TARGET_FILE:${module}>)
  # The working tree has only a link to the module, so there $ORIGIN is another folder.
  set_target_properties(${module} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$<IF:$<BOOL:${SKBUILD}>,$ORIGIN/libs,${folder}>")
  install(PROGRAMS ${copies} DESTINATION intarsia/libs)
endfunction()
