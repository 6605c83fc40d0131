#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/messages/message.hpp"
#include "core/worker/environment.hpp"

namespace rota::worker {

/// Runs a child's policy actor on one of the child's slices. The process has a keeper as a task
/// does, so it cannot outlive the worker, but it holds none of the slice's resources.
/// Invariant: only the latest process is wanted, and any earlier one is being killed.
class PolicyProcess {
 public:
  void start(WorkerId address, const Hardware& hardware, Outbox& out);
  void stop(Outbox& out);
  /// Returns the result of the wanted process, once it has ended. Its message is then the last line
  /// that the process has printed. Events of other attempts are ignored.
  std::optional<Result> on_keeper_event(const FromKeeper& event);
  bool is_running() const { return !running_.empty(); }

 private:
  /// No epoch has the number 0, so no task has one of these ids.
  std::uint64_t last_id_ = 0;
  std::set<AttemptId> running_;
  std::optional<AttemptId> wanted_;
  std::string printed_;
};

}  // namespace rota::worker
