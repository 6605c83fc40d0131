find_package(GTest REQUIRED)
include(GoogleTest)

# Tests wait on processes far more than they compute, and compile three times as fast like this.
add_compile_options(-O0)
add_compile_definitions(
  ROTA_BIN_DIR="${ROTA_BIN_DIR}" ROTA_LIB_DIR="${ROTA_LIB_DIR}"
  ROTA_SOURCE_DIR="${PROJECT_SOURCE_DIR}" ROTA_TOOLS_DIR="${PROJECT_SOURCE_DIR}/build/tools"
  TEST_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}")

# A test may include any folder.
include_directories(${PROJECT_SOURCE_DIR})

set(timeout_s 300)
if(ROTA_SANITIZE)
  set(timeout_s 900)
endif()

add_library(rota_test_shell STATIC support/cases.cpp support/checker.cpp support/shell.cpp support/slurm.cpp)
target_link_libraries(rota_test_shell PUBLIC rota_os fmt::fmt)
add_dependencies(rota_test_shell rota)

add_library(rota_test_scenario STATIC support/scenario.cpp)
target_link_libraries(rota_test_scenario PUBLIC rota_actors rota_provision rota_sim rota_test_shell GTest::gmock_main)

find_sources(sources unit/*/*.cpp)
add_executable(unit-tests support/random_runs.cpp ${sources})
target_link_libraries(unit-tests PRIVATE rota_test_scenario)
gtest_discover_tests(unit-tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${timeout_s})

find_sources(sources faults/*.cpp)
add_executable(fault-tests ${sources})
target_link_libraries(fault-tests PRIVATE rota_test_scenario)
# The fault simulation does compute. The linker may take any inline function from its helpers too.
if(NOT ROTA_SANITIZE)
  foreach(target fault-tests rota_test_scenario rota_test_shell)
    target_compile_options(${target} PRIVATE -O2)
  endforeach()
endif()
gtest_discover_tests(fault-tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${timeout_s})

find_sources(sources e2e/*.cpp)
add_executable(e2e-tests ${sources})
target_link_libraries(e2e-tests PRIVATE
  rota_actors rota_test_shell nlohmann_json::nlohmann_json PkgConfig::zmq GTest::gmock_main)
target_compile_definitions(e2e-tests PRIVATE ROTA_IS_STATIC=$<BOOL:$<TARGET_PROPERTY:rota,ROTA_IS_STATIC>>)
# Under a sanitizer these need the whole machine. They start a hundred processes, replay a long log,
# or measure delays.
set(heavy "Crowd.Many*:Traces.GiveThePublishedSlowdowns:Each/InjectedDelay.*")
gtest_discover_tests(e2e-tests TEST_FILTER "${heavy}" DISCOVERY_TIMEOUT 60
  PROPERTIES TIMEOUT ${timeout_s} RUN_SERIAL ${ROTA_SANITIZE})
gtest_discover_tests(e2e-tests TEST_FILTER "-${heavy}" DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${timeout_s})

if(TARGET rota_python)
  add_subdirectory(python)
endif()

function(add_test_plugin name source)
  add_library(${name} MODULE plugins/${source}.cpp)
  target_link_libraries(${name} PRIVATE rota_plugin_api)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "")
  add_dependencies(e2e-tests ${name})
endfunction()
add_test_plugin(faulty faulty)
add_test_plugin(sleepy sleepy)
add_test_plugin(ponderous sleepy EACH_TASK_MS=20)
add_test_plugin(newer foreign VERSIONS_AHEAD=1)
add_test_plugin(partial foreign VERSIONS_AHEAD=0)

add_library(network_disk MODULE variants/network_disk.cpp)
add_library(movable_clock MODULE variants/movable_clock.cpp)
add_dependencies(e2e-tests movable_clock network_disk)

# Makes a whole installation in the folder `name`, whose `rotad` and keeper each have one more source file.
function(add_variant name daemon_source keeper_source)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_executable(${name}-rotad variants/${daemon_source}.cpp)
  add_executable(${name}-rota-keeper variants/${keeper_source}.cpp)
  target_link_libraries(${name}-rotad PRIVATE rota_daemon)
  target_link_libraries(${name}-rota-keeper PRIVATE rota_keeper_main)
  foreach(program rotad rota-keeper)
    set_target_properties(${name}-${program} PROPERTIES
      OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY ${prefix}/lib/rota)
  endforeach()
  file(MAKE_DIRECTORY ${prefix}/bin ${prefix}/lib/rota)
  foreach(shared plugins presets.toml)
    file(CREATE_LINK ${ROTA_LIB_DIR}/${shared} ${prefix}/lib/rota/${shared} SYMBOLIC)
  endforeach()
  add_custom_command(OUTPUT ${prefix}/bin/rota DEPENDS rota
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:rota> ${prefix}/bin/rota)
  add_custom_target(${name} DEPENDS ${prefix}/bin/rota ${name}-rotad ${name}-rota-keeper)
endfunction()

add_variant(slow slow_daemon slow_keeper)
set(from_frame _ZN4rota9transport10from_frameESt17basic_string_viewIcSt11char_traitsIcEE)
target_compile_definitions(slow-rotad PRIVATE FROM_FRAME="${from_frame}")
target_link_options(slow-rotad PRIVATE LINKER:--wrap=${from_frame})
add_dependencies(e2e-tests slow)
add_variant(unmetered no_meter no_meter)
# `./dev bench` builds this variant, and compares it with `rotad`.
set_target_properties(unmetered-rotad PROPERTIES ROTA_USES_LTO ON EXCLUDE_FROM_ALL ON)

# `./dev fuzz` builds this file for libFuzzer. This target only lets the linter see how to compile it.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE rota_workloads rota_transport)

find_sources(sources bench/*.cpp)
add_executable(rota-bench ${sources})
target_link_libraries(rota-bench PRIVATE rota_test_shell nlohmann_json::nlohmann_json)
add_dependencies(rota-bench rota ponderous)
