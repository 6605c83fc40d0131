#pragma once

#include <array>
#include <map>
#include <optional>
#include <unordered_map>

#include "core/messages/requests.hpp"
#include "core/messages/working.hpp"
#include "core/resource/waiting_index.hpp"

namespace rota::resource {

/// A job that the queue has offered: how to run it, and which of its tasks may start.
class ReadyJob {
 public:
  /// Adds the offered tasks, and takes the job's new program if the offer has one.
  void add(Offer::Job& offered, Serial serial);
  void withdraw(const TaskSet& tasks) { tasks_ -= tasks; }
  void withdraw_all() { tasks_ = {}; }
  /// Removes a task that has been placed.
  void take(Position position) {
    tasks_.erase(position);
    attempt_numbers_.erase(position);
  }
  /// Undoes `take`, for an attempt that never started.
  void put_back(Position position, std::uint32_t attempt_number);

  const TaskSet& tasks() const { return tasks_; }
  const JobOptions& options() const { return *program_.options; }
  /// Calls `visit` with each request that the ready tasks have, and with how many have it. The
  /// job's own comes first, even if none has it.
  template <class Visitor>
  void for_each_size(Visitor visit) const {
    if (!options().amendments) {
      visit(options().request, tasks_.size());
      return;
    }
    for (const auto& [request, tasks] : tasks_by_size()) visit(request, tasks.size());
  }
  const SharedFacts& facts() const { return facts_; }
  /// Returns the serial of the offer that last changed the job's program or options.
  Serial last_change() const { return last_change_; }
  /// Returns which of its attempts the task's next one is, from 1.
  std::uint32_t attempt_number_of(Position position) const {
    const auto found = attempt_numbers_.find(position);
    return found == attempt_numbers_.end() ? 1 : found->second;
  }
  /// Returns what a worker needs to run one task. Of a sweep's table, that is only the task's row.
  Program program_of(Position position) const;
  /// Returns a name that is equal for jobs that run the same program.
  std::string program_name() const;

  void on_completed(WorkerId worker, TimePoint now) {
    if (completions_[0].worker != worker) completions_[1] = completions_[0];
    completions_[0] = {.worker = worker, .time = now};
  }
  /// Only the last two workers on which a task has completed are remembered.
  bool has_completed_on(WorkerId worker, TimePoint since) const;

 private:
  struct Completion {
    WorkerId worker{};
    TimePoint time{};
  };

  std::vector<TasksOfOneSize> tasks_by_size() const;

  Program program_;
  SharedFacts facts_;
  Serial last_change_ = 0;
  TaskSet tasks_;
  std::map<Position, std::uint32_t> attempt_numbers_;  ///< First attempts are left out.
  std::array<Completion, 2> completions_{};            ///< The latest is first.
};

/// The resource actor's own record of which tasks may start, against which it checks the policy's
/// proposals.
/// Invariant: a task is here from its offer until it is placed or withdrawn, and its job has a
/// program.
class ReadyTasks {
 public:
  /// Adds one job of an offer. Returns null, and adds nothing, for an unknown job that comes
  /// without its program.
  ReadyJob* add(Offer::Job& offered, Serial serial);
  void withdraw(const Withdraw& withdraw);
  /// Forgets a job that has finished.
  void retire(JobId job);

  /// Returns null for a job that was never offered, or has been retired.
  ReadyJob* find(JobId job) {
    const auto found = jobs_.find(job);
    return found == jobs_.end() ? nullptr : &found->second;
  }
  const ReadyJob* find(JobId job) const {
    const auto found = jobs_.find(job);
    return found == jobs_.end() ? nullptr : &found->second;
  }
  /// Returns `ReadyJob::program_name`, or an empty name for an unknown job.
  std::string program_name_of(JobId job) const;

  /// Returns the serial of the queue's latest offer or withdrawal.
  Serial latest_serial() const { return latest_serial_; }
  void set_latest_serial(Serial serial) { latest_serial_ = serial; }

  /// Counts the ready tasks by their request. So that the answer is quick, it looks at no more jobs
  /// than any pool of workers could run.
  Demand demand() const;
  /// Returns the first few requests for which the instance's own tasks wait. Only an instance that
  /// has ever called this keeps an index for it.
  std::vector<WaitingTasks> first_waiting(std::size_t most_groups);
  /// Does the same, and then adds the later tasks, in groups that ignore their time limits. Many
  /// jobs that differ only in those would otherwise hide the smaller ones behind them.
  std::vector<WaitingTasks> first_waiting_of_each_size(std::size_t most_groups);
  /// Notes that the job has got a task back.
  void note_waiting(JobId id);

  void check_invariants() const;

 private:
  std::unordered_map<JobId, ReadyJob> jobs_;
  Serial latest_serial_ = 0;
  std::optional<WaitingIndex> index_;
  std::optional<WaitingIndex> index_without_limits_;  ///< It is made when it is first needed.
};

}  // namespace rota::resource
