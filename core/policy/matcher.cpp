#include "core/policy/matcher.hpp"

#include <algorithm>
#include <utility>

namespace rota::policy {

void Matcher::forget_if_loosened(Shape& shape) const {
  const auto& rules = shape.request.rules;
  if (!rules || !rules->has_tag_rules()) return;
  auto& memo = shape.memo;
  const auto loosenings = workers_.changes().loosenings();
  if (memo.loosenings_seen == loosenings) return;
  memo = {.lasting_room_at = memo.lasting_room_at, .loosenings_seen = loosenings};
}

bool Matcher::wants_a_choice(const Shape& shape) const {
  return placement_ != Placement::first_fit ||
         (shape.request.rules && !shape.request.rules->prefer.empty());
}

bool Matcher::may_use(const WorkerView& worker, const Shape& shape) const {
  return workers_.could_hold_now(worker, shape) && !worker.is_too_crowded_for(shape) &&
         claims_.allow(worker, shape);
}

bool Matcher::has_room_now(const WorkerView& worker, const Shape& shape) const {
  const auto& request = shape.request;
  if (worker.resources.free().cpus_milli < request.each.cpus_milli || !may_use(worker, shape) ||
      !worker.resources.fit(request.each))
    return false;
  // Without a reservation, the profile never has less than is free now.
  return worker.reserved_tasks == 0 ? gpus_and_ties_allow(request, worker)
                                    : plan_has_room(shape, worker);
}

bool Matcher::find_room_now(Shape& shape, bool wants_all) {
  const auto nodes = shape.request.nodes;
  const auto& changes = workers_.changes();
  const auto has_room = [&](const WorkerView* worker) { return has_room_now(*worker, shape); };
  forget_if_loosened(shape);
  auto& memo = shape.memo;
  if (!changes.none_opened_since(memo.no_room_now_at, workers_.size(), has_room)) {
    if (std::exchange(memo.scanned_at, changes.openings()) != changes.openings()) memo.scanned = 0;
    fitting_.clear();
    const auto& all = workers_.all();
    const auto& shortlist = shape.shortlist;
    const auto count = shortlist ? shortlist->size() : all.size();
    for (auto nth = memo.scanned; nth < count && (wants_all || fitting_.size() < nodes); ++nth) {
      const auto* worker = shortlist ? workers_.find((*shortlist)[nth]) : all[nth].get();
      if (worker != nullptr && has_room(worker)) {
        fitting_.push_back(worker);
      } else if (fitting_.empty()) {
        memo.scanned = nth + 1;
      }
    }
    if (fitting_.size() >= nodes) return true;
  }
  memo.no_room_now_at = changes.openings();
  return false;
}

bool Matcher::has_room_now(Shape& shape) {
  // On a full cluster the room is where a task has just ended, and a search would find it late.
  const auto* latest = workers_.changes().latest_opened();
  if (shape.request.nodes == 1 && latest != nullptr && has_room_now(*latest, shape)) return true;
  return find_room_now(shape, false);
}

bool Matcher::still_has_no_room_ever(Shape& shape) const {
  const auto has_room = [&](const WorkerView* worker) {
    const Contender one{.profile = &worker->profile,
                        .gpus = &worker->gpus,
                        .need = &shape.need[worker->class_index],
                        .labels = &worker->labels};
    return may_use(*worker, shape) &&
           one.earliest(shape.request, workers_.neighbours(), workers_.now()) != never;
  };
  forget_if_loosened(shape);
  const auto& changes = workers_.changes();
  if (!changes.none_opened_since(shape.memo.no_room_ever_at, workers_.size(), has_room))
    return false;
  shape.memo.no_room_ever_at = changes.openings();
  return true;
}

TimePoint Matcher::find_earliest_start(Shape& shape) {
  if (still_has_no_room_ever(shape)) return never;
  contenders_.clear();
  const auto& all = workers_.all();
  for (std::size_t nth = 0; nth < all.size(); ++nth) {
    const auto& worker = *all[nth];
    if (!may_use(worker, shape)) continue;
    contenders_.push_back({.profile = &worker.profile,
                           .gpus = &worker.gpus,
                           .need = &shape.need[worker.class_index],
                           .labels = &worker.labels,
                           .worker = nth,
                           .latest = workers_.latest_start(worker, shape)});
  }
  const auto start =
      earliest_together(contenders_, shape.request, workers_.neighbours(), workers_.now());
  if (start == never) shape.memo.no_room_ever_at = workers_.changes().openings();
  return start;
}

double Matcher::room_left(const WorkerView& worker) const {
  const auto& capacity = workers_.capacity_of(worker);
  const auto& free = worker.resources.free();
  double room = 0;
  for (const auto kind : {&Resources::cpus_milli, &Resources::mem_bytes, &Resources::gpus_milli}) {
    if (capacity.*kind > 0) {
      room += static_cast<double>(free.*kind) / static_cast<double>(capacity.*kind);
    }
  }
  return room;
}

Slot Matcher::choose(const Shape& shape, TimePoint start) {
  ROTA_ASSERT(fitting_.size() >= shape.request.nodes);
  Slot slot{.start = start};
  const auto& rules = *shape.request.rules;
  const auto preference = [&](const WorkerView* one) { return rules.preference(one->labels); };
  const double sign = placement_ == Placement::best_fit ? 1 : -1;
  // Each round moves one worker to `next`, from among the best liked, which lie before `past`.
  for (auto next = fitting_.begin(); slot.workers.size() < shape.request.nodes; ++next) {
    auto past = fitting_.end();
    if (!rules.prefer.empty()) {
      const auto most = preference(*std::ranges::max_element(next, past, {}, preference));
      past = std::stable_partition(next, past,
                                   [&](const WorkerView* one) { return preference(one) == most; });
    }
    if (placement_ == Placement::random) {
      std::uniform_int_distribution<std::ptrdiff_t> among{0, past - next - 1};
      std::iter_swap(next, next + among(random_));
    } else if (placement_ != Placement::first_fit) {
      // A rotation keeps the order of the others, which decides between equals.
      const auto best = std::ranges::min_element(
          next, past, {}, [&](const WorkerView* one) { return sign * room_left(*one); });
      std::rotate(next, best, best + 1);
    }
    slot.workers.emplace_back((*next)->id);
  }
  return slot;
}

std::optional<Slot> Matcher::fit_now(Shape& shape) {
  if (!find_room_now(shape, wants_a_choice(shape))) return std::nullopt;
  return choose(shape, workers_.now());
}

std::optional<Slot> Matcher::fit_now_among(Shape& shape, const WorkerTest& is_wanted) {
  if (!find_room_now(shape, false)) return std::nullopt;
  const auto& all = workers_.all();
  const auto enough = wants_a_choice(shape) ? all.size() : shape.request.nodes;
  // The test may start a search of its own, which would overwrite `fitting_`.
  std::vector<const WorkerView*> wanted;
  const auto first = shape.shortlist ? 0 : shape.memo.scanned;
  for (auto nth = first; nth < all.size() && wanted.size() < enough; ++nth) {
    const auto& worker = *all[nth];
    if (is_wanted(worker.id) && has_room_now(worker, shape)) wanted.push_back(&worker);
  }
  if (wanted.size() < shape.request.nodes) return std::nullopt;
  fitting_ = std::move(wanted);
  return choose(shape, workers_.now());
}

std::optional<Slot> Matcher::earliest(Shape& shape) {
  if (auto slot = fit_now(shape)) return slot;
  const auto start = find_earliest_start(shape);
  if (start == never) return std::nullopt;
  fitting_.clear();
  for (const auto& one : contenders_) {
    if (one.start == start) fitting_.push_back(workers_.all()[one.worker].get());
  }
  return choose(shape, start);
}

std::uint32_t Matcher::tasks_for(const Shape& shape, const Slot& slot, std::uint32_t most) const {
  const auto& request = shape.request;
  // In any of these cases, each booking can change where the next task may go.
  if (request.nodes > 1 || request.limit == endless || request.each.gpus_milli % whole != 0 ||
      request.rules->has_tag_rules() || placement_ == Placement::random ||
      slot.start <= workers_.now())
    return 1;
  const auto& worker = workers_.at(slot.workers.front());
  Need need;
  const auto fits = [&](std::int64_t tasks) {
    need = shape.need[worker.class_index];
    for (auto& one : need) one.amount *= tasks;
    return worker.profile.fits(slot.start, request.planned(), need) &&
           worker.gpus.fits(request.each.gpus_milli * tasks, slot.start, request.planned());
  };
  // This is a binary search that tries small numbers first, because the answer is mostly 1.
  std::int64_t fitting = 1;
  auto bound = std::min<std::int64_t>(
      most, workers_.capacity_of(worker).cpus_milli / request.each.cpus_milli);
  for (std::int64_t trial = 2; fitting < bound;
       trial = std::min(4 * fitting, (fitting + bound + 1) / 2)) {
    if (fits(trial)) {
      fitting = trial;
    } else {
      bound = trial - 1;
    }
  }
  return static_cast<std::uint32_t>(fitting);
}

bool Matcher::has_no_slot(Shape& shape) {
  const auto closings = workers_.changes().closings();
  if (workers_.endless_bookings() == 0 || shape.memo.lasting_room_at == closings) return false;
  if (still_has_no_room_ever(shape)) return true;
  // A shape without ties has a slot if enough workers have room once all limits have passed.
  if (!shape.request.rules->has_tag_rules()) {
    std::size_t lasting = 0;
    for (const auto& worker : workers_.all()) {
      const bool has_lasting_room =
          worker->ends == never && may_use(*worker, shape) &&
          worker->profile.lasting_shortfall(shape.need[worker->class_index]) == 0 &&
          worker->gpus.fits_in_the_end(shape.request.each.gpus_milli);
      if (has_lasting_room && ++lasting == shape.request.nodes) {
        shape.memo.lasting_room_at = closings;
        return false;
      }
    }
  }
  // The shape may still fit in a gap before the reservation of a job without a limit.
  return find_earliest_start(shape) == never;
}

bool Matcher::is_possible(const Shape& shape, const Slot& slot) const {
  // No limit is long enough to overflow when it is added to this time.
  constexpr auto latest = TimePoint{endless / 2};
  if (slot.workers.size() != shape.request.nodes || slot.start > latest) return false;
  if (slot.workers.size() > 1) {
    auto sorted = slot.workers;
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) return false;
  }
  const auto start = std::max(slot.start, workers_.now());
  return std::ranges::all_of(slot.workers, [&](WorkerId id) {
    const auto* worker = workers_.find(id);
    return worker != nullptr && workers_.could_hold(*worker, shape, start);
  });
}

