# The library has the parser, the commands and their output. `rotad` links to it too.
find_sources(sources commands/*.cpp output/*.cpp specs/*.cpp)
add_library(rota_cli STATIC command_specs.cpp help.cpp invocation.cpp parser.cpp suggestions.cpp ${sources})
share_headers(rota_cli cli)
target_link_libraries(rota_cli
  PUBLIC rota_client rota_config rota_overhead rota_sim rota_terminal
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(rota_cli PUBLIC ROTA_VERSION="${PROJECT_VERSION}")

# The program adds Slurm's stand-ins, whose `srun` starts MPI ranks in its own process.
find_sources(sources slurm/*.cpp slurm/steps/*.cpp)
add_executable(rota main.cpp ${sources})
target_link_libraries(rota PRIVATE rota_cli rota_mpi)
if(ROTA_STATIC_CLIENT AND NOT ROTA_SANITIZE)
  link_statically(rota)
endif()
set_target_properties(rota PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ROTA_BIN_DIR})
add_dependencies(rota rotad rota-keeper rota-terminal rota-top rota_http rota_plugins)

file(MAKE_DIRECTORY ${ROTA_LIB_DIR}/slurm ${PROJECT_BINARY_DIR}/share/man/man1)
# Each of Slurm's commands is a link to `rota`, and those that Rota does not serve fail by name.
# Otherwise a script would reach Slurm's own, which would take Rota's ids for those of other jobs.
set(slurm_commands
  sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol scrontab scrun sdiag seff sgather sh5util
  sinfo sjobexitmod sjstat sprio squeue sreport srun sshare sstat strigger sview)
list(JOIN slurm_commands , slurm_names)
target_compile_definitions(rota PRIVATE ROTA_SLURM_COMMANDS="${slurm_names}")
foreach(name ${slurm_commands})
  file(CREATE_LINK ../../../bin/rota ${ROTA_LIB_DIR}/slurm/${name} SYMBOLIC)
endforeach()
foreach(name config.yaml rota-cancel rota-status rota-submit)
  configure_file(${PROJECT_SOURCE_DIR}/deploy/snakemake/${name} ${ROTA_LIB_DIR}/snakemake/${name} COPYONLY)
endforeach()
add_custom_command(TARGET rota POST_BUILD WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1
  COMMAND rota manual >rota.1 COMMAND gzip -9 --force --no-name rota.1)
