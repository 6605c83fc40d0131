#pragma once

#include "core/queue/queue.hpp"
#include "core/resource/allocator.hpp"
#include "core/sim/instance_jobs.hpp"
#include "core/sim/journal.hpp"
#include "core/sim/replay.hpp"

namespace rota::sim {

/// Holds the real queue, policy and resource machines of one instance in a replay of a tree, with
/// the stand-ins for its client and its journal. What they send gathers in `take_mail`.
class ReplayScheduler {
 public:
  ReplayScheduler(InstanceJobs jobs, const Settings& settings, const Site& site,
                  const ReplaySetup& setup);

  /// Hands a message to the queue, the policy, the resource actor or the journal.
  void deliver(Envelope& envelope, TimePoint now);
  /// Gives the resource actor and the queue a turn. Returns when they need the next.
  TimePoint advance(TimePoint now);
  /// Runs a pass if one is due. Returns when the policy needs its next turn.
  TimePoint run_policy(TimePoint now);
  std::vector<Envelope> take_mail() { return std::exchange(mail_, {}); }

  /// Returns a submission of the jobs of the instance's children, if it has any.
  std::optional<Submit> take_children();
  ReplayClient& client() { return client_; }
  /// Returns the index in `Tree::instances` of the child that is this job.
  std::size_t child_of(JobId job) const { return jobs_.children.at(raw(job) - 1); }
  const std::vector<std::size_t>& children() const { return jobs_.children; }
  /// Returns the job's index in the whole workload, or nothing if the job is a child.
  std::optional<std::size_t> origin_of(JobId job) const;

  /// Returns the figures of the policy and the costs. The schedule is left empty.
  Replayed finish();

 private:
  /// Takes a step of the machine with that role, books its time and collects what it sends.
  template <class Step>
  void take_step(Role role, Work work, Step step);
  void deliver_to_journal(Envelope& envelope);

  InstanceJobs jobs_;
  const ReplaySetup& setup_;
  ReplayClient client_{jobs_.workload};
  ReplayJournal journal_{jobs_.workload, client_};
  queue::Queue queue_;
  policy::Policy policy_;
  resource::Allocator allocator_{/*most_unrecorded=*/Workload::most_tasks};
  std::vector<Envelope> mail_;
  Replayed result_;
};

}  // namespace rota::sim
