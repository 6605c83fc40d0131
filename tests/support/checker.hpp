// Judges schedules from plain numbers. It includes nothing of Rota's, so it can share no mistake
// with the plugins. Each check returns what is wrong, or an empty text.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace rota::test::checker {

/// This has an amount for each resource's name. `gpus` counts thousandths of devices.
using Amounts = std::map<std::string, std::int64_t>;
inline constexpr std::int64_t not_yet = INT64_MAX;

using Labels = std::map<std::string, std::string>;

/// These are a task's placement options.
struct Place {
  struct Among {
    std::string label;
    std::set<std::string> values;
    bool negated = false;
  };
  std::vector<Among> require;
  std::set<std::string> tolerate;
  std::set<std::string> tags;
  std::map<std::string, std::string> with;  ///< This and `apart` have the label for each tag.
  std::map<std::string, std::string> apart;
};

struct Worker {
  Amounts capacity;
  Labels labels;
  std::set<std::string> taints;
};

struct Task {
  std::int64_t submit = 0;
  std::int64_t priority = 0;
  Amounts each;
  std::size_t nodes = 1;
  std::int64_t runtime = 0;
  std::int64_t limit = not_yet;
  Place place;
  bool preemptible = false;

  // The rest says what happened to the task.
  std::int64_t start = not_yet;
  std::int64_t end = not_yet;
  std::map<std::size_t, std::vector<std::size_t>>
      gpus_by_worker;                  ///< Each of its workers has an entry.
  std::vector<std::int64_t> promises;  ///< This has its reserved start after each pass.
};

struct Run {
  std::vector<Worker> workers;
  std::vector<Task> tasks;  ///< Of those with equal priority and submission, the first goes first.
  std::vector<Task> preempted;  ///< These runs were cut short, and their tasks ran again.
};

/// Finds a worker or a GPU that holds more than it has.
std::string overcommitment(const Run& run);
/// Finds a task that runs where its placement options or a taint forbid it.
std::string broken_constraint(const Run& run);
/// Finds one among those tasks that had room as it arrived, and did not start. Each of them must
/// have one node, and neither `--with` nor `--apart`.
std::string idle_room(const Run& run, const std::vector<std::size_t>& tasks);
/// Checks that exactly the tasks which idle workers could hold have run, not before their
/// submission, and for their run time. A task that must be with others is allowed never to run.
std::string lost_work(const Run& run);
/// Finds a task that started while one ahead of it waited.
std::string broken_order(const Run& run);
/// Finds a task whose reservation moved later, or that started after it.
std::string broken_promise(const Run& run);
/// Finds a task that started on a worker which a waiting task ahead of it could have used.
std::string stolen_worker(const Run& run);
/// Finds a run that was preempted though it was not preemptible, or though no task of a higher
/// priority started in its place. It also finds what the preempted runs overcommit.
std::string wrong_preemption(const Run& run);

}  // namespace rota::test::checker
