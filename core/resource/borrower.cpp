#include "core/resource/borrower.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

/// Room that a waiting task would fit goes back if the policy leaves it unused for this long. That
/// is also the time in which all the parts of a task on several workers must arrive.
constexpr Duration longest_unused = 1s;
/// Such room is not asked for again during a pause, which doubles until a task starts there.
constexpr Duration first_pause = 1s;
constexpr Duration longest_pause = 1min;
/// An empty slice stays this long, because a new one would have to register.
constexpr Duration longest_empty = 5s;

/// Adds the devices of `all` to `kept` until that has `count`, and returns the rest of `all`.
DeviceIds fill_up(DeviceIds kept, const DeviceIds& all, std::int64_t count) {
  DeviceIds rest;
  for (const auto id : all) {
    if (std::ranges::count(kept, id) > 0) continue;
    (std::ssize(kept) < count ? kept : rest).push_back(id);
  }
  return rest;
}

}  // namespace

void Borrower::on_granted(WorkerId id, const Slice& more, TimePoint now) {
  const auto& worker = workers_.at(id);
  auto slice = worker.info.slice();
  slice.add(more, 1);
  if (!slice.is_sound()) return;
  auto& state = states_[id];
  state.kept_free.add(more.capacity, 1);
  slices_.take_slice(worker, slice, now);
}

void Borrower::on_listed(WorkerId id, const Slice& slice, TimePoint now) {
  states_[id].kept_free = slice.capacity;
  slices_.take_slice(workers_.at(id), slice, now);
}

Slice Borrower::needed_on(const Worker& worker) const {
  const auto id = worker.info.id;
  const auto& room = allocations_.room_on(id);
  Slice needed{room.allocated()};
  // Under `mem-overcommit`, tasks are promised more memory than the lease has.
  if (const auto promised = room.capacity().mem_bytes; promised != worker.info.capacity.mem_bytes) {
    const auto filled =
        static_cast<long double>(needed.capacity.mem_bytes) / std::max<std::int64_t>(promised, 1);
    needed.capacity.mem_bytes =
        static_cast<std::int64_t>(filled * worker.info.capacity.mem_bytes) + (filled > 0 ? 1 : 0);
  }
  needed.gpus = room.used_gpus(worker.info.slice_gpus);
  needed.cores = room.used_cores(worker.info.slice_cores);
  needed.capacity.gpus_milli = std::ssize(needed.gpus) * whole;
  needed.capacity = least_of(needed.capacity, worker.info.capacity);
  return needed;
}

bool Borrower::could_use(const Worker& worker, const std::vector<WaitingTasks>& waiting,
                         TimePoint now) const {
  const auto& info = worker.info;
  // A new slice opens once its registration is durable.
  const bool will_open = !worker.admitted && worker.lease.is_open;
  return (worker.is_open || will_open) && std::ranges::any_of(waiting, [&](const auto& group) {
           const auto& request = group.request;
           return allocations_.room_on(info.id).fit(request.each) &&
                  now <= request.latest_start(info.ends) &&
                  allocations_.may_host(info, *request.rules);
         });
}

bool Borrower::is_first_too_large(const std::vector<WaitingTasks>& waiting) const {
  if (waiting.empty()) return false;
  const auto& request = waiting.front().request;
  std::uint32_t able = 0;
  for (const auto& [id, worker] : workers_.by_id()) {
    const bool could_hold = worker.is_open &&
                            allocations_.room_on(id).capacity().covers(request.each) &&
                            request.rules->admits(worker.info.labels, worker.info.taints);
    if (could_hold && ++able == request.nodes) return false;
  }
  return true;
}

void Borrower::shrink(const Worker& worker, const Slice& needed, const Resources& spare,
                      TimePoint now) {
  const auto& info = worker.info;
  auto kept = needed.capacity;
  kept.add(spare, 1);
  Slice back{without(info.capacity, kept),
             fill_up(needed.gpus, info.slice_gpus, kept.gpus_milli / whole),
             fill_up(needed.cores, info.slice_cores, kept.cpus_milli / whole)};
  back.capacity.gpus_milli = std::ssize(back.gpus) * whole;
  if (back.is_empty()) return;
  auto& ordered = sessions_.orders_for(info.id).given_back;
  if (!ordered) ordered.emplace();
  ordered->add(back, 1);
  auto slice = info.slice();
  slice.add(back, -1);
  slices_.take_slice(worker, slice, now);
}

