#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/model/job.hpp"
#include "core/model/neighbours.hpp"
#include "core/model/succession.hpp"
#include "core/model/task_set.hpp"
#include "core/model/worker_info.hpp"
#include "core/resource/rank_results.hpp"
#include "core/resource/room.hpp"

namespace rota::resource {

using AttemptsByTask = std::set<std::pair<TaskId, AttemptId>>;

/// The resource actor's record of one attempt, from its placement until its result is durable.
struct Allocation {
  enum class Phase : std::uint8_t {
    queued,           ///< It is a successor that waits on its worker.
    awaiting_permit,  ///< It may not run twice, so it is launched only once its start is durable.
    launched,
    finished,  ///< Its result is on its way to the journal.
  };

  /// While it is booked, only `Allocations` may change its parts and its amounts.
  Attempt attempt;
  Phase phase = Phase::launched;
  /// Its resources are taken on its workers. Only `Allocations` may change this.
  bool is_booked = false;
  /// Its room was found to be free. An attempt that the journal or a `Hello` lists was not checked.
  bool was_checked = false;
  bool stopping = false;
  bool withdrawn = false;  ///< If it is taken back, its task is not ready again.
  bool discarded = false;  ///< The queue does not await it, so its result will not count.
  bool fails_job = false;  ///< If it fails, no other task of its job may start.
  bool start_was_corrected = false;
  /// It is a queued successor for which headroom is kept. Only `Allocations` may change this.
  bool has_headroom = false;
  RankResults ranks;
  Interruption interruption;    ///< If this is set, it is why the attempt is stopping.
  bool must_run_again = false;  ///< It counts as stopped, however it ends.
  std::vector<std::pair<WorkerId, Signal>> unsent_signals;  ///< These await a worker's session.
  std::vector<WorkerId> vacated;  ///< On these its process has ended, and only outputs are left.
  Program program;                ///< It is kept here only while the permit is awaited.
  AttemptsByTask::const_iterator by_task;  ///< Only `Allocations` uses this entry of its index.
  std::vector<std::pair<WorkerId, TaskUse>> uses;  ///< Its workers have last measured these.
};

/// Owns the allocations, finds them by attempt, task or worker, and books their resources.
/// Invariants: what is free on a worker is its capacity, less its headroom and the allocations that
/// are booked there. The checked ones among those fit together, so they never share a whole GPU or
/// core. Memory is exempt from that, because `mem-overcommit` can be lowered at any time.
class Allocations {
 public:
  /// Returns null if there is no such allocation.
  Allocation* find(AttemptId id) {
    const auto found = allocations_.find(id);
    return found == allocations_.end() ? nullptr : &found->second;
  }
  const Allocation* find(AttemptId id) const {
    const auto found = allocations_.find(id);
    return found == allocations_.end() ? nullptr : &found->second;
  }
  /// Returns an allocation that must exist.
  Allocation& at(AttemptId id);
  const Allocation& at(AttemptId id) const;
  const std::unordered_map<AttemptId, Allocation>& by_id() const { return allocations_; }

  /// Visits the allocations of those tasks in order. The visitor must not add or remove any.
  template <class Visitor>
  void for_each_of(JobId job, const TaskSet& tasks, Visitor visit) {
    if (tasks.empty() || by_task_.empty() || by_task_.rbegin()->first.job < job) return;
    const TaskId past_last{job, tasks.ranges().back().end};
    for (auto entry = by_task_.lower_bound({TaskId{job, tasks.front()}, AttemptId{}});
         entry != by_task_.end() && entry->first < past_last; ++entry) {
      if (tasks.contains(entry->first.position)) visit(at(entry->second));
    }
  }

  /// Adds an allocation that is not booked yet. A part on an unknown worker is never booked.
  Allocation& add(Attempt&& attempt, Allocation::Phase phase);
  /// Removes an allocation that is not booked.
  void remove(AttemptId id);
  void book(Allocation& allocation, TimePoint now);
  void unbook(Allocation& allocation, TimePoint now);
  /// Gives an allocation that is not booked other amounts and devices, and any further parts.
  void resize(Allocation& allocation, Attempt&& resized);
  /// Keeps what the worker has measured of the attempt, if that is known and has a part there.
  void note_use(AttemptId id, WorkerId worker, TaskUse use);
  /// Takes away one part of the allocation, and frees what that part held.
  void drop_part(Allocation& allocation, std::size_t rank, TimePoint now);

