#include "core/policy/policy.hpp"

#include <algorithm>

namespace rota {

void Policy::on_message(Envelope& envelope, TimePoint /*now*/, Outbox& /*out*/) {
  changed_ = true;
  handle(
      envelope.message,
      [&](const Begin& begin) {
        strategy_ = load_(begin.settings);
        batch_window_ = begin.settings.duration("batch-window");
        planner_.begin_epoch(begin.epoch,
                             static_cast<Placement>(begin.settings.number("placement")));
      },
      [&](const Ready& ready) {
        seen_ = ready.serial;
        for (const auto& job : ready.jobs) planner_.on_ready(job);
      },
      [&](const Withdraw& withdraw) {
        seen_ = withdraw.serial;
        for (const auto& [job, tasks] : withdraw.tasks) planner_.on_withdrawn(job, tasks);
      },
      [&](const Changes& changes) {
        for (const auto& event : changes.events) {
          std::visit([&](const auto& change) { planner_.on_event(change); }, event);
        }
      });
}

TimePoint Policy::on_idle(TimePoint now, Outbox& out) {
  if (!strategy_) return never;
  if (!changed_ && now < planner_.next_pass()) return planner_.next_pass();
  if (now < quiet_until_ && quiet_until_ <= now + batch_window_) return quiet_until_;
  changed_ = false;
  quiet_until_ = now + batch_window_;
  auto proposal = planner_.run_pass(*strategy_, now);
  if (!proposal.placements.empty() || !proposal.recalls.empty()) {
    proposal.seen = seen_;
    out.send(Role::resource, std::move(proposal));
  }
  return planner_.next_pass();
}

}  // namespace rota
