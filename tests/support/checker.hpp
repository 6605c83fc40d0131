// Judges schedules from plain numbers. It includes nothing of Rota's, so it can share no mistake
// with the plugins. Each check returns what is wrong, or nothing.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace rota::test::checker {

/// By name. `gpus` counts thousandths of devices.
using Amounts = std::map<std::string, std::int64_t>;
inline constexpr std::int64_t not_yet = INT64_MAX;

struct Task {
  std::int64_t submit = 0;
  std::int64_t priority = 0;
  Amounts each;
  std::size_t nodes = 1;
  std::int64_t runtime = 0;
  std::int64_t limit = not_yet;

  std::int64_t start = not_yet;
  std::int64_t end = not_yet;
  std::map<std::size_t, std::vector<std::size_t>>
      gpus_by_worker;                  ///< An entry for each of its workers.
  std::vector<std::int64_t> promises;  ///< Its reserved start, pass by pass.
};

struct Run {
  std::vector<Amounts> workers;
  std::vector<Task> tasks;  ///< Of those with equal priority and submission, the first goes first.
};

std::string overcommitment(const Run& run);
/// Exactly the tasks that idle workers could hold run, not before their time, and for their time.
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
