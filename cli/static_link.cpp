// What a statically linked `rota` needs that has no archive: see `cmake/StaticClient.cmake`.
#include <fmt/format-inl.h>

#include <cstdlib>

template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template char fmt::detail::decimal_point_impl<char>(locale_ref);

// ZeroMQ starts PGM, which searches the system's protocol database, though no socket here can use
// it.
extern "C" bool __wrap_pgm_init(void* /*error*/) { return true; }
extern "C" bool __wrap_pgm_shutdown() { return true; }

extern "C" [[noreturn]] void rota_has_no_kerberos() { std::abort(); }
