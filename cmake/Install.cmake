# The rules for `cmake --install`. The installed prefix is relocatable.
include(CMakePackageConfigHelpers)

install(TARGETS pixrush EXPORT pixrush)
install(DIRECTORY include/pixrush TYPE INCLUDE)
if(TARGET pixrush_command)
  install(TARGETS pixrush_command)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pixrush)
install(EXPORT pixrush NAMESPACE pixrush:: FILE pixrush-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(pixrush-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/pixrush-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH include_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/pixrush.pc.in pixrush.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pixrush.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
