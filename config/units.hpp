// Quantities as users write them. `what` names the option or parameter in an `InputError`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <string_view>
#include <utility>

#include "core/model/job.hpp"

namespace rota::config {

/// `250ms`, `90s`, `1h30m`, `2d`, `HH:MM:SS` or `D-HH:MM:SS`.
Duration parse_duration(std::string_view what, std::string_view text);
/// A duration; `0` and `none` mean no limit.
Duration parse_limit(std::string_view what, std::string_view text);
/// `512M`, `1.5 GB` or `4gib`, in powers of 1024.
std::int64_t parse_size(std::string_view what, std::string_view text);
/// `2` or `0.5`, as thousandths.
std::int64_t parse_milli(std::string_view what, std::string_view text);
/// Unset unless all of the text is one integer.
std::optional<std::int64_t> whole_number(std::string_view text);
std::int64_t parse_integer(std::string_view what, std::string_view text, std::int64_t least,
                           std::int64_t most);
std::int32_t parse_priority(std::string_view what, std::string_view text);
/// `K=V`.
std::pair<std::string, std::string> parse_pair(std::string_view what, std::string_view text);
/// `NAME=N`, into the named counts.
void parse_named_count(std::string_view what, std::string_view text, Resources& into);
/// `12` or `12_7`.
JobRef parse_job_ref(std::string_view text);

struct ArraySpec {
  Indices indices;
  std::uint32_t max_running = 0;
};
/// `1-100:2%8` or `1,3,10-12`.
ArraySpec parse_array(std::string_view what, std::string_view text);

}  // namespace rota::config
