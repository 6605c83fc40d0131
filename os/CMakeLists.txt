find_sources(sources *.cpp)
add_library(rota_os STATIC ${sources})
target_include_directories(rota_os PUBLIC ${PROJECT_SOURCE_DIR})
set_source_files_properties(meter.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # A test replaces it.
