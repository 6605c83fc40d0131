// `rota top` has two threads. One draws the screen and says what it wishes to show, and the other
// asks the instance and answers with a picture. So no key ever waits for the instance.
#pragma once

#include <algorithm>
#include <set>

#include "client/destination.hpp"
#include "core/messages/explaining.hpp"
#include "core/messages/watching.hpp"

namespace rota::top {

struct Wish {
  client::Destination destination;
  std::uint32_t first_worker = 0;
  std::uint32_t most_workers = 0;
  std::uint32_t first_entry = 0;  ///< The screen shows `most_entries` from this one on.
  std::uint32_t most_entries = 0;
  std::uint32_t log_lines = 0;
  std::set<JobId> opened;  ///< These sweeps list all their running tasks, and their failures.
  std::optional<JobRef> chosen;

  bool operator==(const Wish& other) const {
    const auto parts = [](const Wish& wish) {
      return std::tie(wish.destination.at, wish.first_worker, wish.most_workers, wish.first_entry,
                      wish.most_entries, wish.log_lines, wish.opened, wish.chosen);
    };
    return parts(*this) == parts(other);
  }
};

/// Is one line of the list: a job, a whole sweep, or a task below its sweep.
struct Entry {
  TaskRow task;
  std::optional<TaskUse> use;
  std::optional<Explanation> why;
  std::optional<WallTime> expected_end;
};

struct LogTail {
  JobRef entry;  ///< The log is shown while this is chosen. A sweep shows one of its tasks'.
  JobRef task;
  std::vector<std::string> lines;
};

struct Picture {
  std::string at;  ///< It shows the instance with this `Destination::at`.
  Status status;
  Load load;
  std::vector<Entry> entries;
  std::optional<LogTail> log;

  /// Returns null if no entry has that id.
  const Entry* find(const std::optional<JobRef>& id) const {
    const auto found = std::ranges::find(
        entries, id, [](const Entry& entry) { return std::optional{entry.task.id}; });
    return found != entries.end() ? &*found : nullptr;
  }
};

}  // namespace rota::top
