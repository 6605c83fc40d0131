find_sources(sources *.cpp job/*.cpp slurm/*.cpp sweep/*.cpp)
list(REMOVE_ITEM sources tree_file.cpp)
add_library(rota_config STATIC presets/parameters.cpp ${sources})
share_headers(rota_config config)
target_link_libraries(rota_config
  PUBLIC rota_os rota_plugin_api rota_queue rota_worker
  PRIVATE nlohmann_json::nlohmann_json)

# This library is apart because `rota` must not load toml++, which brings the shared C++ library with it.
add_library(rota_presets STATIC presets/presets.cpp tree_file.cpp)
target_link_libraries(rota_presets PUBLIC rota_config PRIVATE tomlplusplus::tomlplusplus)

# This library is apart because only `rota sim` needs it.
find_sources(sources workloads/*.cpp)
add_library(rota_workloads STATIC ${sources})
target_link_libraries(rota_workloads
  PUBLIC rota_presets rota_sim
  PRIVATE tomlplusplus::tomlplusplus ZLIB::ZLIB)

configure_file(presets/presets.toml ${ROTA_LIB_DIR}/presets.toml COPYONLY)
