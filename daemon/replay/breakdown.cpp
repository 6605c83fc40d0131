#include "daemon/replay/breakdown.hpp"

#include <fmt/core.h>

#include <bit>

#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "daemon/replay/comparison.hpp"

namespace rota::daemon {
namespace {

/// Parts are sorted by this. Its text is the part's name.
using PartKey = std::pair<std::uint64_t, std::string>;

/// A job's size is its GPUs if it has any, and else its CPUs, up to the next power of two.
PartKey size_of(const Request& request) {
  const bool has_gpus = request.each.gpus_milli > 0;
  const auto milli = (has_gpus ? request.each.gpus_milli : request.each.cpus_milli) * request.nodes;
  const auto most = std::bit_ceil(static_cast<std::uint64_t>((milli + whole - 1) / whole));
  const auto range = most > 2 ? fmt::format("{}-{}", most / 2 + 1, most) : std::to_string(most);
  return {std::bit_width(most) + (has_gpus ? 64U : 0U),
          fmt::format("{} {}{}", range, has_gpus ? "GPU" : "CPU", most > 1 ? "s" : "")};
}

/// The users of a log are numbers, which sort as such if the shorter comes first.
PartKey group_of(const std::string& group) {
  const bool is_number = group.find_first_not_of("0123456789") == std::string::npos;
  return {is_number ? group.size() : UINT64_MAX, group};
}

}  // namespace

void Breakdown::check(const std::string& by) {
  if (by != "group" && by != "size")
    throw InputError(config::unknown_name("--by value", by, {"group", "size"}));
}

Breakdown::Breakdown(const sim::Workload& workload, std::string by)
    : workload_(workload), by_(std::move(by)) {
  std::map<PartKey, std::vector<std::size_t>> jobs_by_part;
  for (std::size_t nth = 0; nth < workload.jobs.size(); ++nth) {
    const auto& options = *workload.jobs[nth].options;
    jobs_by_part[by_ == "size" ? size_of(options.request) : group_of(options.group)].push_back(nth);
  }
  part_of_job_.resize(workload.jobs.size());
  for (const auto& [key, jobs] : jobs_by_part) {
    for (const auto job : jobs) part_of_job_[job] = names_.size();
    names_.push_back(key.second.empty() ? "-" : key.second);
  }
}

std::vector<sim::Summary> Breakdown::summarise(const sim::Schedule& schedule) const {
  return sim::summarise_parts(workload_, schedule, names_.size(),
                              [&](std::size_t job) { return part_of_job_[job]; });
}

std::vector<cli::ReplayRow> Breakdown::rows_of(const cli::ReplayRow& all,
                                               const sim::Schedule& schedule) const {
  std::vector<cli::ReplayRow> rows;
  for (const auto& summary : summarise(schedule)) {
    auto& row = rows.emplace_back(all);
    row.summary = summary;
    row.part = names_[rows.size() - 1];
  }
  return rows;
}

std::vector<std::vector<std::string>> Breakdown::table(
    const std::vector<std::vector<cli::ReplayRow>>& rows) const {
  using sim::Summary;
  std::vector<std::vector<std::string>> lines{{by_ == "size" ? "SIZE" : "GROUP", "PRESET", "JOBS",
                                               "MEAN WAIT", "LONGEST WAIT", "SLOWDOWN",
                                               "CPU HOURS"}};
  for (std::size_t part = 0; part < names_.size(); ++part) {
    std::vector<cli::ReplayRow> rivals;
    std::array<std::vector<std::string>, 3> columns;
    for (const auto& of_variant : rows) {
      const auto& row = rivals.emplace_back(of_variant[part]);
      columns[0].push_back(length_cell(row, &Summary::mean_wait_s));
      columns[1].push_back(length_cell(row, &Summary::max_wait_s));
      columns[2].push_back(slowdown_cell(row));
    }
    mark_best(rivals, &Summary::mean_wait_s, columns[0]);
    mark_best(rivals, &Summary::max_wait_s, columns[1]);
    mark_best(rivals, &Summary::mean_bounded_slowdown, columns[2]);
    for (std::size_t nth = 0; nth < rivals.size(); ++nth) {
      const auto& summary = rivals[nth].summary;
      lines.push_back({names_[part], preset_cell(rivals[nth]), std::to_string(summary.jobs),
                       columns[0][nth], columns[1][nth], columns[2][nth],
                       fmt::format("{:.1f}", summary.cpu_s / 3600)});
    }
  }
  return lines;
}

}  // namespace rota::daemon
