#pragma once

#include "core/messages/message.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

/// Gathers the resource actor's reports of starts and ends, so that the queue takes many at once,
/// as it does in a busy instance. That is much faster, and it changes no schedule as long as no job
/// waits for the queue to act on a start or an end. If one does, nothing is gathered.
class LaggingProgress {
 public:
  explicit LaggingProgress(const Workload& workload);

  /// Either keeps the report's events and returns false, or returns true with all that were kept
  /// added to the report.
  bool is_due(Progress& report);

 private:
  bool may_lag_;
  Progress kept_;
};

}  // namespace rota::sim
