#include "tests/faults/ledger.hpp"

#include <algorithm>
#include <set>

namespace rota::test::faults {
namespace {

class Checker {
 public:
  explicit Checker(const Ledger& ledger) : ledger_(ledger) {
    for (const auto& process : ledger.processes) processes_[process.task].push_back(&process);
  }

  std::vector<std::string> run() {
    for (const auto& process : ledger_.processes) check_process(process);
    for (const auto& job : ledger_.jobs) check_job(job);
    std::map<std::string, std::int64_t> totals;
    for (const auto& task : ledger_.tasks) ++totals[task.state];
    for (const auto& [state, count] : ledger_.totals)
      expect(totals[state] == count, state, "the total is not the sum of the tasks");
    return std::move(broken_);
  }

 private:
  void expect(bool holds, const std::string& subject, const char* otherwise) {
    if (!holds) broken_.push_back(subject + ": " + otherwise);
  }

  void check_process(const Process& process) {
    expect(process.end.has_value(), process.task, "a process outlived its job");
    std::int64_t cpus = 0;
    for (const auto& other : ledger_.processes) {
      if (other.worker == process.worker && other.start <= process.start &&
          other.end.value_or(INT64_MAX) > process.start)
        cpus += other.cpus;
      expect(&other == &process || other.attempt != process.attempt || other.rank != process.rank,
             process.task, "an attempt was launched twice");
    }
    expect(cpus <= ledger_.cpus_by_worker.at(process.worker), process.task,
           "its worker was overcommitted");
  }

  void check_job(const Submitted& job) {
    std::size_t found = 0;
    for (const auto& task : ledger_.tasks) {
      if (task.name != job.name) continue;
      ++found;
      expect(task.job == job.id, task.task, "it does not have the id that was acknowledged");
      check_attempts(job, task);
      check_end(job, task);
    }
    expect(found == job.tasks, job.name, "an acknowledged job is lost, or exists twice");
  }

  void check_attempts(const Submitted& job, const Recorded& task) {
    const auto& processes = processes_[task.task];
    std::set<std::uint64_t> launched;
    for (const auto* process : processes) launched.insert(process->attempt);
    const auto count = [&](auto test) {
      return static_cast<std::size_t>(std::ranges::count_if(task.attempts, test));
    };
    const auto losses = count([](const auto& one) { return one.outcome == "lost"; });
    expect(job.requeue || launched.size() <= 1 + job.retries, task.task,
           "it started twice under --no-requeue");
    expect(losses <= 4, task.task, "it ran again after four losses");
    expect(count([](const auto& one) { return one.outcome == "exited" && one.exit_code == 0; }) ==
               (task.state == "completed" ? 1 : 0),
           task.task, "it has not exactly the successes that its state says");
    expect(count([](const auto& one) { return one.outcome == "exited"; }) <= 1 + job.retries,
           task.task, "it has more results than it may");
    // A launch on several workers that reaches only some of them is begun again.
    if (!ledger_.workers_may_be_lost && job.nodes == 1) {
      expect(losses == 0, task.task, "it was taken as lost, though no worker was");
      expect(launched.size() == task.attempts.size(), task.task,
             "it did not run exactly once for each attempt");
    }
    for (const auto& attempt : task.attempts) {
      if (attempt.outcome != "exited") continue;
      const auto truly =
          static_cast<std::size_t>(std::ranges::count_if(processes, [&](const Process* process) {
            return process->attempt == attempt.id && process->exit_code == attempt.exit_code;
          }));
      expect(truly >= (attempt.exit_code == 0 ? job.nodes : 1), task.task,
             "its exit code is not its process's");
    }
  }

  void check_end(const Submitted& job, const Recorded& task) {
    const bool is_explained =
        task.state == "completed" || task.reason == "exit-code" ||
        (task.reason == "user" && job.was_cancelled) ||
        (task.reason == "interrupted" && !job.requeue && ledger_.children_may_be_stopped) ||
        (task.reason == "dependency" && !job.after_ok.empty()) ||
        (task.reason == "worker-lost" && (ledger_.workers_may_be_lost || job.nodes > 1));
    expect(is_explained, task.task + " (" + task.state + ", " + task.reason + ")",
           "it ended for no good reason, or has not ended");
    for (const auto* process : processes_[task.task]) {
      const bool is_last = !task.attempts.empty() && task.attempts.back().id == process->attempt &&
                           task.attempts.back().outcome == "exited";
      expect(!is_last || job.nodes > 1 || task.output == process->output, task.task,
             "its output is not what it printed");
      for (const auto& other : ledger_.tasks) {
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

  const Ledger& ledger_;
  std::map<std::string, std::vector<const Process*>> processes_;
  std::vector<std::string> broken_;
};

}  // namespace

std::vector<std::string> broken_promises(const Ledger& ledger) { return Checker{ledger}.run(); }

}  // namespace rota::test::faults
