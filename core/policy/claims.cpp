#include "core/policy/claims.hpp"

#include <algorithm>
#include <utility>

namespace rota::policy {

void Claims::begin_pass() {
  ++pass_;
  for (const auto* worker : restricted_) workers_.note_opened(*worker);
  restricted_.clear();
  fenced_workers_ = 0;
  next_change_ = never;
  large_withheld_.clear();
  if (!tied_claims_.empty()) workers_.note_loosened();
  tied_claims_.clear();
}

void Claims::forget(const WorkerView& worker) {
  if (is_fenced(worker)) --fenced_workers_;
  std::erase(restricted_, &worker);
  const auto is_there = [&](const TiedClaim& claim) { return claim.worker == &worker; };
  if (std::erase_if(tied_claims_, is_there) > 0) workers_.note_loosened();
}

void Claims::impose(WorkerView& worker, Restriction& restriction, JobId job) {
  restriction = {.pass = pass_, .job = job};
  restricted_.push_back(&worker);
  workers_.note_closed();
}

void Claims::watch_end(const WorkerView& worker, const Request& request) {
  if (worker.ends != never)
    next_change_ = std::min(next_change_, request.latest_start(worker.ends) + Duration{1});
}

void Claims::claim(const Shape& shape, JobId job) {
  const auto& request = shape.request;
  for (const auto id : workers_.closest_to_fitting(shape, request.nodes)) {
    auto& worker = workers_.at(id);
    watch_end(worker, request);
    if (is_claimed(worker)) {
      worker.claimed = most_of(worker.claimed, request.each);
      workers_.note_closed();
    } else {
      worker.claimed = request.each;
      impose(worker, worker.claim, job);
    }
    if (request.rules->has_tag_rules()) tied_claims_.push_back({request.rules, &worker});
  }
}

void Claims::fence(WorkerView& worker, JobId job) {
  if (is_fenced(worker)) return;
  impose(worker, worker.fence, job);
  ++fenced_workers_;
}

bool Claims::fence(Shape& shape, JobId job) {
  if (shape.fenced_in_pass != pass_) {
    shape.fenced_in_pass = pass_;
    for (const auto& worker : workers_.all()) {
      if (!workers_.could_hold_now(*worker, shape)) continue;
      fence(*worker, job);
      watch_end(*worker, shape.request);
    }
  }
  return fenced_workers_ < workers_.open_workers();
}

void Claims::fence(const Slot& slot, JobId job) {
  for (const auto id : slot.workers) fence(workers_.at(id), job);
}

bool Claims::takes_claimed_room(const WorkerView& worker, const Shape& shape) const {
  if (shape.request.limit != endless || !is_claimed(worker)) return false;
  const auto& each = shape.request.each;
  const auto& capacity = worker.capacity;
  const auto claimed = amounts_of(worker.claimed, capacity);
  const auto free = amounts_of(worker.resources.free(), capacity);
  auto both = worker.need_for(each);
  for (auto& [kind, amount] : both.amounts()) {
    amount += claimed[kind];
    if (free[kind] < amount) return true;
  }
  // Reservations without a limit will take their part too.
  if (worker.profile.lasting_shortfall(both) > 0) return true;
  if (each.gpus_milli == 0 || worker.claimed.gpus_milli == 0) return false;
  // Enough of the GPUs is left in sum, but it may lie on too many devices.
  auto gpus = worker.resources.gpus();
  const auto taken = gpus.pick(each.gpus_milli);
  if (!taken) return true;
  gpus.take(*taken, each.gpus_milli, 1);
  return !gpus.pick(worker.claimed.gpus_milli);
}

bool Claims::repels_a_claimant(const WorkerView& worker, const Rules& rules) const {
  return std::ranges::any_of(tied_claims_, [&](const TiedClaim& claim) {
    const auto& there = claim.worker->labels;
    return claim.rules->shuns(there, rules, worker.labels) != nullptr ||
           rules.shuns(worker.labels, *claim.rules, there) != nullptr;
  });
}

void Claims::check_invariants() const {
  std::size_t fences = 0;
  std::size_t claims = 0;
  for (const auto& worker : workers_.all()) {
    if (is_fenced(*worker)) ++fences;
    if (is_claimed(*worker)) ++claims;
  }
  ROTA_ASSERT(fences == fenced_workers_ && fences + claims == restricted_.size());
  for (const auto* worker : restricted_) ROTA_ASSERT(is_fenced(*worker) || is_claimed(*worker));
  for (const auto& claim : tied_claims_) ROTA_ASSERT(is_claimed(*claim.worker));
}

}  // namespace rota::policy