bool Matcher::plan_has_room(const Shape& shape, const Slot& slot) const {
  return std::ranges::all_of(slot.workers,
                             [&](WorkerId id) { return plan_has_room(shape, workers_.at(id)); });
}

bool Matcher::plan_has_room(const Shape& shape, const WorkerView& worker) const {
  const auto& request = shape.request;
  return worker.profile.fits(workers_.now(), request.planned(), shape.need[worker.class_index]) &&
         gpus_and_ties_allow(request, worker);
}

bool Matcher::plan_has_room(const Resources& need, Duration length,
                            const WorkerView& worker) const {
  return worker.profile.fits(workers_.now(), length, need_on(workers_.capacity_of(worker), need));
}

bool Matcher::gpus_and_ties_allow(const Request& request, const WorkerView& worker) const {
  const auto now = workers_.now();
  if (!worker.gpus.fits(request.each.gpus_milli, now, request.planned())) return false;
  return !request.rules || workers_.neighbours().earliest(*request.rules, worker.labels, now,
                                                          request.planned()) == now;
}

std::optional<std::vector<Part>> Matcher::parts_on(const Shape& shape, const Slot& slot) const {
  const auto& rules = shape.request.rules;
  std::vector<Part> parts;
  for (const auto id : slot.workers) {
    const auto& worker = workers_.at(id);
    auto gpus = worker.resources.fit(shape.request.each);
    if (!gpus || (rules && !workers_.neighbours().allow(*rules, worker.labels)))
      return std::nullopt;
    parts.push_back({.worker = id, .gpus = std::move(*gpus)});
  }
  return parts;
}

}  // namespace rota::policy
