# Defines intarsia_arrow: the libraries of the pyarrow package in PYARROW_DIR, or if that is empty,
# an installed Arrow. The build and the installed package both use this file.

add_library(intarsia_arrow INTERFACE IMPORTED GLOBAL)
if(PYARROW_DIR)
  foreach(name arrow_compute parquet arrow)
    # The wheel has no unversioned links.
    file(GLOB library "${PYARROW_DIR}/lib${name}.so.[0-9][0-9][0-9][0-9]"
         "${PYARROW_DIR}/lib${name}.[0-9][0-9][0-9][0-9].dylib")
    target_link_libraries(intarsia_arrow INTERFACE ${library})
  endforeach()
  target_include_directories(intarsia_arrow SYSTEM INTERFACE "${PYARROW_DIR}/include")
else()
  find_package(Arrow 27 REQUIRED)
  find_package(ArrowCompute REQUIRED)
  find_package(Parquet REQUIRED)
  target_link_libraries(intarsia_arrow INTERFACE ArrowCompute::arrow_compute_shared
                                                 Parquet::parquet_shared Arrow::arrow_shared)
endif()
