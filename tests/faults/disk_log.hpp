// This log records in plain values what happened on one worker's disk. Its check replays the log
// against the rules in docs/reference/staging.md, and includes no header of Rota's.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace rota::test::faults {

struct DiskEvent {
  enum class Kind : std::uint8_t {
    reserved,     ///< The sandbox has got room for `bytes`, and will copy `files` from the cache.
    bypassed,     ///< The sandbox has got room for `bytes`, and does not use the cache.
    handed_back,  ///< The sandbox has got no room, and its attempt has gone back to the scheduler.
    stored,       ///< `file` has begun to take `bytes` in the cache.
    copied,       ///< The sandbox has all its inputs, and its task starts.
    vacated,      ///< The sandbox's task has ended, and has left `bytes`.
    removed,      ///< The sandbox is gone.
    evicted,      ///< `file` has been deleted to make room.
    discarded,    ///< `file` has been deleted because of a fault.
    /// The budget has had its chance to evict. The scheduler is told that the cache takes `bytes`,
    /// and has `files`.
    settled,
  };

  Kind kind = Kind::settled;
  std::uint64_t sandbox = 0;
  std::string file;
  std::set<std::string> files;
  std::int64_t bytes = 0;
  // These three describe the task of a sandbox that has got room.
  std::int64_t granted_bytes = 0;
  std::int64_t known_bytes = 0;
  bool has_other_ranks = false;
};

struct DiskLog {
  std::int64_t declared_bytes = 0;  ///< This is the worker's `--disk`.
  std::int64_t real_bytes = 0;
  std::vector<DiskEvent> events;
};

/// Returns each rule that was broken.
std::set<std::string> broken_disk_rules(const DiskLog& log);

}  // namespace rota::test::faults
