#pragma once

#include "core/policy/backlog.hpp"

namespace rota::policy {

/// Estimates when the waiting tasks will start, for `rota why`, if every task runs to its limit and
/// nothing new goes ahead. It plans each task in turn on its own copy of the workers' plans, so one
/// walk of the order serves every job. Passes may run between its steps, and it ignores what they
/// do.
class Forecast {
 public:
  /// With `in_order`, no task starts before the one ahead of it.
  Forecast(const WorkerTable& workers, TimePoint now, bool in_order);

  /// Walks on until it has passed the key, or has used up `effort`, which counts visits to a job or
  /// a worker. Returns whether it has passed the key.
  bool walk_to(const OrderKey& key, const Backlog& backlog, std::int64_t& effort);
  /// Returns false for a job that has entered the order at a place that the walk had passed.
  bool knows(const WaitingJob& job) const { return find(job.order_key()) != nullptr; }
  /// Returns the start of the nth of the job's tasks without a reservation, counted from 0. Returns
  /// nothing if tasks without a limit are in the way. The forecast must know the job.
  std::optional<TimePoint> start_of(const WaitingJob& job, std::size_t nth);
  /// Returns the first few jobs without a limit that the walk has passed.
  const std::vector<OrderKey>& endless_jobs() const { return endless_jobs_; }

 private:
  struct WorkerPlan {
    const WorkerView* worker = nullptr;
    Resources capacity;
    Profile profile;
    GpuPlan gpus;
  };
  /// This says how things stood when the walk came to one job.
  struct Stop {
    OrderKey key;
    std::size_t first_start = 0;  ///< The starts of its tasks begin at this place in `starts_`.
    std::size_t planned = 0;      ///< So many of its tasks have been planned one by one.
    TimePoint from{};             ///< None of its further tasks starts before this time.
    double unplanned_us = 0;
  };

  const Stop* find(const OrderKey& key) const;
  /// Begins the stop of the job that is next.
  void arrive_at(const WaitingJob& job);
  /// Plans one task of the latest stop's job.
  void plan_task(const Shape& shape);
  /// Counts the tasks that are left of the latest stop's job by their CPU time.
  void leave(const Request& request);
  /// Returns how long one task would keep all the CPUs busy.
  double length_us(const Request& request) const;
  TimePoint earliest(const Shape& shape, TimePoint from);

  const WorkerTable& workers_;
  /// `neighbours_` refers to these workers' labels, so they must stay even if the workers leave.
  std::vector<std::shared_ptr<WorkerView>> known_workers_;
  Neighbours neighbours_;
  std::vector<WorkerPlan> plans_;

  std::vector<Contender> contenders_;
  TimePoint from_;  ///< No further task starts before this time.
  bool in_order_;
  std::size_t budget_;  ///< So many more tasks may be planned one by one.
  std::int64_t cpus_milli_ = 0;
  double unplanned_us_ = 0;  ///< The tasks past the budget would fill every CPU for this long.
  std::vector<Stop> stops_;
  std::size_t tasks_left_ = 0;  ///< So many tasks of the latest stop's job are yet to be counted.
  std::vector<TimePoint> starts_;
  std::vector<OrderKey> endless_jobs_;
};

}  // namespace rota::policy
