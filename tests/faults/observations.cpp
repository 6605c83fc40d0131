#include "tests/faults/observations.hpp"

#include <algorithm>
#include <set>

namespace rota::test::faults {
namespace {

/// No attempt runs for so many microseconds, and the large steps of the wall clock are longer.
constexpr std::int64_t longest_run_time = 600'000'000;

class Checker {
 public:
  explicit Checker(const Observations& observed) : observed_(observed) {
    for (const auto& process : observed.processes) processes_[process.task].push_back(&process);
  }

  std::vector<std::string> run() {
    for (const auto& process : observed_.processes) check_process(process);
    for (const auto& job : observed_.jobs) check_job(job);
    std::map<std::string, std::int64_t> totals;
    for (const auto& task : observed_.tasks) ++totals[task.state];
    for (const auto& [state, count] : observed_.totals)
      expect(totals[state] == count, state, "the total is not the sum of the tasks");
    expect(observed_.job_entries == 0, "the queue", "it keeps memory for jobs that have ended");
    expect(observed_.cpus_left_allocated == 0, "the root", "room has not come back");
    for (const auto& disk : observed_.disks) {
      for (const auto& rule : broken_disk_rules(disk))
        broken_.push_back("a worker's disk: " + rule);
    }
    return std::move(broken_);
  }

 private:
  void expect(bool holds, const std::string& subject, const char* otherwise) {
    if (!holds) broken_.push_back(subject + ": " + otherwise);
  }

  void check_process(const Process& process) {
    expect(process.end.has_value(), process.task, "a process outlived its job");
    std::int64_t cpus = 0;
    for (const auto& other : observed_.processes) {
      if (other.worker == process.worker && other.start <= process.start &&
          other.end.value_or(INT64_MAX) > process.start)
        cpus += other.cpus;
      expect(&other == &process || other.attempt != process.attempt || other.rank != process.rank,
             process.task, "an attempt was launched twice");
    }
    expect(cpus <= observed_.cpus_by_worker.at(process.worker), process.task,
           "its worker was overcommitted");
  }

  void check_job(const Submitted& job) {
    std::size_t found = 0;
    for (const auto& task : observed_.tasks) {
      if (task.name != job.name) continue;
      ++found;
      expect(task.job == job.id, task.task, "it does not have the id that was acknowledged");
      check_attempts(job, task);
      check_end(job, task);
    }
    expect(found == job.tasks || (found == 0 && (job.may_be_purged || job.is_refused)), job.name,
           "an acknowledged job is lost, or exists twice");
    expect(found == 0 || !(job.is_purged || job.is_refused), job.name,
           "it exists, though it was purged or refused");
    expect(!job.id || ids_.emplace(job.instance, *job.id).second, job.name,
           "its id was given out twice");
    for (const auto& [position, time] : job.failed_at) {
      expect(!job.fail_fast || job.reruns > 0 || job.last_offered_at <= time ||
                 was_failure_lost(job, position),
             job.name, "it went on after a failure under --fail-fast");
    }
    check_processes_of(job);
  }

  /// A crash can drop a failure that is not durable yet. If its worker is lost too, or the launch
  /// had reached only some of its workers, the task then runs again.
  bool was_failure_lost(const Submitted& job, std::size_t position) const {
    const auto name = job.name + "_" + std::to_string(position + 1);
    const bool may_have_crashed = observed_.has_root_crashed || observed_.children_may_be_stopped;
    return may_have_crashed && (observed_.workers_may_be_lost || job.nodes > 1) &&
           std::ranges::none_of(observed_.tasks, [&](const Recorded& task) {
             return task.task == name && (task.state == "failed" || task.state == "timeout");
           });
  }

  void check_processes_of(const Submitted& job) {
    std::vector<const Process*> own;
    for (const auto& process : observed_.processes) {
      if (process.task.starts_with(job.name + "_")) own.push_back(&process);
    }
    for (const auto* process : own) {
      expect(!job.cancelled_at || job.reruns > 0 ||
                 observed_.launched_at.at(process->attempt) <= *job.cancelled_at,
             process->task, "it was launched after its cancel had returned");
    }
    // A lost worker's tasks may run in two places, so the limit is checked only if none is lost.
    const bool has_limit = job.max_running > 0 && !observed_.workers_may_be_lost;
    for (const auto* process : own) {
      if (!has_limit) break;
      std::set<std::string> running;
      for (const auto* other : own) {
        if (other->start <= process->start && other->end > process->start)
          running.insert(other->task);
      }
      expect(running.size() <= job.max_running, job.name, "it ran more tasks at once than its -j");
    }
    // This allows for three failures, three tasks that start meanwhile, and four minutes of trials.
    constexpr std::size_t most_on_a_bad_worker = 3 + 3 + 6;
    // Until one of its tasks has run elsewhere, the job may be one that fails everywhere.
    const auto first_elsewhere = std::ranges::find_if(
        own, [&](const Process* one) { return one->worker != observed_.bad_worker; });
    const auto on_bad =
        std::ranges::count(first_elsewhere, own.end(), observed_.bad_worker, &Process::worker);
    expect(!can_avoid_bad_worker(job) ||
               static_cast<std::size_t>(on_bad) <= most_on_a_bad_worker * (1 + job.reruns),
           job.name, "the bad worker has eaten its tasks");
  }

  /// Returns whether a good worker could always have taken the job's tasks from the bad one.
  bool can_avoid_bad_worker(const Submitted& job) const {
    return observed_.is_connected_throughout && job.fails_only_on_bad_worker && job.nodes == 1;
  }

