find_sources(sources */*.cpp)
add_library(rota_core STATIC ${sources})
target_include_directories(rota_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rota_core PUBLIC fmt::fmt)
# Otherwise Clang keeps `Message`'s constructors under a name that other files do not call.
target_compile_options(rota_core PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -mno-constructor-aliases>")
