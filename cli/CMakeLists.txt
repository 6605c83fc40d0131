find_sources(ranks ranks/*.cpp)
add_library(rota_cli STATIC
  commands.cpp describe.cpp inputs.cpp json.cpp parser.cpp reasons.cpp resize.cpp shared.cpp terminal.cpp wait.cpp
  ${ranks})
target_link_libraries(rota_cli
  PUBLIC rota_config rota_transport
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(rota_cli PUBLIC ROTA_VERSION="${PROJECT_VERSION}")

# Objects, because the tests link variants of `rotad` from them.
find_sources(sources nest/*.cpp provision/*.cpp report/*.cpp storage/*.cpp)
add_library(rota_daemon OBJECT
  choose.cpp comparison.cpp overhead.cpp rotad.cpp schedule_file.cpp sim.cpp ${sources})
target_link_libraries(rota_daemon PUBLIC rota_actors rota_cli rota_workloads)
foreach(name layout.js page.css page.html page.js)
  configure_file(report/${name} ${ROTA_LIB_DIR}/report/${name} COPYONLY)
endforeach()

add_executable(rotad)
target_link_libraries(rotad PRIVATE rota_daemon)
set_target_properties(rotad PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ROTA_LIB_DIR})

find_sources(slurm slurm/*.cpp)
add_executable(rota
  control.cpp daemon.cpp input_feeder.cpp instance.cpp jobs.cpp logs.cpp main.cpp manual.cpp purge.cpp run.cpp
  snakemake.cpp submit.cpp tree.cpp why.cpp workers.cpp ${slurm})
target_link_libraries(rota PRIVATE rota_cli)
if(ROTA_STATIC_CLIENT AND NOT ROTA_SANITIZE)
  link_statically(rota)
endif()
set_target_properties(rota PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ROTA_BIN_DIR})
add_dependencies(rota rotad rota-keeper rota_http rota_plugins)

file(MAKE_DIRECTORY ${ROTA_LIB_DIR}/slurm ${PROJECT_BINARY_DIR}/share/man/man1)
# Those that Rota does not serve have links too, and fail by name. Otherwise a script would reach
# Slurm's own, which would take the ids of Rota's jobs for those of other jobs.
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
