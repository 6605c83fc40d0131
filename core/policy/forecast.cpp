#include "core/policy/forecast.hpp"

#include <algorithm>

namespace rota::policy {
namespace {

/// The policy does nothing else meanwhile, so only this many tasks are planned one by one, and
/// fewer on a large cluster. The rest count by their CPU time alone.
constexpr std::size_t most_tasks = 2'000;
constexpr std::size_t most_searches = 500'000;
constexpr double century_us = 3.15e15;

/// Plans tasks one after another on its own copy of the workers' plans.
class Forecast {
 public:
  Forecast(const WorkerTable& workers, TimePoint now, bool in_order)
      : workers_(workers),
        neighbours_(workers.neighbours()),
        from_(now),
        in_order_(in_order),
        budget_(std::min(most_tasks, most_searches / workers_.size())) {
    profiles_.reserve(workers_.size());
    for (const auto& worker : workers_.all()) {
      profiles_.push_back(worker->profile);
      gpu_plans_.push_back(worker->gpus);
      if (worker->open) cpus_milli_ += workers.capacity_of(*worker).cpus_milli;
    }
  }

  /// Plans that many more tasks of the job, beside its reservations.
  void add(const WaitingJob& job, std::size_t tasks) {
    if (in_order_ && job.reservation) from_ = std::max(from_, job.reservation->slot.start);
    const auto& request = job.shape->request;
    for (; tasks > 0 && budget_ > 0; --tasks, --budget_) {
      const auto start = earliest(*job.shape);
      if (in_order_) from_ = start;
      if (start == never) return;
      book(*job.shape, start);
    }
    if (tasks == 0) return;
    if (request.limit == endless) from_ = never;
    unplanned_us_ += static_cast<double>(tasks) * request.nodes *
                     static_cast<double>(request.planned().count()) *
                     static_cast<double>(request.each.cpus_milli) /
                     static_cast<double>(cpus_milli_);
  }

  bool is_hopeless() const { return from_ == never; }

  std::optional<TimePoint> start_of(const Shape& shape) {
    const auto start = earliest(shape);
    if (start == never || unplanned_us_ > century_us) return std::nullopt;
    return start + Duration{static_cast<std::int64_t>(unplanned_us_)};
  }

 private:
  TimePoint earliest(const Shape& shape) {
    if (from_ == never) return never;
    contenders_.clear();
    for (std::size_t nth = 0; nth < workers_.size(); ++nth) {
      const auto& worker = *workers_.all()[nth];
      if (!workers_.could_hold_now(worker, shape)) continue;
      contenders_.push_back({.profile = &profiles_[nth],
                             .gpus = &gpu_plans_[nth],
                             .need = &shape.need[worker.class_index],
                             .labels = &worker.labels,
                             .worker = nth,
                             .latest = workers_.latest_start(worker, shape)});
    }
    return earliest_together(contenders_, shape.request, neighbours_, from_);
  }

  /// Books a task on the workers that the last call of `earliest` has found.
  void book(const Shape& shape, TimePoint start) {
    auto nodes = shape.request.nodes;
    for (const auto& one : contenders_) {
      if (one.start != start) continue;
      const auto end = after(start, shape.request.planned());
      profiles_[one.worker].book(start, end, *one.need, 1);
      gpu_plans_[one.worker].reserve({}, shape.request.each.gpus_milli, start, end, 1);
      neighbours_.book(*shape.request.rules, *one.labels, start, end, 1);
      if (--nodes == 0) return;
    }
  }

  const WorkerTable& workers_;
  Neighbours neighbours_;
  std::vector<Profile> profiles_;
  std::vector<GpuPlan> gpu_plans_;
  std::vector<Contender> contenders_;
  TimePoint from_;  ///< No further task starts before this time.
  bool in_order_;
  std::size_t budget_;  ///< So many more tasks may be planned one by one.
  std::int64_t cpus_milli_ = 0;
  double unplanned_us_ = 0;  ///< The tasks past the budget would fill every CPU for this long.
};

}  // namespace

std::optional<TimePoint> estimate_start(const WorkerTable& workers, const Backlog& backlog,
                                        const WaitingJob& job, Position position, TimePoint now,
                                        bool in_order) {
  Forecast forecast{workers, now, in_order};
  for (const auto& [key, other] : backlog.order()) {
    const auto ready = other == &job ? other->ready & TaskSet{0, position} : other->ready;
    const auto tasks = ready.size() + other->queued;
    forecast.add(*other, tasks - std::min(tasks, other->reserved_tasks()));
    if (other == &job || forecast.is_hopeless()) break;
  }
  return forecast.start_of(*job.shape);
}

}  // namespace rota::policy
