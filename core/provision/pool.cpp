#include "core/provision/pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/model/text.hpp"

namespace rota::provision {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_backoff = 10min;
/// A pilot's worker must have joined this long after the pilot has started.
constexpr Duration joining_patience = 5min;

/// Returns how many such tasks fit on an idle worker of that size. At least one must fit.
std::int64_t tasks_in(const Resources& size, const Resources& need) {
  auto most = unlimited;
  const auto limit_by = [&](std::int64_t has, std::int64_t takes) {
    if (takes > 0) most = std::min(most, has / takes);
  };
  for (const auto kind : {&Resources::cpus_milli, &Resources::mem_bytes, &Resources::gpus_milli,
                          &Resources::disk_bytes})
    limit_by(size.*kind, need.*kind);
  for (const auto& [name, count] : need.named) limit_by(size.count(name), count);
  return most;
}

}  // namespace

Duration Pool::on_failure(TimePoint now) {
  constexpr int most_doublings = 20;
  const auto first_pause = std::min(rules_.first_backoff, longest_backoff);
  const int factor = 1 << std::min(failures_, most_doublings);
  const auto pause = std::min(first_pause * factor, longest_backoff);
  ++failures_;
  quiet_until_ = now + pause;
  return pause;
}

bool Pool::could_run(const Request& request) const {
  return rules_.size.covers(request.each) && request.nodes <= rules_.most &&
         request.rules->admits(rules_.labels, rules_.taints) &&
         (request.limit == endless || request.planned() < rules_.lifetime);
}

Pool::Need Pool::need_for(const Demand& demand, Moves& moves) {
  Need need;
  double workers = 0;
  const auto reported = std::exchange(misfits_, {});
  bool has_reported_one = false;
  for (const auto& [request, tasks] : demand.groups) {
    if (!could_run(request)) {
      misfits_.insert(request);
      if (!reported.contains(request) && !std::exchange(has_reported_one, true)) {
        moves.notices.push_back(
            fmt::format("no worker is requested for jobs that such workers could not run, such as "
                        "one of {}{} with the time limit {}{}",
                        request.nodes > 1 ? fmt::format("{} x ", request.nodes) : "",
                        resources_text(request.each), duration_text(request.limit),
                        request.rules ? " and " + printable(request.rules->text()) : ""));
      }
      continue;
    }
    workers += static_cast<double>(tasks) * request.nodes /
               static_cast<double>(tasks_in(rules_.size, request.each));
    need.workers = std::max<std::int64_t>(need.workers, request.nodes);
    if (request.limit != endless)
      need.longest_task = std::max(need.longest_task, request.planned());
  }
  // The sum of the fractions may lie a little above a whole number that it should equal.
  constexpr double rounding = 1e-9;
  need.workers = std::max<std::int64_t>(
      need.workers,
      std::llround(std::min(std::ceil(workers - rounding), static_cast<double>(rules_.most))));
  return need;
}

void Pool::report_obstacles(const std::vector<Pilot>& pilots, Moves& moves) {
  const auto reported = std::exchange(obstacles_, {});
  for (const auto& [id, phase, obstacle] : pilots) {
    if (obstacle.empty()) continue;
    const bool is_new = obstacles_.insert(obstacle).second && !reported.contains(obstacle);
    if (is_new)
      moves.notices.push_back(
          fmt::format("allocation {} cannot start: Slurm's reason is {}", id, printable(obstacle)));
  }
}

void Pool::report_vanished(const std::vector<Pilot>& pilots, TimePoint now, Moves& moves) {
  std::set<std::string> listed;
  for (const auto& pilot : pilots) {
    if (pilot.phase != Pilot::Phase::ending) listed.insert(pilot.id);
  }
  std::erase_if(joined_, [&](const auto& id) { return !listed.contains(id); });
  const auto vanished =
      std::erase_if(unjoined_, [&](const auto& entry) { return !listed.contains(entry.first); });
  if (vanished == 0) return;
  const auto pause = on_failure(now);
  moves.notices.push_back(fmt::format(
      "{} ended before its worker joined; asking for no other for {}",
      counted(static_cast<std::int64_t>(vanished), "allocation"), duration_text(pause)));
}

