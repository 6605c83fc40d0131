#include "core/policy/prerequisites.hpp"

namespace rota::policy {
namespace {

/// Room is kept no longer than this, since the journal may be stalled.
constexpr Duration longest_keeping = std::chrono::seconds{1};

}  // namespace

void Prerequisites::on_news(const DependencyNews& news, const Allocations& allocations) {
  for (const auto& link : news.links) {
    const OrderKey key{
        .priority = link.priority, .submitted = link.submitted, .job = link.dependant};
    auto& foremost = dependants_.try_emplace(link.prerequisite, key).first->second;
    if (key < foremost) foremost = key;
  }
  for (const auto job : news.finished) dependants_.erase(job);
  for (const auto attempt : news.reviewed) {
    const bool seems_to_run = !unreviewed_.contains(attempt) &&
                              allocations.find(attempt) != nullptr &&
                              std::ranges::count(ends_, attempt, &End::attempt) == 0;
    if (seems_to_run) reviewed_early_.insert(attempt);
    stop_expecting(attempt);
  }
}

void Prerequisites::stop_expecting(AttemptId attempt) {
  if (const auto node = unreviewed_.extract(attempt)) expected_.erase(node.mapped());
}

const OrderKey* Prerequisites::dependant_of(JobId job) const {
  const auto found = dependants_.find(job);
  return found == dependants_.end() ? nullptr : &found->second;
}

const Prerequisites::Link* Prerequisites::foremost_expected() const {
  return expected_.empty() ? nullptr : &*expected_.begin();
}

bool Prerequisites::keep_room(AttemptId attempt, JobId job, const WaitingJob* first, TimePoint now,
                              const OrderKey* own) {
  const bool is_reviewed = reviewed_early_.erase(attempt) > 0;
  const auto* dependant = is_reviewed ? nullptr : dependant_of(job);
  if (!is_reviewed && own != nullptr && (dependant == nullptr || *own < *dependant))
    dependant = own;
  if (dependant != nullptr) {
    stop_expecting(attempt);  // The end may have been reported before.
    unreviewed_[attempt] = expected_.insert(Link{.dependant = *dependant, .prerequisite = job});
  }
  const auto* foremost = foremost_expected();
  const bool keeps_room =
      foremost != nullptr && (first == nullptr || foremost->dependant < first->order_key());
  if (keeps_room || dependant != nullptr)
    ends_.push_back({.attempt = attempt, .time = now, .keeps_room = keeps_room});
  return keeps_room;
}

std::vector<AttemptId> Prerequisites::take_released(TimePoint now) {
  std::vector<AttemptId> released;
  for (; !ends_.empty(); ends_.pop_front()) {
    const auto& end = ends_.front();
    const bool is_overdue = now >= end.time + longest_keeping;
    if (unreviewed_.contains(end.attempt) && !is_overdue) break;
    stop_expecting(end.attempt);
    if (end.keeps_room) released.push_back(end.attempt);
  }
  return released;
}

TimePoint Prerequisites::next_deadline() const {
  return ends_.empty() ? never : ends_.front().time + longest_keeping;
}

void Prerequisites::check_invariants() const {
  ROTA_ASSERT(expected_.size() == unreviewed_.size());
  // An attempt may be in `ends_` more than once, if its end was reported again.
  for (const auto& [attempt, link] : unreviewed_)
    ROTA_ASSERT(std::ranges::count(ends_, attempt, &End::attempt) > 0);
}

}  // namespace rota::policy
