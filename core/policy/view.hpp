#pragma once

#include "core/policy/input_locations.hpp"
#include "core/policy/preemptions.hpp"
#include "core/policy/successors.hpp"
#include "core/policy/task_events.hpp"

namespace rota::policy {

/// The view is all that the policy believes about jobs and resources. This class applies the news
/// from the queue and the resource actor to it. Work that many events would repeat, such as the
/// review of every shape, waits until the next pass begins.
///
/// Invariant: the timeline holds exactly the bookings of the allocations, reservations and
/// promises, and exactly the shapes of those and of the waiting jobs.
class View {
 public:
  /// Prepares for a new plugin, which inherits no reservation.
  void on_new_plugin(const Settings& settings, bool follows_tasks = false);
  /// Sets the time of the events that follow.
  void set_event_time(TimePoint now) { event_time_ = now; }

  // These apply news from the queue.
  void on_ready(const Ready::Job& job, Serial offer);
  void on_withdrawn(JobId job, const TaskSet& tasks) { backlog_.withdraw(job, tasks); }
  /// Returns whether a pass must follow.
  bool on_dependencies(const DependencyNews& news);

  // These apply news from the resource actor.
  void on_event(const WorkerChanged& event);
  void on_event(const WorkerGone& event);
  void on_event(const Allocated& event);
  void on_event(const Freed& event);
  void on_event(const Avoided& event);
  void on_event(const DiskCrowded& event);
  void on_event(const Refused& event);
  void on_event(const Cached& event);
  void on_event(const LeaseRequests& event);
  void on_event(const Concluded& event) { task_events_.on_concluded(event); }
  void on_event(const Spared& event);
  void on_event(const Stopping& event) { preemptions_.on_stopping(event.attempt); }

  /// Adds the allocation of a task that a pass starts.
  void on_started(AttemptId attempt, Allocation allocation);

  /// Catches up with the events and with the time that have passed since the last pass.
  void begin_pass(TimePoint now);
  /// Follows the starts and ends of tasks that other jobs must be `--with`. Returns the key of the
  /// foremost job that has entered the order as a result.
  std::optional<OrderKey> review_company();
  /// Returns when time alone will next change the view in a way that matters to a waiting job.
  TimePoint end_pass();

  /// Returns whether resources or a reservation were freed since `clear_freed`.
  bool freed() const { return freed_; }
  void clear_freed() { freed_ = false; }

  Timeline& timeline() { return timeline_; }
  const Timeline& timeline() const { return timeline_; }
  Backlog& backlog() { return backlog_; }
  const Backlog& backlog() const { return backlog_; }
  Allocations& allocations() { return allocations_; }
  Successors& successors() { return successors_; }
  Preemptions& preemptions() { return preemptions_; }
  TaskEvents& task_events() { return task_events_; }
  const InputLocations& input_locations() const { return input_locations_; }

  void check_invariants() const;

 private:
  void on_ended(AttemptId attempt, const Allocation& task, Duration ran,
                std::optional<Ending> ending);
  void free_room(const std::vector<AttemptId>& attempts);
  void check_bookings() const;
  void check_shape_users() const;

  Timeline timeline_;
  Backlog backlog_{timeline_};
  Allocations allocations_{timeline_};
  Prerequisites prerequisites_;
  Successors successors_{timeline_, backlog_, allocations_, prerequisites_};
  Preemptions preemptions_{timeline_, backlog_, allocations_};
  TaskEvents task_events_;
  InputLocations input_locations_;
  TimePoint event_time_{};
  TimePoint next_avoidance_review_{};
  bool freed_ = false;

  // These say what the next pass must review.
  bool workers_changed_ = false;
  bool avoidance_changed_ = false;
  bool failing_workers_changed_ = false;
};

}  // namespace rota::policy
