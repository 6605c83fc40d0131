#pragma once

#include <vector>

#include "core/messages/message.hpp"

namespace rota::actors {

/// Returns the settings whose plugin the policy loads on that message, or null if it loads none.
const Settings* settings_in(const Message& message);

/// Takes the policy actor's place in a child's scheduler while that actor runs on a worker. It
/// passes the other actors' messages on as `PolicyMail`, and passes the answers back.
/// Invariant: the policy gets each message once and in order, or else the epoch ends.
class PolicyStandIn : public Machine {
 public:
  /// `process` is the address under which the policy's process will call.
  explicit PolicyStandIn(WorkerId process) : process_(Address::of(process)) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  /// Throws an `Error` if mail is missing, or holds what no policy sends.
  void on_mail(const PolicyMail& mail, Outbox& out);

  Address process_;
  Sequence sent_;
  Sequence received_;
  bool has_called_ = false;
  /// The process reports its costs soon after any mail, so its silence is known by this time.
  TimePoint answer_deadline_ = never;
  Duration plugin_timeout_{};
  std::vector<PolicyMail> unsent_;  ///< This fills only until the call, or its deadline.
};

}  // namespace rota::actors
