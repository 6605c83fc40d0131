#pragma once

#include <list>
#include <optional>
#include <vector>

#include "core/messages/launching.hpp"

namespace rota::actors {

/// Knows which of a launcher's keepers have an idle interpreter. It decides which one takes a call,
/// and which must leave for a task. Keepers are known by the descriptors of their sockets.
/// Invariant: the entries are in the order in which they became idle.
class IdleInterpreters {
 public:
  struct Entry {
    int keeper = -1;
    AttemptId last_call{};
    IdleInterpreter interpreter;
    bool is_leaving = false;
  };

  /// At most `most` interpreters stay while new ones are being started.
  explicit IdleInterpreters(std::size_t most) : most_(most) {}

  void add(Entry entry) { entries_.push_back(std::move(entry)); }
  /// Removes and returns the interpreter that can run the task and was used last.
  std::optional<Entry> take_for(const Spawn& spawn);
  std::optional<Entry> remove(int keeper);

  /// Marks as leaving the interpreters that are in the task's way, and returns those that were not
  /// yet. With `needs_keeper`, one leaves if none does already.
  std::vector<Entry> dismiss_for(const Spawn& spawn, bool needs_keeper);
  /// Says whether the task must wait, because an interpreter that is leaving has one of its GPUs.
  bool holds_gpu_of(const Spawn& spawn) const;

 private:
  std::list<Entry> entries_;
  std::size_t most_;
};

}  // namespace rota::actors
