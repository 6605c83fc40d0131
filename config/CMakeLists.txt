add_library(rota_config STATIC
  job_files.cpp job_options.cpp parameters.cpp presets.cpp source.cpp spelling.cpp sweep_files.cpp
  units.cpp)
target_link_libraries(rota_config
  PUBLIC rota_core rota_os rota_plugin_api
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

configure_file(presets.toml ${ROTA_LIB_DIR}/presets.toml COPYONLY)
