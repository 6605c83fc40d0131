add_library(rota_plugin_api INTERFACE)
target_include_directories(rota_plugin_api INTERFACE include)

add_folder(rota_plugin_host plugins/host rota_os rota_plugin_api rota_policy ${CMAKE_DL_LIBS})

# The built-in plugins link to nothing of Rota's: they have what a user's plugin has.
add_custom_target(rota_plugins)
function(add_built_in name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  add_library(plugin_${name} MODULE ${name}/${name}.cpp ${ARGN})
  target_link_libraries(plugin_${name} PRIVATE rota_plugin_api)
  set_target_properties(plugin_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${ROTA_LIB_DIR}/plugins)
  add_dependencies(rota_plugins plugin_${name})
  install(TARGETS plugin_${name} DESTINATION lib/rota/plugins)
endfunction()
foreach(name fcfs easy conservative multilevel)
  add_built_in(${name})
endforeach()
add_built_in(pack bundles.cpp fitter.cpp mix.cpp)
add_built_in(fair accounts.cpp gathering.cpp weights.cpp)
add_built_in(adaptive memory.cpp occupancy.cpp placer.cpp protection.cpp ratings.cpp)
add_built_in(flow graph.cpp groups.cpp network.cpp starting.cpp wiring.cpp)
target_link_libraries(plugin_flow PRIVATE lemon)

# The example is a project of its own. This target only lets the linter see how to compile it.
add_library(plugin_example OBJECT EXCLUDE_FROM_ALL example/sjf.cpp example/turns.cpp)
target_link_libraries(plugin_example PRIVATE rota_plugin_api)
set_target_properties(plugin_example PROPERTIES UNITY_BUILD OFF)
