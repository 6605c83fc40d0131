// These plain values record what really happened in a simulation, and what the instance says has
// happened. The checks compare the two. They include no header of Rota's, so they cannot share its
// mistakes.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/faults/disk_log.hpp"

namespace rota::test::faults {

/// Records a process that really ran.
struct Process {
  std::string task;  ///< It reads `NAME_INDEX`.
  std::uint64_t attempt = 0;
  std::uint64_t worker = 0;
  int rank = 0;
  std::int64_t cpus = 0;
  std::int64_t start = 0;
  std::optional<std::int64_t> end;
  std::optional<int> exit_code;  ///< It is unset if the process was killed.
  std::string output;
};

/// Records what the user has asked for a job, and what the instance has answered.
struct Submitted {
  std::string name;
  std::string instance = "/";
  std::size_t tasks = 1;
  std::size_t nodes = 1;
  std::size_t retries = 0;
  bool requeue = true;
  bool preemptible = false;
  int priority = 0;
  bool was_requeued = false;  ///< The user has run `rota requeue` on it.
  std::string after_ok;
  bool was_cancelled = false;
  std::optional<std::int64_t> cancelled_at;  ///< A `cancel` returned then, and warned of nothing.
  std::optional<std::uint64_t> id;           ///< It is set once the job is acknowledged.
  bool is_refused = false;                   ///< Its prerequisite had been purged.
  bool fails_only_on_bad_worker = false;
  bool fail_fast = false;
  std::size_t max_running = 0;
  std::size_t reruns = 0;  ///< This many requests to retry it have arrived.

  std::optional<std::int64_t> new_limit;   ///< An `update` has asked for this limit.
  std::optional<std::int64_t> updated_at;  ///< That `update` returned at this time.
  bool may_be_purged = false;
  bool is_purged = false;  ///< The reply to a purge has said so.

  std::int64_t last_offered_at = 0;
  /// This holds, by position, when the queue last learned that each task had failed for good.
  std::map<std::size_t, std::int64_t> failed_at;
};

/// Holds what the instance has recorded of a task.
struct Recorded {
  struct Attempt {
    std::uint64_t id = 0;
    std::string outcome;
    int exit_code = 0;
    bool in_child = false;
    std::int64_t start = 0;
    std::int64_t limit = 0;
    std::int64_t run_time = 0;
    std::string interruption;  ///< This says why Rota stopped it, or is empty.
    std::uint64_t preempted_by = 0;
  };
  std::uint64_t job = 0;
  std::string name;
  std::string task;
  std::string state;
  std::string reason;
  std::vector<Attempt> attempts;
  std::string output;  ///< This is the output of its last attempt.
  bool is_output_cut = false;
};

struct Observations {
  std::map<std::uint64_t, std::int64_t> cpus_by_worker;
  std::vector<Process> processes;
  std::map<std::uint64_t, std::int64_t> launched_at;  ///< A scheduler first sent each attempt then.
  std::vector<Submitted> jobs;
  bool workers_may_be_lost = false;
  bool children_may_be_stopped = false;
  bool has_root_crashed = false;  ///< The root crashed while jobs may have been running.
  bool has_inputs = false;        ///< Most jobs stage inputs, through each worker's cache.
  std::deque<DiskLog> disks;      ///< There is one for each worker, if the jobs have inputs.

  std::vector<Recorded> tasks;
  /// This counts the tasks by state, as `status` does, over all the instances.
  std::map<std::string, std::int64_t> totals;

  std::uint64_t bad_worker = 0;  ///< This worker fails every task at once; 0 means none.
  bool is_bad_worker_repaired = false;
  bool is_connected_throughout = false;  ///< No worker or scheduler is ever cut off or killed.
  std::size_t stalls = 0;                ///< The journal has stalled this often.
  std::size_t job_entries = 0;  ///< The queue keeps this many entries in memory at the end.
  std::int64_t cpus_left_allocated = 0;  ///< The root has this much allocated at the end.
  bool was_wall_clock_set = false;
  /// A scheduler has restarted after the wall clock was set.
  bool has_a_steady_clock_moved = false;
};

/// Returns each promise that was broken, after the name of its task or job.
std::vector<std::string> broken_promises(const Observations& observed);

}  // namespace rota::test::faults
