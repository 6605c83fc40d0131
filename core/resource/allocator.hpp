#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "core/messages/message.hpp"
#include "core/model/ledger.hpp"
#include "core/model/neighbours.hpp"
#include "core/resource/barriers.hpp"
#include "core/resource/input_relay.hpp"
#include "core/resource/ready_tasks.hpp"
#include "core/resource/worker_health.hpp"

namespace rota::resource {

/// The resource actor's logic, and the sole owner of allocations.
/// Invariants: no allocation exceeds its worker's capacity or breaks a constraint, and no task is
/// allocated twice.
///
/// `inventory.cpp` takes the messages, `placing.cpp` checks proposals and follows allocations to
/// their end, and `membership.cpp` follows workers. `regranting.cpp` resizes the allocation of a
/// child, and `reshaping.cpp` the workers of one. `alternatives.cpp` serves `WorkerHealth`.
class Allocator : public Machine {
 public:
  /// While more results than this await the journal, the policy hears of nothing that is freed. So
  /// a slow disk holds back new starts, in place of filling memory.
  static constexpr std::size_t usual_most_unrecorded = 8192;

  explicit Allocator(std::size_t most_unrecorded = usual_most_unrecorded)
      : most_unrecorded_(most_unrecorded) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void give_counts(Activity& to) override;

 private:
  struct Worker {
    WorkerInfo info;
    Ledger ledger;
    Devices cores;
    bool shrinking = false;                  ///< Closed, until its tasks fit its slice.
    std::unordered_set<AttemptId> attempts;  ///< All that have a part here.
    std::uint64_t session = 0;
    Sequence sent;
    Sequence received;
    Orders orders;           ///< The next batch.
    TimePoint last_heard{};  ///< Moved on by any time in which the scheduler could not listen.
    TimePoint last_alive{};  ///< When it is last known to have run.
    TimePoint last_busy{};
    std::int64_t cache_bytes = 0;
    bool has_orders = false;
    bool in_session = false;
    bool admitted = false;
    bool awaited = false;  ///< Registered in an earlier epoch, and yet to report in this one.
    bool leaving = false;
    bool dismissed = false;
    std::optional<bool> announced_open;  ///< To the policy.
  };

  struct Allocation {
    enum class Phase : std::uint8_t {
      lent,   ///< A successor that waits on its worker. It holds nothing yet.
      gated,  ///< It launches once the attempt is durable.
      launched,
      finished,  ///< It holds nothing, and is kept until its result is durable.
    };
    Attempt attempt;
    Phase phase = Phase::launched;
    InlineVector<bool> done;        ///< By rank.
    std::vector<WorkerId> vacated;  ///< Where its process has ended, and only sends outputs.
    bool released = false;          ///< That is so on all its workers, so it holds nothing.
    std::optional<Result> result;
    std::optional<WorkerId> failed_on;  ///< The worker of the rank that failed first.
    Program program;                    ///< While gated.
    bool stopping = false;
    bool withdrawn = false;
    bool discarded = false;
    bool fails_job = false;  ///< If it fails, nothing more of its job may start.
  };
  using Phase = Allocation::Phase;

  static constexpr Duration longest_heartbeat = std::chrono::seconds{2};
  /// A frozen worker cannot return its successors, and must not hold up `cancel` for long.
  static constexpr Duration recall_patience = std::chrono::seconds{2};

  struct PendingWithdrawal {
    Serial serial = 0;
    std::vector<AttemptId> loans;
    TimePoint deadline{};
    std::optional<Caller> caller;  ///< Of a `drain`, which is answered in place of the queue.
  };

  // inventory.cpp
  void dispatch(Envelope& envelope, Outbox& out);
  void on_begin(Begin& begin);
  void on_settings(const Settings& settings);
  void on_offer(Offer& offer);
  void on_withdraw(const Withdraw& withdraw);
  void on_verdicts(const Verdicts& verdicts);
  void on_halt(StopMode mode);
  void on_gather(const Caller& caller, Gather& request);
  TimePoint acknowledge_withdrawals(Outbox& out);
  void advance_halt(Outbox& out);
  void send_orders(Outbox& out);
  void send_news(Outbox& out);
  void review_health(Outbox& out);
  Alternative find_alternative(JobId id, const Suspicion& suspicion,
                               const std::set<std::string>& programs);
  /// The name by which jobs that run the same program are known to be alike.
  std::string program_of(JobId id);

