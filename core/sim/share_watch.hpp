#pragma once

#include <map>
#include <set>

#include "core/model/task_set.hpp"
#include "core/sim/tree.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

/// Measures how long each elastic child stays *below its share*: a task waits, in it or in an
/// elastic descendant, that would fit into the share beside those that run.
///
/// It follows only which tasks are ready and which run, and shares no code with the lending that
/// it judges. A fixed child counts as one task of its parent.
class ShareWatch {
 public:
  ShareWatch(const Tree& tree, const std::vector<WorkerInfo>& workers);

  void on_ready(std::size_t instance, JobId job, const TaskSet& tasks, const Request& request);
  void on_withdrawn(std::size_t instance, JobId job, const TaskSet& tasks);
  void on_started(std::size_t instance, const Attempt& attempt);
  void on_ended(std::size_t instance, AttemptId attempt);
  /// The instance has ended, so none of its tasks waits any more.
  void on_closed(std::size_t instance);
  /// Call this once all has happened that happens at this time.
  void review(TimePoint now);

  /// Says whether any task waits that the workers could hold.
  bool has_waiting_tasks() const { return waiting_jobs_ > 0; }
  /// Returns the longest unbroken time below the share, or nothing if the instance has no share.
  std::optional<Duration> longest_below_share(std::size_t instance, TimePoint now) const;

 private:
  /// This has a number for each of the `amount_kinds`.
  using Size = std::array<std::int64_t, amount_kinds.size()>;
  struct WaitingJob {
    TaskSet tasks;
    Size size{};
  };
  struct State {
    std::vector<std::size_t> elastic_children;
    std::map<JobId, WaitingJob> jobs;
    std::map<Size, std::int64_t> sizes;  ///< This counts the `jobs` of each size.
    std::map<AttemptId, Amounts> running;
    Amounts used;  ///< This includes what the elastic children use.
    bool is_closed = false;
    TimePoint below_since = never;
    Duration longest{};
  };

  bool could_run(std::size_t instance, const Request& request) const;
  /// Adds to what the instance uses, and marks it for review. Does the same for each ancestor from
  /// whose room that comes.
  void change(std::size_t instance, const Amounts& used, std::int64_t sign);
  /// Returns the sizes of the tasks that wait in the instance and in its elastic descendants, and
  /// that no limit holds back.
  std::vector<Amounts> waiting_sizes(std::size_t instance) const;
  bool is_below_share(std::size_t instance) const;

  const Tree& tree_;
  std::vector<WorkerInfo> workers_;
  std::vector<State> states_;
  std::set<std::size_t> changed_;
  std::int64_t waiting_jobs_ = 0;
};

}  // namespace rota::sim
