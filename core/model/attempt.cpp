#include "core/model/attempt.hpp"

#include <algorithm>

namespace rota::inline model {
namespace {

template <class Enum, std::size_t size>
std::string_view look_up(const std::array<const char*, size>& names, Enum value) {
  return raw(value) < size ? names[raw(value)] : "unknown";
}

}  // namespace

const Part* Attempt::part_on(WorkerId worker) const {
  const auto found = std::ranges::find(parts, worker, &Part::worker);
  return found == parts.end() ? nullptr : &*found;
}

void Attempt::change_lease(const Slice& change, std::int64_t sign) {
  auto& part = parts.at(0);
  auto slice = slice_of(part);
  slice.add(change, sign);
  request.each = std::move(slice.capacity);
  part.gpus = std::move(slice.gpus);
  part.cores = std::move(slice.cores);
}

std::string_view name_of(State state) {
  static constexpr std::array names{"pending", "held",    "running",  "completed",
                                    "failed",  "timeout", "cancelled"};
  return look_up(names, state);
}

std::string_view name_of(Reason reason) {
  static constexpr std::array names{"",
                                    "exit-code",
                                    "signal",
                                    "launch-failed",
                                    "time-limit",
                                    "user",
                                    "dependency",
                                    "fail-fast",
                                    "worker-lost",
                                    "interrupted",
                                    "held",
                                    "cancelling",
                                    "out-of-memory",
                                    "damaged",
                                    "returned",
                                    "out-of-disk",
                                    "missing-input",
                                    "missing-output",
                                    "transfer-failed",
                                    "resources",
                                    "order",
                                    "reservation",
                                    "queue-depth",
                                    "no-worker-fits",
                                    "max-running",
                                    "submit-time",
                                    "recovering",
                                    "stopping",
                                    "policy-busy",
                                    "batch-window",
                                    "children",
                                    "constraint",
                                    "parent",
                                    "preempting",
                                    "not-running"};
  return look_up(names, reason);
}

std::string_view name_of(Interruption::Cause cause) {
  static constexpr std::array names{"", "preempted", "reclaimed", "requeued"};
  return look_up(names, cause);
}

std::string_view name_of(Outcome outcome) {
  static constexpr std::array names{
      "exited", "signalled", "launch-failed", "timeout",       "out-of-memory",  "stopped",
      "lost",   "unstarted", "out-of-disk",   "missing-input", "missing-output", "transfer-failed"};
  return look_up(names, outcome);
}

}  // namespace rota::inline model
