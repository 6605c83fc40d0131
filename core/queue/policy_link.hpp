#pragma once

#include "core/tree/tree.hpp"

namespace rota::queue {

/// Keeps the policy's settings, and handles the requests that the queue can answer only after
/// asking the policy: why tasks wait, and a change of preset. Invariant: each such request is
/// answered by its deadline even if the plugin hangs, and a new preset takes effect only once the
/// policy has tried it and the journal has it.
class PolicyLink {
 public:
  /// Holds what the policy has last said of its plugin.
  struct PluginNews {
    std::uint64_t refused = 0;  ///< The plugin has made so many impossible proposals.
    bool keeps_state = false;
    bool expects_run_times = false;
    std::string state_warning;
  };

  PolicyLink(Settings settings, jobs::JobTable& jobs, jobs::Commits& commits,
             jobs::WorkerTable& workers, jobs::Sizer& sizer, const jobs::Phase& phase,
             const tree::Tree& tree);

  const Settings& settings() const { return settings_; }
  const PluginNews& plugin() const { return plugin_; }
  void on_policy_state(PolicyState&& state);

  void on_use_preset(const Caller& caller, UsePreset&& request, TimePoint now, Outbox& out);
  void on_trial(TryPreset&& trial, Outbox& out);
  void on_preset_committed(Settings settings);

  /// Keeps the request for the next `explain_all`.
  void on_explain(const Caller& caller, Explain&& request);
  /// Answers for the tasks that the queue itself holds up, and asks the policy about the others. It
  /// must be called after the offers are made, so that the policy knows each task in the question.
  void explain_all(TimePoint now, Outbox& out);
  void on_task_explanations(TaskExplanations&& answer, TimePoint now, Outbox& out);

  void on_disconnected(const Address& client, Outbox& out);
  /// Answers the requests for which the policy has taken too long. It returns the next deadline.
  TimePoint give_up_on_overdue(TimePoint now, Outbox& out);

 private:
  /// Describes an `Explain` or a `UsePreset` that awaits the policy.
  struct Question {
    Caller caller;
    TimePoint deadline{};
    std::optional<Explanations> answers;  ///< It is unset for a `UsePreset`.
    UsePreset change;
    std::vector<JobId> jobs;         ///< The policy is asked about a task of each of these.
    std::vector<std::size_t> asked;  ///< The policy is to give the answers at these indices.
  };

  void use_settings(Settings settings);
  void explain(const Caller& caller, const Explain& request, TimePoint now, Outbox& out);
  /// Says what holds up the task on the queue's side. The reason is `none` if nothing does.
  Explanation explain_unready(const jobs::Job& job, Position position, bool is_brief,
                              TimePoint now) const;

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  jobs::WorkerTable& workers_;
  jobs::Sizer& sizer_;
  const jobs::Phase& phase_;
  const tree::Tree& tree_;
  Settings settings_;
  PluginNews plugin_;
  std::vector<std::pair<Caller, Explain>> new_explains_;
  std::map<std::uint64_t, Question> questions_;
  std::uint64_t questions_asked_ = 0;
};

}  // namespace rota::queue
