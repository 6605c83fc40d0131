# Sets `variable` to the source files that match the patterns, which start from the current folder.
# The build looks again each time, so a new file needs no line of its own.
function(find_sources variable)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Lets `target`, and every target that links to it, include the headers of `folder` by their path
# from the project's root. The root itself is on no include path, so a file can include only the
# folders that its target links to.
function(share_headers target folder)
  set(root ${PROJECT_BINARY_DIR}/headers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
  # A failed assertion names its file by the path from the project's root.
  target_compile_options(${target} PUBLIC
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/= -fmacro-prefix-map=${root}/=)
endfunction()

# Makes the static library `target` of the source files in `folder`, which starts from the
# project's root. The further arguments are the targets that it may use.
function(add_folder target folder)
  find_sources(sources ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(${target} STATIC ${sources})
  share_headers(${target} ${folder})
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()
