// Slurm's accounting, as `sacct --parsable2` prints it: a header, then a line for each job and
// step.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>

#include "config/spelling.hpp"
#include "config/sweep/csv.hpp"
#include "config/units.hpp"
#include "config/workloads/logged_jobs.hpp"
#include "config/workloads/sacct_records.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

using std::chrono::seconds;
using Names = std::initializer_list<std::string_view>;

constexpr const char* advice =
    "export with `sacct --allocations --parsable2 "
    "--format=JobID,Submit,Start,End,Timelimit,NCPUS,NNodes,AllocTRES`";
/// Past the year 2200, as seconds.
constexpr std::int64_t largest_number = 8'000'000'000;

std::optional<std::int64_t> plain_number(std::string_view text) {
  const auto number = whole_number(text);
  return number && *number >= 0 && *number <= largest_number ? number : std::nullopt;
}

/// `4`, or with a suffix in powers of 1024: `2K`, `1.50G`.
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

/// `[DD-][HH:]MM:SS`.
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
  return total <= largest_number ? std::optional{seconds{total}} : std::nullopt;
}

/// `2024-03-01T08:00:00`, or Unix seconds. The export names no time zone, so none is applied.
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

/// One record, with its cells found by their columns' names.
class Row {
 public:
  Row(const Source& source, const SacctRecords& records)
      : source_(source), columns_(records.columns()), line_(records.header_line()) {}

  [[noreturn]] void fail(std::string_view message) const { source_.fail(line_, message); }
  bool has(Names names) const {
    return std::ranges::any_of(names, [&](auto name) { return column_of(name) < columns_.size(); });
  }
  void require(Names names) const {
    if (!has(names)) fail(fmt::format("there is no column {}: {}", *names.begin(), advice));
  }

  void read(const SacctRecords::Record& record) {
    line_ = record.line;
    cells_ = record.cells;
  }

  /// Empty if there is no such column.
  std::string_view operator[](std::string_view name) const {
    const auto column = column_of(name);
    return column < cells_.size() ? trimmed(cells_[column]) : std::string_view{};
  }

  /// Nothing if the column is missing, or holds one of Slurm's words for no value.
  template <class Parser>
  auto get(std::string_view name, Parser parse, std::string_view form) const
      -> decltype(parse("")) {
    const auto text = (*this)[name];
    const auto value = parse(text);
    if (value || text.empty() || text == "Unknown" || text == "None" || text == "INVALID" ||
        text == "Partition_Limit")
      return value;
    fail(fmt::format("{} {} is not {}", name, in_quotes(text), form));
  }
  std::optional<seconds> time(std::string_view name) const {
    return get(name, time_in, "a time such as 2024-03-01T08:00:00 (is SLURM_TIME_FORMAT set?)");
  }
  std::optional<seconds> length(std::string_view name) const {
    return get(name, length_in, "a length such as 1-02:30:00");
  }

