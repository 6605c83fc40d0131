#include "core/policy/questions.hpp"

#include <algorithm>

namespace rota::policy {
namespace {

/// A step visits about this many workers, tasks and jobs, which takes about a millisecond.
constexpr std::int64_t effort_of_a_step = 50'000;
constexpr std::int64_t effort_to_copy_a_plan = 20;
/// A forecast is kept this long for the next page of its listing.
constexpr Duration forecast_life = std::chrono::seconds{10};

}  // namespace

void Questions::add(ExplainTasks question) {
  const auto is_full = [](const Open& open) { return !open.question.brief; };
  if (!question.brief && !question.is_continued && std::ranges::none_of(open_, is_full))
    forecast_.reset();
  const auto number = question.number;
  open_.push_back({.question = std::move(question), .answers = {.number = number}});
}

void Questions::drop(std::uint64_t number) {
  std::erase_if(open_, [&](const Open& open) { return open.question.number == number; });
}

TimePoint Questions::answer_some(TimePoint now, std::optional<TimePoint> next_pass, Outbox& out) {
  if (now >= forecast_expiry_) forecast_.reset();
  for (auto effort = effort_of_a_step; effort > 0 && !open_.empty(); open_.pop_front()) {
    auto& open = open_.front();
    if (work_on(open, now, next_pass, effort)) {
      out.send(Role::queue, std::move(open.answers));
    } else {
      open_.push_back(std::move(open));
    }
  }
  if (!open_.empty()) return now;
  return forecast_ ? forecast_expiry_ : never;
}

bool Questions::work_on(Open& open, TimePoint now, std::optional<TimePoint> next_pass,
                        std::int64_t& effort) {
  Explainer explainer{view_, planner_, now, open.question.brief ? &open.brief_answers : nullptr};
  auto& answers = open.answers.list;
  while (answers.size() < open.question.tasks.size()) {
    if (effort <= 0) return false;
    const auto& task = open.question.tasks[answers.size()];
    const auto* job = explainer.needs_forecast(task);
    if (job != nullptr && !advance_forecast(*job, now, effort)) return false;
    auto& answer = answers.emplace_back(explainer.explain(task, forecast_ ? &*forecast_ : nullptr));
    effort -= explainer.take_effort();
    // If a pass is pending, a job that fits waits for that, and not for its turn.
    if (next_pass && answer.explanation.reason == Reason::order) {
      answer.explanation = {.reason = Reason::batch_window};
      answer.start = next_pass;
    }
  }
  return true;
}

bool Questions::advance_forecast(const WaitingJob& job, TimePoint now, std::int64_t& effort) {
  forecast_expiry_ = now + forecast_life;
  for (;; forecast_.reset()) {
    if (!forecast_) {
      const auto& workers = view_.timeline().workers();
      forecast_.emplace(workers, now, planner_.keeps_order());
      effort -= effort_to_copy_a_plan * std::ssize(workers);
    }
    if (!forecast_->walk_to(job.order_key(), view_.backlog(), effort)) return false;
    if (forecast_->knows(job)) return true;
  }
}

}  // namespace rota::policy
