#include "config/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>

#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

// These limits are far beyond real use, and small enough that no sum of values overflows.
constexpr double longest_us = 100 * 365 * 86400e6;
constexpr double largest_bytes = 0x1p60;
constexpr double most_devices = 1e6;
constexpr std::int64_t largest_count = 1'000'000'000'000'000;
constexpr std::int64_t largest_index = std::numeric_limits<std::int32_t>::max();

[[noreturn]] void refuse(std::string_view what, std::string_view text, std::string_view why) {
  constexpr std::size_t longest = 60;
  const bool is_plain =
      !text.empty() && text.size() < longest && text.find(' ') == std::string_view::npos;
  throw InputError(
      fmt::format("{} {} {}", what, is_plain ? printable(text) : in_quotes(text), why));
}

/// Takes a decimal number without sign or exponent off the front of the text.
std::optional<double> take_number(std::string_view& text) {
  const auto length = std::min(text.find_first_not_of("0123456789."), text.size());
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + length, value);
  if (error != std::errc{} || end != text.data() + length) return std::nullopt;
  text = trimmed(text.substr(length));
  return value;
}

/// Reads `HH:MM:SS` or `D-HH:MM:SS`, and returns microseconds.
std::optional<double> clock_time(std::string_view what, std::string_view text) {
  const auto dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  auto fields = split(text.substr(dash + 1), ':');
  fields.insert(fields.begin(), has_days ? text.substr(0, dash) : "0");
  std::vector<double> numbers;
  for (const auto field : fields) {
    const auto number = whole_number(field);
    if (!number || *number < 0) return std::nullopt;
    numbers.push_back(static_cast<double>(*number));
  }
  if (numbers.size() == 3 && !has_days) {
    refuse(what, text,
           numbers[2] == 0
               ? fmt::format("is ambiguous: write {0}h or {0}m", numbers[1])
               : fmt::format("is ambiguous: write {0}h{1}m or {0}m{1}s", numbers[1], numbers[2]));
  }
  if (numbers.size() != 4 || numbers[2] >= 60 || numbers[3] >= 60) return std::nullopt;
  return (((numbers[0] * 24 + numbers[1]) * 60 + numbers[2]) * 60 + numbers[3]) * 1e6;
}

/// Reads a length such as `1h30m`, whose units must descend, and returns microseconds.
std::optional<double> time_with_units(std::string_view what, std::string_view text) {
  static const std::map<std::string, double, std::less<>> units{
      {"us", 1},     {"ms", 1e3},   {"s", 1e6},     {"sec", 1e6},  {"m", 60e6},
      {"min", 60e6}, {"h", 3600e6}, {"hr", 3600e6}, {"d", 86400e6}};
  double total = 0;
  double last_unit = longest_us;
  for (auto rest = text; !rest.empty();) {
    const auto number = take_number(rest);
    if (!number) return std::nullopt;
    if (rest.empty() && last_unit == longest_us) {
      if (*number == 0) return 0;
      refuse(what, text, fmt::format("is ambiguous: write {0}s or {0}m", text));
    }
    const auto name = rest.substr(0, rest.find_first_of("0123456789. "));
    const auto unit = units.find(lower_case(name));
    if (unit == units.end() || unit->second >= last_unit) return std::nullopt;
    last_unit = unit->second;
    total += *number * unit->second;
    rest = trimmed(rest.substr(name.size()));
  }
  return text.empty() ? std::nullopt : std::optional{total};
}

/// Reads one part of a list of indices, such as `0-99:3`. Messages quote `whole_text`.
Indices::Run parse_run(std::string_view what, std::string_view whole_text, std::string_view text) {
  const auto step_parts = split(text, ':');
  const auto ends = split(step_parts[0], '-');
  const auto first = whole_number(trimmed(ends.front())).value_or(-1);
  const auto last = whole_number(trimmed(ends.back())).value_or(-1);
  const auto step = step_parts.size() > 1 ? whole_number(trimmed(step_parts[1])).value_or(0) : 1;
  if (step_parts.size() > ends.size() || ends.size() > 2 || first < 0 || last < 0 || step < 1) {
    refuse(what, whole_text, "is not a list of indices: write 1-100, 0-99:3, 1,5,7 or 1-100%8");
  }
  if (last < first) refuse(what, whole_text, fmt::format("counts down: write {}-{}", last, first));
  if (std::max(last, step) > largest_index)
    refuse(what, whole_text, fmt::format("goes past {}", largest_index));
  return {.first = static_cast<std::uint32_t>(first),
          .step = static_cast<std::uint32_t>(step),
          .count = static_cast<std::uint32_t>((last - first) / step + 1)};
}

}  // namespace

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

Duration parse_duration(std::string_view what, std::string_view text) {
  text = trimmed(text);
  const auto length = text.find(':') != std::string_view::npos ? clock_time(what, text)
                                                               : time_with_units(what, text);
  if (!length) refuse(what, text, "is not a duration: write 90s, 5m, 1h30m, 2d or HH:MM:SS");
  if (*length > longest_us) refuse(what, text, "is over 100 years");
  // Such a length would round to 0, which often means no limit.
  if (*length > 0 && *length < 0.5) refuse(what, text, "is too short: the least is 1us");
  return Duration{std::llround(*length)};
}

