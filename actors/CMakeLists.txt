find_sources(sources *.cpp */*.cpp)
set(keeper_sources
  worker/keeper.cpp worker/orphan_guard.cpp worker/output_file.cpp worker/spawn.cpp
  worker/task_environment.cpp)
list(REMOVE_ITEM sources metrics/http.cpp ${keeper_sources})
add_library(rota_actors STATIC ${sources})
target_link_libraries(rota_actors
  PUBLIC rota_presets rota_plugin_host rota_transport
  PRIVATE ${CAF_CORE} PkgConfig::hwloc PkgConfig::sodium PkgConfig::sqlite spdlog::spdlog_header_only
          PkgConfig::prometheus Threads::Threads)

if(NOT ROTA_SANITIZE)
  target_link_libraries(rota_actors PRIVATE PkgConfig::jemalloc)
endif()

add_library(rota_http MODULE metrics/http.cpp)
target_include_directories(rota_http PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rota_http PRIVATE PkgConfig::httplib)
set_target_properties(rota_http PROPERTIES
  PREFIX "" OUTPUT_NAME http LIBRARY_OUTPUT_DIRECTORY ${ROTA_LIB_DIR})

add_library(rota_keeper OBJECT
  ${keeper_sources} worker/gpu_locks.cpp worker/memory_watch.cpp worker/peak_memory.cpp worker/shelf.cpp)
target_link_libraries(rota_keeper PUBLIC rota_codec rota_os)
add_executable(rota-keeper)
target_link_libraries(rota-keeper PRIVATE rota_keeper)
set_target_properties(rota-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ROTA_LIB_DIR})