  /// The first positive one among those columns, or else among the trackable resources.
  std::int64_t amount(Names names, std::string_view resource, int default_power = 0) const {
    const auto parse = [&](std::string_view text) { return scaled_number(text, default_power); };
    for (const auto name : names) {
      if (const auto value = get(name, parse, "a number").value_or(0); value > 0) return value;
    }
    for (const auto* column : {"AllocTRES", "ReqTRES"}) {
      std::int64_t of_types = 0;  // Such as gres/gpu:a100, which may stand without their sum.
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

 private:
  std::size_t column_of(std::string_view name) const {
    const auto is_same = [](char wanted, char lower) { return std::tolower(wanted) == lower; };
    return static_cast<std::size_t>(
        std::ranges::find_if(
            columns_,
            [&](const auto& column) { return std::ranges::equal(name, column, is_same); }) -
        columns_.begin());
  }

  const Source& source_;
  std::vector<std::string> columns_;
  std::size_t line_;
  std::vector<std::string_view> cells_;
};

/// Nothing for a job that has not ended.
std::optional<seconds> runtime_of(const Row& row, std::optional<seconds> start) {
  const auto end = row.time("End");
  if ((row.has({"End"}) && !end) || row["State"] == "RUNNING" || row["State"] == "SUSPENDED")
    return std::nullopt;
  if (const auto raw = row.get("ElapsedRaw", plain_number, "a number")) return seconds{*raw};
  if (const auto elapsed = row.length("Elapsed")) return elapsed;
  return start && end ? std::optional{*end - *start} : std::nullopt;
}

Duration limit_of(const Row& row, seconds runtime) {
  if (row["Timelimit"] == "UNLIMITED" || row["TimelimitRaw"] == "UNLIMITED") return endless;
  const auto minutes = row.get("TimelimitRaw", plain_number, "a number of minutes");
  if (minutes > largest_number / 60) return endless;
  const auto limit = minutes ? seconds{*minutes * 60} : row.length("Timelimit").value_or(seconds{});
  return limit > seconds{} ? limit : std::max(runtime, seconds{1});
}

/// Before Slurm 21.08, ReqMem ends in `c` for each CPU or `n` for each node.
std::int64_t memory_of(const Row& row, std::int64_t cpus, std::int64_t nodes) {
  constexpr int mebibytes = 2;
  if (const auto bytes = row.amount({}, "mem", mebibytes); bytes > 0) return bytes;
  auto text = row["ReqMem"];
  const auto times = text.ends_with('c') ? cpus : text.ends_with('n') ? nodes : 1;
  if (text.ends_with('c') || text.ends_with('n')) text.remove_suffix(1);
  return std::min(scaled_number(text, mebibytes).value_or(0), ample_bytes / times) * times;
}

/// The most CPUs that were in use at once, as the jobs really ran.
std::int64_t peak_of(std::vector<std::pair<seconds, std::int64_t>> changes, std::int64_t widest) {
  std::ranges::sort(changes);
  std::int64_t used = 0;
  for (const auto& change : changes) widest = std::max(widest, used += change.second);
  return widest;
}

std::string unreadable_text(const Source& source, const std::vector<std::size_t>& lines) {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> places;
  for (std::size_t nth = 0; nth < std::min(lines.size(), most_named); ++nth)
    places.push_back(fmt::format("{}:{}", source.name(), lines[nth]));
  return fmt::format(
      "{}{}: skipped, because a value is cut short, or a | or a line break in free text leaves "
      "the columns ambiguous: {}",
      join(places, ", "), lines.size() > most_named ? " and more" : "", advice);
}

/// The export as `sacct` prints it, on the same lines, with nothing above its header.
Source as_exported(const Source& source) {
  const auto header = find_sacct_header(source);
  if (!header) return source;
  const auto offset = static_cast<std::size_t>(header->data() - source.bytes().data());
  std::string text(
      static_cast<std::size_t>(std::ranges::count(source.bytes().substr(0, offset), '\n')), '\n');
  const bool has_widths = header->find_first_of("|,;\t") == std::string_view::npos;
  if (has_widths) {
    // Its columns count from the start of the line.
    const auto start = source.bytes().substr(0, offset).find_last_not_of(' ') + 1;
    return {source.name(), text.append(source.bytes().substr(start))};
  }
  const char separator = find_separator(*header, "|,;\t");
  // Slurm itself quotes nothing, so there a quote in a job's name is only a letter.
  if (separator == '|' && !header->starts_with('"'))
    return {source.name(), text.append(source.bytes().substr(offset))};
  const Source rest{source.name(), text + std::string{source.bytes().substr(offset)}};
  text.clear();
  CsvReader reader{rest, separator};
  std::size_t line = 1;
  for (auto cells = reader.next(); !cells.empty(); cells = reader.next()) {
    for (auto& cell : cells)
      std::ranges::replace_if(
          cell, [](char letter) { return letter == '|' || letter == '\n' || letter == '\r'; }, ' ');
    text.append(reader.line() - std::exchange(line, reader.line()), '\n').append(join(cells, "|"));
  }
  return {source.name(), std::move(text)};
}

}  // namespace

std::optional<std::string_view> find_sacct_header(const Source& source) {
  constexpr int most_lines_above = 20;
  Lines lines{source};
  for (int above = 0; above <= most_lines_above; ++above) {
    const auto line = lines.next().value_or("");
    const auto lower = lower_case(line);
    if (lower.find("jobid") == std::string::npos || lower.find("submit") == std::string::npos ||
        line.starts_with('#'))
      continue;
    if (line.find_first_of("|,;\t") != std::string_view::npos ||
        SacctRecords::is_rule(Lines{lines}.next().value_or("")))
      return line;
  }
  return std::nullopt;
}

ReadWorkload read_sacct(const Source& saved, const Hosts& hosts) {
  const auto source = as_exported(saved);
  constexpr std::int64_t most_devices = 1'000'000'000;
  SacctRecords records{source};
  Row row{source, records};
  const Names cpu_columns{"AllocCPUS", "NCPUS", "ReqCPUS"};
  row.require({"JobID", "JobIDRaw"});
  row.require({"Submit"});
  if (!row.has({"Elapsed", "ElapsedRaw"})) {
    row.require({"Start"});
    row.require({"End"});
  }
  if (!row.has({"AllocTRES", "ReqTRES"})) row.require(cpu_columns);

  ReadWorkload result;
  std::vector<LoggedJob> jobs;
  std::vector<std::pair<seconds, std::int64_t>> use;
  std::int64_t widest = 1;
  std::set<std::string_view> seen;
  std::vector<std::size_t> unreadable;
  const auto skip = [&](const char* why) { ++result.skipped[why]; };
  while (const auto record = records.next()) {
    if (record->cells.empty()) {
      skip("that cannot be read");
      unreadable.push_back(record->line);
      continue;
    }
    row.read(*record);
    const auto id = row[row.has({"JobID"}) ? "JobID" : "JobIDRaw"];
    if (id.find('.') != std::string_view::npos) {
      skip("that are steps of jobs");
      continue;
    }
    const auto submit = row.time("Submit");
    const auto start = row.time("Start");
    const auto runtime = runtime_of(row, start);
    const auto cpus = row.amount(cpu_columns, "cpu");
    const auto nodes =
        std::max<std::int64_t>(row.amount({"AllocNodes", "NNodes", "ReqNodes"}, "node"), 1);
    const auto gpus = row.amount({}, "gres/gpu");
    if (std::max({cpus, nodes, gpus}) > most_devices)
      row.fail("this job has over a billion CPUs, GPUs or nodes");
    // Slurm gives a job that was cancelled while it waited a start, equal to its end.
    const bool never_started = (row.has({"Start"}) && !start) || row["State"] == "PENDING" ||
                               row["AllocCPUS"] == "0" || row["NodeList"] == "None assigned" ||
                               (runtime == seconds{} && !row["State"].starts_with("COMPLETED") &&
                                !row["State"].starts_with("FAILED"));
    if (never_started) {
      skip("that never started");
    } else if (cpus == 0) {
      skip("without processors");
    } else if (!runtime) {
      skip("that have not ended");
    } else if (!submit || *runtime < seconds{}) {
      skip("with missing or reversed times");
    } else if (!seen.insert(record->text).second) {
      skip("that repeat an earlier line");
    } else {
      // One worker of so many processors says nothing about the rest.
      const bool all = hosts.cluster.has_value();
      jobs.push_back({std::string{id}, *submit, *runtime, limit_of(row, *runtime), cpus,
                      all ? gpus : 0, all ? memory_of(row, cpus, nodes) : 0,
                      static_cast<std::uint32_t>(nodes)});
      use.emplace_back(start.value_or(*submit), cpus);
      use.emplace_back(start.value_or(*submit) + *runtime, -cpus);
      widest = std::max(widest, cpus);
    }
  }
  if (!unreadable.empty()) result.warnings.insert(unreadable_text(source, unreadable));
  if (records.has_cut_resources()) {
    result.warnings.insert(
        fmt::format("lists of resources that end in + are cut, and are left out: {}", advice));
  }
  const auto origin =
      jobs.empty() ? Duration{} : std::ranges::min_element(jobs, {}, &LoggedJob::submit)->submit;
  for (auto& job : jobs) job.submit -= origin;
  if (const auto over =
          std::ranges::count_if(jobs, [](const auto& job) { return job.runtime > job.limit; })) {
    result.warnings.insert(counted(over, "job") + " ran past the time limit, and will end at it");
  }
  if (const auto cluster = hosts.chosen()) {
    result.workload.workers = *cluster;
  } else {
    const auto peak = peak_of(std::move(use), widest);
    result.workload.workers = machine_of(peak);
    result.warnings.insert(
        fmt::format("replaying on {}, the most that these jobs used at once; --procs or --cluster "
                    "gives the real machine",
                    counted(peak, "CPU")));
  }
  add_logged_jobs(std::move(jobs), result);
  return result;
}

}  // namespace rota::config
