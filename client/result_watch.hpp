#pragma once

#include <map>

#include "client/client.hpp"

namespace rota::client {

/// Collects the results of calls as they end. The instance remembers nothing of a watch, so a
/// restart loses none of them. The watch needs its client to itself.
/// Invariant: no two ranges share a job, and a range of several jobs has only their first tasks.
class ResultWatch {
 public:
  explicit ResultWatch(Client& client) : client_(client) {}

  void add(JobId job, const TaskSet& tasks);
  /// Returns the next results, each of which leaves the watch. Returns none if the descriptor
  /// `wake` becomes readable first.
  std::vector<CallResult> collect(int wake);

 private:
  using Ranges = std::map<JobId, CallRange>;

  /// Gives the job a range of its own, which has no tasks if the job is not watched.
  Ranges::iterator isolate(JobId job);
  void ask();
  std::vector<CallResult> accept(CallResults page);

  Client& client_;
  Ranges ranges_;  ///< The key is each range's first job.
  std::int64_t calls_ = 0;
  bool is_asking_ = false;
  bool has_new_calls_ = false;  ///< The pending request does not name them.
  TimePoint next_ask_{};
};

}  // namespace rota::client
