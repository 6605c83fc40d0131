// What really happened, and what the instance says that happened, in plain values. The checks
// compare the two, and include nothing of Rota's.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rota::test::faults {

struct Process {
  std::string task;  ///< `NAME_INDEX`.
  std::uint64_t attempt = 0;
  std::uint64_t worker = 0;
  int rank = 0;
  std::int64_t cpus = 0;
  std::int64_t start = 0;
  std::optional<std::int64_t> end;
  std::optional<int> exit_code;  ///< Unset if it was killed.
  std::string output;
};

struct Submitted {
  std::string name;
  std::size_t tasks = 1;
  std::size_t nodes = 1;
  std::size_t retries = 0;
  bool requeue = true;
  std::string after_ok;
  bool was_cancelled = false;
  std::optional<std::uint64_t> id;  ///< Once it is acknowledged.
  bool is_refused = false;          ///< Its prerequisite had been purged.
  bool is_sound = false;            ///< Its tasks fail only on a bad worker.
  bool fail_fast = false;
  std::size_t max_running = 0;
  std::size_t reruns = 0;  ///< How many requests to retry it have arrived.

  std::optional<std::int64_t> new_limit;   ///< From an `update`.
  std::optional<std::int64_t> updated_at;  ///< When that returned.
  bool may_be_purged = false;
  bool is_purged = false;  ///< A purge has said so.

  std::int64_t last_offered_at = 0;
  /// When the queue last learned that each of these tasks had failed for good, by position.
  std::map<std::size_t, std::int64_t> failed_at;
};

struct Recorded {
  struct Attempt {
    std::uint64_t id = 0;
    std::string outcome;
    int exit_code = 0;
    bool in_child = false;
    std::int64_t start = 0;
    std::int64_t limit = 0;
  };
  std::uint64_t job = 0;
  std::string name;
  std::string task;
  std::string state;
  std::string reason;
  std::vector<Attempt> attempts;
  std::string output;  ///< Of its last attempt.
  bool is_output_cut = false;
};

struct Ledger {
  std::map<std::uint64_t, std::int64_t> cpus_by_worker;
  std::vector<Process> processes;
  std::vector<Submitted> jobs;
  bool workers_may_be_lost = false;
  bool children_may_be_stopped = false;

  std::vector<Recorded> tasks;
  std::map<std::string, std::int64_t> totals;  ///< By state, as `status` has them.

  std::uint64_t bad_worker = 0;          ///< It fails every task at once. 0 for none.
  bool is_connected_throughout = false;  ///< No worker or scheduler is ever cut off or killed.
  std::size_t stalls = 0;                ///< Of the journal.
  std::size_t job_entries = 0;           ///< What the queue keeps in memory at the end.
};

/// Each promise that was broken, with its task.
std::vector<std::string> broken_promises(const Ledger& ledger);

}  // namespace rota::test::faults
