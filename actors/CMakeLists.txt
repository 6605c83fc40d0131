find_sources(sources *.cpp */*.cpp)
list(REMOVE_ITEM sources metrics/http.cpp)
add_library(rota_actors STATIC ${sources})
share_headers(rota_actors actors)
target_link_libraries(rota_actors
  PUBLIC rota_client rota_keeper rota_overhead rota_plugin_host rota_presets
  PRIVATE ${CAF_CORE} PkgConfig::hwloc PkgConfig::sodium PkgConfig::sqlite spdlog::spdlog_header_only
          PkgConfig::prometheus Threads::Threads)

# A sanitizer brings an allocator of its own.
if(NOT ROTA_SANITIZE)
  target_link_libraries(rota_actors PRIVATE PkgConfig::jemalloc)
endif()

# This is a module, so that only an instance which serves metrics loads its libraries.
add_library(rota_http MODULE metrics/http.cpp)
target_include_directories(rota_http PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rota_http PRIVATE PkgConfig::httplib)
set_target_properties(rota_http PROPERTIES
  PREFIX "" OUTPUT_NAME http LIBRARY_OUTPUT_DIRECTORY ${ROTA_LIB_DIR})
