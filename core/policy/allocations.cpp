#include "core/policy/allocations.hpp"

#include <algorithm>

namespace rota::policy {

void Allocations::book(AttemptId attempt, const Entry& entry, std::int64_t sign) {
  const auto& need = entry.shape->request.each;
  for (const auto& part : entry.parts) {
    if (auto* worker = timeline_.find(part.worker)) {
      const auto left = worker->running[entry.shape] += sign;
      if (left == 0) worker->running.erase(entry.shape);
      timeline_.book(*entry.shape, *worker, TimePoint::min(), entry.until, sign);
      worker->gpus.run(part.gpus, need.gpus_milli, timeline_.now(), entry.until, sign);
      sign > 0 ? worker->ledger.take(need, part.gpus) : worker->ledger.give_back(need, part.gpus);
    }
  }
  if (entry.until == never) return;
  if (sign > 0) {
    by_end_.emplace(entry.until, attempt);
  } else {
    by_end_.erase({entry.until, attempt});
  }
}

void Allocations::add(AttemptId attempt, Entry entry) {
  ++entry.shape->users;
  remove(attempt);
  std::erase_if(entry.parts,
                [&](const Part& part) { return timeline_.find(part.worker) == nullptr; });
  book(attempt, entry, 1);
  entries_.emplace(attempt, std::move(entry));
}

const Allocations::Entry* Allocations::find(AttemptId attempt) const {
  const auto found = entries_.find(attempt);
  return found == entries_.end() ? nullptr : &found->second;
}

void Allocations::remove(AttemptId attempt) {
  const auto node = entries_.extract(attempt);
  if (!node) return;
  book(attempt, node.mapped(), -1);
  timeline_.drop(*node.mapped().shape);
}

void Allocations::strip(WorkerId worker) {
  const auto is_there = [&](const Part& part) { return part.worker == worker; };
  for (auto& [attempt, entry] : entries_) {
    if (std::ranges::none_of(entry.parts, is_there)) continue;
    book(attempt, entry, -1);
    std::erase_if(entry.parts, is_there);
    book(attempt, entry, 1);
  }
}

void Allocations::resize(Timeline::Worker& worker, const Resources& capacity) {
  const auto book_all = [&](std::int64_t sign) {
    for (const auto& [attempt, entry] : entries_) {
      if (std::ranges::count(entry.parts, worker.id, &Part::worker) > 0) book(attempt, entry, sign);
    }
  };
  book_all(-1);
  timeline_.resize_worker(worker, capacity);
  book_all(1);
}

bool Allocations::extend_overruns(TimePoint now) {
  bool lasting = false;
  while (next_planned_end() <= now) {
    const auto attempt = by_end_.begin()->second;
    auto& entry = entries_.at(attempt);
    book(attempt, entry, -1);
    entry.until = now + std::chrono::seconds{1};
    book(attempt, entry, 1);
    lasting = std::exchange(entry.overrunning, true) || lasting;
  }
  return lasting;
}

}  // namespace rota::policy
