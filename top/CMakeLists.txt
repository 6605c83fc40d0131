# `rota top` hands over to this program, so that no other command has to load the terminal library.
find_sources(sources *.cpp)
add_executable(rota-top ${sources})
share_headers(rota-top top)
# The terminal library has macros with everyday names, which must reach no other file.
set_source_files_properties(screen.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(rota-top PRIVATE rota_cli PkgConfig::ncurses)
if(ROTA_STATIC_CLIENT AND NOT ROTA_SANITIZE)
  link_statically(rota-top)
endif()
set_target_properties(rota-top PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ROTA_LIB_DIR})
