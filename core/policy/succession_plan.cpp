#include "core/policy/succession_plan.hpp"

#include "core/model/option_rules.hpp"

namespace rota::policy {
namespace {

/// Successors may pass at most this many jobs that have no use for their room.
constexpr int most_jobs_to_pass = 32;

}  // namespace

WaitingJob* SuccessionPlan::first_for(const WorkerView& worker, const Request& like) {
  auto* job = backlog_.first();
  if (job == nullptr || allowed_ == Succession::in_order) return job;
  if (job->stated_shape->request == like && workers_.could_hold_now(worker, *job->shape))
    return job;
  auto room = worker.resources.free();
  for (const auto& [shape, tasks] : worker.running) {
    if (take_same_place(shape->request, like)) room.add(shape->request.each, tasks);
  }
  for (int passed = 0; job != nullptr && passed <= most_jobs_to_pass; ++passed) {
    if (workers_.could_hold_now(worker, *job->shape) && room.suffices(job->shape->request.each))
      return job;
    job = backlog_.within_depth(backlog_.next(*job));
  }
  return nullptr;
}

const std::vector<SuccessionPlan::Holder>& SuccessionPlan::holders_on(WorkerId worker) {
  if (holders_) return (*holders_)[worker];
  auto& all = holders_.emplace();
  for (const auto& [key, job] : backlog_.reserved()) {
    const auto add = [&, holder = job](const Reservation& reservation) {
      for (const auto id : reservation.slot.workers) {
        auto& there = all[id];
        if (there.empty() || there.back().job != holder) there.push_back({holder, never});
        there.back().from = std::min(there.back().from, reservation.from);
      }
    };
    if (job->reservation) add(*job->reservation);
    for (const auto& reservation : job->later) add(reservation);
  }
  return all[worker];
}

// A reservation on the worker limits the line in one of three ways:
// - Not at all, if the worker is the only one, and the jobs take one place and are planned in their
//   order. The first job's reservation does not count either until it has become a promise.
// - To one shape, if the reservation is for that shape. Any of its tasks may then use the room.
// - Otherwise to tasks that will have ended when the reservation begins.
void SuccessionPlan::respect_reservations(Line& line) {
  if (line.worker->reserved_tasks == 0) return;
  const auto& first = *line.first;
  bool is_in_turn = workers_.open_workers() == 1;
  auto latest = TimePoint::min();
  for (const auto& [job, from] : holders_on(line.worker->id)) {
    if (job->order_key() < first.order_key()) {
      line.end_by = std::min(line.end_by, from);
      continue;
    }
    is_in_turn = is_in_turn && std::exchange(latest, from) <= from &&
                 take_same_place(job->stated_shape->request, first.stated_shape->request);
    if (is_in_turn || (job == &first && job->promised_at >= workers_.now())) continue;
    if (job->stated_shape == first.stated_shape) {
      line.needs_one_shape = true;
    } else {
      line.end_by = std::min(line.end_by, from);
    }
  }
}

std::optional<SuccessionPlan::Line> SuccessionPlan::line_for(WorkerId id, const Request& like) {
  const auto* worker = workers_.find(id);
  if (allowed_ == Succession::none || worker == nullptr || !shape_allows_successors(like))
    return std::nullopt;
  Line line{.first = first_for(*worker, like), .worker = worker};
  if (line.first == nullptr || !take_same_place(line.first->stated_shape->request, like))
    return std::nullopt;
  line.needs_limits = line.first != backlog_.first() && claims_.is_claimed(*worker) &&
                      worker->claim.job != line.first->id();
  respect_reservations(line);
  return line;
}

}  // namespace rota::policy
