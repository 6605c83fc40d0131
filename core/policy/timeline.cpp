// Workers, shapes and bookings. `matching.cpp` searches them, and `reach.cpp` follows their rules.
#include "core/policy/timeline.hpp"

#include <algorithm>
#include <utility>

namespace rota::policy {
namespace {

/// `resources` in the order of `capacity`, less those of which `capacity` has none.
std::vector<std::int64_t> amounts_of(const Resources& resources, const Resources& capacity) {
  std::vector<std::int64_t> amounts{resources.cpus_milli};
  for (const auto kind : {&Resources::mem_bytes, &Resources::gpus_milli, &Resources::disk_bytes}) {
    if (capacity.*kind > 0) amounts.push_back(resources.*kind);
  }
  for (const auto& entry : capacity.named) amounts.push_back(resources.count(entry.first));
  return amounts;
}

Need need_on(const Resources& capacity, const Resources& each) {
  Need need;
  const auto amounts = amounts_of(each, capacity);
  for (std::size_t kind = 0; kind < amounts.size(); ++kind) {
    if (amounts[kind] > 0) need.push_back({kind, amounts[kind]});
  }
  return need;
}

Need need_on(const Resources& capacity, const Taints& taints, const Request& request) {
  const bool could_hold = request.suits(capacity) && request.rules->untolerated(taints) == nullptr;
  return could_hold ? need_on(capacity, request.each) : Need{};
}

}  // namespace

std::size_t Timeline::class_of(const Resources& capacity, const Taints& taints) {
  const auto found = std::ranges::find_if(
      classes_, [&](const Class& one) { return one.capacity == capacity && one.taints == taints; });
  if (found != classes_.end()) return static_cast<std::size_t>(found - classes_.begin());
  classes_.push_back({capacity, taints});
  const auto& kind = classes_.back();
  for (auto& [request, shape] : shapes_)
    shape.need.push_back(need_on(kind.capacity, kind.taints, request));
  return classes_.size() - 1;
}

void Timeline::update_worker(const WorkerChanged& event) {
  const auto& [id, capacity, open, name, ends, labels, taints] = event;
  auto*& worker = by_id_[id];
  if (worker == nullptr) {
    workers_.push_back(
        std::make_unique<Worker>(Worker{.id = id,
                                        .name = name,
                                        .kind = class_of(capacity, taints),
                                        .label_bits = bits_of(labels),
                                        .ends = ends,
                                        .ledger = Ledger{capacity},
                                        .profile = Profile{amounts_of(capacity, capacity)},
                                        .gpus = GpuPlan{capacity},
                                        .labels = labels,
                                        .serial = ++serials_}));
    worker = workers_.back().get();
    for (const auto& label : labels) by_label_[label].insert(id);
  }
  set_open(*worker, open);
}

void Timeline::set_open(Worker& worker, bool open) {
  if (std::exchange(worker.open, open) == open) return;
  if (open) {
    worker.ends == never ? void(++classes_[worker.kind].open) : ending_.push_back(&worker);
    ++open_workers_;
    on_opened(worker);
  } else {
    worker.ends == never ? --classes_[worker.kind].open : std::erase(ending_, &worker);
    --open_workers_;
    ++closing_;
  }
}

void Timeline::resize_worker(Worker& worker, const Resources& capacity) {
  set_open(worker, false);
  worker.kind = class_of(capacity, taints_of(worker));
  worker.ledger = Ledger{capacity};
  worker.profile = Profile{amounts_of(capacity, capacity)};
  worker.gpus = GpuPlan{capacity};
}

void Timeline::remove_worker(WorkerId id) {
  auto* worker = find(id);
  if (worker == nullptr) return;
  set_open(*worker, false);
  set_failing(id, false);
  for (const auto& label : worker->labels) {
    if (auto& others = by_label_.at(label); others.erase(id) > 0 && others.empty())
      by_label_.erase(label);
  }
  std::erase(barred_, worker);
  if (std::erase_if(tied_claims_, [&](const auto& claim) { return claim.second == worker; }) > 0)
    ++loosening_;
  opened_.clear();
  ++opening_;  // The workers behind it have new places.
  by_id_.erase(id);
  std::erase_if(workers_, [&](const auto& entry) { return entry->id == id; });
}

void Timeline::set_failing(WorkerId id, bool is_failing) {
  auto* worker = find(id);
  if (worker == nullptr || std::exchange(worker->is_failing, is_failing) == is_failing) return;
  if (is_failing) {
    ++failing_workers_;
    ++closing_;
  } else {
    --failing_workers_;
    on_opened(*worker);
  }
}

void Timeline::set_disk_crowded(WorkerId id, bool is_crowded) {
  auto* worker = find(id);
  if (worker == nullptr) return;
  worker->is_disk_crowded = is_crowded;
  ++closing_;
  on_opened(*worker);
}

Timeline::Worker* Timeline::find(WorkerId id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

void Timeline::on_opened(const Worker& worker) {
  ++opening_;
  // Looking back over more openings than there are workers would save nothing.
  if (opened_.size() >= 2 * workers_.size()) {
    opened_.erase(opened_.begin(), opened_.end() - std::ssize(workers_));
  }
  opened_.push_back(&worker);
}

bool Timeline::has_only_failing_workers() const {
  return open_workers_ <= failing_workers_ && std::ranges::none_of(workers_, [](const auto& one) {
           return one->open && !one->is_failing;
         });
}

bool Timeline::review(Shape& shape) {
  const auto nodes = shape.request.nodes;
  const bool avoided = std::exchange(shape.avoids_failing_workers, failing_workers_ > 0);
  if (shape.avoids_failing_workers)
    shape.avoids_failing_workers = candidates(shape, nodes) >= nodes || has_only_failing_workers();
  if (avoided != shape.avoids_failing_workers)
    shape.no_room_now_at = shape.no_room_ever_at = shape.scanned_at = shape.lasting_room_at = 0;
  for (const auto* worker : ending_) {
    if (suits(*worker, shape, now_))
      next_review_ = std::min(next_review_, shape.request.latest_start(worker->ends) + Duration{1});
  }
  const bool placeable = candidates(shape, nodes) >= nodes;
  return std::exchange(shape.placeable, placeable) != placeable;
}

bool Timeline::review_shapes() {
  bool changed = false;
  next_review_ = never;
  for (auto& [request, shape] : shapes_) {
    draw_up_shortlist(shape);
    changed = review(shape) || changed;
  }
  return changed;
}

Shape& Timeline::use(const Request& request) {
  auto [place, is_new] = shapes_.try_emplace(request);
  auto& shape = place->second;
  if (is_new) {
    shape.request = request;
    shape.serial = ++serials_;
    shape.suspects = suspects_of(*request.rules);
    for (const auto& kind : classes_)
      shape.need.push_back(need_on(kind.capacity, kind.taints, request));
    if (request.rules) watch_rules(shape, 1);
    review(shape);
  }
  ++shape.users;
  return shape;
}

void Timeline::drop(Shape& shape) {
  if (--shape.users > 0) return;
  if (shape.request.rules) watch_rules(shape, -1);
  shapes_.erase(shapes_.find(shape.request));
}

void Timeline::set_now(TimePoint now) {
  if (now < now_) {  // The clock was set back, so nothing that was learned holds.
    opened_.clear();
    ++opening_;
    if (!ending_.empty()) next_review_ = now;
  }
  now_ = now;
}

void Timeline::begin_pass() {
  ++pass_;
  for (const auto* worker : barred_) on_opened(*worker);
  barred_.clear();
  if (!std::exchange(tied_claims_, {}).empty()) ++loosening_;
  fenced_workers_ = 0;
}

void Timeline::book(const Shape& shape, Worker& worker, TimePoint from, TimePoint to,
                    std::int64_t sign) {
  if (to == never) endless_bookings_ += sign;
  if (sign > 0 && (to == never || holds(worker.claim))) ++closing_;
  if (sign < 0) on_opened(worker);
  if (from != Neighbours::running) worker.reservations += sign;
  if (const auto& need = shape.need[worker.kind]; !need.empty()) {
    worker.profile.book(from, to, need, sign);
  } else {  // It started under a larger `mem-overcommit`.
    worker.profile.book(from, to, need_on(capacity_of(worker), shape.request.each), sign);
  }
  if (shape.request.rules) book_ties(*shape.request.rules, worker, from, to, sign);
}

bool Timeline::plan_has_room(const Resources& need, Duration length, const Worker& worker) const {
  return worker.profile.fits(now_, length, need_on(capacity_of(worker), need));
}

void Timeline::put_up(Bar& bar, Worker& worker, JobId job) {
  if (holds(bar)) return;
  bar = {pass_, job};
  barred_.push_back(&worker);
  if (&bar == &worker.fence) ++fenced_workers_;
  ++closing_;
}

void Timeline::claim(const Shape& shape, JobId job) {
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t nth = 0; nth < workers_.size(); ++nth) {
    const auto& worker = *workers_[nth];
    const auto& need = shape.need[worker.kind];
    if (could_hold(worker, shape, now_) && !(worker.is_disk_crowded && shape.request.stages_files))
      ranked.emplace_back(worker.profile.lasting_shortfall(need), nth);
  }
  const auto past =
      ranked.begin() + std::min<std::ptrdiff_t>(std::ssize(ranked), shape.request.nodes);
  std::ranges::partial_sort(ranked, past);
  for (auto entry = ranked.begin(); entry != past; ++entry) {
    auto& worker = *workers_[entry->second];
    worker.claimed =
        holds(worker.claim) ? most_of(worker.claimed, shape.request.each) : shape.request.each;
    ++closing_;
    put_up(worker.claim, worker, job);
    if (shape.request.rules->has_ties()) tied_claims_.emplace_back(shape.request.rules, &worker);
  }
}

bool Timeline::takes_claimed_room(const Worker& worker, const Shape& shape) const {
  if (shape.request.limit != endless || !holds(worker.claim)) return false;
  const auto& each = shape.request.each;
  const auto& capacity = capacity_of(worker);
  const auto claimed = amounts_of(worker.claimed, capacity);
  const auto free = amounts_of(worker.ledger.free(), capacity);
  auto both = shape.need[worker.kind];
  for (auto& [kind, amount] : both) {
    amount += claimed[kind];
    if (free[kind] < amount) return true;
  }
  // Reservations without a limit will take their part too.
  if (worker.profile.lasting_shortfall(both) > 0) return true;
  if (each.gpus_milli == 0 || worker.claimed.gpus_milli == 0) return false;
  // The sum of what is left may lie on too many devices.
  auto gpus = worker.ledger.gpus();
  const auto taken = gpus.pick(each.gpus_milli);
  if (!taken) return true;
  gpus.take(*taken, each.gpus_milli, 1);
  return !gpus.pick(worker.claimed.gpus_milli);
}

bool Timeline::fence(Shape& shape, JobId job) {
  if (std::exchange(shape.fenced_in, pass_) != pass_) {
    for (const auto& worker : workers_) {
      if (could_hold(*worker, shape, now_)) put_up(worker->fence, *worker, job);
    }
  }
  return fenced_workers_ < open_workers_;
}

void Timeline::fence(const Slot& slot, JobId job) {
  for (const auto id : slot.workers) put_up(find(id)->fence, *find(id), job);
}

}  // namespace rota::policy
