#pragma once

#include <map>
#include <vector>

#include "core/messages/leasing.hpp"
#include "core/resource/workers.hpp"

namespace rota::resource {

/// Remembers the fixed children that have found no room for a worker that they lack. Each counts as
/// a waiting task of this instance's own, so borrowers give the room back, and an elastic instance
/// asks its parent for it.
/// Invariant: an entry lapses unless the queue keeps asking for that worker.
class MissingParts {
 public:
  explicit MissingParts(const Workers& workers) : workers_(workers) {}

  void add(const Attempt& child, TimePoint now);
  void remove(AttemptId child) { entries_.erase(child); }
  /// Drops the entries that have lapsed, and returns when the next one does.
  TimePoint drop_lapsed(TimePoint now);
  std::vector<WaitingTasks> waiting() const;

 private:
  struct Entry {
    Request request;
    TimePoint lapses{};
  };

  const Workers& workers_;
  std::map<AttemptId, Entry> entries_;
};

}  // namespace rota::resource