bool Pool::is_on_its_way(const Pilot& pilot, TimePoint now, Moves& moves) {
  joined_.erase(pilot.id);
  auto& running_since = unjoined_.try_emplace(pilot.id, never).first->second;
  running_since = pilot.phase == Pilot::Phase::running ? std::min(running_since, now) : never;
  if (running_since == never || now - running_since < joining_patience) return true;
  moves.cancels.push_back(pilot.id);  // Once it has gone, that counts as a failure.
  moves.notices.push_back(fmt::format("allocation {} has run for {} without a worker", pilot.id,
                                      duration_text(joining_patience)));
  return false;
}

void Pool::on_worker_seen(const Pilot& pilot, const WorkerInfo& worker, TimePoint now) {
  rules_.size = worker.capacity;  // This also has the amounts that the user has not stated.
  // Slurm may grant less time than was asked for, and some goes by before a worker joins.
  const bool was_awaited = unjoined_.erase(pilot.id) > 0;
  if (was_awaited && worker.ends != never) rules_.lifetime = worker.ends - now;
  if (joined_.insert(pilot.id).second) failures_ = 0;
}

void Pool::cancel_surplus(std::int64_t surplus, const std::vector<const Pilot*>& coming,
                          TimePoint now, Moves& moves) {
  surplus_since_ = surplus > 0 ? std::min(surplus_since_, now) : never;
  if (surplus <= 0 || now - surplus_since_ < rules_.idle) return;
  for (auto newest = coming.rbegin(); surplus > 0 && newest != coming.rend(); ++newest) {
    const auto& pilot = **newest;
    if (pilot.phase != Pilot::Phase::queued) continue;
    moves.cancels.push_back(pilot.id);
    unjoined_.erase(pilot.id);
    --surplus;
  }
}

Pool::Moves Pool::review(const std::vector<Pilot>& pilots, const WorkerList& workers,
                         const Demand& demand, TimePoint now) {
  Moves moves;
  std::map<std::string_view, const WorkerList::Row*> by_name;
  for (const auto& worker : workers.rows) by_name[worker.info.name] = &worker;
  std::vector<std::pair<const Pilot*, const WorkerList::Row*>> present;
  std::vector<const Pilot*> coming;
  for (const auto& pilot : pilots) {
    // A suspended pilot counts towards the maximum, but brings no worker and is not let go.
    if (pilot.phase == Pilot::Phase::suspended) unjoined_.erase(pilot.id);
    if (pilot.phase == Pilot::Phase::suspended || pilot.phase == Pilot::Phase::ending) continue;
    if (const auto found = by_name.find(rules_.worker_of(pilot.id)); found != by_name.end()) {
      present.emplace_back(&pilot, found->second);
      on_worker_seen(pilot, found->second->info, now);
    } else if (is_on_its_way(pilot, now, moves)) {
      coming.push_back(&pilot);
    }
  }
  report_vanished(pilots, now, moves);
  report_obstacles(pilots, moves);

  const auto need = need_for(demand, moves);
  auto wanted = need.workers;
  for (const auto& [pilot, worker] : present) {
    if (worker->tasks > 0) continue;
    // A worker can be idle although tasks wait, if those need several workers at once.
    if (wanted > 0 && worker->state == "up" && after(now, need.longest_task) < worker->info.ends) {
      --wanted;
    } else if (worker->idle >= rules_.idle) {
      moves.releases.push_back(pilot->id);
    }
  }
  wanted -= std::ssize(coming);
  cancel_surplus(-wanted, coming, now, moves);

  if (now < quiet_until_) return moves;
  auto allowed = rules_.most - std::ssize(pilots);
  // After a failure, one pilot must bring a worker before any others are requested.
  if (failures_ > 0) allowed = std::min(allowed, 1 - std::ssize(coming));
  moves.requests = std::max<std::int64_t>(std::min(wanted, allowed), 0);
  return moves;
}

}  // namespace rota::provision
