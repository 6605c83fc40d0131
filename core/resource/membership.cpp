// Workers join, report, fall silent and leave.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/model/text.hpp"
#include "core/resource/allocator.hpp"

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

/// `rota stop` waits no longer than this for a silent worker.
constexpr Duration timeout_when_stopping = 5s;

}  // namespace

Allocator::Worker* Allocator::find(WorkerId worker) {
  const auto found = workers_.find(worker);
  return found == workers_.end() ? nullptr : &found->second;
}

Orders& Allocator::orders_for(Worker& worker) {
  if (!std::exchange(worker.has_orders, true)) with_orders_.push_back(worker.info.id);
  return worker.orders;
}

bool Allocator::is_open(const Worker& worker) const {
  return worker.in_session && worker.admitted && !worker.info.drained && !worker.leaving &&
         !worker.shrinking && !halting_;
}

void Allocator::announce(Worker& worker) {
  const bool open = is_open(worker);
  if (std::exchange(worker.announced_open, open) == open) return;
  const auto& info = worker.info;
  changes_.events.emplace_back(
      WorkerChanged{info.id, room_of(info), open, info.name, info.ends, info.labels, info.taints});
  if (open) return;
  orders_for(worker).recall = true;
  health_.on_worker_closed();
}

void Allocator::set_overcommit(std::int64_t factor_milli) {
  const auto before = std::exchange(mem_overcommit_milli_, factor_milli);
  if (before == factor_milli) return;
  for (const auto& [name, id] : names_) {
    auto& worker = *find(id);
    worker.ledger.add_memory(room_of(worker.info).mem_bytes -
                             worker.info.capacity.overcommitted(before).mem_bytes);
    worker.announced_open.reset();
    announce(worker);
  }
}

Allocator::Worker& Allocator::add_worker(WorkerInfo info) {
  auto& worker = workers_[info.id];
  names_[info.name] = info.id;
  worker.ledger = Ledger{room_of(info)};
  constexpr std::int64_t most_cores = 1'000'000;
  const bool has_cores = info.can_pin && info.capacity.cpus_milli <= most_cores * whole;
  worker.cores =
      Devices{has_cores ? static_cast<std::size_t>(info.capacity.cpus_milli / whole) : 0};
  worker.last_heard = worker.last_alive = worker.last_busy = now_;
  worker.info = std::move(info);
  return worker;
}

Allocator::Worker* Allocator::register_worker(const Hello& hello, Outbox& out) {
  auto info = hello.worker;
  const auto address = Address::of(info.id);
  if (!hello.held.empty()) {
    out.send(address, Rejected{hello.session, Rejected::Kind::disowned, {}});
    return nullptr;
  }
  if (halting_) return nullptr;
  if (path_.size() > 1 && !info.is_slice) {
    out.send(address,
             Rejected{hello.session, Rejected::Kind::refused,
                      path_ + " has only what its own job asked for: `rota resize` gives it more"});
    return nullptr;
  }
  if (info.name_is_default) {
    const auto base = info.name;
    for (int nth = 2; names_.contains(info.name); ++nth)
      info.name = fmt::format("{}-{}", base, nth);
  } else if (const auto taken = names_.find(info.name); taken != names_.end()) {
    const auto& holder = *find(taken->second);
    if (holder.in_session) {
      out.send(address, Rejected{hello.session, Rejected::Kind::refused,
                                 fmt::format("the worker name {} is taken by process {} on {}: "
                                             "choose another with --name",
                                             in_quotes(info.name), holder.info.pid,
                                             printable(holder.info.host))});
      return nullptr;
    }
    // After a restart its holder may be about to reconnect. The newcomer will call again.
    if (holder.awaited && now_ < holder.last_heard + longest_heartbeat) return nullptr;
    remove_worker(taken->second, "was replaced", out);
  }
  info.labels["name"] = info.name;
  info.drained = false;
  // It is started with the size that the child had at first.
  const auto* slice = slice_of(info.name);
  if (slice != nullptr) info.become(*slice);
  info.ends = after(now_, hello.time_left);
  send_news(out);  // The same worker may have just left, and a batch lists joins first.
  progress_.joined.push_back(info);
  out.notice(
      fmt::format("worker {} joined with {}", printable(info.name), resources_text(info.capacity)));
  auto& worker = add_worker(info);
  worker.shrinking = shape_ && slice == nullptr;
  announce(worker);
  return &worker;
}

