# What `cmake --install` installs: the library, its headers, and the files for find_package.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/intarsia")

install(TARGETS intarsia EXPORT intarsia-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/intarsia TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT intarsia-targets NAMESPACE intarsia:: DESTINATION "${package_dir}")

configure_file(cmake/intarsia-config.cmake.in intarsia-config.cmake @ONLY)
# Before 1.0, a minor version may break its callers.
if(PROJECT_VERSION_MAJOR EQUAL 0)
  set(compatibility SameMinorVersion)
else()
  set(compatibility SameMajorVersion)
endif()
write_basic_package_version_file(intarsia-config-version.cmake COMPATIBILITY ${compatibility})
install(FILES cmake/ArrowTarget.cmake "${PROJECT_BINARY_DIR}/intarsia-config.cmake"
              "${PROJECT_BINARY_DIR}/intarsia-config-version.cmake" DESTINATION "${package_dir}")
