add_library(rota_actors STATIC
  booking.cpp
  log.cpp
  memory.cpp
  split.cpp
  stage.cpp
  data/cache.cpp
  data/input_lister.cpp
  data/contents.cpp
  data/courier.cpp
  data/crew.cpp
  data/depot.cpp
  data/drafts.cpp
  data/line.cpp
  data/sandbox.cpp
  data/stager.cpp
  family/archive.cpp
  family/family.cpp
  family/records.cpp
  family/slices.cpp
  family/supervisor.cpp
  family/uplink.cpp
  family/watchdog.cpp
  metrics/accountant.cpp
  metrics/endpoint.cpp
  metrics/exposition.cpp
  metrics/snapshot.cpp
  policy/actor.cpp
  queue/commits.cpp
  queue/database.cpp
  queue/folder_watch.cpp
  queue/journal.cpp
  queue/listing.cpp
  queue/output_reader.cpp
  queue/output_store.cpp
  queue/own_worker.cpp
  queue/packs.cpp
  queue/purge.cpp
  queue/serve.cpp
  queue/store.cpp
  worker/detect.cpp
  worker/launcher.cpp
  worker/memory_watch.cpp
  worker/serve.cpp
  worker/shelf.cpp
  worker/slurm_end.cpp)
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

add_library(rota_keeper OBJECT worker/keeper.cpp worker/memory_watch.cpp worker/shelf.cpp worker/spawn.cpp)
target_link_libraries(rota_keeper PUBLIC rota_codec rota_os)
add_executable(rota-keeper)
target_link_libraries(rota-keeper PRIVATE rota_keeper)
set_target_properties(rota-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ROTA_LIB_DIR})
