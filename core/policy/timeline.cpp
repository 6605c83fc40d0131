#include "core/policy/timeline.hpp"

#include <algorithm>
#include <utility>

namespace rota {
namespace {

/// `resources` in the order of `capacity`.
Amounts amounts_of(const Resources& resources, const Resources& capacity) {
  Amounts amounts{resources.cpus_milli, resources.mem_bytes, resources.gpus_milli,
                  resources.disk_bytes};
  for (const auto& entry : capacity.named) amounts.push_back(resources.count(entry.first));
  return amounts;
}

Amounts need_on(const Resources& capacity, const Request& request) {
  return capacity.covers(request.each) ? amounts_of(request.each, capacity) : Amounts{};
}

}  // namespace

std::size_t Timeline::class_of(const Resources& capacity) {
  const auto found = std::ranges::find(classes_, capacity, &Class::capacity);
  if (found != classes_.end()) return static_cast<std::size_t>(found - classes_.begin());
  classes_.push_back({capacity});
  for (auto& [request, shape] : shapes_) shape.need.push_back(need_on(capacity, request));
  return classes_.size() - 1;
}

void Timeline::update_worker(WorkerId id, const Resources& capacity, bool open) {
  auto*& worker = by_id_[id];
  if (worker == nullptr) {
    workers_.push_back(std::make_unique<Worker>(Worker{
        id, class_of(capacity), false, Ledger{capacity}, Profile{amounts_of(capacity, capacity)}}));
    worker = workers_.back().get();
  }
  if (open && !worker->open) ++classes_[worker->kind].open;
  if (!open && worker->open) --classes_[worker->kind].open;
  worker->open = open;
}

void Timeline::remove_worker(WorkerId id) {
  const auto* worker = find(id);
  if (worker == nullptr) return;
  if (worker->open) --classes_[worker->kind].open;
  by_id_.erase(id);
  std::erase_if(workers_, [&](const auto& entry) { return entry->id == id; });
}

Timeline::Worker* Timeline::find(WorkerId id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

std::size_t Timeline::candidates(const Shape& shape) const {
  std::size_t count = 0;
  for (std::size_t kind = 0; kind < classes_.size(); ++kind) {
    if (!shape.need[kind].empty()) count += classes_[kind].open;
  }
  return count;
}

bool Timeline::review_shapes() {
  bool changed = false;
  for (auto& [request, shape] : shapes_) {
    const bool placeable = candidates(shape) >= request.nodes;
    changed = std::exchange(shape.placeable, placeable) != placeable || changed;
  }
  return changed;
}

Shape& Timeline::use(const Request& request) {
  auto [place, is_new] = shapes_.try_emplace(request);
  auto& shape = place->second;
  if (is_new) {
    shape.request = request;
    for (const auto& kind : classes_) shape.need.push_back(need_on(kind.capacity, request));
    shape.placeable = candidates(shape) >= request.nodes;
  }
  ++shape.users;
  return shape;
}

void Timeline::drop(Shape& shape) {
  if (--shape.users == 0) shapes_.erase(shapes_.find(shape.request));
}

void Timeline::begin_pass(TimePoint now) {
  now_ = now;
  ++pass_;
  ++opening_;
  ++version_;
}

void Timeline::book(const Shape& shape, WorkerId worker, TimePoint from, TimePoint to,
                    std::int64_t sign) {
  if (to == never) endless_bookings_ += sign;
  if (sign < 0) ++opening_;
  ++version_;
  auto* found = find(worker);
  if (found != nullptr && !shape.need[found->kind].empty()) {
    found->profile.book(from, to, shape.need[found->kind], sign);
  }
}

bool Timeline::may_use(const Worker& worker, const Shape& shape) const {
  return worker.open && !shape.need[worker.kind].empty() && worker.fenced_in != pass_ &&
         (worker.claimed_in != pass_ || shape.request.limit != endless);
}

double Timeline::room_left(const Worker& worker) const {
  const auto& capacity = classes_[worker.kind].capacity;
  const auto& free = worker.ledger.free();
  double room = 0;
  for (const auto kind : {&Resources::cpus_milli, &Resources::mem_bytes, &Resources::gpus_milli}) {
    if (capacity.*kind > 0) {
      room += static_cast<double>(free.*kind) / static_cast<double>(capacity.*kind);
    }
  }
  return room;
}

Slot Timeline::choose(std::vector<const Worker*>& fitting, const Shape& shape, TimePoint start) {
  const auto nodes = shape.request.nodes;
  if (placement_ == Placement::random) {
    std::ranges::shuffle(fitting, random_);
  } else if (placement_ != Placement::first_fit) {
    // Each round moves the best one forward, and keeps the order of equals.
    const double sign = placement_ == Placement::best_fit ? 1 : -1;
    for (auto next = fitting.begin(); next != fitting.begin() + nodes; ++next) {
      const auto best = std::ranges::min_element(
          next, fitting.end(), {}, [&](const Worker* worker) { return sign * room_left(*worker); });
      std::rotate(next, best, best + 1);
    }
  }
  Slot slot{start, {}};
  for (std::size_t nth = 0; nth < nodes; ++nth) slot.workers.push_back(fitting[nth]->id);
  return slot;
}

std::optional<Slot> Timeline::fit_now(Shape& shape) {
  if (shape.no_room_now_at == opening_) return std::nullopt;
  if (std::exchange(shape.scanned_at, opening_) != opening_) shape.scanned = 0;
  const auto& request = shape.request;
  fitting_.clear();
  for (auto nth = shape.scanned; nth < workers_.size(); ++nth) {
    const auto& worker = *workers_[nth];
    if (may_use(worker, shape) && worker.ledger.fit(request.each) &&
        worker.profile.fits(now_, request.planned(), shape.need[worker.kind])) {
      fitting_.push_back(&worker);
      if (placement_ == Placement::first_fit && fitting_.size() == request.nodes) break;
    } else if (fitting_.empty()) {
      shape.scanned = nth + 1;
    }
  }
  if (fitting_.size() >= request.nodes) return choose(fitting_, shape, now_);
  shape.no_room_now_at = opening_;
  return std::nullopt;
}

std::optional<Slot> Timeline::earliest(Shape& shape) {
  if (shape.no_room_ever_at == opening_) return std::nullopt;
  if (auto slot = fit_now(shape)) return slot;

  // No job on N workers starts before the Nth earliest of them, so move there until N agree.
  const auto nodes = shape.request.nodes;
  std::vector<std::pair<TimePoint, const Worker*>> starts;
  for (const auto& worker : workers_) {
    if (may_use(*worker, shape)) starts.emplace_back(TimePoint::min(), worker.get());
  }
  std::vector<TimePoint> times;
  for (auto from = now_; from != never && starts.size() >= nodes;) {
    times.clear();
    for (auto& [start, worker] : starts) {
      if (start < from) {
        start = worker->profile.earliest(from, shape.request.planned(), shape.need[worker->kind]);
      }
      times.push_back(start);
    }
    std::ranges::nth_element(times, times.begin() + (nodes - 1));
    from = times[nodes - 1];
    fitting_.clear();
    for (const auto& [start, worker] : starts) {
      if (start == from) fitting_.push_back(worker);
    }
    if (from != never && fitting_.size() >= nodes) return choose(fitting_, shape, from);
  }
  shape.no_room_ever_at = opening_;
  return std::nullopt;
}

bool Timeline::has_no_slot(Shape& shape) {
  if (endless_bookings_ == 0 || shape.has_slot_at == version_) return false;
  if (!earliest(shape)) return true;
  shape.has_slot_at = version_;
  return false;
}

bool Timeline::is_possible(const Shape& shape, const Slot& slot) const {
  if (slot.workers.size() != shape.request.nodes || slot.start == never) return false;
  if (slot.workers.size() > 1) {
    auto sorted = slot.workers;
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) return false;
  }
  return std::ranges::all_of(slot.workers, [&](WorkerId id) {
    const auto* worker = find(id);
    return worker != nullptr && worker->open && !shape.need[worker->kind].empty();
  });
}

std::optional<std::vector<Part>> Timeline::parts_on(const Shape& shape, const Slot& slot) const {
  std::vector<Part> parts;
  for (const auto id : slot.workers) {
    auto gpus = find(id)->ledger.fit(shape.request.each);
    if (!gpus) return std::nullopt;
    parts.push_back({id, std::move(*gpus), {}});
  }
  return parts;
}

void Timeline::claim(const Shape& shape) {
  std::vector<std::pair<double, Worker*>> ranked;
  for (const auto& worker : workers_) {
    const auto& need = shape.need[worker->kind];
    if (worker->open && !need.empty()) {
      ranked.emplace_back(worker->profile.lasting_shortfall(need), worker.get());
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Worker*>::first);
  ranked.resize(std::min<std::size_t>(ranked.size(), shape.request.nodes));
  for (const auto& entry : ranked) entry.second->claimed_in = pass_;
  ++version_;
}

void Timeline::fence(Shape& shape) {
  if (std::exchange(shape.fenced_in, pass_) == pass_) return;
  for (const auto& worker : workers_) {
    if (!shape.need[worker->kind].empty()) worker->fenced_in = pass_;
  }
  ++version_;
}

void Timeline::fence(const Slot& slot) {
  for (const auto id : slot.workers) find(id)->fenced_in = pass_;
  ++version_;
}

}  // namespace rota
