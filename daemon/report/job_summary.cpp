#include "daemon/report/job_summary.hpp"

#include <algorithm>

#include "cli/output/terminal.hpp"
#include "core/model/text.hpp"

namespace rota::daemon {

void JobSummary::add(const TaskRow& task) {
  if (jobs_.empty() || jobs_.back().id != task.id.job)
    jobs_.push_back({.id = task.id.job, .name = task.name, .group = task.options->group});
  if (jobs_.size() > most_jobs) {
    jobs_.pop_front();
    ++left_out_;
  }
  auto& job = jobs_.back();
  ++job.tasks[task.state];
  for (const auto& attempt : task.attempts) {
    const auto end = std::max(attempt.start, attempt.result ? attempt.result->end : now_);
    job.start = std::min(job.start.value_or(attempt.start), attempt.start);
    job.end = std::max(job.end, end);
    const auto node_seconds = in_seconds(end - attempt.start) * attempt.request.nodes / whole;
    job.cpu_seconds += node_seconds * static_cast<double>(attempt.request.each.cpus_milli);
    job.gpu_seconds += node_seconds * static_cast<double>(attempt.request.each.gpus_milli);
    if (attempt.result)
      job.peak_mem_bytes = std::max(job.peak_mem_bytes, attempt.result->peak_mem_bytes);
  }
}

std::vector<std::vector<std::string>> JobSummary::table() const {
  const auto length_text = [](double seconds) {
    return seconds > 0 ? cli::elapsed_text_of_seconds(seconds) : "-";
  };
  std::vector<std::vector<std::string>> rows{{"Job", "Name", "Group", "State", "Tasks", "Started",
                                              "Ran", "CPUs held", "GPUs held", "Peak memory"}};
  for (auto job = jobs_.rbegin(); job != jobs_.rend(); ++job) {
    rows.push_back({std::to_string(raw(job->id)), job->name, job->group,
                    std::string{name_of(overall_state(job->tasks))}, cli::counts_text(job->tasks),
                    job->start ? cli::local_time(*job->start, "%F %T") : "-",
                    job->start ? cli::elapsed_text(job->end - *job->start) : "-",
                    length_text(job->cpu_seconds), length_text(job->gpu_seconds),
                    job->peak_mem_bytes > 0 ? model::size_text(job->peak_mem_bytes) : "-"});
  }
  return rows;
}

}  // namespace rota::daemon
