#pragma once

#include <functional>
#include <memory>

#include "core/messages/message.hpp"
#include "core/policy/questions.hpp"
#include "core/policy/state_keeper.hpp"

namespace rota::policy {

/// The policy gets its plugins through these functions, so that the core does no I/O.
struct PluginSource {
  /// This throws if the plugin cannot be used.
  std::function<std::unique_ptr<Strategy>(const Settings&)> load;
  /// This gives the settings that take over from those whose plugin has done `what`, such as
  /// "crashed".
  std::function<Settings(const Settings&, const std::string& what)> fall_back;
};

/// This is the logic of the policy actor. It hands news to its `View`, has its `Planner` run a pass
/// of the plugin when the view has changed, and sends the proposal to the resource actor. One pass
/// serves all the news that has arrived since the last.
class Policy : public Machine {
 public:
  /// A replay is not live. Its round trips take no time, so it has no use for successors, and it
  /// asks for the plugin's counters only at its end.
  explicit Policy(PluginSource plugins, bool is_live = true)
      : plugins_(std::move(plugins)), planner_(view_, is_live), is_live_(is_live) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

  void give_counts(Activity& to) override;
  void check_invariants() const override { view_.check_invariants(); }

  std::uint64_t passes() const { return passes_; }
  bool has_waiting_jobs() const { return view_.backlog().first() != nullptr; }
  /// Returns the plugin's own figures, and throws what the plugin throws.
  Counters counters() const { return strategy_ ? strategy_->counters() : Counters{}; }

 private:
  /// Tells the queue whether a plugin can be loaded, before the queue switches to it.
  void on_trial(TryPreset& trial, Outbox& out) const;
  void adopt(const Settings& settings, Outbox& out);
  /// Falls back on another plugin. It must be called while the plugin's exception is being handled.
  void replace_plugin(Outbox& out);
  void run_pass(TimePoint now, Outbox& out);
  void report_refusals(Outbox& out);
  void save_state(TimePoint now, Outbox& out);
  void answer_expectations(TimePoint now, Outbox& out);

  PluginSource plugins_;
  std::unique_ptr<Strategy> strategy_;
  View view_;
  Planner planner_;
  PolicyState state_;
  Duration batch_window_{};
  TimePoint quiet_until_ = TimePoint::min();  ///< The batch window allows no pass before this time.
  Serial seen_ = 0;  ///< This is the serial of the queue's latest offer or withdrawal.
  std::uint64_t warnings_seen_ = 0;
  std::uint64_t receipt_due_ = 0;  ///< The resource actor wants to hear of the next pass.
  TimePoint news_since_ = never;   ///< The oldest news that no pass has seen was sent then.
  bool needs_pass_ = false;
  std::uint64_t passes_ = 0;
  std::optional<Counters> counters_;  ///< The last pass left these for `give_counts`.
  bool is_live_;
  Questions questions_{view_, planner_};
  std::vector<ExpectJobs> expectations_;  ///< These are answered after the next pass.
  StateKeeper state_keeper_;
  bool is_state_awaited_ = false;  ///< The queue has sent `SaveState`.
};

}  // namespace rota::policy
