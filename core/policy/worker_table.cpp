#include "core/policy/worker_table.hpp"

#include <algorithm>
#include <utility>

namespace rota::policy {

void WorkerTable::set_size(WorkerView& worker, const WorkerChanged& event) {
  const auto& capacity = event.capacity;
  ++revision_;
  worker.capacity = capacity;
  worker.taints = event.taints;
  auto& kind = kinds_[{capacity, event.taints}];
  if (kind.workers++ == 0) kind.number = ++latest_kind_;
  worker.kind = kind.number;
  worker.resources = FreeResources{capacity, event.gpus};
  worker.gpu_ids = event.gpus;
  worker.profile = Profile{amounts_of(capacity, capacity)};
  worker.gpus = GpuPlan{capacity};
}

void WorkerTable::leave_kind(const WorkerView& worker) {
  const auto kind = find_existing(kinds_, std::pair{worker.capacity, worker.taints});
  if (--kind->second.workers == 0) kinds_.erase(kind);
}

void WorkerTable::update(const WorkerChanged& event) {
  auto*& worker = by_id_[event.worker];
  if (worker == nullptr) {
    workers_.push_back(std::make_shared<WorkerView>(WorkerView{.id = event.worker,
                                                               .name = event.name,
                                                               .place = workers_.size(),
                                                               .label_bits = bits_of(event.labels),
                                                               .profile = Profile{{}},
                                                               .gpus = GpuPlan{{}},
                                                               .labels = event.labels}));
    worker = workers_.back().get();
    set_size(*worker, event);
    by_label_.add(event.worker, event.labels);
    by_free_.push_back();
    by_capacity_.push_back();
    changes_.on_list_changed();
  }
  // After a restart, a worker may correct its end as it comes back.
  if (!worker->open) worker->ends = event.ends;
  set_open(*worker, event.open);
}

void WorkerTable::set_open(WorkerView& worker, bool open) {
  if (worker.open == open) return;
  worker.open = open;
  ++revision_;
  by_free_.set(worker.place, open ? &worker.resources.free() : nullptr);
  if (worker.ends == never) {
    by_capacity_.set(worker.place, open ? &worker.capacity : nullptr);
  } else if (open) {
    ending_.insert(
        std::ranges::upper_bound(ending_, worker.ends, std::greater{}, &WorkerView::ends), &worker);
  } else {
    std::erase(ending_, &worker);
  }
  if (open) {
    ++open_workers_;
    note_opened(worker);
  } else {
    --open_workers_;
    note_closed();
  }
}

void WorkerTable::resize(const WorkerChanged& event) {
  auto& worker = at(event.worker);
  ROTA_ASSERT(worker.running.empty() && worker.reserved_tasks == 0);
  set_open(worker, false);
  leave_kind(worker);
  set_size(worker, event);
}

void WorkerTable::remove(WorkerId id) {
  auto& worker = at(id);
  ROTA_ASSERT(worker.running.empty() && worker.reserved_tasks == 0);
  set_open(worker, false);
  set_failing(id, false);
  leave_kind(worker);
  by_label_.remove(id, worker.labels);
  changes_.forget(worker);
  changes_.on_list_changed();
  ++revision_;
  by_id_.erase(id);
  const auto place = worker.place;
  by_free_.erase(place);
  by_capacity_.erase(place);
  workers_.erase(workers_.begin() + static_cast<std::ptrdiff_t>(place));
  for (auto nth = place; nth < workers_.size(); ++nth) workers_[nth]->place = nth;
}

void WorkerTable::set_failing(WorkerId id, bool is_failing) {
  if (!by_id_.contains(id)) return;
  auto& worker = at(id);
  if (worker.is_failing == is_failing) return;
  worker.is_failing = is_failing;
  if (is_failing) {
    ++failing_workers_;
    note_closed();
  } else {
    --failing_workers_;
    note_opened(worker);
  }
}

void WorkerTable::set_disk_crowded(WorkerId id, bool is_crowded) {
  if (!by_id_.contains(id)) return;
  auto& worker = at(id);
  worker.is_disk_crowded = is_crowded;
  note_closed();
  note_opened(worker);
}

void WorkerTable::set_now(TimePoint now) {
  ROTA_ASSERT(now >= now_);
  now_ = now;
}

void WorkerTable::book(const Shape& shape, WorkerView& worker, const Booking& booking) {
  const auto& [from, until, tasks] = booking;
  if (until == never) endless_bookings_ += tasks;
  if (tasks > 0 && until == never) note_closed();
  if (tasks < 0) note_opened(worker);
  worker.profile.book(from, until, worker.need_for(shape.request.each), tasks);
  if (const auto& rules = shape.request.rules; rules && rules->has_tag_rules())
    neighbours_.book(*rules, worker.labels, from, until, tasks);
}

void WorkerTable::book_running(const Shape& shape, WorkerView& worker, const Booking& booking,
                               const DeviceIds& gpus) {
  const auto& each = shape.request.each;
  const auto still_running = worker.running[&shape] += booking.tasks;
  ROTA_ASSERT(still_running >= 0);
  if (still_running == 0) worker.running.erase(&shape);
  book(shape, worker, booking);
  worker.gpus.run(gpus, each.gpus_milli, now_, booking.until, booking.tasks);
  if (booking.tasks > 0) {
    worker.resources.take(each, gpus);
  } else {
    worker.resources.give_back(each, gpus);
  }
  if (worker.open) by_free_.set(worker.place, &worker.resources.free());
}

void WorkerTable::book_lasting(WorkerId id, const Resources& room, std::int64_t sign) {
  auto& worker = at(id);
  auto& left = worker.beside_lasting;
  if (!left) left = worker.capacity;
  left->add(room, -sign);
  if (left->covers(worker.capacity)) left.reset();
}

void WorkerTable::book_reserved(const Shape& shape, WorkerView& worker, const Booking& booking,
                                std::uint32_t serial) {
  worker.reserved_tasks += booking.tasks;
  ROTA_ASSERT(worker.reserved_tasks >= 0);
  book(shape, worker, booking);
  const std::int64_t sign = booking.tasks > 0 ? 1 : -1;
  worker.gpus.reserve(serial, shape.request.each.gpus_milli * booking.tasks * sign, booking.from,
                      booking.until, sign);
}

bool WorkerTable::has_only_failing_workers() const {
  const auto is_good = [](const auto& worker) { return worker->open && !worker->is_failing; };
  return open_workers_ <= failing_workers_ && std::ranges::none_of(workers_, is_good);
}

TimePoint WorkerTable::latest_start_by_rules(const WorkerView& worker, const Rules& rules) const {
  if (rules.unmet(worker.labels) != nullptr) return TimePoint::min();
  const auto until = neighbours_.company_until(rules, worker.labels);
  return until == never || until == Neighbours::running ? until : until - Duration{1};
}

// Workers without an end come first, and the others in the order of how long they last.
template <class Visitor>
void WorkerTable::visit_candidates(const Shape& shape, Visitor visit) const {
  const auto goes_on_after = [&](const WorkerView* worker) {
    return worker == nullptr || !could_hold_now(*worker, shape) || visit(*worker);
  };
  if (shape.shortlist) {
    for (const auto id : *shape.shortlist) {
      const auto* worker = find(id);
      if (worker != nullptr && worker->ends == never && !goes_on_after(worker)) return;
    }
  } else {
    const auto& each = shape.request.each;
    for (auto place = by_capacity_.next(0, each); place < size();
         place = by_capacity_.next(place + 1, each)) {
      if (!goes_on_after(workers_[place].get())) return;
    }
  }
  for (const auto* worker : ending_) {
    if (shape.request.latest_start(worker->ends) < now_ || !goes_on_after(worker)) return;
  }
}

std::size_t WorkerTable::count_candidates(const Shape& shape, std::size_t enough) const {
  std::size_t count = 0;
  visit_candidates(shape, [&](const WorkerView& /*worker*/) { return ++count < enough; });
  return count;
}

std::optional<TimePoint> WorkerTable::placeable_until(const Shape& shape) const {
  std::optional<TimePoint> until;
  visit_candidates(shape, [&, missing = shape.request.nodes](const WorkerView& worker) mutable {
    if (--missing == 0) until = shape.request.latest_start(worker.ends);
    return missing > 0;
  });
  return until;
}

std::vector<WorkerId> WorkerTable::closest_to_fitting(const Shape& shape, std::size_t most) const {
  std::vector<std::pair<double, std::size_t>> by_shortfall;
  for (const auto& worker : workers_) {
    if (!could_hold_now(*worker, shape) || worker->is_too_crowded_for(shape)) continue;
    by_shortfall.emplace_back(
        worker->profile.lasting_shortfall(worker->need_for(shape.request.each)), worker->place);
  }
  const auto closest = std::span{by_shortfall}.first(std::min(by_shortfall.size(), most));
  std::ranges::partial_sort(by_shortfall, by_shortfall.begin() + std::ssize(closest));
  std::vector<WorkerId> ids;
  for (const auto& [shortfall, place] : closest) ids.push_back(workers_[place]->id);
  return ids;
}

void WorkerTable::sort_by_joining(std::vector<WorkerId>& workers) const {
  std::ranges::sort(workers, {}, [&](WorkerId id) { return at(id).place; });
  workers.erase(std::unique(workers.begin(), workers.end()), workers.end());
}

std::shared_ptr<const std::vector<WorkerId>> WorkerTable::shortlist(
    const std::vector<Selector>& require) const {
  constexpr std::size_t always_short = 64;
  std::optional<std::vector<WorkerId>> shortest;
  for (const auto& selector : require) {
    const auto most = shortest ? shortest->size() : std::max(always_short, workers_.size() / 8);
    if (auto matches = by_label_.matching(selector, most)) shortest = std::move(matches);
  }
  if (!shortest) return nullptr;
  sort_by_joining(*shortest);
  return share(std::move(*shortest));
}

std::vector<WorkerId> WorkerTable::favourites(const Rules& rules) const {
  std::vector<WorkerId> preferred;
  for (const auto& selector : rules.prefer) {
    if (const auto matches = by_label_.matching(selector, SIZE_MAX)) {
      preferred.insert(preferred.end(), matches->begin(), matches->end());
      continue;
    }
    for (const auto& worker : workers_) {
      if (selector.matches(worker->labels)) preferred.push_back(worker->id);
    }
  }
  sort_by_joining(preferred);
  return preferred;
}

void WorkerTable::check_invariants() const {
  ROTA_ASSERT(by_id_.size() == size() && by_free_.size() == size() &&
              by_capacity_.size() == size());
  std::size_t open = 0;
  std::size_t ending = 0;
  std::size_t failing = 0;
  std::size_t labels = 0;
  std::size_t have_opened = 0;
  for (const auto& worker : workers_) {
    const auto place = worker->place;
    ROTA_ASSERT(find(worker->id) == worker.get() && workers_.at(place) == worker);
    ROTA_ASSERT(existing(kinds_, std::pair{worker->capacity, worker->taints}).number ==
                worker->kind);
    labels += worker->labels.size();
    if (worker->is_failing) ++failing;
    if (worker->opened_at > 0) ++have_opened;
    ROTA_ASSERT(!worker->open || by_free_.next(place, worker->resources.free()) == place);
    ROTA_ASSERT((by_capacity_.next(place, worker->capacity) == place) ==
                (worker->open && worker->ends == never));
    if (!worker->open) continue;
    ++open;
    if (worker->ends == never) continue;
    ++ending;
    ROTA_ASSERT(std::ranges::count(ending_, worker.get()) == 1);
  }
  ROTA_ASSERT(open == open_workers_ && failing == failing_workers_ && ending == ending_.size());
  std::size_t of_all_kinds = 0;
  for (const auto& [description, kind] : kinds_) of_all_kinds += kind.workers;
  ROTA_ASSERT(of_all_kinds == size() && kinds_.size() <= size());
  changes_.for_each_opened_since(0, [&](const WorkerView& worker) {
    ROTA_ASSERT(find(worker.id) == &worker && have_opened-- > 0);
  });
  ROTA_ASSERT(have_opened == 0);
  by_label_.check_invariants(labels);
}

}  // namespace rota::policy