  void check_attempts(const Submitted& job, const Recorded& task) {
    const auto& processes = processes_[task.task];
    std::set<std::uint64_t> launched;
    for (const auto* process : processes) launched.insert(process->attempt);
    const auto count = [&](auto test) {
      return static_cast<std::size_t>(std::ranges::count_if(task.attempts, test));
    };
    const auto runs = (1 + job.retries) * (1 + job.reruns);
    const auto losses = count([](const auto& one) { return one.outcome == "lost"; });
    expect(job.requeue || launched.size() <= runs, task.task,
           "it started twice under --no-requeue");
    expect(losses <= 4 * (1 + job.reruns), task.task, "it ran again after four losses");
    expect(count([](const auto& one) { return one.outcome == "exited" && one.exit_code == 0; }) ==
               (task.state == "completed" ? 1 : 0),
           task.task, "it has not exactly the successes that its state says");
    expect(count([](const auto& one) { return one.outcome == "exited"; }) <= runs, task.task,
           "it has more results than it may");
    // A launch on several workers that reaches only some of them is begun again.
    if (!observed_.workers_may_be_lost && job.nodes == 1) {
      expect(losses == 0, task.task, "it was taken as lost, though no worker was");
      expect(launched.size() == task.attempts.size(), task.task,
             "it did not run exactly once for each attempt");
    }
    for (const auto& attempt : task.attempts) {
      // Only the worker can correct a start that an earlier scheduler's clock gave.
      const bool may_be_inexact = observed_.has_a_steady_clock_moved &&
                                  (attempt.outcome == "lost" || attempt.outcome == "unstarted");
      expect(attempt.run_time >= 0 && (attempt.run_time < longest_run_time || may_be_inexact),
             task.task, "its recorded run time includes a step of the wall clock");
      expect(!job.updated_at || attempt.start <= job.updated_at || attempt.in_child ||
                 observed_.was_wall_clock_set || attempt.limit == job.new_limit,
             task.task, "it started with its old limit after an update");
      check_interruption(job, task, attempt);
      if (attempt.outcome != "exited") continue;
      const auto matching_processes =
          static_cast<std::size_t>(std::ranges::count_if(processes, [&](const Process* process) {
            return process->attempt == attempt.id && process->exit_code == attempt.exit_code;
          }));
      expect(matching_processes >= (attempt.exit_code == 0 ? job.nodes : 1), task.task,
             "its exit code is not its process's");
    }
  }

  void check_interruption(const Submitted& job, const Recorded& task,
                          const Recorded::Attempt& attempt) {
    if (attempt.interruption.empty()) return;
    // A child may have `--reclaim-after`, which stops any task that can run again.
    const bool is_allowed = attempt.interruption == "requeued"    ? job.was_requeued
                            : attempt.interruption == "reclaimed" ? job.requeue
                                                                  : job.preemptible;
    expect(is_allowed, task.task, "it was interrupted, though nobody had allowed that");
    for (const auto& other : observed_.jobs) {
      if (attempt.in_child || other.instance != job.instance || other.id != attempt.preempted_by)
        continue;
      // An update changes the priority too.
      expect(other.priority > job.priority || other.new_limit || job.new_limit, task.task,
             "it was preempted by a job without a higher priority");
    }
  }

  void check_end(const Submitted& job, const Recorded& task) {
    // A crash can drop the cause for which a task was stopped, if that was not yet durable.
    const bool may_have_had_cause =
        job.was_cancelled || (job.fail_fast && job.tasks > 1) || job.nodes > 1;
    const bool may_be_interrupted =
        observed_.children_may_be_stopped || (observed_.has_root_crashed && may_have_had_cause);
    const bool is_explained =
        task.state == "completed" ||
        (task.reason == "exit-code" &&
         !(can_avoid_bad_worker(job) && job.retries > 0 && !job.was_cancelled && !job.fail_fast)) ||
        (task.reason == "time-limit" && job.new_limit) ||
        (task.reason == "fail-fast" && job.fail_fast && !job.failed_at.empty()) ||
        (task.reason == "user" && job.was_cancelled) ||
        (task.reason == "interrupted" && !job.requeue && may_be_interrupted) ||
        (task.reason == "dependency" && !job.after_ok.empty()) ||
        (task.reason == "worker-lost" && (observed_.workers_may_be_lost || job.nodes > 1));
    expect(is_explained, task.task + " (" + task.state + ", " + task.reason + ")",
           "it ended for no good reason, or has not ended");
    for (const auto* process : processes_[task.task]) {
      const bool is_last = !task.attempts.empty() && task.attempts.back().id == process->attempt &&
                           task.attempts.back().outcome == "exited";
      // On a stalled disk the output of a cancelled task may be cut, and the reader is told so.
      const bool was_cut = job.was_cancelled && observed_.stalls > 0 && task.is_output_cut;
      expect(!is_last || job.nodes > 1 || task.output == process->output || was_cut, task.task,
             "its output is not what it printed");
      for (const auto& other : observed_.tasks) {
        if (other.name != job.after_ok) continue;
        const bool was_done =
            other.state == "completed" &&
            std::ranges::any_of(processes_[other.task], [&](const Process* earlier) {
              return earlier->attempt == other.attempts.back().id && earlier->end <= process->start;
            });
        expect(was_done, task.task, "it started before its prerequisite had completed");
      }
    }
  }

  const Observations& observed_;
  std::map<std::string, std::vector<const Process*>> processes_;
  std::set<std::pair<std::string, std::uint64_t>> ids_;
  std::vector<std::string> broken_;
};

}  // namespace

std::vector<std::string> broken_promises(const Observations& observed) {
  return Checker{observed}.run();
}

}  // namespace rota::test::faults
