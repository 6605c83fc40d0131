// What a statically linked `rota` needs that has no archive: see `cmake/StaticClient.cmake`.
#include <fmt/format-inl.h>

#include <cstdlib>

template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template char fmt::detail::decimal_point_impl<char>(locale_ref);

extern "C" [[noreturn]] void rota_has_no_kerberos() { std::abort(); }
