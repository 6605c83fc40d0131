#include "core/resource/suspicion.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_trial_interval = 1s;
constexpr Duration longest_trial_interval = 15min;
constexpr int trial_interval_growth = 3;
/// A trial passes once it has outlasted the longest failure by this factor, within these
/// bounds.
constexpr int passing_trial_factor = 10;
constexpr Duration shortest_passing_trial = 10s;
constexpr Duration longest_passing_trial = 5min;
/// While workers are avoided, the alternatives to them are looked at again this often.
constexpr Duration judging_interval = 2s;
/// Some tasks fail anywhere. A streak is suspicious once it is this unlikely at their usual rate.
constexpr double suspicious_chance = 1e-4;
/// After this many ends the counts are halved, so that the rate follows the recent ones.
constexpr double remembered_ends = 1000;
/// The rate of failure starts as if this many tasks had completed.
constexpr double assumed_successes = 10;

}  // namespace

std::int64_t Suspicion::failures_for_suspicion() const {
  if (sound_failures_ == 0) return least_failures_;
  const double rate = sound_failures_ / (sound_ends_ + assumed_successes);
  return std::max<std::int64_t>(least_failures_,
                                std::llround(std::log(suspicious_chance) / std::log(rate)));
}

void Suspicion::on_failure(WorkerId worker, const Attempt& attempt, TimePoint now, bool counts) {
  if (!counts && !streaks_.contains(worker)) return;
  auto& streak = streaks_.try_emplace(worker, Streak{.first_start = attempt.start}).first->second;
  streak.longest_failure = std::max(streak.longest_failure, now - attempt.start);
  if (streak.trial == attempt.id) {
    streak.trial.reset();
    streak.trial_interval =
        std::min(streak.trial_interval * trial_interval_growth, longest_trial_interval);
    streak.due = now + streak.trial_interval;
  }
  if (!counts) return;
  ++streak.failures;
  if (!streak.is_suspect && streak.failures >= failures_for_suspicion()) {
    streak.is_suspect = true;
    has_new_suspect_ = true;
    must_review_ = true;
    streak.trial_interval = first_trial_interval;
    has_news_ = has_news_ || is_enforced_;
  }
  // A review looks at every worker. So that tasks that fail everywhere stay cheap, a long streak
  // brings a review only now and then.
  constexpr std::int64_t always_reviewed = 64;
  if (streak.is_suspect && !is_enforced_ &&
      (streak.failures <= always_reviewed || streak.failures % always_reviewed == 0))
    must_review_ = true;
}

void Suspicion::on_success(WorkerId worker, TimePoint now) {
  last_success_ = now;
  ++sound_ends_;
  is_proven_ = is_proven_ || is_enforced_;
  if (const auto found = streaks_.find(worker); found != streaks_.end()) {
    // A longer streak is from a worker that has been mended, and says nothing of sound ones.
    const auto failures =
        static_cast<double>(std::min(found->second.failures, failures_for_suspicion()));
    sound_failures_ += failures;
    sound_ends_ += failures;
    forget(worker);
  }
  if (sound_ends_ < remembered_ends) return;
  sound_ends_ /= 2;
  sound_failures_ /= 2;
}

void Suspicion::forget(WorkerId worker) {
  const auto node = streaks_.extract(worker);
  if (!node || !node.mapped().is_suspect || !is_enforced_) return;
  has_news_ = true;
  must_review_ = true;
}

bool Suspicion::on_start(WorkerId worker, AttemptId attempt, TimePoint now) {
  const auto found = streaks_.find(worker);
  if (!is_enforced_ || found == streaks_.end() || !found->second.is_trial_open) return false;
  auto& streak = found->second;
  streak.is_trial_open = false;
  streak.trial = attempt;
  streak.due = now + std::clamp(streak.longest_failure * passing_trial_factor,
                                shortest_passing_trial, longest_passing_trial);
  has_news_ = true;
  return true;
}

