#pragma once

#include <map>
#include <memory>

#include "actors/policy/actor.hpp"
#include "os/fd.hpp"

namespace rota::actors {

/// Runs a child's policy actor on a worker. It unpacks the `PolicyMail` from the child's
/// `PolicyStandIn`, and packs the answers. It throws an `Error` when it can no longer do so.
/// Invariant: the time that the actor sees follows the scheduler's clock, and never goes back.
class RemotePolicy : public Machine {
 public:
  RemotePolicy(InstanceId child, WorkerId self, PluginActivity& activity);

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void give_counts(Activity& to) override { policy_->give_counts(to); }

 private:
  void on_mail(const PolicyMail& mail, TimePoint now, Outbox& out);
  void keep_copy_of_plugin(const std::string& path, const std::string& content);
  /// Returns the name under which this machine has the plugin that the head knows by `name`.
  std::string local_name_of(const std::string& name) const;
  void follow_clock(TimePoint sent, TimePoint now);
  TimePoint schedulers_time(TimePoint now);
  void send(std::string frame, Outbox& out);
  void send_answers(Outbox& out);

  Address stand_in_;
  Address self_;
  Sequence sent_;
  Sequence received_;
  std::map<std::string, os::Fd>
      plugin_copies_;  ///< They are in memory, by their paths on the head.
  std::unique_ptr<Machine> policy_;
  Outbox answers_{{Role::policy}};

  std::optional<Duration> clock_lead_;  ///< The scheduler's clock is at least this far ahead.
  TimePoint lead_measured_at_{};
  TimePoint latest_time_ = TimePoint::min();
};

}  // namespace rota::actors
