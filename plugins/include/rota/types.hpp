// These are the values that a plugin and Rota pass to each other. Include <rota/plugin.hpp>.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rota::plugin {

using Duration = std::chrono::microseconds;
/// Times come from a steady clock, which agrees with the wall clock when the scheduler starts and
/// never goes back.
using Time = std::chrono::sys_time<Duration>;

/// This is the limit of a job that has none.
inline constexpr Duration no_limit = Duration::max();
/// This is the value of a depth that is set to `all`.
inline constexpr std::int64_t all = std::numeric_limits<std::int64_t>::max();

/// A `Job*` stands for a waiting job, or for the next task of an array. It is valid until its pass
/// ends.
struct Job;
/// A `Worker` is a worker's id, which stays the same from pass to pass.
enum class Worker : std::uint64_t {};
/// A `Task` is the id of one run of a task, which stays the same from pass to pass.
enum class Task : std::uint64_t {};

/// These are the counts of `--resource`, sorted by name. Like every span and view in this
/// interface, they are valid until the pass ends.
using Counts = std::span<const std::pair<std::string, std::int64_t>>;

/// `Pass::describe` gives this for a job. Jobs have one *shape* if their sizes, limits and Place
/// options are equal, so that each fits wherever the others do.
struct JobInfo {
  std::uint64_t id = 0;
  std::int32_t priority = 0;
  Time submitted{};
  Duration limit = no_limit;  ///< A task can hold its resources this long, with its grace.
  std::uint32_t nodes = 1;
  // A task takes these amounts on each of its nodes.
  std::int64_t cpus_milli = 0;
  std::int64_t mem_bytes = 0;
  std::int64_t gpus_milli = 0;
  std::int64_t disk_bytes = 0;
  Counts counts = {};

  Duration grace{};
  std::int64_t tasks = 1;        ///< So many of its tasks wait.
  std::uint64_t shape = 0;       ///< Jobs of one shape have the same number.
  std::uint64_t rules = 0;       ///< This is a hash of its placement options, or 0 if it has none.
  bool has_preferences = false;  ///< It has `--prefer`.
  bool has_tag_rules =
      false;  ///< It has `--with` or `--apart`, so any start can change where it fits.
  bool has_inputs = false;   ///< It has `--stage-in`, so it prefers a worker that has its inputs.
  bool has_company = false;  ///< Some job must be `--with` one of its tags.

  std::string_view name = {};
  std::string_view category = {};  ///< This is its `--category`, or else follows from its name.
  std::string_view group = {};
  std::span<const std::string> tags = {};  ///< Each has the form `K=V`. They are sorted.
  bool preemptible = false;
  /// It is no user's job, but an elastic child's request for room. It has no name or group.
  bool is_lease = false;
  /// Since then it has waited for room, and not for a release or another job. A restart resets it.
  Time ready_since{};
};

/// Describes a task that runs. Its `job.submitted` and `job.tasks` mean nothing.
struct TaskInfo {
  Task id{};
  JobInfo job;
  Time start{};
  std::vector<Worker> workers;  ///< Some of these may have left.
  bool is_stopping = false;     ///< It has been preempted, and has yet to end.
};

enum class Outcome : std::uint8_t {
  completed,
  failed,
  timeout,
  stopped,    ///< It was cancelled, preempted, requeued, or lost with its worker.
  unstarted,  ///< Its start came to nothing.
};

struct TaskEnd {
  TaskInfo task;
  Duration run_time{};
  Outcome outcome = Outcome::completed;
};

/// A *line* has the waiting jobs of one priority to which a policy has given the same key.
using LineKey = std::pair<std::uint64_t, std::uint64_t>;
struct Line {
  LineKey key;
  std::int32_t priority = 0;
  Job* first = nullptr;
  // These three are the first job's.
  std::uint64_t id = 0;
  Time submitted{};
  Time ready_since{};
};

struct Amounts {
  std::int64_t cpus_milli = 0;
  std::int64_t mem_bytes = 0;
  std::int64_t gpus_milli = 0;
  std::int64_t disk_bytes = 0;
  Counts counts = {};
};

struct WorkerInfo {
  Worker id{};
  /// Within one pass, workers with equal capacities and taints have the same number.
  std::uint64_t kind = 0;
  Amounts capacity;
  Amounts free;                                   ///< This is free now, but may be reserved.
  std::span<const std::int64_t> gpus_used_milli;  ///< This has the use of each device.
};

/// A slot is a start time, with a worker for each of a job's nodes.
struct Slot {
  Time start{};
  std::vector<Worker> workers;
};

/// This names further jobs at which `Pass::next_to_fit` stops.
struct Also {
  bool with_slot = false;     ///< It stops at jobs for which `earliest` gives a slot.
  bool without_slot = false;  ///< It stops at jobs for which `earliest` gives none.
};

/// `Pass::candidates` gives this.
struct Candidates {
  std::vector<Job*> jobs;       ///< Each is the first of its shape. They are in no special order.
  std::vector<Worker> workers;  ///< The jobs have room on no other workers than these.
  bool has_more = false;        ///< Further jobs may have room.
};

/// A ranking says how `lowest_scores` compares the waiting jobs.
struct Ranking {
  /// Returns the part of a job's score that its request decides. Rota remembers the answers, so a
  /// policy must always give the same.
  std::function<double(const JobInfo& job)> weight;
  /// This is asked about many jobs at once, which are equal but for their limits, memory, disk and
  /// submission. `least` has the least of each of those, `most` the most memory and disk, and
  /// `weight` their least weight. It must return no more than the lowest score among such jobs, or
  /// nothing to leave them all out. If it is asked about one job, it gets that job's own values.
  std::function<std::optional<double>(const JobInfo& least, const Amounts& most, double weight)>
      score;
};

}  // namespace rota::plugin
