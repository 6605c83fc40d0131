#include "actors/policy/remote_policy.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "actors/policy/stand_in.hpp"
#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "transport/wire.hpp"

namespace rota::actors {

RemotePolicy::RemotePolicy(InstanceId child, WorkerId self, PluginActivity& activity)
    : stand_in_(Address::of(Role::policy, child)),
      self_(Address::of(self)),
      policy_(
          make_policy(activity, [this](const std::string& name) { return local_name_of(name); })) {}

void RemotePolicy::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  handle(
      envelope.message, [&](const PolicyMail& mail) { on_mail(mail, now, out); },
      [&](const Connected&) { send({}, out); },
      [&](const Disconnected&) { throw Error("it has lost its connection to the head"); },
      [&](const Usage&) { send(transport::to_frame(envelope), out); });
}

void RemotePolicy::on_mail(const PolicyMail& mail, TimePoint now, Outbox& out) {
  if (received_.accept(mail.sequence) != Sequence::Arrival::next)
    throw Error("a message from the head was lost");
  follow_clock(mail.sent, now);
  auto inner = transport::from_frame(mail.frame);
  if (is_one_of<ReadMeter>(inner.message)) {
    out.send(Role::process, std::move(inner.message));
    return;
  }
  if (const auto* settings = settings_in(inner.message)) {
    if (!mail.plugin.empty()) keep_copy_of_plugin(settings->plugin, mail.plugin);
    // A plugin that this machine cannot load is not at fault, so it must not be replaced by `fcfs`.
    if (is_one_of<Begin>(inner.message)) open_plugin(local_name_of(settings->plugin));
  }
  policy_->on_message(inner, schedulers_time(now), answers_);
  send_answers(out);
}

TimePoint RemotePolicy::on_idle(TimePoint now, Outbox& out) {
  if (!clock_lead_) return never;
  const auto wake = policy_->on_idle(schedulers_time(now), answers_);
  send_answers(out);
  return wake == never ? never : wake - *clock_lead_;
}

void RemotePolicy::keep_copy_of_plugin(const std::string& path, const std::string& content) {
  os::Fd copy{memfd_create("plugin", MFD_CLOEXEC)};
  if (!copy || !os::write_all(copy.get(), content)) throw Error("it cannot keep a copy of " + path);
  plugin_copies_[path] = std::move(copy);
}

std::string RemotePolicy::local_name_of(const std::string& name) const {
  const auto copy = plugin_copies_.find(name);
  return copy == plugin_copies_.end() ? name : fmt::format("/proc/self/fd/{}", copy->second.get());
}

// Each mail shows the lead, less the time that the mail has taken. So the largest reading counts,
// and it fades faster than any two clocks drift apart.
void RemotePolicy::follow_clock(TimePoint sent, TimePoint now) {
  constexpr int seconds_for_a_second_of_drift = 1000;
  const auto drift = (now - std::exchange(lead_measured_at_, now)) / seconds_for_a_second_of_drift;
  clock_lead_ = clock_lead_ ? std::max(sent - now, *clock_lead_ - drift) : sent - now;
}

TimePoint RemotePolicy::schedulers_time(TimePoint now) {
  return latest_time_ = std::max(latest_time_, now + clock_lead_.value_or(Duration{}));
}

void RemotePolicy::send(std::string frame, Outbox& out) {
  out.envelopes().emplace_back(self_, stand_in_, std::uint64_t{},
                               PolicyMail{.sequence = sent_.take(), .frame = std::move(frame)});
}

void RemotePolicy::send_answers(Outbox& out) {
  for (const auto& answer : answers_.envelopes()) send(transport::to_frame(answer), out);
  answers_.envelopes().clear();
}

}  // namespace rota::actors
