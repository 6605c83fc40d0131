#include "config/workloads/sacct_row.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>

#include "config/strings.hpp"
#include "config/units.hpp"
#include "config/workloads/cluster.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

using std::chrono::seconds;

std::optional<std::int64_t> plain_number(std::string_view text) {
  const auto number = whole_number(text);
  return number && *number >= 0 && *number <= largest_sacct_number ? number : std::nullopt;
}

/// Reads `[DD-][HH:]MM:SS`.
std::optional<seconds> length_in(std::string_view text) {
  const auto dash = text.find('-');
  const auto days = dash == std::string_view::npos ? 0 : plain_number(text.substr(0, dash));
  const auto parts = split(text.substr(dash + 1, text.find('.') - dash - 1), ':');
  if (!days || parts.size() < 2 || parts.size() > 3) return std::nullopt;
  std::int64_t total = 0;
  for (const auto part : parts) {
    const auto number = plain_number(part);
    if (!number) return std::nullopt;
    total = total * 60 + *number;
  }
  total += *days * 24 * 3600;
  return total <= largest_sacct_number ? std::optional{seconds{total}} : std::nullopt;
}

/// Reads `2024-03-01T08:00:00` or Unix seconds. The export names no time zone, so none is applied.
std::optional<seconds> time_in(std::string_view text) {
  if (const auto number = plain_number(text)) return seconds{*number};
  const std::string copy{text};
  for (const char* form : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"}) {
    std::tm parts{};
    const char* end = strptime(copy.c_str(), form, &parts);
    if (end != nullptr && *end == '\0') return seconds{timegm(&parts)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> scaled_number(std::string_view text, int default_power) {
  const auto suffix =
      text.empty() ? std::string_view::npos : std::string_view{"KMGTP"}.find(text.back());
  if (suffix != std::string_view::npos) text.remove_suffix(1);
  double number = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  number = std::ldexp(
      number,
      10 * (suffix == std::string_view::npos ? default_power : static_cast<int>(suffix) + 1));
  if (read.ptr != text.data() + text.size() || read.ec != std::errc{} ||
      !(number >= 0 && number < 1e18))
    return std::nullopt;
  return std::llround(number);
}

bool SacctRow::has(Names names) const {
  return std::ranges::any_of(names, [&](auto name) { return column_of(name) < columns_.size(); });
}

void SacctRow::require(Names names) const {
  if (!has(names)) fail(fmt::format("there is no column {}: {}", *names.begin(), sacct_advice));
}

std::string_view SacctRow::operator[](std::string_view name) const {
  const auto column = column_of(name);
  return column < cells_.size() ? trimmed(cells_[column]) : std::string_view{};
}

template <class Parser>
auto SacctRow::get(std::string_view name, Parser parse, std::string_view form) const
    -> decltype(parse("")) {
  const auto text = (*this)[name];
  const auto value = parse(text);
  if (value || text.empty() || text == "Unknown" || text == "None" || text == "INVALID" ||
      text == "Partition_Limit")
    return value;
  fail(fmt::format("{} {} is not {}", name, in_quotes(text), form));
}

std::optional<std::int64_t> SacctRow::number(std::string_view name, std::string_view form) const {
  return get(name, plain_number, form);
}

std::optional<seconds> SacctRow::time(std::string_view name) const {
  return get(name, time_in, "a time such as 2024-03-01T08:00:00 (is SLURM_TIME_FORMAT set?)");
}

std::optional<seconds> SacctRow::length(std::string_view name) const {
  return get(name, length_in, "a length such as 1-02:30:00");
}

std::int64_t SacctRow::amount(Names names, std::string_view resource, int default_power) const {
  const auto parse = [&](std::string_view text) { return scaled_number(text, default_power); };
  for (const auto name : names) {
    if (const auto value = get(name, parse, "a number").value_or(0); value > 0) return value;
  }
  for (const auto* column : {"AllocTRES", "ReqTRES"}) {
    // Amounts by type, such as gres/gpu:a100, may be listed without their sum.
    std::int64_t of_types = 0;
    for (const auto entry : split((*this)[column], ',')) {
      const auto sign = entry.find('=');
      if (sign == std::string_view::npos ||
          entry.substr(0, std::min(sign, entry.find(':'))) != resource)
        continue;
      const auto value = parse(entry.substr(sign + 1));
      if (!value) fail(fmt::format("{} in {} is not an amount", in_quotes(entry), column));
      if (sign == resource.size()) return *value;
      of_types = std::min(of_types + *value, ample_bytes);
    }
    if (of_types > 0) return of_types;
  }
  return 0;
}

std::size_t SacctRow::column_of(std::string_view name) const {
  const auto is_same = [](char wanted, char lower) { return std::tolower(wanted) == lower; };
  const auto found = std::ranges::find_if(
      columns_, [&](const auto& column) { return std::ranges::equal(name, column, is_same); });
  return static_cast<std::size_t>(found - columns_.begin());
}

}  // namespace rota::config
