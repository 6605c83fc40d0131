// Quantities and users' text, as people read them.
#pragma once

#include <string>
#include <string_view>

#include "core/model/resources.hpp"

namespace rota::inline model {

/// `2` or `0.5`.
std::string milli_text(std::int64_t amount_milli);
/// `512M` or `1.5G`.
std::string size_text(std::int64_t bytes);
/// `250ms` or `1h30m`.
std::string duration_text(Duration length);
/// `2 CPUs` or `4G of memory`, for a name of `Resources::amount_of`.
std::string amount_text(std::string_view name, std::int64_t amount);
/// `2 CPUs, 4G of memory, 1 licence`.
std::string resources_text(const Resources& resources);
/// The same, with `on each of 2 workers` if it has several.
std::string request_text(const Request& request);
/// Only ASCII letters change.
std::string lower_case(std::string_view text);
/// `1 task` or `2 tasks`.
std::string counted(std::int64_t count, std::string_view noun);
/// The text with control characters and bytes that are not UTF-8 spelled out: safe on a terminal.
std::string printable(std::string_view text);
/// The printable text in quotes, cut if long.
std::string in_quotes(std::string_view text);

}  // namespace rota::inline model
