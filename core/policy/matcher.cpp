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
  if (!worker.resources.free().suffices(request.each) || !may_use(worker, shape) ||
      (request.each.gpus_milli > 0 && !worker.resources.fit(request.each)))
    return false;
  // Without a reservation, the profile never has less than is free now.
  return worker.reserved_tasks == 0 ? gpus_and_ties_allow(request, worker)
                                    : plan_has_room(shape, worker);
}

bool Matcher::is_recent(std::uint64_t opening) const {
  constexpr std::size_t always_few = 8;
  return workers_.changes().have_few_opened_since(opening, always_few + workers_.size() / 4);
}

bool Matcher::find_room_now(Shape& shape, bool wants_all) {
  const auto& request = shape.request;
  const auto& changes = workers_.changes();
  forget_if_loosened(shape);
  auto& memo = shape.memo;
  if (memo.no_room_now_at == changes.openings()) return false;
  fitting_.clear();
  if (std::exchange(memo.scanned_at, changes.openings()) != changes.openings()) {
    memo.scanned = 0;
    if (is_recent(memo.no_room_now_at)) {
      changes.for_each_opened_since(memo.no_room_now_at, [&](const WorkerView& worker) {
        if (has_room_now(worker, shape)) fitting_.push_back(&worker);
      });
      if (fitting_.empty()) {
        memo.no_room_now_at = changes.openings();
        return false;
      }
      if (request.nodes == 1) {
        if (fitting_.size() > 1) std::ranges::sort(fitting_, {}, &WorkerView::place);
        if (!shape.shortlist) memo.scanned = fitting_.front()->place;
        return true;
      }
      fitting_.clear();
    }
  }
  const auto* shortlist = shape.shortlist.get();
  const auto count = shortlist != nullptr ? shortlist->size() : workers_.size();
  // A job of one node had no room on any worker then, and not merely on too few.
  const auto full_at = request.nodes == 1 ? memo.no_room_now_at : 0;
  for (auto nth = memo.scanned; wants_all || fitting_.size() < request.nodes; ++nth) {
    if (shortlist == nullptr) nth = workers_.next_with_free(nth, request.each);
    if (nth >= count) break;
    const auto* worker =
        shortlist != nullptr ? workers_.find((*shortlist)[nth]) : workers_.all()[nth].get();
    if (worker == nullptr || worker->opened_at <= full_at || !has_room_now(*worker, shape))
      continue;
    if (fitting_.empty()) memo.scanned = nth;
    fitting_.push_back(worker);
  }
  if (fitting_.size() >= request.nodes) return true;
  memo.no_room_now_at = changes.openings();
  return false;
}

std::span<const WorkerView* const> Matcher::workers_with_room(Shape& shape) {
  if (!find_room_now(shape, true)) return {};
  return fitting_;
}

std::vector<const WorkerView*> Matcher::wanted_with_room(const Shape& shape,
                                                         const WorkerTest& is_wanted,
                                                         std::size_t enough) const {
  const auto& each = shape.request.each;
  // The test may start a search of its own, which would overwrite `fitting_`.
  std::vector<const WorkerView*> wanted;
  for (auto nth = workers_.next_with_free(shape.shortlist ? 0 : shape.memo.scanned, each);
       nth < workers_.size() && wanted.size() < enough;
       nth = workers_.next_with_free(nth + 1, each)) {
    const auto& worker = *workers_.all()[nth];
    if (has_room_now(worker, shape) && is_wanted(worker.id)) wanted.push_back(&worker);
  }
  return wanted;
}

bool Matcher::has_room_among(Shape& shape, const WorkerTest& is_wanted) {
  const auto nodes = shape.request.nodes;
  return find_room_now(shape, false) && wanted_with_room(shape, is_wanted, nodes).size() == nodes;
}

bool Matcher::has_room_now(Shape& shape) {
  // On a full cluster the room is where a task has just ended, and a search would find it late.
  const auto* latest = workers_.changes().latest_opened();
  if (shape.request.nodes == 1 && latest != nullptr && has_room_now(*latest, shape)) return true;
  return find_room_now(shape, false);
}

Contender Matcher::contender_for(const WorkerView& worker, const Shape& shape) const {
  return {.profile = &worker.profile,
          .gpus = &worker.gpus,
          .capacity = &worker.capacity,
          .labels = &worker.labels,
          .worker = worker.place,
          .latest = workers_.latest_start(worker, shape)};
}

bool Matcher::still_has_no_room_ever(Shape& shape) const {
  const auto has_room = [&](const WorkerView& worker) {
    return may_use(worker, shape) &&
           contender_for(worker, shape)
                   .earliest(shape.request, workers_.neighbours(), workers_.now()) != never;
  };
  forget_if_loosened(shape);
  const auto& changes = workers_.changes();
  auto& then = shape.memo.no_room_ever_at;
  if (then == 0 || changes.any_opened_since(then, has_room)) return false;
  then = changes.openings();
  return true;
}