void Allocator::on_hello(Hello& hello, Outbox& out) {
  auto* worker = find(hello.worker.id);
  if (worker == nullptr) worker = register_worker(hello, out);
  if (worker == nullptr || hello.session < worker->session) return;
  worker->last_heard = worker->last_alive = now_;
  if (hello.session == worker->session && !worker->in_session) {
    out.send(Address::of(worker->info.id), Rejected{hello.session, Rejected::Kind::rejoin, {}});
    return;
  }
  if (hello.session > worker->session) {
    worker->session = hello.session;
    worker->sent = worker->received = {};
    worker->orders = {};
    worker->in_session = true;
    worker->dismissed = false;
    if (std::exchange(worker->awaited, false)) --awaited_;
    if (const auto& info = worker->info;
        shape_ && (info.capacity != hello.worker.capacity || info.cpus != hello.worker.cpus ||
                   info.gpus != hello.worker.gpus))
      orders_for(*worker).slice = info.slice();
    reconcile(*worker, hello.held);
    announce(*worker);
  }
  out.send(Address::of(worker->info.id),
           Welcome{hello.session, worker->info.name, folder_, now_, terms_, path_});
}

// While the worker's exits are on their way, the ledger may count both a task and its successor.
// That errs on the safe side.
void Allocator::reconcile(Worker& worker, std::span<Hello::Held> held) {
  std::set missing(worker.attempts.begin(), worker.attempts.end());
  for (auto& entry : held) {
    missing.erase(entry.attempt.id);
    adopt(worker, entry);
  }
  // A worker keeps each attempt until it is recorded, so it has never started these.
  for (const auto attempt : missing) {
    auto& allocation = *find(attempt);
    if (allocation.phase == Phase::lent) {
      take_back(attempt);
    } else if (allocation.phase == Phase::launched) {
      end_part(allocation, worker.info.id, {.outcome = Outcome::unstarted, .end = now_});
    }
  }
}

void Allocator::adopt(Worker& worker, Hello::Held& held) {
  const auto id = held.attempt.id;
  auto* allocation = find(id);
  if (allocation == nullptr) {
    // Its start was not journalled. The queue judges whether the task still awaits it.
    allocation = &remember(std::move(held.attempt), Phase::launched);
    promote(*allocation);
    for (const auto& part : std::vector{allocation->attempt.parts}) {
      const auto* other = find(part.worker);
      if (other != &worker && (other == nullptr || !other->awaited)) {
        end_part(*allocation, part.worker, {.outcome = Outcome::lost, .end = now_});
      }
    }
    return;
  }
  if (allocation->attempt.part_on(worker.info.id) ==
      nullptr) {  // The child has none there any more.
    if (!held.ended) orders_for(worker).stops.push_back(id);
    return;
  }
  const auto limit = allocation->attempt.request.limit;
  if (allocation->phase == Phase::lent) {
    allocation->attempt.parts = held.attempt.parts;
    allocation->attempt.start = held.attempt.start;
    promote(*allocation);
  } else if (allocation->stopping && !held.ended) {
    orders_for(worker).stops.push_back(id);
  }
  if (allocation->attempt.request.each != held.attempt.request.each ||
      allocation->attempt.parts != held.attempt.parts)
    orders_for(worker).regrants.push_back(allocation->attempt);
  if (limit != held.attempt.request.limit) orders_for(worker).limits.emplace_back(id, limit);
}

void Allocator::on_report(WorkerId id, Report& report, Outbox& out) {
  auto* worker = find(id);
  if (worker != nullptr && worker->in_session && report.session == worker->session) {
    const auto arrival = worker->received.accept(report.sequence);
    if (arrival == Sequence::Arrival::repeat) return;
    if (arrival == Sequence::Arrival::gap) end_session(*worker);
  }
  if (worker == nullptr || !worker->in_session || report.session != worker->session) {
    out.send(Address::of(id), Rejected{report.session, Rejected::Kind::rejoin, {}});
    return;
  }
  worker->last_heard = worker->last_alive = now_;
  if (report.output.empty() && report.exits.empty() && report.vacated.empty())
    orders_for(*worker);  // Answers a heartbeat.
  for (auto& chunk : report.output) progress_.output.push_back(std::move(chunk));
  if (report.cache) {
    worker->cache_bytes = report.cache->bytes;
    changes_.events.emplace_back(Cached{id, std::move(*report.cache)});
  }
  for (const auto attempt : report.vacated) on_vacated(id, attempt);
  for (auto& exit : report.exits) on_exit(id, exit);
  for (const auto attempt : report.returned) take_back(attempt);
  for (const auto& wanted : report.wants) input_.on_wanted(wanted, now_, out);
  worker->leaving = report.presence != Report::Presence::working;
  announce(*worker);
  if (report.presence != Report::Presence::gone) return;
  // It holds nothing, so a launch that has crossed its farewell was no attempt.
  reconcile(*worker, {});
  remove_worker(id, "left", out);
}

