#include "core/policy/worker_table.hpp"

#include <algorithm>
#include <utility>

namespace rota::policy {

std::vector<std::int64_t> amounts_of(const Resources& resources, const Resources& capacity) {
  std::vector<std::int64_t> amounts{resources.cpus_milli};
  for (const auto kind : {&Resources::mem_bytes, &Resources::gpus_milli, &Resources::disk_bytes}) {
    if (capacity.*kind > 0) amounts.push_back(resources.*kind);
  }
  for (const auto& entry : capacity.named) amounts.push_back(resources.count(entry.first));
  return amounts;
}

Need need_on(const Resources& capacity, const Resources& resources) {
  Need need;
  const auto amounts = amounts_of(resources, capacity);
  for (std::size_t kind = 0; kind < amounts.size(); ++kind) {
    if (amounts[kind] > 0) need.push_back({kind, amounts[kind]});
  }
  return need;
}

// The slices of an elastic child change their size all the time, so unused classes must not pile
// up.
std::size_t WorkerTable::class_of(const Resources& capacity, const Taints& taints) {
  auto found = std::ranges::find_if(
      classes_, [&](const Class& one) { return one.capacity == capacity && one.taints == taints; });
  if (found == classes_.end()) {
    Class added{.capacity = capacity, .taints = taints};
    found = std::ranges::find(classes_, std::size_t{}, &Class::workers);
    if (found == classes_.end()) {
      found = classes_.insert(found, std::move(added));
    } else {
      *found = std::move(added);
      replaced_class_ = static_cast<std::size_t>(found - classes_.begin());
    }
  }
  ++found->workers;
  return static_cast<std::size_t>(found - classes_.begin());
}

void WorkerTable::update(const WorkerChanged& event) {
  auto*& worker = by_id_[event.worker];
  if (worker == nullptr) {
    const auto& capacity = event.capacity;
    workers_.push_back(
        std::make_unique<WorkerView>(WorkerView{.id = event.worker,
                                                .name = event.name,
                                                .class_index = class_of(capacity, event.taints),
                                                .label_bits = bits_of(event.labels),
                                                .ends = event.ends,
                                                .resources = FreeResources{capacity, event.gpus},
                                                .profile = Profile{amounts_of(capacity, capacity)},
                                                .gpus = GpuPlan{capacity},
                                                .labels = event.labels,
                                                .serial = ++latest_serial_,
                                                .gpu_ids = event.gpus}));
    worker = workers_.back().get();
    by_label_.add(event.worker, event.labels);
  }
  // After a restart, a worker may correct its end as it comes back.
  if (!worker->open) worker->ends = event.ends;
  set_open(*worker, event.open);
}

void WorkerTable::set_open(WorkerView& worker, bool open) {
  if (worker.open == open) return;
  worker.open = open;
  if (open) {
    if (worker.ends == never) {
      ++classes_[worker.class_index].lasting_workers;
    } else {
      ending_.push_back(&worker);
    }
    ++open_workers_;
    note_opened(worker);
  } else {
    if (worker.ends == never) {
      --classes_[worker.class_index].lasting_workers;
    } else {
      std::erase(ending_, &worker);
    }
    --open_workers_;
    note_closed();
  }
}

void WorkerTable::resize(const WorkerChanged& event) {
  auto& worker = at(event.worker);
  const auto& capacity = event.capacity;
  ROTA_ASSERT(worker.running.empty() && worker.reserved_tasks == 0);
  set_open(worker, false);
  --classes_[worker.class_index].workers;
  worker.class_index = class_of(capacity, event.taints);
  worker.resources = FreeResources{capacity, event.gpus};
  worker.gpu_ids = event.gpus;
  worker.profile = Profile{amounts_of(capacity, capacity)};
  worker.gpus = GpuPlan{capacity};
}

void WorkerTable::remove(WorkerId id) {
  auto& worker = at(id);
  ROTA_ASSERT(worker.running.empty() && worker.reserved_tasks == 0);
  set_open(worker, false);
  set_failing(id, false);
  --classes_[worker.class_index].workers;
  by_label_.remove(id, worker.labels);
  // The workers behind it move up, so no search can go on from where it stopped.
  changes_.on_opened_everywhere();
  by_id_.erase(id);
  std::erase_if(workers_, [&](const auto& one) { return one->id == id; });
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
  if (const auto& need = shape.need[worker.class_index]; !need.empty()) {
    worker.profile.book(from, until, need, tasks);
  } else {
    // The task no longer fits its worker, because it started under a larger `mem-overcommit`.
    worker.profile.book(from, until, need_on(capacity_of(worker), shape.request.each), tasks);
  }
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
}

void WorkerTable::book_lasting(WorkerId id, const Resources& room, std::int64_t sign) {
  auto& worker = at(id);
  auto& left = worker.beside_lasting;
  if (!left) {
    left = capacity_of(worker);
    ++workers_with_lasting_;
  }
  left->add(room, -sign);
  if (left->covers(capacity_of(worker))) {
    left.reset();
    --workers_with_lasting_;
  }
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

std::size_t WorkerTable::count_candidates(const Shape& shape, std::size_t enough) const {
  std::size_t count = 0;
  const auto count_among = [&](const auto& list, auto worker_of) {
    for (const auto& entry : list) {
      const WorkerView* worker = worker_of(entry);
      if (worker != nullptr && could_hold_now(*worker, shape) && ++count >= enough) return;
    }
  };
  const auto& rules = *shape.request.rules;
  if (shape.shortlist) {
    count_among(*shape.shortlist, [&](WorkerId id) { return find(id); });
  } else if (!rules.require.empty() || !rules.with.empty() || shape.avoids_failing_workers ||
             workers_with_lasting_ > 0) {
    count_among(workers_, [](const auto& worker) { return worker.get(); });
  } else {
    // Nothing but its end can tell one worker of a class from another.
    for (std::size_t nth = 0; nth < classes_.size(); ++nth) {
      if (!shape.need[nth].empty()) count += classes_[nth].lasting_workers;
    }
    count_among(ending_, std::identity{});
  }
  return count;
}

void WorkerTable::sort_by_joining(std::vector<WorkerId>& workers) const {
  std::ranges::sort(workers, {}, [&](WorkerId id) { return at(id).serial; });
  workers.erase(std::unique(workers.begin(), workers.end()), workers.end());
}

std::optional<std::vector<WorkerId>> WorkerTable::shortlist(const Rules& rules) const {
  constexpr std::size_t always_short = 64;
  std::optional<std::vector<WorkerId>> shortest;
  for (const auto& selector : rules.require) {
    const auto most = shortest ? shortest->size() : std::max(always_short, workers_.size() / 8);
    if (auto matches = by_label_.matching(selector, most)) shortest = std::move(matches);
  }
  if (shortest) sort_by_joining(*shortest);
  return shortest;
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
  ROTA_ASSERT(by_id_.size() == workers_.size());
  std::vector<std::size_t> lasting(classes_.size());
  std::size_t open = 0;
  std::size_t ending = 0;
  std::size_t failing = 0;
  std::size_t labels = 0;
  std::uint64_t serial_before = 0;
  for (const auto& worker : workers_) {
    ROTA_ASSERT(find(worker->id) == worker.get());
    ROTA_ASSERT(worker->serial > serial_before && worker->class_index < classes_.size());
    serial_before = worker->serial;
    labels += worker->labels.size();
    if (worker->is_failing) ++failing;
    if (!worker->open) continue;
    ++open;
    if (worker->ends == never) {
      ++lasting[worker->class_index];
    } else {
      ++ending;
      ROTA_ASSERT(std::ranges::count(ending_, worker.get()) == 1);
    }
  }
  ROTA_ASSERT(open == open_workers_ && failing == failing_workers_ && ending == ending_.size());
  for (std::size_t nth = 0; nth < classes_.size(); ++nth)
    ROTA_ASSERT(classes_[nth].lasting_workers == lasting[nth]);
  for (const auto* opened : changes_.recently_opened()) ROTA_ASSERT(find(opened->id) == opened);
  by_label_.check_invariants(labels);
}

}  // namespace rota::policy
