# The build folder has the layout of an installed prefix, so either serves as CMAKE_PREFIX_PATH.
include(CMakePackageConfigHelpers)

set(package_dir ${PROJECT_BINARY_DIR}/lib/cmake/Rota)
configure_file(cmake/RotaConfig.cmake ${package_dir}/RotaConfig.cmake COPYONLY)
write_basic_package_version_file(${package_dir}/RotaConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
find_sources(public_headers plugins/include/rota/*.hpp)
foreach(header ${public_headers})
  configure_file(${header} ${PROJECT_BINARY_DIR}/include/rota/ COPYONLY)
endforeach()

add_executable(rota-stand-in EXCLUDE_FROM_ALL cli/stand_in.cpp)
if(SKBUILD)
  # The program itself is the wheel's script, because a wrapper in Python would slow every command.
  install(TARGETS rota DESTINATION ${SKBUILD_SCRIPTS_DIR})
  # A wheel cannot hold links, so each of Slurm's commands is a copy of a small program.
  set_target_properties(rota-stand-in PROPERTIES EXCLUDE_FROM_ALL OFF LINK_FLAGS -s)
  get_directory_property(slurm_commands DIRECTORY cli DEFINITION slurm_commands)
  foreach(name ${slurm_commands})
    install(PROGRAMS $<TARGET_FILE:rota-stand-in> DESTINATION lib/rota/slurm RENAME ${name})
  endforeach()
else()
  install(TARGETS rota DESTINATION bin)
  install(DIRECTORY ${ROTA_LIB_DIR}/slurm DESTINATION lib/rota USE_SOURCE_PERMISSIONS)
endif()
install(TARGETS rotad rota-keeper rota-terminal rota-top rota_http DESTINATION lib/rota)
install(DIRECTORY ${ROTA_LIB_DIR}/report DESTINATION lib/rota)
install(FILES config/presets/presets.toml DESTINATION lib/rota)
install(DIRECTORY plugins/include/rota DESTINATION include)
install(DIRECTORY ${package_dir} DESTINATION lib/cmake)
install(DIRECTORY ${ROTA_LIB_DIR}/snakemake DESTINATION lib/rota USE_SOURCE_PERMISSIONS)
install(FILES ${PROJECT_BINARY_DIR}/share/man/man1/rota.1.gz DESTINATION share/man/man1)
install(FILES deploy/packaging/rota.bash DESTINATION share/bash-completion/completions RENAME rota)
install(FILES README.md CHANGELOG.md LICENSE deploy/packaging/copyright DESTINATION share/doc/rota)
install(DIRECTORY docs deploy DESTINATION share/doc/rota USE_SOURCE_PERMISSIONS
  PATTERN packaging EXCLUDE PATTERN snakemake EXCLUDE)
install(DIRECTORY plugins/example DESTINATION share/doc/rota/plugins)
if(ROTA_PORTABLE)
  install(DIRECTORY ${ROTA_PORTABLE}/licences DESTINATION share/doc/rota)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME rota)
set(CPACK_PACKAGE_CONTACT "The Rota maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "job scheduler that one person starts without root")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Rota runs sweeps, ensembles and GPU work on a laptop, on a few machines or\ninside a Slurm allocation, under FCFS, backfill, packing or min-cost flow.")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libpmix2, mpich, snakemake")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
# Whatever the builder's umask is.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
