# Sets `variable` to the source files that match the patterns, which start from the current folder.
# The build looks again each time, so a new file needs no line of its own.
function(find_sources variable)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()
