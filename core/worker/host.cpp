#include "core/worker/host.hpp"

#include <algorithm>
#include <set>

#include "core/model/assert.hpp"

namespace rota::worker {
namespace {

/// A slice whose lease has been given up, or whose machine must go at once, waits no longer for its
/// results to be recorded.
constexpr Duration patience_when_killed = std::chrono::seconds{1};

/// Describes the worker that a child gets for a lease. A taint that the child's own job tolerates
/// does not apply to the child's tasks.
Hardware hardware_of_slice(const Worker& worker, const Attempt& lease) {
  const auto& holder = worker.hardware();
  auto hardware = holder;
  auto& info = hardware.info;
  std::erase_if(info.taints, [&](const std::string& taint) {
    return lease.request.rules->untolerated({taint}) == nullptr;
  });
  info.name = worker.name();
  info.name_is_default = false;
  info.is_slice = true;
  info.machine = info.capacity;
  info.lease = {lease.id, holder.info.id};
  hardware.lifetime = hardware.idle_timeout = endless;
  hardware.instance = lease.child;
  hardware.slice = lease.slice_of(not_null(lease.part_on(holder.info.id)));
  hardware.bounds = bounds_of(lease, holder);
  return hardware;
}

bool opens_a_slice(const Worker& worker, const ToKeeper& order) {
  const auto* spawn = std::get_if<Spawn>(&order.order);
  const auto* attempt =
      spawn != nullptr && !spawn->successor ? worker.find_attempt(order.attempt) : nullptr;
  return attempt != nullptr && attempt->is_lease();
}

}  // namespace

std::function<WorkerId()> ids_after(WorkerId first, std::size_t count) {
  return [first, count, taken = std::uint64_t{}]() mutable {
    const auto free_ids = (std::uint64_t{1} << sibling_bits) - count;
    return WorkerId{raw(first) + count + taken++ % free_ids};
  };
}

Host::Host(Hardware hardware, std::function<WorkerId()> new_id)
    : new_id_(std::move(new_id)), root_(std::move(hardware)) {}

void Host::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  now_ = now;
  auto& message = envelope.message;
  if (auto* event = std::get_if<FromKeeper>(&message)) {
    on_keeper_event(std::move(*event), out);
  } else if (is_one_of<Connected, Disconnected>(message)) {
    is_connected_ = is_one_of<Connected>(message);
    deliver_to_all(message, out);
  } else if (is_one_of<Leave, Failure>(message)) {
    deliver(root_, std::move(message), out);
  } else if (auto* member = addressee_of(envelope)) {
    deliver(*member, std::move(message), out);
    for (const auto lease : member->worker.take_orphans()) {
      if (auto* slice = slice_on(*member, lease)) limit_patience(*slice, {});
    }
  }
  remove_ended_slices(out);
}

TimePoint Host::on_idle(TimePoint now, Outbox& out) {
  now_ = now;
  for (bool has_run = true; std::exchange(has_run, false);) {
    const auto run_if_due = [&](Member& member) {
      if (member.wake > now) return;
      member.wake = std::max(member.worker.on_idle(now, member.outbox), now + Duration{1});
      drain(member, out);
      has_run = true;
    };
    for (auto& [id, slice] : slices_) {
      if (now >= slice.limit) end_slice(slice, {.outcome = Outcome::timeout}, false, out);
      if (now >= slice.kill_at) end_slice(slice, {}, true, out);
      run_if_due(slice);
    }
    remove_ended_slices(out);
    run_if_due(root_);
  }
  auto wake = root_.wake;
  for (const auto& [id, slice] : slices_)
    wake = std::min({wake, slice.wake, slice.limit, slice.kill_at});
  return wake;
}

void Host::on_wall_clock_set(WallClock clock) {
  wall_clock_ = clock;
  root_.worker.on_wall_clock_set(clock);
  for (auto& [id, slice] : slices_) slice.worker.on_wall_clock_set(clock);
}

void Host::check_invariants() const {
  root_.worker.check_invariants();
  ROTA_ASSERT(by_lease_.size() == slices_.size());
  ROTA_ASSERT(!slices_.empty() || local_ids_.empty());
  for (const auto& [id, slice] : slices_) {
    slice.worker.check_invariants();
    const auto [attempt, holder_id] = slice.lease();
    const auto& holder = holder_id == root_.id() ? root_ : existing(slices_, holder_id);
    const auto& lease = not_null(holder.worker.find_attempt(attempt));
    ROTA_ASSERT(lease.lease != LeaseKind::elastic || slice.result || slice.has_quit ||
                lease.slice_of(lease.parts[0]) == slice.worker.hardware().slice);
  }
}

