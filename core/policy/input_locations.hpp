#pragma once

#include <unordered_map>

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// Which workers have which inputs in their caches. A search costs a step for each holder of the
/// task's own inputs, however many others are known.
class InputLocations {
 public:
  using WorkerTest = std::function<bool(WorkerId)>;

  void on_news(WorkerId worker, const CacheNews& news);
  void forget(WorkerId worker);
  std::int64_t cache_bytes(WorkerId worker) const;
  /// Of the workers that pass the test, the one with the most of the next task's inputs, if that is
  /// more than `rival` has.
  std::optional<WorkerId> best_for(const Waiting& job, WorkerId rival,
                                   const WorkerTest& will_do) const;
  bool has_any_for(const Waiting& job, WorkerId worker) const {
    return bytes_held(worker, known_keys(job)) > 0;
  }

 private:
  struct Cache {
    std::unordered_map<InputKey, std::int64_t> inputs;
    std::int64_t bytes = 0;
  };

  /// Those inputs of the next task that some worker has.
  std::vector<InputKey> known_keys(const Waiting& job) const;
  void unlist(InputKey key, WorkerId worker);
  std::int64_t bytes_held(WorkerId worker, const std::vector<InputKey>& keys) const;

  std::unordered_map<WorkerId, Cache> caches_;
  std::unordered_map<InputKey, std::vector<WorkerId>> holders_;
};

}  // namespace rota::policy