void Suspicion::on_interruption(WorkerId worker, AttemptId attempt) {
  const auto found = streaks_.find(worker);
  if (found == streaks_.end() || found->second.trial != attempt) return;
  found->second.trial.reset();
  found->second.due = TimePoint::min();
}

void Suspicion::judge(Alternative alternative, TimePoint now) {
  const bool has_suspects = first_failed_start() != never;
  const bool has_completed_elsewhere = has_suspects && last_success_ >= first_failed_start() &&
                                       now < last_success_ + span_of_a_success;
  const auto least_alternative = has_completed_elsewhere ? Alternative::busy : Alternative::idle;
  // The workers that did well may be away for a moment. That says nothing new of the suspects.
  const bool proof_stands = is_proven_ && !has_new_suspect_ && alternative == Alternative::none;
  has_new_suspect_ = false;
  const bool enforces = has_suspects && (alternative >= least_alternative || proof_stands);
  has_news_ = has_news_ || enforces != is_enforced_;
  is_enforced_ = enforces;
  last_judged_ = now;
  is_proven_ =
      enforces && (proof_stands || has_completed_elsewhere || alternative == Alternative::proven);
  for (auto& [worker, streak] : streaks_) {
    if (!enforces) {
      streak.is_trial_open = false;
      streak.trial.reset();
      streak.due = never;
    } else if (streak.is_suspect && !streak.is_trial_open && streak.due == never) {
      streak.due = now + streak.trial_interval;
    }
  }
}

void Suspicion::review(TimePoint now, const std::function<Alternative()>& find_alternative) {
  if (now < next_review()) return;
  std::vector<WorkerId> passed;
  for (auto& [worker, streak] : streaks_) {
    if (now < streak.due) continue;
    if (streak.trial) passed.push_back(worker);
    streak.is_trial_open = true;
    has_news_ = true;
    streak.due = never;
  }
  for (const auto worker : passed) forget(worker);
  must_review_ = false;
  judge(find_alternative(), now);
}

TimePoint Suspicion::next_review() const {
  auto next = must_review_ ? TimePoint::min() : never;
  if (!is_enforced_) return next;
  next = std::min(next, last_judged_ + judging_interval);
  for (const auto& [worker, streak] : streaks_) next = std::min(next, streak.due);
  return next;
}

std::optional<Avoided> Suspicion::take_news() {
  if (!std::exchange(has_news_, false)) return std::nullopt;
  Avoided news;
  for (const auto& [worker, streak] : streaks_) {
    if (!is_enforced_ || !streak.is_suspect) continue;
    auto& list = streak.is_trial_open ? news.on_trial : news.workers;
    list.push_back(worker);
  }
  return news;
}

bool Suspicion::suspects(WorkerId worker) const {
  const auto found = streaks_.find(worker);
  return found != streaks_.end() && found->second.is_suspect;
}

std::int64_t Suspicion::failures_on(WorkerId worker) const {
  const auto found = streaks_.find(worker);
  return found == streaks_.end() ? 0 : found->second.failures;
}

TimePoint Suspicion::first_failed_start() const {
  auto first = never;
  for (const auto& [worker, streak] : streaks_) {
    if (streak.is_suspect) first = std::min(first, streak.first_start);
  }
  return first;
}

std::vector<WorkerId> Suspicion::proven_bad() const {
  std::vector<WorkerId> workers;
  for (const auto& [worker, streak] : streaks_) {
    if (is_proven_ && streak.is_suspect) workers.push_back(worker);
  }
  return workers;
}

void Suspicion::check_invariants() const {
  ROTA_ASSERT(is_enforced_ || !is_proven_);
  for (const auto& [worker, streak] : streaks_) {
    ROTA_ASSERT(!streak.is_suspect || streak.failures >= least_failures_);
    const bool has_trial = streak.is_trial_open || streak.trial.has_value();
    ROTA_ASSERT(!has_trial || (is_enforced_ && streak.is_suspect));
  }
}

}  // namespace rota::resource
