#pragma once

#include <functional>
#include <memory>

#include "core/messages/message.hpp"
#include "core/policy/planner.hpp"

namespace rota::policy {

/// How the policy comes by its plugins.
struct PluginSource {
  /// Throws if the plugin cannot be used.
  std::function<std::unique_ptr<Strategy>(const Settings&)> load;
  /// The settings that take over from those whose plugin has done `what`, such as "crashed".
  std::function<Settings(const Settings&, const std::string& what)> fall_back;
};

/// The policy actor's logic: keeps a view, runs the plugin's pass when the view has changed, and
/// proposes. Events that arrive during a pass are merged into the next.
class Policy : public Machine {
 public:
  /// Successors only save round trips, so a replay, whose round trips take no time, has none.
  /// Nor does it ask for the plugin's counters until its end.
  explicit Policy(PluginSource plugins, bool is_live = true)
      : plugins_(std::move(plugins)), planner_(is_live), is_live_(is_live) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

  void give_counts(Activity& to) override;

  std::uint64_t passes() const { return passes_; }
  bool has_waiting_jobs() { return planner_.backlog().first() != nullptr; }
  /// Throws what the plugin throws.
  Counters counters() const { return strategy_ ? strategy_->counters() : Counters{}; }

 private:
  void on_trial(Trial& trial, Outbox& out) const;
  void adopt(const Settings& settings, Outbox& out);
  /// Call it while the plugin's exception is being handled.
  void replace_plugin(Outbox& out);
  void run_pass(TimePoint now, Outbox& out);
  void report_refusals(Outbox& out);
  void answer_questions(TimePoint now, Outbox& out);

  PluginSource plugins_;
  std::unique_ptr<Strategy> strategy_;
  Planner planner_;
  PolicyState state_;
  Duration batch_window_{};
  TimePoint quiet_until_ = TimePoint::min();
  Serial seen_ = 0;
  std::uint64_t warnings_seen_ = 0;
  TimePoint news_since_ = never;  ///< Of the oldest news that no pass has seen.
  bool changed_ = false;
  std::uint64_t passes_ = 0;
  std::optional<Counters> counters_;  ///< Of the last pass, until `give_counts`.
  bool is_live_;
  std::vector<ExplainTasks> questions_;
};

}  // namespace rota::policy