std::optional<TimePoint> Borrower::review(const Worker& worker, SliceState& state,
                                          const std::vector<WaitingTasks>& waiting, TimePoint now) {
  const auto id = worker.info.id;
  const auto needed = needed_on(worker);
  const auto used = Amounts::of(needed.capacity);
  if (used.cpus_milli > state.used.cpus_milli) declined_.erase(id);
  used_.add(std::exchange(state.used, used), -1);
  used_.add(used);
  // What a slice holds is known for sure only while it is in session.
  if (!sessions_.in_session(id) || preemptions_.await_room_on(id)) return never;
  const auto free = without(worker.info.capacity, needed.capacity);
  auto spare = is_yielding_ ? least_of(free, state.kept_free) : free;
  if (const auto& cap = worker.lease.cap)
    spare = least_of(spare, without(cap->most, needed.capacity));
  shrink(worker, needed, spare, now);
  if (!spare.is_empty() && !could_use(worker, waiting, now)) spare = {};
  state.unused = least_of(state.unused, spare);
  if (state.unused.is_empty() || !worker.admitted) {
    state.unused = spare;
    state.unused_since = spare.is_empty() || !worker.admitted ? never : now;
    if (state.unused_since != never) state.receipt = news_.ask_for_receipt();
  } else if (state.unused_since == never) {
    state.unused_since = now;
    state.receipt = news_.ask_for_receipt();
  } else if (now >= state.unused_since + longest_unused && news_.has_receipt(state.receipt)) {
    auto& declined = declined_[id];
    declined.pause = std::clamp(2 * declined.pause, first_pause, longest_pause);
    declined.until = now + declined.pause;
    declined.room = spare;
    spare = state.unused = {};
  }
  shrink(worker, needed, spare, now);
  state.kept_free = spare;
  if (!spare.is_empty()) {
    state.empty_since = never;
    const auto due = after(state.unused_since, longest_unused);
    return due > now ? due : never;  // The policy's receipt is what is awaited then.
  }
  // While tasks wait, an empty slice that is open stays, because it shows where they cannot start.
  const bool is_empty = worker.info.slice().is_empty() && allocations_.attempts_on(id).empty();
  state.empty_since = is_empty && (waiting.empty() || !worker.lease.is_open)
                          ? std::min(state.empty_since, now)
                          : never;
  if (now >= after(state.empty_since, longest_empty)) sessions_.dismiss(id);
  if (!worker.info.slice().is_empty()) return std::nullopt;
  return sessions_.is_dismissed(id) ? never : after(state.empty_since, longest_empty);
}

TimePoint Borrower::give_back(const std::vector<WaitingTasks>& waiting, TimePoint now) {
  is_yielding_ = slices_.terms().must_yield || is_first_too_large(waiting);
  news_.set_yielding(is_yielding_);
  to_review_.merge(allocations_.take_changed_slices());
  auto wake = never;
  std::erase_if(to_review_, [&](WorkerId id) {
    const auto* worker = workers_.find(id);
    if (worker == nullptr) {
      if (const auto state = states_.extract(id)) used_.add(state.mapped().used, -1);
      declined_.erase(id);
      return true;
    }
    const auto due = review(*worker, states_[id], waiting, now);
    wake = std::min(wake, due.value_or(never));
    return !due;
  });
  for (auto& [id, declined] : declined_) {
    if (now >= declined.until) declined.room = {};
    if (now < declined.until) wake = std::min(wake, declined.until);
  }
  return wake;
}

bool Borrower::has_declined(WorkerId worker, const Request& request) const {
  const auto found = declined_.find(worker);
  return found != declined_.end() && found->second.room.covers(request.each);
}

}  // namespace rota::resource
