// Finds room on the timeline. A shape that had none is tried again only where some has appeared.
#include <algorithm>
#include <utility>

#include "core/policy/timeline.hpp"

namespace rota {

template <class Test>
bool Timeline::none_opened_since(Opening then, Test test) const {
  const auto since = opening_ - then;
  if (then == 0 || since > opened_.size() || since >= workers_.size()) return since == 0;
  return std::none_of(opened_.end() - static_cast<std::ptrdiff_t>(since), opened_.end(), test);
}

bool Timeline::may_use(const Worker& worker, const Shape& shape) const {
  return could_hold(worker, shape, now_) && !holds(worker.fence) &&
         (!holds(worker.claim) || shape.request.limit != endless);
}

bool Timeline::has_room_now(const Worker& worker, const Shape& shape) const {
  const auto& request = shape.request;
  return worker.ledger.free().cpus_milli >= request.each.cpus_milli && may_use(worker, shape) &&
         worker.ledger.fit(request.each) &&
         worker.profile.fits(now_, request.planned(), shape.need[worker.kind]);
}

bool Timeline::find_room_now(Shape& shape, bool all) {
  const auto nodes = shape.request.nodes;
  const auto has_room = [&](const Worker* worker) { return has_room_now(*worker, shape); };
  if (!none_opened_since(shape.no_room_now_at, has_room)) {
    if (std::exchange(shape.scanned_at, opening_) != opening_) shape.scanned = 0;
    fitting_.clear();
    for (auto nth = shape.scanned; nth < workers_.size() && (all || fitting_.size() < nodes);
         ++nth) {
      if (has_room(workers_[nth].get())) {
        fitting_.push_back(workers_[nth].get());
      } else if (fitting_.empty()) {
        shape.scanned = nth + 1;
      }
    }
    if (fitting_.size() >= nodes) return true;
  }
  shape.no_room_now_at = opening_;
  return false;
}

bool Timeline::still_has_no_room_ever(Shape& shape) const {
  const auto length = shape.request.planned();
  const auto has_room = [&](const Worker* worker) {
    return may_use(*worker, shape) &&
           worker->profile.earliest(now_, length, shape.need[worker->kind]) != never;
  };
  if (!none_opened_since(shape.no_room_ever_at, has_room)) return false;
  shape.no_room_ever_at = opening_;
  return true;
}

bool Timeline::find_room_ever(Shape& shape, TimePoint& start) {
  if (!still_has_no_room_ever(shape)) {
    contenders_.clear();
    for (std::size_t nth = 0; nth < workers_.size(); ++nth) {
      const auto& worker = *workers_[nth];
      if (may_use(worker, shape))
        contenders_.push_back({&worker.profile, &shape.need[worker.kind], nth,
                               shape.request.latest_start(worker.ends)});
    }
    start = earliest_together(contenders_, now_, shape.request.planned(), shape.request.nodes);
    if (start != never) return true;
  }
  shape.no_room_ever_at = opening_;
  return false;
}

double Timeline::room_left(const Worker& worker) const {
  const auto& capacity = capacity_of(worker);
  const auto& free = worker.ledger.free();
  double room = 0;
  for (const auto kind : {&Resources::cpus_milli, &Resources::mem_bytes, &Resources::gpus_milli}) {
    if (capacity.*kind > 0) {
      room += static_cast<double>(free.*kind) / static_cast<double>(capacity.*kind);
    }
  }
  return room;
}

Slot Timeline::choose(const Shape& shape, TimePoint start) {
  Slot slot{start, {}};
  const double sign = placement_ == Placement::best_fit ? 1 : -1;
  for (auto next = fitting_.begin(); slot.workers.size() < shape.request.nodes; ++next) {
    if (placement_ == Placement::random) {
      std::uniform_int_distribution<std::ptrdiff_t> among{0, fitting_.end() - next - 1};
      std::iter_swap(next, next + among(random_));
    } else if (placement_ != Placement::first_fit) {
      // Moves the best one forward, and keeps the order of equals.
      const auto best = std::ranges::min_element(
          next, fitting_.end(), {}, [&](const Worker* one) { return sign * room_left(*one); });
      std::rotate(next, best, best + 1);
    }
    slot.workers.emplace_back((*next)->id);
  }
  return slot;
}

std::optional<Slot> Timeline::fit_now(Shape& shape) {
  if (!find_room_now(shape, placement_ != Placement::first_fit)) return std::nullopt;
  return choose(shape, now_);
}

std::optional<Slot> Timeline::earliest(Shape& shape) {
  if (auto slot = fit_now(shape)) return slot;
  auto start = never;
  if (!find_room_ever(shape, start)) return std::nullopt;
  fitting_.clear();
  for (const auto& one : contenders_) {
    if (one.start == start) fitting_.push_back(workers_[one.worker].get());
  }
  return choose(shape, start);
}

bool Timeline::has_no_slot(Shape& shape) {
  if (endless_bookings_ == 0 || shape.lasting_room_at == closing_) return false;
  if (still_has_no_room_ever(shape)) return true;
  std::size_t lasting = 0;
  for (const auto& worker : workers_) {
    if (worker->ends == never && may_use(*worker, shape) &&
        worker->profile.lasting_shortfall(shape.need[worker->kind]) == 0 &&
        ++lasting == shape.request.nodes) {
      shape.lasting_room_at = closing_;
      return false;
    }
  }
  // It may still fit in a gap before the reservation of a job without a limit.
  auto start = never;
  return !find_room_ever(shape, start);
}

bool Timeline::is_possible(const Shape& shape, const Slot& slot) const {
  // No limit reaches from here to the end of time.
  constexpr auto latest = TimePoint{endless / 2};
  if (slot.workers.size() != shape.request.nodes || slot.start > latest) return false;
  if (slot.workers.size() > 1) {
    auto sorted = slot.workers;
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) return false;
  }
  return std::ranges::all_of(slot.workers, [&](WorkerId id) {
    const auto* worker = find(id);
    return worker != nullptr && could_hold(*worker, shape, std::max(slot.start, now_));
  });
}

bool Timeline::plan_has_room(const Shape& shape, const Slot& slot) const {
  return std::ranges::all_of(slot.workers, [&](WorkerId id) {
    const auto& worker = *find(id);
    return worker.profile.fits(now_, shape.request.planned(), shape.need[worker.kind]);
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

}  // namespace rota
