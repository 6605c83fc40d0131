# The codec is a library apart from the sockets, because the keeper must stay small.
add_library(rota_codec STATIC codec.cpp)
share_headers(rota_codec transport)
target_link_libraries(rota_codec PUBLIC rota_messages msgpackc-cxx)
target_compile_definitions(rota_codec PUBLIC MSGPACK_NO_BOOST)

find_sources(sources *.cpp)
list(REMOVE_ITEM sources codec.cpp)
add_library(rota_transport STATIC ${sources})
target_link_libraries(rota_transport PUBLIC rota_codec rota_os PkgConfig::sodium PRIVATE PkgConfig::zmq)
target_compile_definitions(rota_transport PRIVATE ROTA_VERSION="${PROJECT_VERSION}")
# A test wraps the calls to this file at link time, so it must be an object of its own.
set_source_files_properties(wire.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
