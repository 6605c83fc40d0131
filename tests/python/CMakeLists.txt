# `./dev test` makes this Python. Each file is one test for ctest, so that the files run side by side.
set(python ${PROJECT_SOURCE_DIR}/build/tools/venv/bin/python)
find_sources(files test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  add_test(NAME Python.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${python} -m pytest -q -p no:cacheprovider -o faulthandler_timeout=240 ${file})
  set_tests_properties(Python.${name} PROPERTIES TIMEOUT 600 COST 1000
    ENVIRONMENT "PYTHONPATH=${ROTA_LIB_DIR}/python;PYTHONDONTWRITEBYTECODE=1")
endforeach()
