#pragma once

#include <cstdint>
#include <unordered_map>

#include "core/model/rules.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// Where and when tasks have tags, and where they shun them: all that `--with` and `--apart` ask
/// about. A worker is known by its labels, which must stay in place while anything is booked on it.
class Neighbours {
 public:
  /// A booking from this time is of a task that runs, and any other is a reservation.
  static constexpr TimePoint running = TimePoint::min();

  /// Books a task on the worker, or takes that back when `sign` is -1.
  void book(const Rules& rules, const Labels& worker, TimePoint from, TimePoint to,
            std::int64_t sign);

  /// Whether the tasks that run let such a task start on the worker.
  bool allow(const Rules& rules, const Labels& worker) const;
  /// The first time from `from` on at which it would neither shun a booking nor be shunned by one
  /// for `length`, or `never`.
  TimePoint earliest(const Rules& rules, const Labels& worker, TimePoint from,
                     Duration length) const;
  /// Until when the tasks that it must be with are planned to run there: `running` if there is
  /// none, and `never` if it needs none.
  TimePoint company_until(const Rules& rules, const Labels& worker) const;
  TimePoint company_until(const Rules& rules, const Tie& tie, const Labels& worker) const;

 private:
  /// How many bookings there are of each span of time.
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
    mutable std::map<std::string, Domains>
        by_label;               ///< For the labels that have been asked about.
    std::int64_t bookings = 0;  ///< Of either kind.
    std::int64_t running_tasks = 0;

    Domains& domains(const std::string& label) const;
  };

  static void book(Domains& domains, const std::string& name, Spans Domain::*kind,
                   const Spans::key_type& span, std::int64_t sign);
  const Spans* tagged(const Tie& tie, const Labels& worker) const;
  /// Visits the bookings that such a task must not meet there.
  template <class Visit>
  void for_each_conflict(const Rules& rules, const Labels& worker, Visit visit) const;

  std::map<std::string, Tag> tags_;
};

}  // namespace rota::inline model
