// Judges schedules from plain numbers. It includes nothing of Rota's, so it can share no mistake
// with the plugins. Each check returns what is wrong, or nothing.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace rota::test::checker {

/// By name. `gpus` counts thousandths of devices.
using Amounts = std::map<std::string, std::int64_t>;
inline constexpr std::int64_t not_yet = INT64_MAX;

using Labels = std::map<std::string, std::string>;

struct Place {
  struct Among {
    std::string label;
    std::set<std::string> values;
    bool negated = false;
  };
  std::vector<Among> require;
  std::set<std::string> tolerate;
  std::set<std::string> tags;
  std::map<std::string, std::string> with;  ///< The label for each tag, like `apart`.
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

  std::int64_t start = not_yet;
  std::int64_t end = not_yet;
  std::map<std::size_t, std::vector<std::size_t>>
      gpus_by_worker;                  ///< An entry for each of its workers.
  std::vector<std::int64_t> promises;  ///< Its reserved start, pass by pass.
};

struct Run {
  std::vector<Worker> workers;
  std::vector<Task> tasks;  ///< Of those with equal priority and submission, the first goes first.
};

std::string overcommitment(const Run& run);
std::string broken_constraint(const Run& run);
/// One of those tasks, each of one node and without ties, had room as it arrived and did not start.
std::string idle_room(const Run& run, const std::vector<std::size_t>& tasks);
/// Exactly the tasks that idle workers could hold run, not before their time, and for their time.
/// One that must be with others may never run.
std::string lost_work(const Run& run);
std::string broken_order(const Run& run);
std::string broken_promise(const Run& run);
/// A task started on a worker that a waiting task ahead of it could have used.
std::string stolen_worker(const Run& run);

/// The backfill rule, word for word and with no short cuts, on one worker that has only `cpus`.
/// The tasks must be in order of submission, and have limits.
std::vector<std::int64_t> starts_by_the_rule(const Run& run, std::int64_t queue_depth,
                                             std::int64_t reservation_depth);

}  // namespace rota::test::checker
