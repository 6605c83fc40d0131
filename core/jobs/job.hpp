#pragma once

#include "core/messages/journalling.hpp"

namespace rota::jobs {

/// A job that is in the queue's memory.
/// Invariant: each of its tasks is in exactly one of the five sets from `idle` to `unsuccessful`.
struct Job {
  JobId id{};
  TimePoint submitted{};
  Program program;
  SharedFacts facts;

  /// These tasks wait, and the policy does not know them. They include the tasks that are held,
  /// that a dependency blocks, or that wait in a child.
  TaskSet idle;
  TaskSet offered;  ///< These tasks wait, and the policy may start them.
  TaskSet running;
  TaskSet completed;
  TaskSet unsuccessful;
  JobFlags flags;

  /// The counts of ended tasks are always current. The others are as they were last journalled.
  JobCounts counts;
  Batch last_change = 0;
  /// No task is offered until the resource actor has acknowledged this many withdrawals.
  std::uint32_t open_withdrawals = 0;
  bool is_program_sent = false;  ///< The resource actor has the current program.
  bool was_ever_offered = false;
  bool is_marked_offerable = false;

  const JobOptions& options() const { return *program.options; }
  /// Returns the time at which the job counts as submitted.
  TimePoint arrival() const { return submitted + options().delay; }
  TaskSet all_tasks() const { return {0, options().indices.tasks()}; }
  TaskSet waiting() const { return idle + offered; }
  /// Returns the tasks that have been spread to children, whether they wait there or run.
  TaskSet in_children() const {
    TaskSet tasks;
    for (const auto& portion : flags.portions) tasks += portion.open;
    return tasks;
  }
  bool is_finished() const { return idle.empty() && offered.empty() && running.empty(); }

  void mark_running(Position position) {
    idle.erase(position);
    offered.erase(position);
    flags.blocked.erase(position);
    running.insert(position);
  }
};

}  // namespace rota::jobs
