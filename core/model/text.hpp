// These functions write quantities and users' text as people read them.
#pragma once

#include <string>
#include <string_view>

#include "core/model/resources.hpp"

namespace rota::inline model {

/// Returns a text such as `2` or `0.5`.
std::string milli_text(std::int64_t amount_milli);
/// Returns a text such as `512M` or `1.5G`.
std::string size_text(std::int64_t bytes);
/// Returns a text such as `250ms` or `1h30m`.
std::string duration_text(Duration length);
/// Returns a text such as `2 CPUs` or `4G of memory`. `name` is one that `Resources::amount_of`
/// takes.
std::string amount_text(std::string_view name, std::int64_t amount);
/// Returns a text such as `2 CPUs, 4G of memory, 1 licence`.
std::string resources_text(const Resources& resources);
/// Returns the same as `resources_text`, with `on each of 2 workers` if the request is for several.
std::string request_text(const Request& request);
/// Changes only ASCII letters.
std::string lower_case(std::string_view text);
/// Returns a text such as `1 task` or `2 tasks`.
std::string counted(std::int64_t count, std::string_view noun);
/// Spells out control characters and bytes that are not UTF-8, so that the text is safe on a
/// terminal.
std::string printable(std::string_view text);
/// Returns the printable text in quotes, and cuts it if it is long.
std::string in_quotes(std::string_view text);

/// Returns two hexadecimal digits for each byte.
std::string hex_text(std::string_view bytes);
/// Returns the 64-bit FNV-1a hash, which is the same in every build and release.
std::uint64_t stable_hash(std::string_view text);

}  // namespace rota::inline model
