// Reads the Standard Workload Format, which has a header of `; Key: value` comments and then a line
// of numbers for each job.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <sstream>
#include <unordered_map>

#include "config/strings.hpp"
#include "config/workloads/logged_jobs.hpp"
#include "core/model/assert.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

/// Numbers the fields that a replay uses, from 0. The format has 18, but a line may end after
/// `limit`.
enum Field : std::size_t {
  number = 0,
  submit = 1,
  runtime = 3,
  allocated = 4,
  requested = 7,
  limit = 8,
  status = 10,
  user = 11,
  group = 12,
  fields
};

/// As seconds, this is three centuries. It is also more than any machine has processors.
constexpr std::int64_t largest_value = 10'000'000'000;

/// Reads a number, and drops its decimals.
std::optional<std::int64_t> number_in(std::string_view word) {
  const char* end = word.data() + word.size();
  double real = 0;
  const auto read = std::from_chars(word.data(), end, real);
  if (read.ptr != end || read.ec != std::errc{} || !std::isfinite(real)) return std::nullopt;
  return static_cast<std::int64_t>(std::clamp(real, -1e18, 1e18));
}

using SwfLine = std::array<std::int64_t, fields>;

SwfLine fields_of(std::string_view line, const Lines& lines) {
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t'; };
  SwfLine values{};
  const auto* next = line.begin();
  for (std::size_t nth = 0; nth < fields; ++nth) {
    while (next != line.end() && is_space(*next)) ++next;
    const auto* first = next;
    const auto integer = std::from_chars(first, line.end(), values[nth]);
    next = integer.ptr;
    if (integer.ec == std::errc{} && (next == line.end() || is_space(*next))) continue;
    next = std::find_if(first, line.end(), is_space);
    if (first == next && nth > limit) break;
    if (first == next) {
      lines.fail(fmt::format("{}, but a job in an SWF log has 18 (is the file cut short?)",
                             counted(static_cast<std::int64_t>(nth), "field")));
    }
    const auto value = number_in({first, next});
    if (!value && nth <= limit)
      lines.fail(fmt::format("field {} is {}, not a number", nth + 1, in_quotes({first, next})));
    values[nth] = value.value_or(-1);
  }
  for (const auto field : {submit, runtime, allocated, requested, limit}) {
    if (values[field] > largest_value) lines.fail(fmt::format("field {} is too large", field + 1));
  }
  return values;
}

std::ptrdiff_t words_in(std::string_view line) {
  std::istringstream text{std::string{line}};
  return std::distance(std::istream_iterator<std::string>{text}, {});
}

/// Says whether the line is one run of a preempted job. Each run has the status 2, except for the
/// last, which has 3 or 4.
bool is_a_part(const SwfLine& line) { return line[status] >= 2 && line[status] <= 4; }

/// Leaves one line for each preempted job. That is its summary line, or else its first part with
/// the run time of all parts. Returns how many lines it has removed.
std::size_t merge_parts(std::vector<SwfLine>& lines) {
  std::unordered_map<std::int64_t, SwfLine*> kept;  // The key is the job's number.
  for (auto& line : lines) {
    if (is_a_part(line)) kept.try_emplace(line[number], &line);
  }
  if (kept.empty()) return 0;
  for (auto& line : lines) {
    const auto found = kept.find(line[number]);
    if (found != kept.end() && !is_a_part(line)) found->second = &line;
  }
  std::vector<SwfLine> merged;
  for (const auto& line : lines) {
    auto* whole_job = is_a_part(line) ? existing(kept, line[number]) : nullptr;
    if (whole_job == nullptr || whole_job == &line || !is_a_part(*whole_job) || line[runtime] <= 0)
      continue;
    (*whole_job)[runtime] =
        std::min(std::max<std::int64_t>((*whole_job)[runtime], 0) + line[runtime], largest_value);
  }
  std::ranges::copy_if(lines, std::back_inserter(merged), [&](const SwfLine& line) {
    return !is_a_part(line) || existing(kept, line[number]) == &line;
  });
  merged.swap(lines);
  return merged.size() - lines.size();
}

/// Sets `value` if it is still unset, and this header line gives the key a positive number.
void read_header(std::string_view comment, std::string_view key,
                 std::optional<std::int64_t>& value) {
  const auto colon = comment.find(':');
  if (value || colon == std::string_view::npos ||
      lower_case(trimmed(comment.substr(0, colon))) != key)
    return;
  const auto text = trimmed(comment.substr(colon + 1));
  const auto count = number_in(text.substr(0, text.find_first_of(" \t"))).value_or(0);
  if (count > 0 && count <= largest_value) value = count;
}

}  // namespace

ReadWorkload read_swf(const Source& source, const Hosts& hosts) {
  using std::chrono::seconds;
  ReadWorkload result;
  std::optional<std::int64_t> max_procs;
  std::optional<std::int64_t> max_nodes;
  std::vector<SwfLine> values;
  values.reserve(static_cast<std::size_t>(std::ranges::count(source.bytes(), '\n')));
  std::string_view line_before;
  Lines lines{source};
  while (const auto line = lines.next()) {
    if (line->starts_with(';') || line->starts_with('#')) {
      read_header(line->substr(1), "maxprocs", max_procs);
      read_header(line->substr(1), "maxnodes", max_nodes);
      continue;
    }
    values.push_back(fields_of(*line, lines));
    constexpr std::ptrdiff_t standard_fields = 18;
    if (line->end() == source.bytes().end() &&
        words_in(*line) < std::min(words_in(line_before), standard_fields)) {
      lines.fail("the last line has fewer fields than the one before (is the file cut short?)");
    }
    line_before = *line;
  }
  if (const auto parts = merge_parts(values); parts > 0)
    result.skipped["that are parts of preempted jobs"] = static_cast<std::int64_t>(parts);
  std::vector<LoggedJob> jobs;
  jobs.reserve(values.size());
  for (const auto& value : values) {
    const auto cpus = value[requested] > 0 ? value[requested] : value[allocated];
    if (value[submit] < 0) {
      ++result.skipped["without a submission time"];
    } else if (value[runtime] <= 0) {
      ++result.skipped["without a run time"];
    } else if (cpus <= 0) {
      ++result.skipped["without processors"];
    } else {
      jobs.push_back({.name = std::to_string(value[number]),
                      .submit = seconds{value[submit]},
                      .runtime = seconds{value[runtime]},
                      .limit = seconds{value[limit] > 0 ? value[limit] : value[runtime]},
                      .cpus = cpus,
                      .user = value[user] >= 0 ? std::to_string(value[user]) : ""});
      // A group is a number, and the name of a child must begin with a letter.
      if (hosts.tree != nullptr && value[group] > 0)
        jobs.back().child = fmt::format("group-{}", value[group]);
    }
  }
  const auto cluster = hosts.chosen();
  if (!cluster && !max_procs && !max_nodes) {
    throw InputError(source.name() + " has no MaxProcs or MaxNodes in its header: add --procs N");
  }
  result.workload.workers =
      cluster ? *cluster : machine_of(max_procs.value_or(max_nodes.value_or(0)));
  add_logged_jobs(std::move(jobs), hosts.tree, result);
  return result;
}

}  // namespace rota::config
