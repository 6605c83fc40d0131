#include "ratings.hpp"

namespace rota::plugin {
namespace {

/// A job that has just become overdue has gained this much urgency by waiting.
constexpr double urgency_of_age = 0.1;

}  // namespace

Candidate Ratings::first_of(const Pass& pass, const Line& line) {
  const auto [entry, is_new] = known_.try_emplace(line.key);
  auto& [subject, revision, estimate] = entry->second;
  if (is_new) subject = Memory::Subject::of(pass.describe(line.first));
  if (const auto latest = memory_.revision_of(subject); revision != latest) {
    revision = latest;
    estimate = memory_.estimate(subject);
  }
  const auto waited_s = seconds_in(pass.now() - line.ready_since);
  const auto age = waited_s / std::max(patience_.seconds(), 1.0);
  const auto urgency = estimate.urgency() + urgency_of_age * age * age;
  return {.job = line.first,
          .key = line.key,
          .place = {line.submitted, line.id},
          .waited_s = waited_s,
          .is_overdue = waited_s >= patience_.seconds() ||
                        seconds_in(pass.now() - line.submitted) >= patience_.most_s,
          .estimate = &estimate,
          .urgency = urgency,
          .score = urgency / std::max(estimate.mean(), shortest_run_s)};
}

bool Ratings::move_on(Pass& pass, Candidate& candidate) {
  if (pass.is_waiting(candidate.job)) return true;
  Job* next = pass.next_in_line(candidate.job, candidate.key);
  if (next == nullptr) return false;
  const auto info = pass.describe(next);
  candidate = first_of(
      pass, {candidate.key, info.priority, next, info.id, info.submitted, info.ready_since});
  return true;
}

void Ratings::forget_beyond(std::size_t lines) {
  constexpr std::size_t always_kept = 1000;
  if (known_.size() > always_kept + 4 * lines) known_.clear();
}

}  // namespace rota::plugin
