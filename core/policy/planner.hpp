#pragma once

#include "core/policy/strategy.hpp"
#include "core/policy/view.hpp"

namespace rota::policy {

/// Runs a strategy's passes over the view, checks each start and reservation that the strategy asks
/// for, and builds the proposal. A task that a pass starts counts as running at once. If the
/// resource actor refuses it, the view takes it back.
///
/// Invariant: whatever the strategy asks for, the view stays consistent and no proposal overcommits
/// a worker. A request that could never be carried out is counted, and changes nothing else.
class Planner {
 public:
  /// This counts the strategy's impossible requests, and describes the latest.
  struct Refusals {
    std::uint64_t count = 0;
    std::string latest;
  };

  Planner(View& view, bool with_successors) : view_(view), with_successors_(with_successors) {}

  void begin_epoch(std::uint64_t epoch, bool is_elastic = false) {
    proposal_.begin_epoch(epoch);
    is_elastic_ = is_elastic;
  }
  void on_new_plugin(const Settings& settings);
  /// While an elastic child yields, the room that its tasks free goes to its parent. It then plans
  /// nothing ahead, since a reservation, a claim or a successor would count on that room.
  void set_yielding(bool is_yielding);
  bool is_yielding() const { return is_yielding_; }

  /// Returns whether another pass must follow at once. One must also follow if the strategy throws.
  bool run_pass(Strategy& strategy, TimePoint now);
  Proposal take_proposal() { return proposal_.take(); }
  /// Returns how many jobs the strategy has been shown since the last call.
  std::int64_t take_examined() { return std::exchange(examined_, 0); }
  const Refusals& refusals() const { return refusals_; }
  /// Returns whether the last pass said that the first job starts as soon as it fits.
  bool serves_first_job_first() const { return succession_ != Succession::none; }
  /// Returns whether the last pass said that no task starts before one that is ahead of it.
  bool keeps_order() const { return succession_ == Succession::in_order; }
  /// Returns when the next pass is due even if nothing happens.
  TimePoint next_pass() const { return next_pass_; }

  // A strategy calls the rest during its pass.

  TimePoint now() const { return view_.timeline().now(); }
  /// Returns whether resources or a reservation were freed since the last pass.
  bool freed() const { return view_.freed(); }
  View& view() { return view_; }
  Timeline& timeline() { return view_.timeline(); }
  Backlog& backlog() { return view_.backlog(); }
  /// Counts a job that the strategy is to be shown, and returns it. Returns null if the pass must
  /// begin again first, which ends the strategy's walk.
  WaitingJob* examine(WaitingJob* job) {
    if (is_overtaken_) return nullptr;
    examined_ += job != nullptr ? 1 : 0;
    return job;
  }
  /// Moves a slot that starts now to a worker that is as good and has more of the task's inputs.
  /// Returns whether the slot's worker then has any of them.
  bool move_near_inputs(const WaitingJob& job, Slot& slot,
                        const Matcher::WorkerTest& is_wanted = {}) const;
  bool reserve(WaitingJob& job, const Slot& slot);
  /// Starts the job's next task on the slot's workers, if they really have room. A job of one node
  /// may name the device for its fraction of a GPU.
  bool start(WaitingJob& job, const Slot& slot, std::optional<std::uint32_t> gpu = {});
  /// Starts the nth waiting task, counted from 0, and leaves the job's reservations as they are.
  /// The slot must be possible, and a call of `follow_starts` must come afterwards.
  bool start_later_task(WaitingJob& job, const Slot& slot, std::uint32_t nth);
  /// Has the victims stopped, and promises their room on the slot's workers to a task of the job.
  /// That task starts in the first pass in which the room is free. No victim may be listed twice.
  bool preempt(WaitingJob& job, const Slot& slot, std::vector<AttemptId> victims);
  /// Lets the jobs that must be `--with` the tasks which have just started enter the order.
  void follow_starts(const WaitingJob& job);
  void allow_successors(Succession succession) { succession_ = succession; }
  void request_pass(TimePoint time);

 private:
  /// Returns whether the job still waits and the slot's workers could hold it, and counts a refusal
  /// if not.
  bool check_slot(const WaitingJob& job, const Slot& slot);
  /// Returns the GPUs that the next task would get, if it can really start there now.
  std::optional<std::vector<Part>> check_start(WaitingJob& job, const Slot& slot,
                                               std::optional<std::uint32_t> gpu);
  void propose(WaitingJob& job, const Slot& slot, Position position, std::vector<Part> parts);
  /// Returns why the rules forbid the preemption, or an empty text if they allow it.
  std::string_view fault_in_preemption(WaitingJob& job, const Slot& slot,
                                       const std::vector<AttemptId>& victims);
  /// Says whether an elastic child's parent has had the time to offer idle room for the job.
  bool has_parent_had_its_turn(JobId job);
  void refuse(const WaitingJob& job, std::string_view why);

  View& view_;
  bool with_successors_;
  bool is_yielding_ = false;
  bool is_elastic_ = false;
  std::map<JobId, TimePoint> wants_to_preempt_since_;
  std::int64_t disk_share_milli_ = 0;
  ProposalBuilder proposal_;
  Refusals refusals_;
  std::int64_t examined_ = 0;

  // Each pass sets these afresh.
  Succession succession_ = Succession::none;
  TimePoint next_pass_ = never;
  bool wants_another_pass_ = false;
  bool is_overtaken_ = false;  ///< A start has let a job enter the order ahead of the walk.
};

}  // namespace rota::policy
