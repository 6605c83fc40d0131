#pragma once

#include "core/policy/successors.hpp"

namespace rota {

class Planner;

/// A policy as the core sees it. The plugin host puts a loaded plugin behind this.
class Strategy {
 public:
  Strategy() = default;
  Strategy(const Strategy&) = delete;
  Strategy& operator=(const Strategy&) = delete;
  virtual ~Strategy() = default;

  virtual void run_pass(Planner& planner) = 0;
};

/// The policy's whole view, and all that a pass may do to it. What a pass starts is taken as
/// running at once; a refusal takes it back.
class Planner {
 public:
  void begin_epoch(std::uint64_t epoch, Placement placement);
  void on_ready(const Ready::Job& job);
  void on_withdrawn(JobId job, const TaskSet& tasks);
  void on_event(const WorkerChanged& event);
  void on_event(const WorkerGone& event);
  void on_event(const Allocated& event);
  void on_event(const Freed& event);
  void on_event(const Refused& event);

  Proposal run_pass(Strategy& strategy, TimePoint now);
  /// When the next pass is due even if nothing happens.
  TimePoint next_pass() const { return next_pass_; }

  // During a pass.
  TimePoint now() const { return now_; }
  /// Resources or a reservation were freed since the last pass.
  bool freed() const { return freed_; }
  Timeline& timeline() { return timeline_; }
  Backlog& backlog() { return backlog_; }
  bool reserve(Waiting& job, const Slot& slot);
  /// Starts the job's next task on the slot's workers, if they really have room.
  bool start(Waiting& job, const Slot& slot);
  void allow_successors(Succession succession) { succession_ = succession; }
  void request_pass(TimePoint time);

 private:
  Timeline timeline_;
  Backlog backlog_{timeline_};
  Allocations allocations_{timeline_};
  Successors successors_{timeline_, backlog_, allocations_};
  Draft draft_;
  Succession succession_ = Succession::none;
  TimePoint now_{};
  TimePoint next_pass_ = never;
  bool freed_ = false;
  bool workers_changed_ = false;
};

}  // namespace rota
