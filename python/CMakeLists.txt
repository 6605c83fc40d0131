# Python loads this library with ctypes. So it needs no header of Python's, and serves every version.
find_sources(sources binding/*.cpp)
add_library(rota_python MODULE ${sources})
share_headers(rota_python python/binding)
target_link_libraries(rota_python PRIVATE rota_cli nlohmann_json::nlohmann_json)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map)
target_link_options(rota_python PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(rota_python PROPERTIES
  PREFIX "" OUTPUT_NAME client LIBRARY_OUTPUT_DIRECTORY ${ROTA_LIB_DIR} LINK_DEPENDS ${exports})
add_dependencies(rota rota_python)

# Workers start their interpreters from this copy of the package.
find_sources(files rota/*.py rota/py.typed rota/_interpreter/*.py)
foreach(file ${files})
  configure_file(${file} ${ROTA_LIB_DIR}/python/${file} COPYONLY)
endforeach()

install(TARGETS rota_python DESTINATION lib/rota)
install(DIRECTORY rota DESTINATION lib/rota/python PATTERN __pycache__ EXCLUDE)
