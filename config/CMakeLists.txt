# These are the readers that `rota` itself uses. They must not use toml++, which would bring the
# shared C++ library into that program.
find_sources(sources *.cpp job/*.cpp slurm/*.cpp sweep/*.cpp)
add_library(rota_config STATIC ${sources})
share_headers(rota_config config)
target_link_libraries(rota_config
  PUBLIC rota_os rota_worker
  PRIVATE nlohmann_json::nlohmann_json)

# Only `rotad` uses the next two libraries.
find_sources(sources presets/*.cpp)
add_library(rota_presets STATIC ${sources})
target_link_libraries(rota_presets
  PUBLIC rota_config rota_plugin_api
  PRIVATE tomlplusplus::tomlplusplus)
configure_file(presets/presets.toml ${ROTA_LIB_DIR}/presets.toml COPYONLY)

find_sources(sources workloads/*.cpp)
add_library(rota_workloads STATIC ${sources})
target_link_libraries(rota_workloads
  PUBLIC rota_presets rota_sim
  PRIVATE tomlplusplus::tomlplusplus ZLIB::ZLIB)
