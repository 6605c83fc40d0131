find_package(GTest REQUIRED)
include(GoogleTest)

# Tests wait on processes far more than they compute, and compile three times as fast like this.
add_compile_options(-O0)
add_compile_definitions(
  ROTA_BIN_DIR="${ROTA_BIN_DIR}" ROTA_LIB_DIR="${ROTA_LIB_DIR}"
  ROTA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

set(timeout_s 300)
if(ROTA_SANITIZE)
  set(timeout_s 900)
endif()

add_library(rota_test_shell STATIC support/shell.cpp)
target_link_libraries(rota_test_shell PUBLIC rota_os)
add_dependencies(rota_test_shell rota)

add_library(rota_test_scenario STATIC support/scenario.cpp)
target_link_libraries(rota_test_scenario PUBLIC rota_actors rota_test_shell GTest::gmock_main)

add_executable(unit-tests
  support/checker.cpp
  unit/actors/io_test.cpp
  unit/config/input_test.cpp
  unit/config/presets_test.cpp
  unit/core/machines_test.cpp
  unit/core/model_test.cpp
  unit/plugins/backfill_test.cpp
  unit/plugins/properties_test.cpp
  unit/transport/codec_test.cpp)
target_link_libraries(unit-tests PRIVATE rota_test_scenario)
gtest_discover_tests(unit-tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${timeout_s})

add_executable(fault-tests faults/cast.cpp faults/ledger.cpp faults/simulation_test.cpp faults/world.cpp)
target_link_libraries(fault-tests PRIVATE rota_test_scenario)
gtest_discover_tests(fault-tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${timeout_s})

add_executable(e2e-tests
  e2e/emulate_test.cpp
  e2e/execution_test.cpp
  e2e/fixture.cpp
  e2e/instance_test.cpp
  e2e/jobs_test.cpp
  e2e/limits_test.cpp
  e2e/outages_test.cpp
  e2e/plugins_test.cpp
  e2e/recovery_test.cpp
  e2e/run_test.cpp
  e2e/sim_test.cpp
  e2e/storage_test.cpp
  e2e/traces_test.cpp
  e2e/why_test.cpp)
target_link_libraries(e2e-tests PRIVATE
  rota_actors rota_test_shell nlohmann_json::nlohmann_json PkgConfig::zmq GTest::gmock_main)
target_compile_definitions(e2e-tests PRIVATE TEST_PLUGIN_DIR="${CMAKE_CURRENT_BINARY_DIR}")
gtest_discover_tests(e2e-tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${timeout_s})

function(add_test_plugin name source)
  add_library(${name} MODULE plugins/${source}.cpp)
  target_link_libraries(${name} PRIVATE rota_plugin_api)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "")
  add_dependencies(e2e-tests ${name})
endfunction()
add_test_plugin(faulty faulty)
add_test_plugin(newer foreign VERSIONS_AHEAD=1)
add_test_plugin(partial foreign VERSIONS_AHEAD=0)

# `./dev fuzz` builds it for libFuzzer. This target only lets the linter see how to compile it.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE rota_workloads rota_transport)

add_executable(rota-bench bench/main.cpp bench/scale.cpp bench/throughput.cpp)
target_link_libraries(rota-bench PRIVATE rota_test_shell fmt::fmt)
