#include "core/resource/membership.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/model/assert.hpp"
#include "core/model/text.hpp"

namespace rota::resource {
namespace {

/// Says whether two readings of one moment are too far apart for a slow message to explain it.
bool are_by_different_clocks(TimePoint one, TimePoint other) {
  return std::chrono::abs(one - other) > std::chrono::seconds{10};
}

void turn_away(WorkerId worker, std::uint64_t session, std::string why, Outbox& out) {
  out.send(
      Address::of(worker),
      Rejected{.session = session, .kind = Rejected::Kind::refused, .message = std::move(why)});
}

}  // namespace

void Membership::begin(const Begin& begin, TimePoint now) {
  workers_.begin(begin);
  configure(begin.settings, now);
  const auto last_alive = begin.last_alive == TimePoint{} ? now : std::min(begin.last_alive, now);
  for (const auto& info : begin.workers) {
    workers_.restore(info, last_alive, now);
    allocations_.add_worker(info, workers_.allocatable(info.capacity), now);
  }
  slices_.settle(now);
}

Holdings Membership::holdings() const {
  Holdings all;
  for (const auto& [id, worker] : workers_.by_id()) {
    if (!worker.awaited || worker.is_accounted_for) all[id] = allocations_.sorted_attempts_on(id);
  }
  return all;
}

void Membership::account_for(const Holdings& before) {
  const auto is_known = [&](AttemptId id) { return allocations_.find(id) != nullptr; };
  for (const auto& [id, attempts] : before) {
    if (workers_.find(id) != nullptr && std::ranges::all_of(attempts, is_known))
      workers_.mark_accounted_for(id);
  }
}

void Membership::configure(const Settings& settings, TimePoint now) {
  if (workers_.set_overcommit(settings.mem_overcommit_milli())) {
    for (const auto& [id, worker] : workers_.by_id())
      allocations_.set_memory(id, workers_.allocatable(worker.info.capacity).mem_bytes);
  }
  sessions_.configure(settings, now, workers_.site().is_child());
}

std::optional<WorkerInfo> Membership::consider(const Hello& hello, TimePoint now, Outbox& out) {
  auto info = hello.worker;
  if (!hello.held.empty()) {
    // The worker was given up for lost, so its tasks may be running elsewhere by now.
    out.send(Address::of(info.id),
             Rejected{.session = hello.session, .kind = Rejected::Kind::disowned});
    return std::nullopt;
  }
  // The parent may have yet to tell of the lease. If it does, the slice is asked to call again.
  if (info.is_slice && !slices_.has_lease(info.lease)) return std::nullopt;
  if (workers_.are_all_closed() || sessions_.refuses_old_session(info.id, hello.session, out))
    return std::nullopt;
  if (const auto& site = workers_.site(); site.is_child() && !info.is_slice) {
    turn_away(info.id, hello.session,
              site.path + " gets its workers from its parent: join the root instead", out);
    return std::nullopt;
  }
  if (!claim_name(info, hello.session, now, out)) return std::nullopt;
  info.labels["name"] = info.name;
  info.drained = false;
  info.ends = after(now, hello.time_left);
  return info;
}

bool Membership::claim_name(WorkerInfo& info, std::uint64_t session, TimePoint now, Outbox& out) {
  if (info.name_is_default) {
    const auto base = info.name;
    for (int nth = 2; workers_.find_named(info.name) != nullptr; ++nth)
      info.name = fmt::format("{}-{}", base, nth);
    return true;
  }
  const auto* holder = workers_.find_named(info.name);
  if (holder == nullptr) return true;
  const auto holder_id = holder->info.id;
  if (info.is_slice) {
    // A machine gives its slices rising ids, so a lower one is from a late message.
    if (holder->info.lease == info.lease && holder_id > info.id) return false;
    // A slice whose lease is ending may have results to bring. The newcomer will call again.
    if (holder->info.lease != info.lease && slices_.has_lease(holder->info.lease)) return false;
    remove(holder_id, "was replaced", now, out);
    return true;
  }
  if (sessions_.in_session(holder_id)) {
    turn_away(
        info.id, session,
        fmt::format("the worker name {} is taken by process {} on {}: choose another with --name",
                    in_quotes(info.name), holder->info.pid, printable(holder->info.host)),
        out);
    return false;
  }
  // After a restart the holder may be about to reconnect. The newcomer will call again.
  if (holder->awaited && now < sessions_.last_heard(holder_id) + Sessions::longest_heartbeat)
    return false;
  remove(holder_id, "was replaced", now, out);
  return true;
}

void Membership::join(const WorkerInfo& info, TimePoint now, Outbox& out) {
  // An elastic child's workers come and go with its tasks, and would fill the log.
  if (!workers_.site().is_elastic())
    out.notice(fmt::format("worker {} joined with {}", printable(info.name),
                           resources_text(info.capacity)));
  workers_.add(info, now);
  allocations_.add_worker(info, workers_.allocatable(info.capacity), now);
  slices_.on_joined(info.id, now);
}

void Membership::on_hello(Hello& hello, TimePoint now, Outbox& out) {
  const auto id = hello.worker.id;
  const auto greeting = sessions_.on_hello(id, hello.session, now, out);
  if (greeting == Sessions::Greeting::refused) return;
  const auto& info = workers_.at(id).info;
  if (greeting == Sessions::Greeting::new_session) {
    if (workers_.site().is_elastic()) tenancy_.borrower().on_listed(id, hello.worker.slice(), now);
    if (workers_.at(id).awaited) move_to_own_clock(hello, now);
    reconcile(id, hello.held, now);
    workers_.on_session_opened(id);
    slices_.settle(now);
  }
  out.send(Address::of(id), Welcome{.session = hello.session,
                                    .name = info.name,
                                    .folder = workers_.site().folder,
                                    .now = now,
                                    .worker_settings = sessions_.worker_settings(),
                                    .path = workers_.site().path,
                                    .hello_sent = hello.sent});
}

// Each scheduler's steady clock begins at the wall clock's time. So if the wall clock has been set,
// the times from the last scheduler are wrong, and only the worker knows how much time has passed.
void Membership::move_to_own_clock(Hello& hello, TimePoint now) {
  const auto id = hello.worker.id;
  const auto ends = after(now, hello.time_left);
  if (ends != never && are_by_different_clocks(ends, workers_.at(id).info.ends))
    workers_.set_end(id, ends);

  const auto old_clock = hello.sent + hello.clock_offset;
  for (auto& held : hello.held) {
    auto& attempt = held.attempt;
    if (are_by_different_clocks(now, old_clock)) attempt.start += now - old_clock;
    attempt.start = std::min(attempt.start, now);
    auto* known = allocations_.find(attempt.id);
    if (known != nullptr && are_by_different_clocks(attempt.start, known->attempt.start))
      attempts_.correct_start(*known, attempt.start);
  }
}

// Until the worker has reported its exits, both a task and its successor may be booked. That errs
// on the safe side.
void Membership::reconcile(WorkerId id, std::span<Hello::Held> held, TimePoint now) {
  const auto& expected = allocations_.attempts_on(id);
  std::set missing(expected.begin(), expected.end());
  for (auto& entry : held) {
    missing.erase(entry.attempt.id);
    if (auto* allocation = allocations_.find(entry.attempt.id)) {
      catch_up(id, *allocation, entry, now);
    } else if (entry.never_ran) {
      // An attempt that never ran leaves no record, and the task's next attempt gets its number.
      // If it were adopted, the queue would confuse the two and stop the one that runs.
      sessions_.orders_for(id).recorded.push_back(entry.attempt.id);
    } else {
      adopt_unknown(id, std::move(entry.attempt), now);
    }
  }
  // A worker keeps each attempt until it is recorded, so it has never started the missing ones.
  for (const auto attempt : missing) {
    auto& allocation = allocations_.at(attempt);
    if (allocation.phase == Allocation::Phase::queued) {
      successors_.take_back(attempt);
    } else if (allocation.phase == Allocation::Phase::launched) {
      attempts_.end_rank(allocation, id, {.outcome = Outcome::unstarted, .end = now}, now);
    }
  }
}

// The attempt's start was not journalled. The queue will judge whether its task still awaits it.
void Membership::adopt_unknown(WorkerId id, Attempt&& attempt, TimePoint now) {
  auto& allocation = allocations_.add(std::move(attempt), Allocation::Phase::launched);
  // Once the recovery has ended without this worker, the task may have been offered again.
  allocation.discarded =
      workers_.have_recovered() && allocation.attempt.lease != LeaseKind::elastic;
  attempts_.adopt(allocation, now);
  // A worker that has already reported did not hold the attempt, or it would have been known.
  const auto parts = allocation.attempt.parts;  // Ending a rank can drop its part.
  for (const auto& part : parts) {
    const auto* other = workers_.find(part.worker);
    const bool may_hold_it = part.worker == id || (other != nullptr && other->awaited);
    if (!may_hold_it)
      attempts_.end_rank(allocation, part.worker, {.outcome = Outcome::lost, .end = now}, now);
  }
}

void Membership::catch_up(WorkerId id, Allocation& allocation, const Hello::Held& held,
                          TimePoint now) {
  const auto& attempt = allocation.attempt;
  if (attempt.part_on(id) == nullptr) {
    // The attempt is a child's, and has gone on without its part on this worker.
    if (held.ended) return;
    auto& orders = sessions_.orders_for(id);
    orders.stops.push_back(attempt.id);
    orders.orphans.push_back(attempt.id);
    return;
  }
  if (allocation.phase == Allocation::Phase::queued) {
    // `fault_in` has turned away any `Hello` with an attempt that has no part on its sender.
    successors_.on_started(allocation, not_null(held.attempt.part_on(id)), held.attempt.start, now);
  } else if (!held.ended) {
    // A `Hello` that was written before the launch arrived may have ended the attempt here.
    if (allocation.phase == Allocation::Phase::finished && !attempt.is_lease() &&
        !allocation.stopping)
      sessions_.orders_for(id).stops.push_back(attempt.id);
    attempts_.repeat_orders(allocation, id);
  }
  if (attempt.lease == LeaseKind::elastic) {
    tenancy_.leases().on_listed(allocation, held.attempt, now);
    return;
  }
  if (attempt.request.each != held.attempt.request.each || attempt.parts != held.attempt.parts)
    sessions_.orders_for(id).resized_attempts.push_back(attempt);
  if (attempt.request.limit != held.attempt.request.limit)
    sessions_.orders_for(id).limits.emplace_back(attempt.id, attempt.request.limit);
}

bool Membership::accept_report(WorkerId id, const Report& report, TimePoint now, Outbox& out) {
  const auto receipt = sessions_.on_report(id, report, now, out);
  if (receipt == Sessions::Receipt::gap) workers_.on_session_ended(id);
  return receipt == Sessions::Receipt::accepted;
}

void Membership::on_presence(WorkerId id, Report::Presence presence, TimePoint now, Outbox& out) {
  workers_.set_leaving(id, presence != Report::Presence::working);
  if (presence != Report::Presence::gone) return;
  // The worker holds nothing, so a launch that has crossed its last report was no attempt.
  reconcile(id, {}, now);
  remove(id, "left", now, out);
}

void Membership::on_goodbye(WorkerId id, std::uint64_t session, TimePoint now, Outbox& out) {
  if (workers_.find(id) != nullptr) {
    sessions_.end_session(id);
    workers_.on_session_ended(id);
    workers_.set_leaving(id, true);
    reconcile(id, {}, now);
    // After a crash, only the slice could say that these attempts never ran. It will call again.
    if (!allocations_.attempts_on(id).empty()) return;
    remove(id, "left", now, out);
  }
  sessions_.refuse_up_to(id, session);
  turn_away(id, session, "", out);
}

void Membership::on_disconnected(WorkerId id, bool certainly_dead, TimePoint now, Outbox& out) {
  if (workers_.find(id) == nullptr) return;
  if (certainly_dead && sessions_.in_session(id)) sessions_.note_alive(id, now);
  if (certainly_dead || sessions_.is_dismissed(id)) {
    remove(id, "has ended", now, out);
  } else {
    sessions_.end_session(id);
    workers_.on_session_ended(id);
  }
}

void Membership::set_drained(const Caller& caller, const SetDrained& request, TimePoint now) {
  std::vector<AttemptId> on_drained;
  for (const auto& name : request.names) {
    const auto* worker = workers_.find_named(name);
    if (worker == nullptr) continue;
    workers_.set_drained(worker->info.id, request.drained, request.reason);
    if (request.drained)
      std::ranges::copy(allocations_.attempts_on(worker->info.id), std::back_inserter(on_drained));
  }
  drains_.push_back({caller, std::move(on_drained), now + Successors::recall_patience});
}

TimePoint Membership::advance_drains(TimePoint now) {
  for (; !drains_.empty(); drains_.pop_front()) {
    auto& [caller, attempts, deadline] = drains_.front();
    if (now < deadline && !tenancy_.do_children_know_their_leases()) return deadline;
    successors_.await_recall(caller, std::move(attempts), now);
  }
  return never;
}

void Membership::remove_silent_workers(TimePoint now, Outbox& out) {
  for (const auto id : sessions_.find_silent(now, out))
    remove(id, "was silent for " + duration_text(sessions_.timeout()), now, out);
}

void Membership::remove_lost_slices(TimePoint now, Outbox& out) {
  for (const auto id : slices_.lost_workers()) remove(id, "was lost by the parent", now, out);
}

void Membership::remove(WorkerId id, std::string_view why, TimePoint now, Outbox& out) {
  Result lost{.outcome = Outcome::lost,
              .message = fmt::format("worker {} {}", workers_.at(id).info.name, why),
              .end = sessions_.last_alive(id)};
  if (!workers_.site().is_elastic() || !allocations_.attempts_on(id).empty())
    out.notice(printable(lost.message));
  for (const auto attempt : allocations_.sorted_attempts_on(id)) {
    auto& allocation = allocations_.at(attempt);
    if (allocation.phase == Allocation::Phase::queued) {
      successors_.take_back(attempt);
    } else {
      lost.ran = std::max(lost.end - allocation.attempt.start, Duration{});
      attempts_.end_rank(allocation, id, lost, now);
    }
  }
  allocations_.remove_worker(id);
  workers_.remove(id);
}

void Membership::check_invariants() const {
  ROTA_ASSERT(allocations_.worker_count() == workers_.by_id().size());
  for (const auto& [id, worker] : workers_.by_id())
    ROTA_ASSERT(allocations_.room_on(id).capacity() == workers_.allocatable(worker.info.capacity));
}

}  // namespace rota::resource
