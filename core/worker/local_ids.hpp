#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/messages/launching.hpp"

namespace rota::worker {

/// Gives each attempt of a slice an id that is unique among all that the keepers run, because two
/// instances may give their attempts the same id.
/// Invariant: an attempt has an id here from its `Spawn` until its `Result`, or until it is
/// recalled as a successor.
class LocalIds {
 public:
  /// Changes the id in a slice's order to the local one. Returns false if the keepers do not have
  /// that attempt.
  bool make_local(WorkerId slice, ToKeeper& order);
  /// Changes the ids in an event back, and returns the slice that it is for.
  std::optional<WorkerId> restore(FromKeeper& event);
  /// Forgets the slice's successors that have not started.
  void on_recalled(WorkerId slice);

  bool empty() const { return owners_.empty(); }

 private:
  using Owner = std::pair<WorkerId, AttemptId>;

  void forget(AttemptId local);

  std::uint64_t last_ = 0;
  std::unordered_map<AttemptId, Owner> owners_;
  std::map<Owner, AttemptId> locals_;
  std::map<WorkerId, std::set<AttemptId>> queued_;
};

}  // namespace rota::worker
