add_library(rota_terminal STATIC guard.cpp user_terminal.cpp)
share_headers(rota_terminal terminal)
target_link_libraries(rota_terminal PUBLIC rota_codec rota_os PRIVATE Threads::Threads)

add_executable(rota-terminal host.cpp main.cpp)
target_link_libraries(rota-terminal PRIVATE rota_terminal)
set_target_properties(rota-terminal PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ROTA_LIB_DIR})
