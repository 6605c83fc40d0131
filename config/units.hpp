// Reads quantities as users write them. Each `parse_` function throws an `InputError` for bad text,
// and its argument `what` names the option or the parameter in that message.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/model/job.hpp"

namespace rota::config {

/// Reads `250ms`, `90s`, `1h30m`, `2d`, `HH:MM:SS` or `D-HH:MM:SS`.
Duration parse_duration(std::string_view what, std::string_view text);
/// Reads a duration. It returns `endless` for `0` and for `none`.
Duration parse_limit(std::string_view what, std::string_view text);
/// Reads `512M`, `1.5 GB` or `4gib` as bytes. The units are powers of 1024.
std::int64_t parse_size(std::string_view what, std::string_view text);
/// Reads `2` or `0.5` as thousandths.
std::int64_t parse_milli(std::string_view what, std::string_view text);
/// Returns nothing unless all of the text is one integer.
std::optional<std::int64_t> whole_number(std::string_view text);
/// Returns nothing unless all of the text is one finite number, such as `-0.5` or `1e-3`.
std::optional<double> decimal_number(std::string_view text);
std::int64_t parse_integer(std::string_view what, std::string_view text, std::int64_t least,
                           std::int64_t most);
std::int32_t parse_priority(std::string_view what, std::string_view text);
/// Splits `K=V` at its first `=`.
std::pair<std::string, std::string> parse_pair(std::string_view what, std::string_view text);
/// Reads `NAME=N`, and sets that named count in `into`.
void parse_named_count(std::string_view what, std::string_view text, Resources& into);
/// Reads `12` or `12_7`.
JobRef parse_job_ref(std::string_view text);

struct ArraySpec {
  Indices indices;
  std::uint32_t max_running = 0;
};
/// Reads the value of `--array`, such as `1-100:2%8` or `1,3,10-12`.
ArraySpec parse_array(std::string_view what, std::string_view text);

}  // namespace rota::config
