# A build with ThreadSanitizer links this into every program.
add_library(race_runtime OBJECT runtime.cpp)
set_target_properties(race_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(race_runtime PRIVATE -fno-sanitize=thread)
target_compile_definitions(race_runtime PRIVATE
  REPORT_FOLDER="${PROJECT_BINARY_DIR}/reports" SUPPRESSIONS="${CMAKE_CURRENT_SOURCE_DIR}/suppressions.txt")
target_link_options(race_runtime INTERFACE LINKER:--wrap=clone)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/reports)