  /// Returns whether the worker has the headroom that this successor needs, beside the others.
  bool has_headroom_for(WorkerId worker, const Request& successor) const;
  /// Keeps that headroom until the successor is booked or removed.
  void keep_headroom_for(Allocation& successor);
  /// Returns what a task with that request would add to the worker's headroom.
  Resources headroom_beside(WorkerId worker, const Request& request) const;

  /// `allocatable` takes the place of the capacity that the worker declares.
  void add_worker(const WorkerInfo& info, const Resources& allocatable, TimePoint now);
  /// Allocations that have a part on the worker keep it, and stay booked on their other workers.
  void remove_worker(WorkerId worker);
  void set_memory(WorkerId worker, std::int64_t bytes);
  /// Gives the worker another capacity, which its allocations must fit. Returns the attempts that
  /// have had to move to other cores.
  std::vector<const Attempt*> set_capacity(const WorkerInfo& info, const Resources& allocatable,
                                           TimePoint now);

  /// Returns the attempts that are leases of the child, in any phase.
  const std::set<AttemptId>& leases_of(InstanceId child) const;
  const std::map<InstanceId, std::set<AttemptId>>& leases() const { return leases_; }
  /// Notes that the child must hear of a change to the attempt, if that is a lease.
  void mark_changed(const Attempt& attempt) {
    if (attempt.is_lease()) changed_children_.insert(attempt.child);
  }
  /// Returns the children whose leases have changed since the last call.
  std::set<InstanceId> take_changed_children() { return std::exchange(changed_children_, {}); }
  /// Returns the slices on which anything was booked or freed since the last call.
  std::set<WorkerId> take_changed_slices() { return std::exchange(changed_slices_, {}); }
  /// Returns the sum of all that is booked.
  const Amounts& booked() const { return booked_; }

  std::size_t worker_count() const { return sites_.size(); }
  const Room& room_on(WorkerId worker) const;
  /// Returns the attempts that have a part on the worker, in any phase.
  const std::unordered_set<AttemptId>& attempts_on(WorkerId worker) const;
  /// Returns the same attempts in order of id, as a copy that stays valid while they end.
  std::vector<AttemptId> sorted_attempts_on(WorkerId worker) const;
  /// Returns what the preemptible tasks hold on the worker, or null if it has never had one.
  const Resources* preemptible_on(WorkerId worker) const;
  bool has_had_preemptible() const { return has_had_preemptible_; }
  /// Returns when anything was last booked or freed on the worker.
  TimePoint last_busy(WorkerId worker) const;
  /// Returns whether a task with those rules may start on the worker, beside the booked tasks.
  bool may_host(const WorkerInfo& worker, const Rules& rules) const {
    return rules.admits(worker.labels, worker.taints) && neighbours_.allow(rules, worker.labels);
  }

  void check_invariants() const;

 private:
  /// This is what the allocations have of one worker.
  struct Site {
    Room room;
    std::unordered_set<AttemptId> attempts;
    Labels labels;  ///< `Neighbours` knows the worker by the address of these.
    TimePoint last_busy{};
    bool is_slice = false;
    Headroom headroom;
    std::size_t with_headroom = 0;  ///< The headroom is kept for so many successors.
    Resources kept;                 ///< The headroom takes this much of `room`.
    std::optional<Resources> preemptible;

    void keep(const Resources& more, std::int64_t sign) {
      kept.add(more, sign);
      room.keep(more, sign);
    }
  };

  /// Returns null if the part's worker has gone, even if it has joined again since.
  Site* site_of(const Attempt& attempt, const Part& part);
  void book_parts(const Attempt& attempt, std::int64_t sign, TimePoint now);
  void book_rules(const Attempt& attempt, const Site& site, std::int64_t sign);
  /// Returns how much that headroom would take beside the tasks that are booked on the site.
  Resources sum_of(const Headroom& headroom, const Site& site) const;
  void set_headroom(WorkerId worker, Site& site, const Headroom& headroom);
  void give_up_headroom(Allocation& successor);
  void check_site(WorkerId worker, const Site& site) const;

  std::unordered_map<AttemptId, Allocation> allocations_;
  AttemptsByTask by_task_;
  std::unordered_map<WorkerId, Site> sites_;
  Neighbours neighbours_;
  Amounts booked_;
  bool has_had_preemptible_ = false;
  std::map<InstanceId, std::set<AttemptId>> leases_;
  std::set<InstanceId> changed_children_;
  std::set<WorkerId> changed_slices_;
};

}  // namespace rota::resource
