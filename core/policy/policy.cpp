#include "core/policy/policy.hpp"

#include <fmt/core.h>

#include <bit>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "core/policy/outlook.hpp"

namespace rota::policy {

void Policy::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  view_.set_event_time(now);
  handle(
      envelope.message,
      [&](Begin& begin) {
        planner_.begin_epoch(begin.epoch, begin.site.is_elastic());
        state_keeper_.begin(std::move(begin.plugin_states));
        adopt(begin.settings, out);
      },
      [&](const ApplySettings& change) {
        if (strategy_) state_keeper_.save(*strategy_, now, out);
        adopt(change.settings, out);
      },
      [&](const SaveState&) { is_state_awaited_ = true; },
      [&](ExpectJobs& question) { expectations_.push_back(std::move(question)); },
      [&](TryPreset& trial) { on_trial(trial, out); },
      [&](ExplainTasks& question) { questions_.add(std::move(question)); },
      [&](const DropQuestion& drop) { questions_.drop(drop.number); },
      [&](const Ready& ready) {
        needs_pass_ = true;
        seen_ = ready.serial;
        news_since_ = std::min(news_since_, ready.since);
        for (const auto& job : ready.jobs) view_.on_ready(job, ready.serial);
      },
      [&](const DependencyNews& news) {
        if (view_.on_dependencies(news)) needs_pass_ = true;
      },
      [&](const Withdraw& withdraw) {
        needs_pass_ = true;
        seen_ = withdraw.serial;
        for (const auto& [job, tasks] : withdraw.tasks) view_.on_withdrawn(job, tasks);
      },
      [&](const Changes& changes) {
        needs_pass_ = true;
        warnings_seen_ = changes.warnings;
        planner_.set_yielding(changes.is_yielding);
        receipt_due_ = std::max(receipt_due_, changes.receipt);
        news_since_ = std::min(news_since_, changes.since);
        for (const auto& event : changes.events) {
          std::visit([&](const auto& change) { view_.on_event(change); }, event);
        }
      });
}

void Policy::on_trial(TryPreset& trial, Outbox& out) const {
  try {
    plugins_.load(trial.request.settings);
  } catch (...) {
    trial.problem = current_exception_text();
  }
  out.send(Role::queue, std::move(trial));
}

void Policy::adopt(const Settings& settings, Outbox& out) {
  state_ = {.settings = settings};
  try {
    strategy_ = plugins_.load(settings);
    if (!state_keeper_.restore(settings.plugin, *strategy_, out))
      strategy_ = plugins_.load(settings);
  } catch (...) {
    replace_plugin(out);
    return;
  }
  const auto abilities = strategy_->abilities();
  state_.keeps_state = !abilities.state_format.empty();
  state_.expects_run_times = abilities.expects_run_times;
  state_.state_warning = state_keeper_.warning();
  view_.on_new_plugin(settings, abilities.follows_tasks);
  planner_.on_new_plugin(settings);
  batch_window_ = settings.duration("batch-window");
  quiet_until_ = TimePoint::min();
  needs_pass_ = true;
  out.send(Role::queue, state_);
}

void Policy::replace_plugin(Outbox& out) {
  if (!state_.settings.fault.empty()) throw;  // There is nothing left to fall back on.
  const auto fallback =
      plugins_.fall_back(state_.settings, "threw an exception (" + current_exception_text() + ")");
  out.notice(fallback.fault);
  adopt(fallback, out);
}

TimePoint Policy::on_idle(TimePoint now, Outbox& out) {
  if (!strategy_) return never;
  const bool is_due = needs_pass_ || now >= planner_.next_pass();
  const bool is_quiet = now < quiet_until_;
  if (is_due && !is_quiet) run_pass(now, out);
  if (is_state_awaited_ || now >= state_keeper_.next_save()) save_state(now, out);
  if (!expectations_.empty()) answer_expectations(now, out);
  const auto next_step =
      questions_.answer_some(now, needs_pass_ ? std::optional{quiet_until_} : std::nullopt, out);
  return std::min({next_step, state_keeper_.next_save(),
                   is_due && is_quiet ? quiet_until_ : planner_.next_pass()});
}

void Policy::save_state(TimePoint now, Outbox& out) {
  state_keeper_.save(*strategy_, now, out);
  if (std::exchange(is_state_awaited_, false))
    out.send(Role::queue, StateNews{StateNews::Kind::all_sent});
  if (state_.state_warning == state_keeper_.warning()) return;
  state_.state_warning = state_keeper_.warning();
  out.send(Role::queue, state_);
}

void Policy::answer_expectations(TimePoint now, Outbox& out) {
  for (const auto& question : std::exchange(expectations_, {})) {
    ExpectJobs answer{.number = question.number};
    try {
      answer.answer = expect(question, view_, *strategy_, now);
    } catch (...) {
      replace_plugin(out);
      run_pass(now, out);
    }
    out.send(Role::queue, std::move(answer));
  }
}

void Policy::give_counts(Activity& to) {
  to.examined += planner_.take_examined();
  to.reservations = std::ssize(view_.backlog().reserved());
  if (counters_) to.plugin_counters = std::exchange(counters_, {});
}

void Policy::run_pass(TimePoint now, Outbox& out) {
  do {
    ++passes_;
    try {
      needs_pass_ = planner_.run_pass(*strategy_, now);
      if (is_live_) counters_ = strategy_->counters();
    } catch (...) {
      // What the plugin proposed before it threw has been checked, and stands.
      replace_plugin(out);
    }
  } while (needs_pass_);
  if (is_live_) state_keeper_.on_pass();
  quiet_until_ = now + batch_window_;
  auto proposal = planner_.take_proposal();
  proposal.since = std::exchange(news_since_, never);
  proposal.warnings_seen = warnings_seen_;
  proposal.receipt = std::exchange(receipt_due_, 0);
  if (!proposal.empty()) {
    proposal.seen = seen_;
    out.send(Role::resource, std::move(proposal));
  }
  report_refusals(out);
}

void Policy::report_refusals(Outbox& out) {
  const auto& [count, latest] = planner_.refusals();
  const auto before = std::exchange(state_.refused, count);
  if (count == before) return;
  state_.last_refusal = latest;
  out.send(Role::queue, state_);
  // A notice is written only when the count has doubled, so that a plugin cannot fill the log.
  if (std::bit_width(count) == std::bit_width(before)) return;
  out.notice(fmt::format("refused an impossible proposal of plugin {} ({} so far): {}",
                         printable(state_.settings.plugin), count, latest));
}

}  // namespace rota::policy
