cmake_minimum_required(VERSION 3.22)
project(Rota VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")

# Most of a file's time, for the compiler and the linter alike, goes to the same headers. So files are
# compiled in batches, and two files of one target must not give a name two meanings.
option(CMAKE_UNITY_BUILD "Compile source files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10 CACHE STRING "Files in a batch, or 0 for a whole target")
# GCC would give this warning because it takes each file of a batch for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

option(ROTA_TESTS "Build the tests and the benchmark" OFF)
option(ROTA_FOR_LINT "Give the compiler only options that clang-tidy knows too" OFF)

option(ROTA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ROTA_SANITIZE_THREADS "Build with ThreadSanitizer instead" OFF)
option(ROTA_FUZZ "Build the libFuzzer targets; needs Clang, and ROTA_SANITIZE" OFF)
if(ROTA_SANITIZE_THREADS)
  # Below, and in the code, ROTA_SANITIZE means that any sanitizer is on.
  set(ROTA_SANITIZE ON)
  add_compile_definitions(ROTA_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(ROTA_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(ROTA_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1")
  add_compile_definitions(ROTA_SANITIZE _GLIBCXX_ASSERTIONS)
endif()
if(ROTA_FUZZ)
  add_compile_options(-O1 -fsanitize=fuzzer-no-link -w)
endif()

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Werror -Wno-missing-field-initializers)
add_compile_options(-ffunction-sections -fdata-sections)
# Python loads the client library as a shared object. The second option keeps that from costing
# the programs any speed.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
add_link_options(LINKER:--as-needed LINKER:--gc-sections)

include(cmake/Dependencies.cmake)
include(cmake/LinkTime.cmake)
include(cmake/Sources.cmake)
include(cmake/StaticClient.cmake)

# The programs find each other, the plugins and the presets by this layout.
set(ROTA_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(ROTA_LIB_DIR ${PROJECT_BINARY_DIR}/lib/rota)

if(ROTA_SANITIZE_THREADS)
  add_subdirectory(tests/race)
  link_libraries(race_runtime)
elseif(ROTA_SANITIZE AND NOT ROTA_FUZZ)
  add_subdirectory(tests/sanitize)
  link_libraries(sanitize_runtime)
endif()

add_subdirectory(core)
add_subdirectory(os)
add_subdirectory(plugins)
add_subdirectory(transport)
add_subdirectory(client)
add_subdirectory(config)
add_subdirectory(keeper)
add_subdirectory(terminal)
add_subdirectory(mpi)
add_subdirectory(actors)
add_subdirectory(cli)
add_subdirectory(top)
add_subdirectory(daemon)
# Python cannot load a library that was built with a sanitizer.
if(NOT ROTA_SANITIZE)
  add_subdirectory(python)
endif()
include(cmake/Install.cmake)

if(ROTA_FUZZ)
  add_executable(rota-fuzz tests/fuzz/targets.cpp)
  target_link_libraries(rota-fuzz PRIVATE rota_workloads rota_transport -fsanitize=fuzzer)
endif()

if(ROTA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
