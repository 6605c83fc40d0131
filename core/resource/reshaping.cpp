// The workers of a child that has been resized. A worker is closed until its tasks fit its new
// slice, and only then has another capacity, so no allocation ever exceeds one.
#include <algorithm>

#include "core/resource/allocator.hpp"

namespace rota::resource {

void Allocator::on_reshape(SetSlices& shape) {
  shape_ = std::move(shape);
  settle_slices();
}

void Allocator::drop_lost_slices(Outbox& out) {
  for (const auto& [name, id] : std::map{names_}) {
    if (!find(id)->in_session && std::ranges::count(shape_->held, name) == 0)
      remove_worker(id, "was lost by the parent", out);
  }
}

const Slice* Allocator::slice_of(const std::string& worker) const {
  if (!shape_) return nullptr;
  const auto found = std::ranges::find(shape_->slices, worker, &Slice::worker);
  return found == shape_->slices.end() ? nullptr : &*found;
}

std::vector<Allocator::Allocation*> Allocator::holders_on(const Worker& worker) {
  std::vector<Allocation*> holders;
  for (const auto id : std::set(worker.attempts.begin(), worker.attempts.end())) {
    auto* allocation = find(id);
    if (allocation->phase == Phase::gated ||
        (allocation->phase == Phase::launched && !allocation->released))
      holders.push_back(allocation);
  }
  return holders;
}

std::int64_t Allocator::settle_slices() {
  std::int64_t in_the_way = 0;
  for (const auto& [name, id] : names_) {
    auto& worker = *find(id);
    const auto* slice = slice_of(name);
    if (slice != nullptr && *slice == worker.info.slice()) {
      worker.shrinking = false;
    } else {
      const auto holders = holders_on(worker);
      Ledger ledger{slice != nullptr ? slice->capacity.overcommitted(mem_overcommit_milli_)
                                     : Resources{}};
      // What a worker out of session holds is not known for sure.
      bool fits = worker.in_session;
      for (const auto* holder : holders) {
        const auto& attempt = holder->attempt;
        const auto& gpus = attempt.part_on(id)->gpus;
        fits = fits && ledger.can_take(attempt.request.each, gpus);
        ledger.take(attempt.request.each, gpus);
      }
      if (fits && slice != nullptr) take_slice(worker, *slice);
      // One that is to go keeps each result until it is recorded, and may yet start a successor.
      if (slice == nullptr) fits = fits && worker.attempts.empty();
      if (!fits) in_the_way += std::max<std::int64_t>(std::ssize(holders), 1);
      worker.shrinking = !fits || slice == nullptr;
    }
    announce(worker);
  }
  unsettled_ = in_the_way > 0;
  return in_the_way;
}

std::vector<std::string> Allocator::absent_workers() const {
  std::vector<std::string> absent;
  for (const auto& slice : shape_->slices) {
    const auto found = names_.find(slice.worker);
    if (found == names_.end() || !workers_.at(found->second).admitted)
      absent.push_back(slice.worker);
  }
  return absent;
}

void Allocator::take_slice(Worker& worker, const Slice& slice) {
  auto info = worker.info;
  info.become(slice);
  const auto holders = holders_on(worker);
  for (const auto* holder : holders) hold_resources(holder->attempt, -1);
  const auto last_heard = worker.last_heard;
  add_worker(info).last_heard = last_heard;
  worker.announced_open.reset();
  orders_for(worker).slice = slice;
  progress_.joined.push_back(std::move(info));

  // Tasks on cores that are given up move, once the others have kept their own.
  std::vector<Attempt*> displaced;
  for (auto* holder : holders) {
    auto& attempt = holder->attempt;
    const auto& cores = attempt.part_on(worker.info.id)->cores;
    cores.empty() || worker.cores.can_take(cores, attempt.request.each.cpus_milli)
        ? hold_resources(attempt, 1)
        : displaced.push_back(&attempt);
  }
  for (auto* attempt : displaced) {
    std::ranges::find(attempt->parts, worker.info.id, &Part::worker)->cores =
        cores_for(worker, attempt->request);
    hold_resources(*attempt, 1);
    publish(*attempt);
  }
}

}  // namespace rota::resource
