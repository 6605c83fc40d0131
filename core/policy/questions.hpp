#pragma once

#include <deque>

#include "core/messages/message.hpp"
#include "core/policy/explainer.hpp"

namespace rota::policy {

/// Holds the questions of why tasks wait, and answers them in turn, a short step at a time.
/// Invariant: a step visits each worker only a few times, so no pass waits for a listing.
class Questions {
 public:
  Questions(View& view, const Planner& planner) : view_(view), planner_(planner) {}

  void add(ExplainTasks question);
  void drop(std::uint64_t number);
  /// Does one step of the work, and returns when to call it again. `next_pass` is set if a pass is
  /// due, and must wait for the batch window until then.
  TimePoint answer_some(TimePoint now, std::optional<TimePoint> next_pass, Outbox& out);

 private:
  struct Open {
    ExplainTasks question;
    TaskExplanations answers;
    Explainer::BriefAnswers brief_answers;
  };

  /// Returns whether the question is answered in full.
  bool work_on(Open& open, TimePoint now, std::optional<TimePoint> next_pass, std::int64_t& effort);
  /// Returns whether the forecast has come as far as the job.
  bool advance_forecast(const WaitingJob& job, TimePoint now, std::int64_t& effort);

  View& view_;
  const Planner& planner_;
  std::deque<Open> open_;
  /// All the pages of a listing share this. A new listing begins another, unless this one is in
  /// use.
  std::optional<Forecast> forecast_;
  TimePoint forecast_expiry_ = never;
};

}  // namespace rota::policy
