# A task's way through `core` leads across hundreds of small functions in many files, so link-time
# optimisation makes `rotad` a few per cent faster. The objects of `core` also hold ordinary code,
# which the other programs and the tests use. So only `rotad` takes longer to link.
option(ROTA_LTO "Optimise rotad as it is linked. Changing this recompiles nothing" ON)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT ROTA_SANITIZE AND NOT ROTA_FOR_LINT)
  set(ROTA_LTO_COMPILE_OPTIONS -flto -ffat-lto-objects)
  if(ROTA_LTO)
    add_link_options($<IF:$<BOOL:$<TARGET_PROPERTY:ROTA_USES_LTO>>,-flto=auto,-fno-lto>)
  else()
    add_link_options(-fno-lto)
  endif()
endif()
