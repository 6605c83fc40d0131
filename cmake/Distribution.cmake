if(SKBUILD)
  # pip is building a wheel. It strips the programs, and a new compiler's warnings must not stop it.
  add_compile_options(-g0 -Wno-error)
  add_link_options(-g0)
endif()

# `./dev dist` builds programs that need nothing but an old glibc and libgcc_s. It supplies the
# compiler, and a folder with every library as a static archive.
set(ROTA_PORTABLE "" CACHE PATH "The folder that deploy/packaging/libraries.sh has filled, if any")

if(ROTA_PORTABLE)
  list(PREPEND CMAKE_PREFIX_PATH ${ROTA_PORTABLE})
  # Each program and module has a C++ library of its own. They share libgcc_s, because an exception
  # can pass between `rotad` and a plugin only if both use one unwinder.
  add_link_options(-static-libstdc++ LINKER:-z,relro)
  # ZeroMQ needs libsodium after it on the line, and an old glibc keeps its parts in separate libraries.
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " ${ROTA_PORTABLE}/lib/libsodium.a -pthread -ldl -lrt")
  # A module may be loaded beside another C++ library or ZeroMQ, as in Python. So it neither offers
  # its own copies to the process, nor takes those of the process.
  foreach(kind MODULE SHARED)
    string(APPEND CMAKE_${kind}_LINKER_FLAGS " -Wl,--exclude-libs,ALL,-Bsymbolic,--no-undefined")
  endforeach()
endif()