Host::Member* Host::find(WorkerId id) {
  if (id == root_.id()) return &root_;
  const auto found = slices_.find(id);
  return found == slices_.end() ? nullptr : &found->second;
}

Host::Member* Host::slice_on(const Member& holder, AttemptId lease) {
  const auto found = by_lease_.find({lease, holder.id()});
  return found == by_lease_.end() ? nullptr : find(found->second);
}

Host::Member* Host::addressee_of(const Envelope& envelope) {
  if (envelope.from.id == 0) return &root_;
  const InstanceId sender{envelope.from.id};
  const WorkerId to{envelope.to.id};
  if (auto* member = find(to); member != nullptr && member->worker.hardware().instance == sender)
    return member;
  // A child names the holder of a lease when it does not know the slice.
  const auto* rejection = std::get_if<Rejected>(&envelope.message);
  if (rejection == nullptr || rejection->kind != Rejected::Kind::unheard) return nullptr;
  for (auto& [id, slice] : slices_) {
    if (slice.lease().worker == to && slice.worker.hardware().instance == sender && !slice.has_quit)
      return &slice;
  }
  return nullptr;
}

void Host::deliver(Member& member, Message&& message, Outbox& out) {
  Envelope envelope{.message = std::move(message)};
  member.worker.on_message(envelope, now_, member.outbox);
  member.wake = TimePoint::min();
  drain(member, out);
}

void Host::deliver_to_all(const Message& message, Outbox& out) {
  deliver(root_, Message{message}, out);
  for (auto& [id, slice] : slices_) deliver(slice, Message{message}, out);
}

void Host::on_keeper_event(FromKeeper&& event, Outbox& out) {
  if (std::holds_alternative<CacheNews>(event.event)) {
    deliver_to_all(std::move(event), out);
    return;
  }
  auto* member = &root_;
  if (const auto* recalled = std::get_if<Recalled>(&event.event)) {
    for (auto& [id, slice] : slices_) {
      if (slice.worker.hardware().successor_queue == recalled->successor_queue) member = &slice;
    }
    local_ids_.on_recalled(member->id());
  } else if ((raw(event.attempt) & of_a_slice) != 0) {
    const auto slice = local_ids_.restore(event);
    if (!slice) return;
    member = &existing(slices_, *slice);
  }
  auto* result = std::get_if<Result>(&event.event);
  if (auto* slice = result != nullptr ? slice_on(*member, event.attempt) : nullptr) {
    on_command_ended(*slice, std::move(*result), out);
  } else {
    deliver(*member, std::move(event), out);
  }
}

void Host::drain(Member& member, Outbox& out) {
  const bool is_slice = &member != &root_;
  if (const auto given_back = member.worker.take_given_back()) {
    auto& holder = not_null(find(member.lease().worker));
    holder.worker.shrink_lease(member.lease().attempt, *given_back, now_, holder.outbox);
    holder.wake = TimePoint::min();
    drain(holder, out);
  }
  auto& sent = member.outbox.envelopes();
  auto envelopes = std::exchange(sent, {});
  for (auto& envelope : envelopes) {
    auto* order = std::get_if<ToKeeper>(&envelope.message);
    if (order != nullptr && (!slices_.empty() || opens_a_slice(member.worker, *order))) {
      on_order(member, std::move(*order), out);
    } else if (!is_slice) {
      out.envelopes().push_back(std::move(envelope));
    } else if (is_one_of<Quit>(envelope.message)) {
      member.has_quit = has_ended_slices_ = true;
    } else if (envelope.to.role == Role::resource) {
      envelope.to.id = raw(member.worker.hardware().instance);
      out.envelopes().push_back(std::move(envelope));
    }
  }
  // The outbox gets its memory back, so that the next message need not allocate any.
  envelopes.clear();
  if (sent.empty()) sent = std::move(envelopes);
}

void Host::on_order(Member& member, ToKeeper&& order, Outbox& out) {
  if (opens_a_slice(member.worker, order)) {
    open_slice(member, not_null(member.worker.find_attempt(order.attempt)),
               std::get<Spawn>(std::move(order.order)), out);
    return;
  }
  auto* slice = slice_on(member, order.attempt);
  if (slice == nullptr || std::holds_alternative<Credit>(order.order)) {
    send_to_keepers(member, std::move(order), out);
    return;
  }
  handle(
      order.order,
      [&](const Terminate& end) {
        if (member.worker.is_disowned() || (&member == &root_ && member.worker.is_leaving()))
          limit_patience(*slice, end.at_once ? patience_when_killed : Lifetime::usual_patience);
        end_slice(*slice, {.outcome = Outcome::stopped}, end.at_once, out);
      },
      [&](const SetLimit&) {
        if (!slice->result) slice->limit = member.worker.limit_of(order.attempt);
      },
      [&](const Confine& bounds) { on_lease_changed(member, *slice, bounds, out); });
}

