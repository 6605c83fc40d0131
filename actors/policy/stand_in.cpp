#include "actors/policy/stand_in.hpp"

#include "core/messages/screening.hpp"
#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "transport/wire.hpp"

namespace rota::actors {
namespace {

constexpr Duration longest_wait_for_mail = std::chrono::seconds{10};

void give_up_on_worker(std::string why, Outbox& out) {
  out.send(Role::process, Quit{.status = Quit::restart,
                               .message = std::move(why),
                               .policy_move = PolicyMove{.has_failed = true}});
}

/// Returns the actor to which a policy sends that kind of message, if it sends any.
std::optional<Role> addressee_of_policys(const Message& message) {
  if (is_one_of<Proposal>(message)) return Role::resource;
  if (is_one_of<PolicyState, TryPreset, TaskExplanations, StateNews, ExpectJobs>(message))
    return Role::queue;
  if (is_one_of<Usage>(message)) return Role::metrics;
  if (is_one_of<Notice>(message)) return Role::process;
  return std::nullopt;
}

}  // namespace

const Settings* settings_in(const Message& message) {
  if (const auto* begin = std::get_if<Begin>(&message)) return &begin->settings;
  if (const auto* change = std::get_if<ApplySettings>(&message)) return &change->settings;
  const auto* trial = std::get_if<TryPreset>(&message);
  return trial != nullptr ? &trial->request.settings : nullptr;
}

void PolicyStandIn::on_message(Envelope& envelope, TimePoint /*now*/, Outbox& out) {
  if (const auto* mail = std::get_if<PolicyMail>(&envelope.message)) {
    try {
      if (envelope.from == process_) on_mail(*mail, out);
    } catch (const Error& error) {
      give_up_on_worker(std::string{"the policy's process has failed: "} + error.what(), out);
    }
    return;
  }
  auto& mail = unsent_.emplace_back(
      PolicyMail{.sequence = sent_.take(), .frame = transport::to_frame(envelope)});
  // The worker may share no folder with the head.
  const auto* settings = settings_in(envelope.message);
  if (settings != nullptr)
    plugin_timeout_ = std::max(plugin_timeout_, settings->duration("plugin-timeout", endless));
  if (settings != nullptr && settings->has_users_plugin())
    mail.plugin = os::try_read_file(settings->plugin).value_or("");
}

void PolicyStandIn::on_mail(const PolicyMail& mail, Outbox& out) {
  if (received_.accept(mail.sequence) != Sequence::Arrival::next) throw Error("a message was lost");
  answer_deadline_ = never;
  if (!std::exchange(has_called_, true)) return;
  auto inner = transport::from_frame(mail.frame);
  const auto addressee = addressee_of_policys(inner.message);
  if (!addressee) throw Error("it has sent a kind of message that no policy sends");
  inner.from = process_;
  inner.to = {*addressee};
  if (is_one_of<Usage>(inner.message) && !fault_in(inner).empty())
    throw Error("its figures are out of range");
  out.send(*addressee, std::move(inner.message));
}

TimePoint PolicyStandIn::on_idle(TimePoint now, Outbox& out) {
  if (!unsent_.empty()) {
    // The process itself ends if a call of its plugin takes too long, and there may be two in a
    // row.
    const auto patience = has_called_ ? plugin_timeout_ : Duration{};
    answer_deadline_ =
        std::min(answer_deadline_, after(after(now + longest_wait_for_mail, patience), patience));
  }
  if (has_called_) {
    for (auto& mail : std::exchange(unsent_, {})) {
      mail.sent = now;
      out.send(process_, std::move(mail));
    }
  }
  if (now < answer_deadline_) return answer_deadline_;
  give_up_on_worker("the policy's process does not answer", out);
  return never;
}

}  // namespace rota::actors
