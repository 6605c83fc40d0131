#pragma once

#include <cstdint>
#include <unordered_map>

#include "core/model/rules.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// Tracks where and when tasks have tags, and where and when tasks must be apart from a tag. That
/// is all that `--with` and `--apart` ask about. The class knows a worker by the address of its
/// labels, which must stay in place while anything is booked on that worker.
class Neighbours {
 public:
  /// A booking that starts at this time is of a running task. Any other booking is a reservation.
  static constexpr TimePoint running = TimePoint::min();

  /// Books a task on the worker, or removes that booking when `sign` is -1.
  void book(const Rules& rules, const Labels& worker, TimePoint from, TimePoint to,
            std::int64_t sign);

  /// Says whether the running tasks let a task with these rules start on the worker.
  bool allow(const Rules& rules, const Labels& worker) const;
  /// Returns the first time, from `from` on, at which the task could run for `length` without
  /// breaking its own `--apart` or that of a booking. Returns `never` if there is no such time.
  TimePoint earliest(const Rules& rules, const Labels& worker, TimePoint from,
                     Duration length) const;
  /// Returns until when the tasks that this task's `--with` names are planned to run there. Returns
  /// `running` if there is no such task, and `never` if this task needs none.
  TimePoint company_until(const Rules& rules, const Labels& worker) const;
  TimePoint company_until(const Rules& rules, const TagRule& tie, const Labels& worker) const;

 private:
  /// Counts the bookings of each span of time.
  struct Spans : std::map<std::pair<TimePoint, TimePoint>, std::int64_t> {
    void add(const key_type& span, std::int64_t count);
    TimePoint running_until() const;
    TimePoint next_gap(TimePoint from, Duration length) const;
  };
  struct Domain {
    Spans tagged;
    Spans shunning;
  };
  using Domains = std::unordered_map<std::string, Domain>;
  struct Tag {
    std::map<const Labels*, Spans> by_worker;
    /// This has only the labels that a rule has asked about.
    mutable std::map<std::string, Domains> by_label;
    std::int64_t bookings = 0;  ///< This counts both the tagged tasks and those that must be apart.
    std::int64_t running_tasks = 0;

    Domains& domains(const std::string& label) const;
  };

  static void book(Domains& domains, const std::string& name, Spans Domain::*kind,
                   const Spans::key_type& span, std::int64_t sign);
  const Spans* tagged(const TagRule& tie, const Labels& worker) const;
  /// Visits the bookings that a task with these rules must not meet on the worker.
  template <class Visit>
  void for_each_conflict(const Rules& rules, const Labels& worker, Visit visit) const;

  std::map<std::string, Tag> tags_;
};

}  // namespace rota::inline model
