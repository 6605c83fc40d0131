# What `find_package(Rota)` gives to those who write plugins. It finds the header from its own place.
if(NOT TARGET Rota::plugin)
  get_filename_component(rota_include_dir "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(Rota::plugin INTERFACE IMPORTED)
  target_include_directories(Rota::plugin INTERFACE "${rota_include_dir}")
  target_compile_features(Rota::plugin INTERFACE cxx_std_20)
  unset(rota_include_dir)
endif()

# rota_add_plugin(NAME SOURCE...) builds NAME.so.
function(rota_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE Rota::plugin)
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
  if(NOT CMAKE_BUILD_TYPE)
    target_compile_options(${name} PRIVATE -O2)
  endif()
endfunction()
