#include "core/worker/successor_line.hpp"

#include <utility>

namespace rota::worker {
namespace {

/// Successors go back if none starts in this time.
constexpr Duration successor_lease = std::chrono::milliseconds{250};

}  // namespace

void SuccessorLine::add(Successor successor, TimePoint now) {
  if (waiting_.empty()) expiry_ = now + successor_lease;
  const auto id = successor.attempt.id;
  waiting_.insert_or_assign(id, std::move(successor));
  size_after_add_ = waiting_.size();
}

void SuccessorLine::change_limit(AttemptId attempt, Duration limit) {
  const auto found = waiting_.find(attempt);
  if (found == waiting_.end()) return;
  found->second.attempt.request.limit = limit;
  found->second.has_new_limit = true;
}

std::optional<SuccessorLine::Successor> SuccessorLine::take(AttemptId attempt, TimePoint now) {
  auto node = waiting_.extract(attempt);
  if (!node) return std::nullopt;
  expiry_ = waiting_.empty() || is_being_recalled_ ? never : now + successor_lease;
  return std::move(node.mapped());
}

bool SuccessorLine::begin_recall() {
  expiry_ = never;
  return !waiting_.empty() && !std::exchange(is_being_recalled_, true);
}

std::vector<AttemptId> SuccessorLine::finish_recall() {
  is_being_recalled_ = false;
  std::vector<AttemptId> unstarted;
  unstarted.reserve(waiting_.size());
  for (const auto& entry : std::exchange(waiting_, {})) unstarted.push_back(entry.first);
  return unstarted;
}

}  // namespace rota::worker
