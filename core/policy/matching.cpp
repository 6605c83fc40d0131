// Finds room on the timeline. A shape that had none is tried again only where some has appeared.
#include <algorithm>
#include <utility>

#include "core/policy/timeline.hpp"

namespace rota::policy {

template <class Test>
bool Timeline::none_opened_since(Opening then, Test test) const {
  const auto since = opening_ - then;
  if (then == 0 || since > opened_.size() || since >= workers_.size()) return since == 0;
  return std::none_of(opened_.end() - static_cast<std::ptrdiff_t>(since), opened_.end(), test);
}

void Timeline::forget_if_loosened(Shape& shape) const {
  if (shape.request.rules && shape.request.rules->has_ties() &&
      std::exchange(shape.ties_seen, loosening_) != loosening_)
    shape.no_room_now_at = shape.no_room_ever_at = shape.scanned_at = 0;
}

bool Timeline::wants_a_choice(const Shape& shape) const {
  return placement_ != Placement::first_fit ||
         (shape.request.rules && !shape.request.rules->prefer.empty());
}

bool Timeline::may_use(const Worker& worker, const Shape& shape) const {
  return could_hold(worker, shape, now_) && !holds(worker.fence) &&
         !(worker.is_disk_crowded && shape.request.stages_files) &&
         (shape.request.limit != endless ||
          ((!holds(worker.claim) || !takes_claimed_room(worker, shape)) &&
           (tied_claims_.empty() || !breaks_a_claim(worker, *shape.request.rules))));
}

bool Timeline::has_room_now(const Worker& worker, const Shape& shape) const {
  const auto& request = shape.request;
  if (worker.ledger.free().cpus_milli < request.each.cpus_milli || !may_use(worker, shape) ||
      !worker.ledger.fit(request.each))
    return false;
  // Without a reservation, the profile never has less than is free now.
  return worker.reservations == 0 ? gpus_and_ties_allow(request, worker)
                                  : plan_has_room(shape, worker);
}

bool Timeline::find_room_now(Shape& shape, bool all) {
  const auto nodes = shape.request.nodes;
  const auto has_room = [&](const Worker* worker) { return has_room_now(*worker, shape); };
  forget_if_loosened(shape);
  if (!none_opened_since(shape.no_room_now_at, has_room)) {
    if (std::exchange(shape.scanned_at, opening_) != opening_) shape.scanned = 0;
    fitting_.clear();
    const auto& few = shape.shortlist;
    const auto count = few ? few->size() : workers_.size();
    for (auto nth = shape.scanned; nth < count && (all || fitting_.size() < nodes); ++nth) {
      const auto* worker = few ? find((*few)[nth]) : workers_[nth].get();
      if (worker != nullptr && has_room(worker)) {
        fitting_.push_back(worker);
      } else if (fitting_.empty()) {
        shape.scanned = nth + 1;
      }
    }
    if (fitting_.size() >= nodes) return true;
  }
  shape.no_room_now_at = opening_;
  return false;
}

bool Timeline::has_room_now(Shape& shape) {
  // On a full cluster the room is where a task has just ended, and a search would find it late.
  const bool is_in_the_last =
      shape.request.nodes == 1 && !opened_.empty() && has_room_now(*opened_.back(), shape);
  return is_in_the_last || find_room_now(shape, false);
}

bool Timeline::still_has_no_room_ever(Shape& shape) const {
  const auto has_room = [&](const Worker* worker) {
    const Contender one{&worker->profile, &worker->gpus, &shape.need[worker->kind],
                        &worker->labels};
    return may_use(*worker, shape) && one.earliest(shape.request, neighbours_, now_) != never;
  };
  forget_if_loosened(shape);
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
        contenders_.push_back({&worker.profile, &worker.gpus, &shape.need[worker.kind],
                               &worker.labels, nth, latest_start(worker, shape)});
    }
    start = earliest_together(contenders_, shape.request, neighbours_, now_);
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
  const auto& rules = *shape.request.rules;
  const auto preference = [&](const Worker* one) { return rules.preference(one->labels); };
  const double sign = placement_ == Placement::best_fit ? 1 : -1;
  for (auto next = fitting_.begin(); slot.workers.size() < shape.request.nodes; ++next) {
    auto past = fitting_.end();
    if (!rules.prefer.empty()) {
      const auto most = preference(*std::ranges::max_element(next, past, {}, preference));
      past = std::stable_partition(next, past,
                                   [&](const Worker* one) { return preference(one) == most; });
    }
    if (placement_ == Placement::random) {
      std::uniform_int_distribution<std::ptrdiff_t> among{0, past - next - 1};
      std::iter_swap(next, next + among(random_));
    } else if (placement_ != Placement::first_fit) {
      // Moves the best one forward, and keeps the order of equals.
      const auto best = std::ranges::min_element(
          next, past, {}, [&](const Worker* one) { return sign * room_left(*one); });
      std::rotate(next, best, best + 1);
    }
    slot.workers.emplace_back((*next)->id);
  }
  return slot;
}

