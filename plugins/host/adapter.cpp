#include "plugins/host/adapter.hpp"

#include "plugins/host/planner_pass.hpp"

namespace rota::plugin_host {
namespace {

plugin::Outcome outcome_of(Ending ending) {
  switch (ending) {
    case Ending::completed: return plugin::Outcome::completed;
    case Ending::failed: return plugin::Outcome::failed;
    case Ending::timeout: return plugin::Outcome::timeout;
    case Ending::stopped: return plugin::Outcome::stopped;
    case Ending::unstarted: break;
  }
  return plugin::Outcome::unstarted;
}

class PluginStrategy : public policy::Strategy {
 public:
  PluginStrategy(std::unique_ptr<plugin::Policy> policy, const plugin::Description& description)
      : policy_(std::move(policy)),
        abilities_{.follows_tasks = description.follows_tasks,
                   .expects_run_times = description.expects_run_times,
                   .state_format = description.state_format} {}

  void run_pass(policy::Planner& planner) override {
    PlannerPass pass{planner};
    // The events outlive the pass, as the views of their texts must.
    const auto events = planner.view().task_events().take();
    for (const auto& event : events) {
      auto task = to_plugin(event.attempt, to_plugin(event.shape, event.job, event.facts.get()),
                            event.start, event.parts);
      if (event.ending) {
        policy_->on_task_ended(pass, {std::move(task), event.ran, outcome_of(*event.ending)});
      } else {
        policy_->on_task_started(pass, task);
      }
    }
    policy_->run(pass);
  }
  Counters counters() const override { return policy_->counters(); }

  Abilities abilities() const override { return abilities_; }
  std::string save_state() const override { return policy_->save_state(); }
  void restore_state(std::string_view bytes) override { policy_->restore_state(bytes); }
  std::optional<Duration> expected_run_time(const policy::OrderKey& job, const JobFacts& facts,
                                            const Request& request,
                                            Duration has_run) const override {
    const auto length = policy_->expected_run_time(to_plugin(request, job, &facts), has_run);
    if (!length || *length < Duration{} || *length > longest_length) return std::nullopt;
    return length;
  }

 private:
  std::unique_ptr<plugin::Policy> policy_;
  Abilities abilities_;
};

}  // namespace

std::unique_ptr<policy::Strategy> adapt(std::unique_ptr<plugin::Policy> policy,
                                        const plugin::Description& description) {
  return std::make_unique<PluginStrategy>(std::move(policy), description);
}

}  // namespace rota::plugin_host
