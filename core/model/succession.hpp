// These rules say which successor may take the place of a task that has ended. The policy, the
// resource actor, the worker and the keeper all go by them.
#pragma once

#include <algorithm>
#include <optional>
#include <tuple>

#include "core/model/resources.hpp"

namespace rota::inline model {

/// Says whether two tasks take the same *place* on a worker. They do if their requests differ at
/// most in memory, disk and time.
inline bool take_same_place(const Request& one, const Request& other) {
  const auto place_of = [](const Request& request) {
    return std::tie(request.each.cpus_milli, request.each.gpus_milli, request.each.named,
                    request.nodes, request.pin, request.guess_mem, request.guess_disk,
                    request.rules);
  };
  return place_of(one) == place_of(other);
}

/// Says whether a successor may start when that task ends. Without headroom, it must also need just
/// the memory and disk that the task had.
inline bool may_follow(const Request& successor, bool has_headroom, const Request& ended) {
  return take_same_place(successor, ended) &&
         (has_headroom || (successor.each.mem_bytes == ended.each.mem_bytes &&
                           successor.each.disk_bytes == ended.each.disk_bytes));
}

/// *Headroom* is memory and disk that is kept free on one worker, so that any of its successors can
/// follow any running task that takes their place. If tasks of 1G and 3G run, and the largest
/// successor needs 4G, then the headroom is 3G beside the first task and 1G beside the second.
class Headroom {
 public:
  /// Says whether the successor takes the same place as all that were added.
  bool suits(const Request& successor) const {
    return !largest_ || take_same_place(*largest_, successor);
  }
  /// Says whether adding a successor that suits would change nothing.
  bool covers(const Request& successor) const {
    return largest_ && largest_->each.mem_bytes >= successor.each.mem_bytes &&
           largest_->each.disk_bytes >= successor.each.disk_bytes;
  }
  void add(const Request& successor) {
    if (!largest_) largest_ = successor;
    auto& most = largest_->each;
    most.mem_bytes = std::max(most.mem_bytes, successor.each.mem_bytes);
    most.disk_bytes = std::max(most.disk_bytes, successor.each.disk_bytes);
  }

  bool is_empty() const {
    return !largest_ || (largest_->each.mem_bytes == 0 && largest_->each.disk_bytes == 0);
  }
  /// Returns what must be kept free beside one running task.
  Resources beside(const Request& running) const {
    if (is_empty() || !take_same_place(*largest_, running)) return {};
    const auto more = [&](std::int64_t Resources::*kind) {
      return std::max<std::int64_t>(largest_->each.*kind - running.each.*kind, 0);
    };
    return {.mem_bytes = more(&Resources::mem_bytes), .disk_bytes = more(&Resources::disk_bytes)};
  }

 private:
  /// This has the most memory and the most disk of any successor.
  std::optional<Request> largest_;
};

}  // namespace rota::inline model
