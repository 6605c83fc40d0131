// Supplies what a statically linked `rota` needs and no archive has. `cmake/StaticClient.cmake`
// says why it is linked so.
#include <fmt/format-inl.h>

#include <cstdlib>

// The shared fmt would have these. It would also load the shared C++ library.
template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template char fmt::detail::decimal_point_impl<char>(locale_ref);

// ZeroMQ starts PGM, which searches the system's protocol database, though no socket here can use
// it.
extern "C" bool __wrap_pgm_init(void* /*error*/) { return true; }
extern "C" bool __wrap_pgm_shutdown() { return true; }

// Every symbol of Kerberos that ZeroMQ refers to leads here.
extern "C" [[noreturn]] void rota_has_no_kerberos() { std::abort(); }
