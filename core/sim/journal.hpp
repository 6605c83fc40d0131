#pragma once

#include "core/messages/journalling.hpp"
#include "core/sim/client.hpp"

namespace rota::sim {

/// Stands in for the journal in a replay. It keeps only what the queue may look up again, which is
/// how the tasks ended of the jobs that others depend on.
class ReplayJournal {
 public:
  ReplayJournal(const Workload& workload, const ReplayClient& client);

  void on_write(const Write& write);
  void answer(Lookup& lookup) const;
  /// Returns the batch to confirm now, if any. Like the real journal, it lets batches gather while
  /// nobody awaits them.
  std::optional<Written> take_confirmation();

 private:
  std::map<JobId, StoredJob> prerequisites_;
  Batch written_ = 0;
  Batch confirmed_ = 0;
  bool is_awaited_ = false;
};

}  // namespace rota::sim
