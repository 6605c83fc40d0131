#pragma once

#include <unordered_map>

#include "core/messages/requests.hpp"
#include "core/messages/working.hpp"

namespace rota::resource {

/// The resource actor's own record of which tasks may start, and how to run them.
class ReadyTasks {
 public:
  struct Job {
    Program program;
    Serial changed = 0;  ///< When its options last changed.
    TaskSet tasks;
    std::map<Position, std::uint32_t> numbers;  ///< 1 where absent.
    /// The last two workers on which a task has completed, and when.
    std::array<std::pair<WorkerId, TimePoint>, 2> completions{};

    std::uint32_t number_of(Position position) const {
      const auto found = numbers.find(position);
      return found == numbers.end() ? 1 : found->second;
    }
    /// What a worker needs to run one task.
    Program program_of(Position position) const {
      auto result = program;
      if (result.table) result.table = share(result.table->row(position));
      return result;
    }
    void on_completed(WorkerId worker, TimePoint now) {
      if (completions[0].first != worker) completions[1] = completions[0];
      completions[0] = {worker, now};
    }
    bool has_completed_on(WorkerId worker, TimePoint since) const {
      return std::ranges::any_of(
          completions, [&](const auto& one) { return one.first == worker && one.second >= since; });
    }
    void take(Position position) {
      tasks.erase(position);
      numbers.erase(position);
    }
    void put_back(Position position, std::uint32_t number) {
      tasks.insert(position);
      if (number > 1) numbers[position] = number;
    }
  };

  /// Null for an offer of a job that came without its program.
  Job* add(Offer::Job& offered, Serial serial) {
    if (offered.program) {
      auto& job = jobs_[offered.id];
      job.program = std::move(*offered.program);
      job.changed = serial;
    }
    auto* job = find(offered.id);
    if (job == nullptr) return nullptr;
    job->tasks += offered.tasks;
    for (const auto& [position, number] : offered.numbers) job->numbers[position] = number;
    return job;
  }
  Job* find(JobId job) {
    const auto found = jobs_.find(job);
    return found == jobs_.end() ? nullptr : &found->second;
  }
  void retire(JobId job) { jobs_.erase(job); }

  /// From no more jobs than any pool of workers could need, so that the answer is quick.
  Demand demand() const {
    constexpr std::size_t most_jobs = 100'000;
    std::map<Request, std::int64_t> groups;
    std::size_t seen = 0;
    for (const auto& [id, job] : jobs_) {
      if (job.tasks.empty()) continue;
      if (++seen > most_jobs) break;
      const auto& options = *job.program.options;
      groups[options.request] += options.max_running > 0
                                     ? std::min<std::int64_t>(job.tasks.size(), options.max_running)
                                     : job.tasks.size();
    }
    return {{groups.begin(), groups.end()}};
  }

 private:
  std::unordered_map<JobId, Job> jobs_;
};

}  // namespace rota::resource
