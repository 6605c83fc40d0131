# `rota` carries its libraries, where their archives are installed, because scripts call it in loops
# and loading the shared ones is half of a short command's CPU time.
#
# Nothing simpler gives that. The shared ZeroMQ brings the shared C++ library and Kerberos with it,
# so `-static-libstdc++` alone gains nothing. The archives alone, without the stand-ins for Kerberos
# and PGM below, give about two thirds of the gain. A wholly static program could not look up users
# and hosts through the C library's plugins.
option(ROTA_STATIC_CLIENT "Link the `rota` command statically, but for the C library" ON)

function(link_statically target)
  if(ROTA_PORTABLE)
    # Every other library is static already.
    target_link_options(${target} PRIVATE -static-libgcc)
    return()
  endif()
  set(archives)
  foreach(name zmq pgm norm protokit sodium bsd md)
    find_library(${name}_archive lib${name}.a)
    if(NOT ${name}_archive)
      return()
    endif()
    list(APPEND archives ${${name}_archive})
  endforeach()
  # fmt has no archive, and `static_link.cpp` instantiates templates that are particular to version 9.
  if(NOT fmt_VERSION MATCHES "^9\\.")
    return()
  endif()
  list(POP_FRONT archives zmq)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cli/static_link.cpp)
  # The whole archive is linked, so that the shared ZeroMQ later on the line is not needed.
  target_link_libraries(${target} PRIVATE -Wl,--whole-archive ${zmq} -Wl,--no-whole-archive ${archives})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  # `transport/` comes after the archives on the line, and would take this from the shared libsodium.
  target_link_options(${target} PRIVATE LINKER:--undefined=crypto_generichash)
  # Kerberos has no archive. ZeroMQ calls it only for a socket that asks for it, which none does.
  foreach(symbol GSS_C_NT_HOSTBASED_SERVICE GSS_C_NT_USER_NAME gss_accept_sec_context gss_acquire_cred
      gss_delete_sec_context gss_display_name gss_import_name gss_init_sec_context gss_release_buffer
      gss_release_cred gss_release_name gss_unwrap gss_wrap)
    target_link_options(${target} PRIVATE LINKER:--defsym=${symbol}=rota_has_no_kerberos)
  endforeach()
  target_link_options(${target} PRIVATE LINKER:--wrap=pgm_init,--wrap=pgm_shutdown)
  set_target_properties(${target} PROPERTIES ROTA_IS_STATIC ON)
endfunction()
