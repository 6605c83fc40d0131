# A worker links to this library too, for the parts that it shares with its keepers.
find_sources(sources *.cpp)
list(REMOVE_ITEM sources main.cpp)
add_library(rota_keeper STATIC ${sources})
share_headers(rota_keeper keeper)
target_link_libraries(rota_keeper PUBLIC rota_codec rota_os rota_worker)

# This is an object library because the tests link variants of the program from it.
add_library(rota_keeper_main OBJECT main.cpp)
target_link_libraries(rota_keeper_main PUBLIC rota_keeper)

add_executable(rota-keeper)
target_link_libraries(rota-keeper PRIVATE rota_keeper_main)
set_target_properties(rota-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ROTA_LIB_DIR})
