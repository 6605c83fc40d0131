# A build with AddressSanitizer links this into every program.
add_library(sanitize_runtime OBJECT runtime.cpp)
set_target_properties(sanitize_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(sanitize_runtime PRIVATE -fno-sanitize=all)
