// Short tasks do not wait for a round trip: the tasks at the head of the order are lent to a worker
// that runs their shape, and it starts them in order as its tasks of that shape end.
//
// A lent task still counts as waiting, so plugins plan as if nothing were lent. Whenever that plan
// would not hand the next free allocation to a lent task, the loans are recalled.
#pragma once

#include <map>

#include "core/messages/scheduling.hpp"
#include "core/policy/allocations.hpp"
#include "core/policy/prerequisites.hpp"

namespace rota::policy {

/// A pass's proposal, and the source of its attempt ids.
struct Draft {
  Proposal proposal;
  AttemptId last_attempt{};

  AttemptId next_attempt() { return last_attempt = AttemptId{raw(last_attempt) + 1}; }
};

/// What a plugin allows.
enum class Succession : std::uint8_t {
  none,
  any_worker,
  in_order,  ///< Only where no task can start before one that is ahead of it.
};

class Successors {
 public:
  Successors(Timeline& timeline, Backlog& backlog, const Allocations& allocations,
             const Prerequisites& prerequisites)
      : timeline_(timeline),
        backlog_(backlog),
        allocations_(allocations),
        prerequisites_(prerequisites) {}

  /// A short task earns its worker a loan in the next pass.
  void on_task_ended(const Allocations::Entry& task, Duration ran);
  /// Ends the loan, if the attempt is one. `put_back` makes its task ready again.
  void settle(AttemptId attempt, bool started, bool put_back);
  /// Whether the job can start only once its loans are back. If so, they are recalled.
  bool must_recall(const Waiting& job, Draft& draft);
  /// Recalls and lends, at the end of a pass.
  void update(Succession allowed, Draft& draft);

 private:
  struct Loan {
    TaskId task;
    WorkerId worker{};
  };
  struct Pool {
    const Shape* shape = nullptr;  ///< Only compared.
    std::map<JobId, std::size_t> loans_by_job;
    std::size_t size = 0;
    bool recalled = false;
    bool spoiled = false;  ///< Part of it came back, so the rest is out of order.
  };
  struct ShortTask {
    const Shape* shape = nullptr;  ///< Only compared.
    Duration ran{};
  };

  static void recall(WorkerId worker, Pool& pool, Draft& draft);
  /// Sets `bound_` by the tasks of the shape that run or are lent.
  void find_bound(const Shape& shape);
  void lower_bound_for(JobId prerequisite);
  bool is_within_bound(const OrderKey& rank) const;
  /// Lends from `job` on, and returns the job to go on from.
  Waiting* top_up(WorkerId worker, Duration ran, const Shape& shape, Waiting* job, Draft& draft);

  Timeline& timeline_;
  Backlog& backlog_;
  const Allocations& allocations_;
  const Prerequisites& prerequisites_;
  /// The foremost dependant that a task's end could release, and the job of that task. No other
  /// job's task that is behind the dependant is lent, for it would take the dependant's turn.
  std::optional<std::pair<OrderKey, JobId>> bound_;
  std::unordered_map<AttemptId, Loan> loans_;
  std::map<WorkerId, Pool> pools_;
  std::map<WorkerId, ShortTask> short_tasks_;  ///< Since the last pass.
  std::optional<OrderKey> hindmost_loan_;
  Succession allowed_ = Succession::none;
};

}  // namespace rota::policy