TimePoint Matcher::find_sooner_start(const Shape& shape) {
  const auto& memo = shape.memo;
  if (memo.none_sooner_at == 0 || shape.request.nodes > 1 || workers_.size() == 1) return never;
  contenders_.clear();
  workers_.changes().for_each_opened_since(memo.none_sooner_at, [&](const WorkerView& worker) {
    if (!may_use(worker, shape)) return;
    auto& added = contenders_.emplace_back(contender_for(worker, shape));
    added.latest = std::min(added.latest, memo.soonest - Duration{1});
  });
  return earliest_together(contenders_, shape.request, workers_.neighbours(), workers_.now());
}

TimePoint Matcher::find_earliest_start(Shape& shape) {
  if (still_has_no_room_ever(shape)) return never;
  auto start = find_sooner_start(shape);
  if (start == never) {
    contenders_.clear();
    for (const auto& worker : workers_.all()) {
      if (may_use(*worker, shape)) contenders_.push_back(contender_for(*worker, shape));
    }
    start = earliest_together(contenders_, shape.request, workers_.neighbours(), workers_.now());
  }
  shape.memo.none_sooner_at = workers_.changes().openings();
  shape.memo.soonest = start;
  if (start == never) shape.memo.no_room_ever_at = workers_.changes().openings();
  return start;
}

double Matcher::room_left(const WorkerView& worker) const {
  const auto& capacity = worker.capacity;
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
  auto wanted =
      wanted_with_room(shape, is_wanted, wants_a_choice(shape) ? SIZE_MAX : shape.request.nodes);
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
  if (fitting_.size() > 1) std::ranges::sort(fitting_, {}, &WorkerView::place);
  latest_earliest_ = {shape.serial, workers_.changes().openings(), choose(shape, start)};
  return latest_earliest_.slot;
}

std::uint64_t Matcher::earliest_at(const Shape& shape, const Slot& slot) const {
  const auto& latest = latest_earliest_;
  // While workers are failing, those that a shape may use can change without an opening.
  const bool is_it =
      latest.shape == shape.serial && latest.slot == slot && !workers_.has_failing_workers();
  return is_it ? latest.opening : 0;
}

// A worker that has not opened since the check has at most lost room, and so cannot offer a better
// slot. An equal start on another worker may be a better one, by the placement.
bool Matcher::may_move_up(Shape& shape, const Slot& slot, std::uint64_t& checked_at) {
  const auto& request = shape.request;
  const auto now = workers_.now();
  if (checked_at == 0 || slot.start <= now || workers_.has_failing_workers() ||
      request.each.gpus_milli % whole != 0 || (request.rules && request.rules->has_tag_rules()))
    return true;
  const auto offers_more = [&](const WorkerView& worker) {
    if (std::ranges::count(slot.workers, worker.id) > 0)
      return worker.profile.could_move_up(now, request.planned(), worker.need_for(request.each),
                                          slot.start);
    return may_use(worker, shape) &&
           worker.profile.earliest(now, request.planned(), worker.need_for(request.each),
                                   slot.start) != never;
  };
  const bool may_move = workers_.changes().any_opened_since(checked_at, offers_more);
  if (!may_move) checked_at = workers_.changes().openings();
  shape.memo.none_sooner_at = checked_at;
  shape.memo.soonest = slot.start;
  return may_move;
}

std::uint32_t Matcher::tasks_for(const Shape& shape, const Slot& slot, std::uint32_t most) const {
  const auto& request = shape.request;
  // In any of these cases, each booking can change where the next task may go.
  if (request.nodes > 1 || request.limit == endless || request.each.gpus_milli % whole != 0 ||
      request.rules->has_tag_rules() || placement_ == Placement::random ||
      slot.start <= workers_.now())
    return 1;
  const auto& worker = workers_.at(slot.workers.front());
  const auto fits = [&](std::int64_t tasks) {
    auto need = worker.need_for(request.each);
    for (auto& one : need.amounts()) one.amount *= tasks;
    return worker.profile.fits(slot.start, request.planned(), need) &&
           worker.gpus.fits(request.each.gpus_milli * tasks, slot.start, request.planned());
  };
  // This is a binary search that tries small numbers first, because the answer is mostly 1.
  std::int64_t fitting = 1;
  auto bound = std::min<std::int64_t>(most, worker.capacity.cpus_milli / request.each.cpus_milli);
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
          worker->profile.lasting_shortfall(worker->need_for(shape.request.each)) == 0 &&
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
  return worker.profile.fits(workers_.now(), request.planned(), worker.need_for(request.each)) &&
         gpus_and_ties_allow(request, worker);
}

bool Matcher::plan_has_room(const Resources& need, Duration length,
                            const WorkerView& worker) const {
  return worker.profile.fits(workers_.now(), length, worker.need_for(need));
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