std::optional<Slot> Timeline::fit_now(Shape& shape) {
  if (!find_room_now(shape, wants_a_choice(shape))) return std::nullopt;
  return choose(shape, now_);
}

std::optional<Slot> Timeline::fit_now_among(Shape& shape,
                                            const std::function<bool(WorkerId)>& is_wanted) {
  if (!find_room_now(shape, false)) return std::nullopt;
  const auto enough = wants_a_choice(shape) ? workers_.size() : shape.request.nodes;
  std::vector<const Worker*> wanted;  // The test may search too, so `fitting_` is not safe from it.
  for (auto nth = shape.shortlist ? 0 : shape.scanned;
       nth < workers_.size() && wanted.size() < enough; ++nth) {
    const auto& worker = *workers_[nth];
    if (is_wanted(worker.id) && has_room_now(worker, shape)) wanted.push_back(&worker);
  }
  if (wanted.size() < shape.request.nodes) return std::nullopt;
  fitting_ = std::move(wanted);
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

std::uint32_t Timeline::tasks_for(const Shape& shape, const Slot& slot, std::uint32_t most) const {
  const auto& request = shape.request;
  // With any of these, each booking can change where the next task may go.
  if (request.nodes > 1 || request.limit == endless || request.each.gpus_milli % whole != 0 ||
      request.rules->has_ties() || placement_ == Placement::random || slot.start <= now_)
    return 1;
  const auto& worker = *find(slot.workers.front());
  Need need;
  const auto fits = [&](std::int64_t tasks) {
    need = shape.need[worker.kind];
    for (auto& one : need) one.amount *= tasks;
    return worker.profile.fits(slot.start, request.planned(), need) &&
           worker.gpus.fits(request.each.gpus_milli * tasks, slot.start, request.planned());
  };
  // The search tries 2 first, because mostly the answer is 1.
  std::int64_t fitting = 1;
  auto bound =
      std::min<std::int64_t>(most, capacity_of(worker).cpus_milli / request.each.cpus_milli);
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

bool Timeline::has_no_slot(Shape& shape) {
  if (endless_bookings_ == 0 || shape.lasting_room_at == closing_) return false;
  if (still_has_no_room_ever(shape)) return true;
  std::size_t lasting = 0;
  for (const auto& worker : workers_) {
    if (shape.request.rules->has_ties()) break;  // Room alone is not enough.
    if (worker->ends == never && may_use(*worker, shape) &&
        worker->profile.lasting_shortfall(shape.need[worker->kind]) == 0 &&
        worker->gpus.fits_in_the_end(shape.request.each.gpus_milli) &&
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
  return std::ranges::all_of(slot.workers,
                             [&](WorkerId id) { return plan_has_room(shape, *find(id)); });
}

bool Timeline::plan_has_room(const Shape& shape, const Worker& worker) const {
  const auto& request = shape.request;
  return worker.profile.fits(now_, request.planned(), shape.need[worker.kind]) &&
         gpus_and_ties_allow(request, worker);
}

bool Timeline::gpus_and_ties_allow(const Request& request, const Worker& worker) const {
  return worker.gpus.fits(request.each.gpus_milli, now_, request.planned()) &&
         (!request.rules ||
          neighbours_.earliest(*request.rules, worker.labels, now_, request.planned()) == now_);
}

std::optional<std::vector<Part>> Timeline::parts_on(const Shape& shape, const Slot& slot) const {
  std::vector<Part> parts;
  for (const auto id : slot.workers) {
    const auto& worker = *find(id);
    const auto& rules = shape.request.rules;
    auto gpus = worker.ledger.fit(shape.request.each);
    if (!gpus || (rules && !neighbours_.allow(*rules, worker.labels))) return std::nullopt;
    parts.push_back({id, std::move(*gpus), {}});
  }
  return parts;
}

}  // namespace rota::policy
