#include "core/policy/forecast.hpp"

#include <algorithm>

#include "core/messages/explaining.hpp"

namespace rota::policy {
namespace {

/// Only this many tasks are planned one by one, and fewer on a large cluster. The rest count by
/// their CPU time alone.
constexpr std::size_t most_planned_tasks = 2'000;
constexpr std::size_t most_searches = 500'000;
constexpr double century_us = 3.15e15;

}  // namespace

Forecast::Forecast(const WorkerTable& workers, TimePoint now, bool in_order)
    : workers_(workers),
      known_workers_(workers.all()),
      neighbours_(workers.neighbours()),
      from_(now),
      in_order_(in_order),
      budget_(
          std::min(most_planned_tasks, most_searches / std::max<std::size_t>(workers.size(), 1))) {
  plans_.reserve(workers.open_workers());
  for (const auto& worker : workers.all()) {
    if (!worker->open) continue;
    plans_.push_back({worker.get(), worker->capacity, worker->profile, worker->gpus});
    cpus_milli_ += worker->capacity.cpus_milli;
  }
}

const Forecast::Stop* Forecast::find(const OrderKey& key) const {
  const auto stop = std::ranges::lower_bound(stops_, key, std::less{}, &Stop::key);
  return stop != stops_.end() && stop->key == key ? &*stop : nullptr;
}

bool Forecast::walk_to(const OrderKey& key, const Backlog& backlog, std::int64_t& effort) {
  const auto& order = backlog.order();
  auto next = order.begin();
  if (!stops_.empty()) {
    next = tasks_left_ > 0 ? order.lower_bound(stops_.back().key)
                           : order.upper_bound(stops_.back().key);
    if (next == order.end() || next->first != stops_.back().key) tasks_left_ = 0;
  }
  for (; next != order.end() && !(key < next->first); ++next) {
    if (effort-- <= 0) return false;
    const auto& job = *next->second;
    if (tasks_left_ == 0) arrive_at(job);
    while (tasks_left_ > 0 && budget_ > 0) {
      plan_task(*job.shape);
      effort -= std::ssize(plans_);
      if (effort <= 0 && tasks_left_ > 0) return false;
    }
    leave(job.shape->request);
  }
  return true;
}

void Forecast::arrive_at(const WaitingJob& job) {
  if (in_order_ && job.reservation) from_ = std::max(from_, job.reservation->slot.start);
  stops_.push_back({.key = job.order_key(),
                    .first_start = starts_.size(),
                    .from = from_,
                    .unplanned_us = unplanned_us_});
  tasks_left_ = job.tasks() - std::min(job.tasks(), job.reserved_tasks());
  if (job.shape->request.limit == endless && endless_jobs_.size() <= most_blockers)
    endless_jobs_.push_back(job.order_key());
}

void Forecast::plan_task(const Shape& shape) {
  auto& stop = stops_.back();
  const auto start = earliest(shape, from_);
  if (in_order_) from_ = start;
  stop.from = start == never ? never : from_;
  --budget_;
  if (start == never) {
    tasks_left_ = 0;
    return;
  }
  --tasks_left_;
  ++stop.planned;
  starts_.push_back(start);
  const auto& request = shape.request;
  auto nodes = request.nodes;
  for (const auto& one : contenders_) {
    if (one.start != start) continue;
    const auto end = after(start, request.planned());
    auto& plan = plans_[one.worker];
    plan.profile.book(start, end, {plan.capacity, request.each}, 1);
    plan.gpus.reserve({}, request.each.gpus_milli, start, end, 1);
    neighbours_.book(*request.rules, *one.labels, start, end, 1);
    if (--nodes == 0) return;
  }
}

double Forecast::length_us(const Request& request) const {
  return static_cast<double>(request.planned().count()) *
         static_cast<double>(request.all_cpus_milli()) /
         static_cast<double>(std::max<std::int64_t>(cpus_milli_, 1));
}

void Forecast::leave(const Request& request) {
  if (tasks_left_ == 0) return;
  if (request.limit == endless) from_ = never;
  unplanned_us_ += static_cast<double>(std::exchange(tasks_left_, 0)) * length_us(request);
}

TimePoint Forecast::earliest(const Shape& shape, TimePoint from) {
  if (from == never) return never;
  contenders_.clear();
  for (std::size_t nth = 0; nth < plans_.size(); ++nth) {
    const auto& plan = plans_[nth];
    if (!shape.request.suits(plan.capacity)) continue;
    const auto* worker = workers_.find(plan.worker->id);
    if (worker != plan.worker || !workers_.could_hold_now(*worker, shape)) continue;
    contenders_.push_back({.profile = &plan.profile,
                           .gpus = &plan.gpus,
                           .capacity = &plan.capacity,
                           .labels = &worker->labels,
                           .worker = nth,
                           .latest = workers_.latest_start(*worker, shape)});
  }
  return earliest_together(contenders_, shape.request, neighbours_, from);
}

std::optional<TimePoint> Forecast::start_of(const WaitingJob& job, std::size_t nth) {
  const auto& stop = not_null(find(job.order_key()));
  if (nth < stop.planned) return starts_[stop.first_start + nth];
  const auto& request = job.shape->request;
  const auto own_ahead = static_cast<double>(nth - stop.planned);
  if (own_ahead > 0 && request.limit == endless) return std::nullopt;
  const auto delay_us = stop.unplanned_us + own_ahead * length_us(request);
  const auto start = earliest(*job.shape, stop.from);
  if (start == never || delay_us > century_us) return std::nullopt;
  return start + Duration{static_cast<std::int64_t>(delay_us)};
}

}  // namespace rota::policy