  // placing.cpp
  void on_proposal(Proposal& proposal);
  std::optional<Refusal> check(const Proposal::Placement& placement, const Proposal& proposal);
  /// Counts how long those tasks have waited for the pass, beside the room that they now get.
  void count_delay(std::int64_t tasks, TimePoint since);
  bool may_host(const Worker& worker, const Rules& rules) const;
  void refuse(const Refused& refusal);
  void commit(Proposal::Placement& placement);
  Allocation& remember(Attempt attempt, Phase phase);
  void forget(AttemptId attempt);
  Allocation* find(AttemptId attempt);
  void hold_resources(const Attempt& attempt, std::int64_t sign);
  void hold_place(const Attempt& attempt, const Worker& worker, std::int64_t sign);
  void launch(Allocation& allocation, const Program& program, std::size_t first_rank = 0);
  /// Takes a successor, or an attempt that a worker reports, as running.
  void promote(Allocation& allocation);
  void take_back(AttemptId attempt);
  void stop(Allocation& allocation);
  void set_limit(Allocation& allocation, Duration limit);
  void on_vacated(WorkerId worker, AttemptId attempt);
  void release_if_vacated(Allocation& allocation);
  void release(Allocation& allocation, TimePoint end);
  /// Whether the attempt, or the child, is one whose result would count.
  bool honours(const AttemptRef& warrant);
  CheckAttempt::OtherRanks other_ranks_of(AttemptId attempt);
  void on_exit(WorkerId worker, Report::Exit& exit);
  void end_part(Allocation& allocation, WorkerId worker, const Result& result);
  void finish(Allocation& allocation);

  // regranting.cpp
  void on_regrant(const ResizeAllocation& request);
  /// Each returns why it cannot be done, if so. The attempt must hold nothing meanwhile.
  std::string refit_parts(Attempt& attempt, const Resources& each);
  std::string add_parts(Attempt& attempt, std::uint32_t nodes);
  static DeviceIds cores_for(const Worker& worker, const Request& request,
                             const DeviceIds& before = {});
  void drop_part(Allocation& allocation, std::size_t rank);
  /// Tells its workers, the policy and the queue what it now holds.
  void publish(const Attempt& attempt, std::uint64_t number = 0);

  // reshaping.cpp
  void on_reshape(SetSlices& shape);
  void drop_lost_slices(Outbox& out);
  /// Null if there is none, as for a worker that the child is to give up.
  const Slice* slice_of(const std::string& worker) const;
  /// Gives each worker its slice if it can, and returns how many tasks are on the others.
  std::int64_t settle_slices();
  /// Those of the slices whose workers have yet to join.
  std::vector<std::string> absent_workers() const;
  void take_slice(Worker& worker, const Slice& slice);
  std::vector<Allocation*> holders_on(const Worker& worker);

  // membership.cpp
  Worker& add_worker(WorkerInfo info);
  Worker* find(WorkerId worker);
  /// What may be allocated on it.
  Resources room_of(const WorkerInfo& worker) const {
    return worker.capacity.overcommitted(mem_overcommit_milli_);
  }
  void set_overcommit(std::int64_t factor_milli);
  void on_hello(Hello& hello, Outbox& out);
  Worker* register_worker(const Hello& hello, Outbox& out);
  void reconcile(Worker& worker, std::span<Hello::Held> held);
  void adopt(Worker& worker, Hello::Held& held);
  void on_report(WorkerId id, Report& report, Outbox& out);
  void on_disconnected(const Disconnected& event, Outbox& out);
  void on_set_drained(const Caller& caller, const SetDrained& request);
  void end_session(Worker& worker);
  void remove_worker(WorkerId id, std::string_view why, Outbox& out);
  void time_out_workers(Outbox& out);
  bool is_open(const Worker& worker) const;
  void announce(Worker& worker);
  Orders& orders_for(Worker& worker);
  WorkerList list_workers(const ListWorkers& request) const;

  std::size_t most_unrecorded_;
  std::size_t unrecorded_ = 0;  ///< Allocations that have finished.
  TimePoint now_{};
  bool begun_ = false;
  std::vector<Envelope> early_;  ///< From workers and clients that were quicker than `Begin`.
  std::string folder_;
  std::string path_;
  Duration worker_timeout_{};  ///< `endless` in a replay, whose workers send no heartbeats.
  WorkerSettings terms_;
  std::int64_t mem_overcommit_milli_ = whole;

  std::unordered_map<WorkerId, Worker> workers_;
  std::map<std::string, WorkerId, std::less<>> names_;
  std::size_t awaited_ = 0;
  bool recovered_ = false;
  bool probing_ = false;    ///< The queue has been asked for a sign of life.
  TimePoint last_check_{};  ///< For silent workers.

  ReadyTasks ready_;
  Serial seen_ = 0;
  std::unordered_map<AttemptId, Allocation> allocations_;
  std::set<std::pair<TaskId, AttemptId>> by_task_;
  Neighbours neighbours_;
  std::deque<PendingWithdrawal> withdrawals_;
  InputRelay input_;
  Barriers barriers_;
  WorkerHealth health_;
  std::set<WorkerId> logged_as_bad_;
  std::optional<SetSlices> shape_;
  bool unsettled_ = false;  ///< Some worker may not have its slice.
  std::optional<StopMode> halting_;
  bool halted_ = false;

  decltype(Activity::starts) starts_{};  ///< Since `give_counts`, like the next two.
  decltype(Activity::placements) placements_{};
  Delays delays_;
  TimePoint delays_counted_until_{};

  // The next batches.
  Changes changes_;
  Progress progress_;
  std::vector<WorkerId> with_orders_;
};

}  // namespace rota::resource
