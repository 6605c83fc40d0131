#pragma once

#include "core/messages/journalling.hpp"
#include "core/sim/arrivals.hpp"

namespace rota::sim {

/// A replay's journal. It keeps only what the queue may ask for again: how the jobs ended that
/// others depend on.
class Archive {
 public:
  Archive(const Workload& workload, const Arrivals& arrivals);

  void on_write(const Write& write);
  void fill(Lookup& lookup) const;
  /// The batch to confirm now, if any. Like the journal, it lets those that nobody awaits gather.
  std::optional<Written> take_confirmation();

 private:
  std::map<JobId, StoredJob> prerequisites_;
  Batch written_ = 0;
  Batch confirmed_ = 0;
  bool urgent_ = false;
};

}  // namespace rota::sim
