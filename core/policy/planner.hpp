#pragma once

#include "core/model/activity.hpp"
#include "core/policy/input_locations.hpp"
#include "core/policy/successors.hpp"

namespace rota::policy {

class Planner;

/// A policy as the core sees it. The plugin host puts a loaded plugin behind this.
class Strategy {
 public:
  Strategy() = default;
  Strategy(const Strategy&) = delete;
  Strategy& operator=(const Strategy&) = delete;
  virtual ~Strategy() = default;

  virtual void run_pass(Planner& planner) = 0;
  virtual Counters counters() const = 0;
};

/// The policy's whole view, and all that a pass may do to it. What a pass starts is taken as
/// running at once; a refusal takes it back.
class Planner {
 public:
  /// Of proposals that could never have been carried out.
  struct Refusals {
    std::uint64_t count = 0;
    std::string latest;
  };

  explicit Planner(bool with_successors) : with_successors_(with_successors) {}

  void begin_epoch(std::uint64_t epoch) { draft_.last_attempt = attempt_id(epoch, 0); }
  /// For a new plugin, which inherits no reservation.
  void begin_afresh(const Settings& settings);
  void on_ready(const Ready::Job& job, Serial serial);
  void on_withdrawn(JobId job, const TaskSet& tasks) { backlog_.withdraw(job, tasks); }
  void on_event(const WorkerChanged& event);
  void on_event(const WorkerGone& event);
  void on_event(const Allocated& event);
  void on_event(const Freed& event);
  void on_event(const Avoided& event);
  void on_event(const DiskCrowded& event);
  void on_event(const Refused& event);
  void on_event(const Cached& event);
  /// Returns whether a pass must follow.
  bool on_dependencies(const DependencyNews& news);
  /// The time of the events that follow.
  void set_time(TimePoint now) { event_time_ = now; }

  /// Returns whether another pass must follow at once, as one must if the strategy throws.
  bool run_pass(Strategy& strategy, TimePoint now);
  Proposal take_proposal() { return std::exchange(draft_.proposal, {}); }
  /// How many jobs the strategy has been shown since the last call.
  std::int64_t take_examined() { return std::exchange(examined_, 0); }
  const Refusals& refusals() const { return refusals_; }
  const Allocations& allocations() const { return allocations_; }
  /// The last pass said that the first job starts as soon as it fits.
  bool serves_first_job_first() const { return succession_ != Succession::none; }
  /// The last pass said that no task starts before one that is ahead of it.
  bool keeps_order() const { return succession_ == Succession::in_order; }
  /// When the next pass is due even if nothing happens.
  TimePoint next_pass() const { return next_pass_; }

  // During a pass.
  TimePoint now() const { return now_; }
  /// Resources or a reservation were freed since the last pass.
  bool freed() const { return freed_; }
  Timeline& timeline() { return timeline_; }
  Backlog& backlog() { return backlog_; }
  /// Counts a job that the strategy is shown. Null, if the pass must begin again first.
  Waiting* examine(Waiting* job) {
    if (overtaken_) return nullptr;
    examined_ += job != nullptr ? 1 : 0;
    return job;
  }
  /// Moves a slot that starts now to a worker that is as good, and has more of the task's inputs.
  /// Says whether its worker then has any.
  bool move_near_inputs(const Waiting& job, Slot& slot,
                        const InputLocations::WorkerTest& is_wanted = {}) const;
  bool reserve(Waiting& job, const Slot& slot);
  /// Starts the job's next task on the slot's workers, if they really have room.
  /// `gpu` is the device for a fraction, on a single worker.
  bool start(Waiting& job, const Slot& slot, std::optional<std::uint32_t> gpu = {});
  /// Starts the nth task that waits, from 0, and leaves the job's reservations as they are.
  /// `follow_starts` must follow.
  bool start_later_task(Waiting& job, const Slot& slot, std::uint32_t nth);
  /// Lets in the jobs that must be `--with` the tasks that have just started.
  void follow_starts(const Waiting& job);
  void allow_successors(Succession succession) { succession_ = succession; }
  void request_pass(TimePoint time);

 private:
  /// Whether the job still waits, and the slot's workers could hold it. Counts it if not.
  bool is_possible(const Waiting& job, const Slot& slot);
  /// The GPUs that a task would get, if it can really start there now.
  std::optional<std::vector<Part>> check_start(Waiting& job, const Slot& slot,
                                               std::optional<std::uint32_t> gpu);
  void propose(Waiting& job, const Slot& slot, Position position, std::vector<Part> parts);
  void free_room(const std::vector<AttemptId>& attempts);
  void refuse(const Waiting& job, std::string_view why);

  /// Follows the starts and ends of tasks that others must be with. Returns the foremost job that
  /// has entered the order for that.
  std::optional<OrderKey> review_company();

  bool with_successors_;
  Refusals refusals_;
  std::int64_t examined_ = 0;
  Timeline timeline_;
  Backlog backlog_{timeline_};
  Allocations allocations_{timeline_};
  Prerequisites prerequisites_;
  Successors successors_{timeline_, backlog_, allocations_, prerequisites_};
  InputLocations holdings_;
  std::int64_t disk_share_milli_ = 0;
  Draft draft_;
  Succession succession_ = Succession::none;
  TimePoint now_{};
  TimePoint event_time_{};
  TimePoint next_avoidance_review_{};
  TimePoint next_pass_ = never;
  bool again_ = false;
  bool overtaken_ = false;  ///< A start has let a job enter the order ahead of the walk.
  bool freed_ = false;
  bool workers_changed_ = false;
  bool avoidance_changed_ = false;
  bool failing_workers_changed_ = false;
};

}  // namespace rota::policy
