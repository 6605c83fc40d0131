#include "core/worker/queued_successors.hpp"

#include <utility>

#include "core/model/assert.hpp"

namespace rota::worker {
namespace {

/// The successors are recalled if none of them starts in this time.
constexpr Duration longest_wait_for_a_start = std::chrono::milliseconds{250};

}  // namespace

void QueuedSuccessors::add(Successor successor, TimePoint now) {
  ROTA_ASSERT(!is_being_recalled_);
  if (waiting_.empty()) expiry_ = now + longest_wait_for_a_start;
  const auto id = successor.attempt.id;
  waiting_.insert_or_assign(id, std::move(successor));
  size_after_add_ = waiting_.size();
}

void QueuedSuccessors::change_limit(AttemptId attempt, Duration limit) {
  const auto found = waiting_.find(attempt);
  if (found == waiting_.end()) return;
  found->second.attempt.request.limit = limit;
  found->second.has_new_limit = true;
}

std::optional<QueuedSuccessors::Successor> QueuedSuccessors::take(AttemptId attempt,
                                                                  TimePoint now) {
  auto node = waiting_.extract(attempt);
  if (!node) return std::nullopt;
  expiry_ = waiting_.empty() || is_being_recalled_ ? never : now + longest_wait_for_a_start;
  return std::move(node.mapped());
}

bool QueuedSuccessors::begin_recall() {
  expiry_ = never;
  return !waiting_.empty() && !std::exchange(is_being_recalled_, true);
}

std::vector<AttemptId> QueuedSuccessors::finish_recall() {
  is_being_recalled_ = false;
  std::vector<AttemptId> unstarted;
  unstarted.reserve(waiting_.size());
  for (const auto& entry : std::exchange(waiting_, {})) unstarted.push_back(entry.first);
  return unstarted;
}

void QueuedSuccessors::check_invariants() const {
  ROTA_ASSERT((expiry_ != never) == (!waiting_.empty() && !is_being_recalled_));
  ROTA_ASSERT(waiting_.size() <= size_after_add_);
  for (const auto& [id, successor] : waiting_) ROTA_ASSERT(successor.attempt.id == id);
}

}  // namespace rota::worker
