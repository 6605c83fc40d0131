add_library(rota_config STATIC
  csv.cpp data_options.cpp job_files.cpp job_options.cpp parameters.cpp place_options.cpp
  slurm/batch_job.cpp slurm/flags.cpp slurm/script.cpp slurm/values.cpp
  snakemake_job.cpp source.cpp spelling.cpp
  sweep_checks.cpp sweep_files.cpp units.cpp worker_options.cpp)
target_link_libraries(rota_config
  PUBLIC rota_core rota_os rota_plugin_api
  PRIVATE nlohmann_json::nlohmann_json)

# Apart, because `rota` must not load toml++, which brings the shared C++ library with it.
add_library(rota_presets STATIC presets.cpp tree_file.cpp)
target_link_libraries(rota_presets PUBLIC rota_config PRIVATE tomlplusplus::tomlplusplus)

# Apart, because only `rota sim` needs these.
add_library(rota_workloads STATIC
  gzip.cpp workloads/cluster.cpp workloads/history.cpp workloads/logged_jobs.cpp workloads/sacct.cpp
  workloads/swf.cpp workloads/workloads.cpp)
target_link_libraries(rota_workloads PUBLIC rota_presets PRIVATE tomlplusplus::tomlplusplus ZLIB::ZLIB)

configure_file(presets.toml ${ROTA_LIB_DIR}/presets.toml COPYONLY)