void Host::send_to_keepers(const Member& member, ToKeeper&& order, Outbox& out) {
  if (&member != &root_ && !local_ids_.make_local(member.id(), order)) return;
  out.envelopes().emplace_back(Address::of(root_.id()), Address{Role::launcher}, std::uint64_t{},
                               std::move(order));
}

void Host::open_slice(Member& holder, const Attempt& lease, Spawn&& spawn, Outbox& out) {
  auto hardware = hardware_of_slice(holder.worker, lease);
  do {
    hardware.info.id = new_id_();
  } while (slices_.contains(hardware.info.id));
  hardware.successor_queue = free_successor_queue();
  const auto id = hardware.info.id;
  auto& slice = slices_.try_emplace(id, std::move(hardware)).first->second;
  by_lease_[slice.lease()] = id;
  slice.grace = lease.request.grace;
  slice.limit = holder.worker.limit_of(lease.id);
  slice.worker.on_wall_clock_set(wall_clock_);
  slice.runs_command = !spawn.command.empty();
  if (slice.runs_command) {
    spawn.request.limit = endless;  // The limit is the lease's, and ends the whole slice.
    send_to_keepers(holder, {lease.id, std::move(spawn)}, out);
  }
  if (const auto& cache = root_.worker.whole_cache())
    deliver(slice, FromKeeper{.event = *cache}, out);
  if (is_connected_) deliver(slice, Connected{}, out);
}

void Host::on_lease_changed(const Member& holder, Member& slice, const Confine& bounds,
                            Outbox& out) {
  if (slice.has_quit) return;
  const auto& lease = not_null(holder.worker.find_attempt(slice.lease().attempt));
  if (lease.lease == LeaseKind::elastic)
    slice.worker.grow_slice_to(lease.slice_of(lease.parts[0]), now_);
  slice.worker.set_bounds(bounds, slice.outbox);
  slice.wake = TimePoint::min();
  drain(slice, out);
}

// The tasks get half of the child's grace, so that their results are usually recorded within it.
void Host::end_slice(Member& slice, Result result, bool at_once, Outbox& out) {
  const bool is_first = !slice.result;
  if (!is_first && !at_once) return;
  slice.limit = never;
  slice.kill_at = at_once ? never : now_ + slice.grace / 2;
  if (is_first) slice.result = std::move(result);
  if (slice.runs_command) {
    send_to_keepers(not_null(find(slice.lease().worker)),
                    {slice.lease().attempt, Terminate{at_once}}, out);
  }
  // A worker that is told twice kills its tasks.
  if (is_first) deliver(slice, Leave{}, out);
  if (at_once) deliver(slice, Leave{}, out);
}

void Host::limit_patience(Member& slice, Duration patience) {
  slice.worker.limit_patience(patience, now_);
  slice.wake = TimePoint::min();
  for (auto& [id, inner] : slices_) {
    if (inner.lease().worker == slice.id()) limit_patience(inner, patience);
  }
}

void Host::on_command_ended(Member& slice, Result&& result, Outbox& out) {
  slice.runs_command = false;
  has_ended_slices_ = true;
  if (slice.result) {
    result.outcome = slice.result->outcome;
    slice.result = std::move(result);
  } else {
    end_slice(slice, std::move(result), false, out);
    // This slice may hold a rank's result until the parent has stopped the child's other slices.
    auto& holder = not_null(find(slice.lease().worker));
    if (not_null(holder.worker.find_attempt(slice.lease().attempt)).parts.size() > 1)
      deliver(holder, FromKeeper{slice.lease().attempt, Vacated{}}, out);
  }
}

void Host::remove_ended_slices(Outbox& out) {
  while (std::exchange(has_ended_slices_, false)) {
    for (auto entry = slices_.begin(); entry != slices_.end();) {
      auto& slice = entry->second;
      if (!slice.has_quit || slice.runs_command) {
        ++entry;
        continue;
      }
      const auto lease = slice.lease();
      auto result = slice.result.value_or(Result{.outcome = Outcome::stopped});
      result.end = now_;
      local_ids_.on_recalled(slice.id());
      by_lease_.erase(lease);
      entry = slices_.erase(entry);
      deliver(not_null(find(lease.worker)), FromKeeper{lease.attempt, std::move(result)}, out);
    }
  }
}

std::uint32_t Host::free_successor_queue() const {
  std::set<std::uint32_t> taken;
  for (const auto& [id, slice] : slices_) taken.insert(slice.worker.hardware().successor_queue);
  std::uint32_t queue = 1;
  while (taken.contains(queue)) ++queue;
  return queue;
}

}  // namespace rota::worker
