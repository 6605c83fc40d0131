#pragma once

#include <unordered_map>

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// Knows which workers have which inputs in their caches. A search costs a step for each holder of
/// the task's own inputs, however many others are known.
///
/// Invariant: `holders_` lists a worker under an input exactly while its cache has that input.
class InputLocations {
 public:
  void on_news(WorkerId worker, const CacheNews& news);
  void forget(WorkerId worker);
  std::int64_t cache_bytes(WorkerId worker) const;
  /// Among the workers that pass the test, returns the one with the most bytes of the next task's
  /// inputs, if that is more than `rival` has. The job must stage inputs.
  std::optional<WorkerId> best_for(const WaitingJob& job, WorkerId rival,
                                   const Matcher::WorkerTest& will_do) const;
  bool has_any_for(const WaitingJob& job, WorkerId worker) const {
    return bytes_held(worker, known_keys(job)) > 0;
  }

  void check_invariants() const;

 private:
  struct Cache {
    std::unordered_map<InputKey, std::int64_t> inputs;  ///< This has the size of each input.
    std::int64_t bytes = 0;
  };

  /// Returns those inputs of the next task that some worker has.
  std::vector<InputKey> known_keys(const WaitingJob& job) const;
  void unlist(InputKey key, WorkerId worker);
  std::int64_t bytes_held(WorkerId worker, const std::vector<InputKey>& keys) const;

  std::unordered_map<WorkerId, Cache> caches_;
  std::unordered_map<InputKey, std::vector<WorkerId>> holders_;
};

}  // namespace rota::policy