void Allocator::end_session(Worker& worker) {
  worker.in_session = false;
  announce(worker);
}

void Allocator::on_disconnected(const Disconnected& event, Outbox& out) {
  if (event.peer.role == Role::client) {
    input_.on_client_gone(event.peer);
    barriers_.on_client_gone(event.peer,
                             [&](AttemptId attempt) { return find(attempt) != nullptr; });
  }
  auto* worker = event.peer.role == Role::worker ? find(WorkerId{event.peer.id}) : nullptr;
  if (worker == nullptr) return;
  if (worker->in_session && event.certainly_dead) worker->last_alive = now_;
  if (event.certainly_dead || worker->dismissed) {
    remove_worker(worker->info.id, "has ended", out);
  } else {
    end_session(*worker);
  }
}

void Allocator::remove_worker(WorkerId id, std::string_view why, Outbox& out) {
  const auto name = find(id)->info.name;
  Result lost{.outcome = Outcome::lost,
              .message = fmt::format("worker {} {}", name, why),
              .end = find(id)->last_alive};
  out.notice(printable(lost.message));
  for (const auto attempt : std::set(find(id)->attempts.begin(), find(id)->attempts.end())) {
    auto& allocation = *find(attempt);
    lost.ran = std::max(lost.end - allocation.attempt.start, Duration{});
    allocation.phase == Phase::lent ? take_back(attempt) : end_part(allocation, id, lost);
  }
  // These have other ranks that have yet to end.
  for (const auto* holder : holders_on(*find(id))) hold_place(holder->attempt, *find(id), -1);
  if (find(id)->awaited) --awaited_;
  names_.erase(name);
  workers_.erase(id);
  health_.on_worker_gone(id);
  changes_.events.emplace_back(WorkerGone{id});
  progress_.left.push_back(id);
}

void Allocator::time_out_workers(Outbox& out) {
  // If this check is late, the scheduler slept or the clock jumped: that silence was not theirs.
  const auto gap = now_ - std::exchange(last_check_, now_);
  // Nor is it while the queue's process, which under `--split` relays their reports, is silent too.
  const auto excused =
      probing_ || gap > 2 * terms_.heartbeat || gap < Duration{} ? gap : Duration{};
  const auto timeout = halting_ == StopMode::requeue
                           ? std::min(worker_timeout_, timeout_when_stopping)
                           : worker_timeout_;
  std::vector<WorkerId> silent;
  for (auto& [id, worker] : workers_) {
    worker.last_heard = std::min(now_, worker.last_heard + excused);
    if (now_ - worker.last_heard >= timeout) silent.push_back(id);
    if (now_ - worker.last_heard >= 3 * terms_.heartbeat / 2 && !std::exchange(probing_, true))
      out.send(Role::queue, GetStatus{});
  }
  std::ranges::sort(silent);
  for (const auto id : silent) remove_worker(id, "was silent for " + duration_text(timeout), out);
}

void Allocator::on_set_drained(const Caller& caller, const SetDrained& request) {
  PendingWithdrawal pending{0, {}, now_ + recall_patience, caller};
  for (const auto& name : request.names) {
    if (const auto found = names_.find(name); found != names_.end()) {
      auto& worker = *find(found->second);
      worker.info.drained = request.drained;
      announce(worker);
      if (request.drained) std::ranges::copy(worker.attempts, std::back_inserter(pending.loans));
    }
  }
  withdrawals_.push_back(std::move(pending));
}

WorkerList Allocator::list_workers(const ListWorkers& request) const {
  WorkerList list;
  const auto bad = health_.failures();
  if (request.only_failing && bad.empty()) return list;
  if (shape_) list.due = shape_->size.nodes;
  for (const auto& [name, id] : names_) {
    const auto& worker = workers_.at(id);
    if (!worker.admitted || (request.only_failing && !bad.contains(id))) continue;
    WorkerList::Row row{worker.info, "up", room_of(worker.info), 0};
    row.allocated.add(worker.ledger.free(), -1);
    for (const auto attempt : worker.attempts) {
      const auto phase = allocations_.at(attempt).phase;
      if (phase == Phase::gated || phase == Phase::launched) ++row.tasks;
    }
    row.cache_bytes = worker.cache_bytes;
    if (bad.contains(id)) row.failures = bad.at(id);
    if (row.tasks == 0) row.idle = now_ - worker.last_busy;
    if (!worker.in_session) {
      row.state = "unreachable";
    } else if (worker.leaving) {
      row.state = "leaving";
    } else if (worker.info.drained || worker.shrinking) {
      row.state = row.tasks > 0 ? "draining" : "drained";
    }
    list.rows.push_back(std::move(row));
  }
  return list;
}

}  // namespace rota::resource
