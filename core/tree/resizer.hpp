#pragma once

#include "core/tree/children.hpp"
#include "core/tree/parent_link.hpp"
#include "core/tree/portions.hpp"

namespace rota::tree {

/// Tells each child its size, and plays the parent's part in `rota resize`. A child's job says what
/// the child is to have, and its attempt says what it holds. This class brings the second into line
/// with the first.
/// Invariant: a child is told of a larger size only when the parent holds it
/// durably, and the parent gives up resources only when the child has stopped using them.
class Resizer {
 public:
  Resizer(jobs::JobTable& jobs, jobs::Commits& commits, const jobs::WorkerTable& workers,
          jobs::RunningAttempts& attempts, jobs::Withdrawals& withdrawals,
          jobs::UniqueNumbers& numbers, const jobs::Phase& phase, const ParentLink& parent,
          ChildRequests& requests, Children& children, const Portions& portions)
      : jobs_(jobs),
        commits_(commits),
        workers_(workers),
        attempts_(attempts),
        withdrawals_(withdrawals),
        numbers_(numbers),
        phase_(phase),
        parent_(parent),
        requests_(requests),
        children_(children),
        portions_(portions) {}

  /// A scheduler keeps no size from an earlier epoch, so it is told anew on each connection.
  void on_child_connected(JobId child);
  /// Notes that an attempt of the child's job has started or ended.
  void on_attempt_changed(JobId child);
  /// Notes that the workers have changed, which can change any child's cores or machines.
  void on_workers_changed();

  void on_resize(const Caller& caller, const Resize& request, TimePoint now, Outbox& out);
  void on_allocation_resized(AllocationResized&& news, Outbox& out);
  /// Takes in a child's answer to `SetSlices`.
  void on_slices_answered(JobId child, const Done& answer, TimePoint now);
  /// Takes the next step for a child. It returns when it must be called again.
  TimePoint advance(const Child& child, TimePoint now, Outbox& out);

  ResizeState progress_of(JobId child) const;
  void forget_removed_children();

 private:
  struct ChildResize {
    ResizeState progress = ResizeState::steady;
    bool must_review_slices = true;
    std::optional<SetSlices> slices;  ///< These are the latest that were chosen for the child.
    Batch slices_batch = 0;           ///< They are sent only once this batch is durable.
    /// Then the slices are sent, or sent again to see whether the child has drained.
    TimePoint next_send = never;
    std::size_t unanswered_allocations = 0;
    TimePoint next_allocation{};
    std::int64_t most_memory = unlimited;  ///< The child is to shrink to this on each worker.
  };
  struct WaitingClient {
    Caller caller;
    Resize request;
  };

  std::string check(const Resize& request) const;
  /// Changes the request of the child's job, and has the client answered.
  void set_size(const Caller& caller, const Resize& request, Outbox& out);
  /// Asks the resource actor to let the child hold this. It returns the number of that request.
  std::uint64_t reallocate(const Child& child, const Request& size, TimePoint now, Outbox& out);
  SetSlices slices_of(const Child& child, const ChildResize& state) const;
  void review_slices(const Child& child, ChildResize& state, TimePoint now);
  TimePoint adjust_allocation(const Child& child, ChildResize& state, TimePoint now, Outbox& out);
  std::string path_of(JobId child) const;

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  const jobs::WorkerTable& workers_;
  jobs::RunningAttempts& attempts_;
  jobs::Withdrawals& withdrawals_;
  jobs::UniqueNumbers& numbers_;
  const jobs::Phase& phase_;
  const ParentLink& parent_;
  ChildRequests& requests_;
  Children& children_;
  const Portions& portions_;
  std::map<JobId, ChildResize> states_;
  /// The key is the number of the `ResizeAllocation` whose answer the client waits for.
  std::map<std::uint64_t, WaitingClient> waiting_clients_;
};

}  // namespace rota::tree
