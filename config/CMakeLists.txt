find_sources(sources *.cpp slurm/*.cpp)
list(REMOVE_ITEM sources gzip.cpp presets.cpp tree_file.cpp)
add_library(rota_config STATIC ${sources})
target_link_libraries(rota_config
  PUBLIC rota_core rota_os rota_plugin_api
  PRIVATE nlohmann_json::nlohmann_json)

# Apart, because `rota` must not load toml++, which brings the shared C++ library with it.
add_library(rota_presets STATIC presets.cpp tree_file.cpp)
target_link_libraries(rota_presets PUBLIC rota_config PRIVATE tomlplusplus::tomlplusplus)

# Apart, because only `rota sim` needs these.
find_sources(sources workloads/*.cpp)
add_library(rota_workloads STATIC gzip.cpp ${sources})
target_link_libraries(rota_workloads PUBLIC rota_presets PRIVATE tomlplusplus::tomlplusplus ZLIB::ZLIB)

configure_file(presets.toml ${ROTA_LIB_DIR}/presets.toml COPYONLY)
