#include "core/sim/scheduler.hpp"

#include "core/model/errors.hpp"
#include "core/sim/timing.hpp"

namespace rota::sim {

ReplayScheduler::ReplayScheduler(InstanceJobs jobs, const Settings& settings, const Site& site,
                                 const ReplaySetup& setup)
    : jobs_(std::move(jobs)),
      setup_(setup),
      queue_({}, without_heartbeats(settings), site),
      policy_(setup.plugins, /*is_live=*/false) {
  result_.policy.settings = settings;
}

template <class Step>
void ReplayScheduler::take_step(Role role, Work work, Step step) {
  const bool is_timed = setup_.times_actors || work == Work::policy;
  const auto began = is_timed ? setup_.stopwatch() : Duration{};
  Outbox out{{role}};
  step(out);
  const auto length = is_timed ? setup_.stopwatch() - began : Duration{};
  result_.costs.busy_ns[raw(work)] += std::chrono::nanoseconds{length}.count();
  if (work == Work::policy) result_.slowest_pass = std::max(result_.slowest_pass, length);
  std::ranges::move(out.envelopes(), std::back_inserter(mail_));
}

void ReplayScheduler::deliver(Envelope& envelope, TimePoint now) {
  const auto role = envelope.to.role;
  const auto hand_to = [&](Machine& machine, Work work) {
    take_step(role, work, [&](Outbox& out) { machine.on_message(envelope, now, out); });
  };
  if (auto* state = std::get_if<PolicyState>(&envelope.message)) {
    result_.policy = std::move(*state);
  } else if (role == Role::queue) {
    hand_to(queue_, is_one_of<Submit>(envelope.message) ? Work::submit : Work::bookkeeping);
  } else if (role == Role::policy) {
    hand_to(policy_, Work::match);
  } else if (role == Role::resource) {
    hand_to(allocator_, Work::match);
  } else if (role == Role::journal) {
    deliver_to_journal(envelope);
  }
}

void ReplayScheduler::deliver_to_journal(Envelope& envelope) {
  Envelope answer{.from = {Role::journal}, .to = {Role::queue}};
  if (const auto* write = std::get_if<Write>(&envelope.message)) {
    // Every batch is confirmed at once, because a slice stays until its results are recorded.
    journal_.on_write(*write);
    answer.message = Written{write->batch};
  } else if (auto* lookup = std::get_if<Lookup>(&envelope.message)) {
    journal_.answer(*lookup);
    answer.message = std::move(*lookup);
  } else {
    throw Error("the queue asked the journal something that a replay cannot answer");
  }
  mail_.push_back(std::move(answer));
}

TimePoint ReplayScheduler::advance(TimePoint now) {
  auto wake = never;
  take_step(Role::resource, Work::match, [&](Outbox& out) { wake = allocator_.on_idle(now, out); });
  take_step(Role::queue, Work::bookkeeping,
            [&](Outbox& out) { wake = std::min(wake, queue_.on_idle(now, out)); });
  return wake;
}

TimePoint ReplayScheduler::run_policy(TimePoint now) {
  auto wake = never;
  take_step(Role::policy, Work::policy, [&](Outbox& out) { wake = policy_.on_idle(now, out); });
  return wake;
}

std::optional<Submit> ReplayScheduler::take_children() {
  return client_.take_submission(TimePoint{InstanceJobs::arrival_of_children});
}

std::optional<std::size_t> ReplayScheduler::origin_of(JobId job) const {
  const auto index = client_.index_of(job);
  if (index < jobs_.children.size()) return std::nullopt;
  return jobs_.origins[index - jobs_.children.size()];
}

Replayed ReplayScheduler::finish() {
  result_.take_figures_of(policy_, result_.policy.settings.plugin);
  return std::move(result_);
}

}  // namespace rota::sim
