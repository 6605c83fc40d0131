# The build folder has the layout of an installed prefix, so either serves as CMAKE_PREFIX_PATH.
include(CMakePackageConfigHelpers)

set(package_dir ${PROJECT_BINARY_DIR}/lib/cmake/Rota)
configure_file(cmake/RotaConfig.cmake ${package_dir}/RotaConfig.cmake COPYONLY)
write_basic_package_version_file(${package_dir}/RotaConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
configure_file(plugins/include/rota/plugin.hpp ${PROJECT_BINARY_DIR}/include/rota/plugin.hpp COPYONLY)

install(TARGETS rota DESTINATION bin)
install(TARGETS rotad rota-keeper rota_http DESTINATION lib/rota)
install(DIRECTORY ${ROTA_LIB_DIR}/plugins ${ROTA_LIB_DIR}/report DESTINATION lib/rota)
install(FILES config/presets.toml DESTINATION lib/rota)
install(DIRECTORY plugins/include/rota DESTINATION include)
install(DIRECTORY ${package_dir} DESTINATION lib/cmake)