Duration parse_limit(std::string_view what, std::string_view text) {
  if (lower_case(text) == "none") return endless;
  const auto limit = parse_duration(what, text);
  return limit == Duration{} ? endless : limit;
}

std::int64_t parse_size(std::string_view what, std::string_view text) {
  text = trimmed(text);
  auto rest = text;
  const auto number = take_number(rest);
  if (number && rest.empty()) {
    if (*number == 0) return 0;
    refuse(what, text, fmt::format("is ambiguous: write {0}M or {0}G", text));
  }
  const auto unit = lower_case(rest);
  const auto power =
      unit.empty() ? std::string_view::npos : std::string_view{"bkmgtp"}.find(unit[0]);
  const auto suffix = unit.empty() ? "" : unit.substr(1);
  if (!number || power == std::string_view::npos ||
      !(suffix.empty() || (power > 0 && (suffix == "b" || suffix == "ib" || suffix == "i")))) {
    refuse(what, text, "is not a size: write 512M, 4G or 1.5G");
  }
  const auto bytes = std::ldexp(*number, 10 * static_cast<int>(power));
  if (bytes > largest_bytes) refuse(what, text, "is over 1024P");
  if (bytes > 0 && bytes < 0.5) refuse(what, text, "is too small: the least is 1B");
  return std::llround(bytes);
}

std::int64_t parse_milli(std::string_view what, std::string_view text) {
  auto rest = trimmed(text);
  const auto number = take_number(rest);
  if (!number || !rest.empty()) refuse(what, text, "is not an amount: write 2 or 0.5");
  if (*number > most_devices) refuse(what, text, "is over a million");
  const auto milli = std::llround(*number * whole);
  if (milli == 0 && *number > 0) refuse(what, text, "is too small: the least is 0.001");
  return milli;
}

std::optional<double> decimal_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number))
    return std::nullopt;
  return number;
}

std::int64_t parse_integer(std::string_view what, std::string_view text, std::int64_t least,
                           std::int64_t most) {
  auto digits = trimmed(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const auto number = whole_number(digits);
  if (!number || *number < least || *number > most) {
    refuse(what, text,
           most >= largest_count ? fmt::format("is not a whole number from {} up", least)
                                 : fmt::format("is not a whole number from {} to {}", least, most));
  }
  return *number;
}

std::int32_t parse_priority(std::string_view what, std::string_view text) {
  return static_cast<std::int32_t>(parse_integer(what, text, -largest_index, largest_index));
}

std::pair<std::string, std::string> parse_pair(std::string_view what, std::string_view text) {
  const auto equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) refuse(what, text, "is not NAME=VALUE");
  return {std::string{text.substr(0, equals)}, std::string{text.substr(equals + 1)}};
}

void parse_named_count(std::string_view what, std::string_view text, Resources& into) {
  const auto [name, count] = parse_pair(what, text);
  for (const std::string_view own : {"cpus", "gpus", "mem", "disk"}) {
    if (name == own)
      refuse(what, text, fmt::format("has an option of its own: write --{} {}", own, count));
  }
  into.set_count(
      name, parse_integer(fmt::format("{} {}:", what, printable(name)), count, 0, largest_count));
  std::erase_if(into.named, [](const auto& entry) { return entry.second == 0; });
}

JobRef parse_job_ref(std::string_view text) {
  const auto parts = split(trimmed(text), '_');
  const auto job = whole_number(parts[0]).value_or(-1);
  const auto index = parts.size() > 1 ? whole_number(parts[1]).value_or(-1) : 0;
  if (parts.size() > 2 || job < 0 || index < 0 || index > largest_index) {
    throw InputError(in_quotes(text) +
                     " is not a job id: write 12, or 12_7 for one task of an array");
  }
  return {
      .job = JobId{static_cast<std::uint64_t>(job)},
      .index = parts.size() > 1 ? std::optional{static_cast<std::uint32_t>(index)} : std::nullopt};
}

ArraySpec parse_array(std::string_view what, std::string_view text) {
  ArraySpec spec;
  const auto percent = text.find('%');
  if (percent != std::string_view::npos) {
    spec.max_running = static_cast<std::uint32_t>(parse_integer(
        fmt::format("{}: the limit", what), text.substr(percent + 1), 1, max_tasks_per_job));
  }
  std::vector<Indices::Run> runs;
  for (const auto part : split(text.substr(0, percent), ','))
    runs.push_back(parse_run(what, text, part));
  std::ranges::sort(runs, {}, &Indices::Run::first);
  for (const auto& run : runs) {
    if (spec.indices.is_array() && run.first <= spec.indices.runs.back().last()) {
      refuse(what, text, fmt::format("has ranges that overlap at {}", run.first));
    }
    spec.indices.append(run.first, run.step, run.count);
    if (spec.indices.tasks() > max_tasks_per_job) {
      refuse(what, text, fmt::format("has over {} tasks", max_tasks_per_job));
    }
  }
  return spec;
}

}  // namespace rota::config
