#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "core/messages/scheduling.hpp"
#include "core/model/assert.hpp"
#include "core/model/neighbours.hpp"
#include "core/policy/room_changes.hpp"
#include "core/policy/worker_view.hpp"

namespace rota::policy {

/// Returns the amounts in the order that the profile of a worker with that capacity has. Resources
/// of which the worker has none are left out.
std::vector<std::int64_t> amounts_of(const Resources& resources, const Resources& capacity);
/// Returns the same amounts without those that are zero.
Need need_on(const Resources& capacity, const Resources& resources);

/// A booking takes room on one worker from `from` until `until`.
struct Booking {
  TimePoint from = Neighbours::running;  ///< Any other time than this makes it a reservation.
  TimePoint until = never;
  std::int64_t tasks = 1;  ///< A negative number takes an earlier booking back.
};

/// Holds the policy's view of the workers and of all that is booked on them. It says which workers
/// could ever hold a shape, and `Matcher` says which have room for it.
///
/// Invariant: the indexes and counts agree with the workers, and `changes()` has counted every
/// event that may have given room to a shape.
class WorkerTable {
 public:
  /// A class stands for all the workers with one capacity and one set of taints.
  struct Class {
    Resources capacity;
    Taints taints;
    std::size_t lasting_workers = 0;  ///< This counts its workers that are open and have no end.
    std::size_t workers = 0;
  };

  /// Adds the worker if it is new, and opens or closes it.
  void update(const WorkerChanged& event);
  /// Gives the worker another capacity, and closes it. Nothing may be booked on it.
  void resize(const WorkerChanged& event);
  /// Returns the index that the last of those two calls has given to a new class in place of an
  /// unused one, if it has.
  std::optional<std::size_t> take_replaced_class() { return std::exchange(replaced_class_, {}); }
  /// Removes a worker on which nothing is booked.
  void remove(WorkerId id);
  // These two ignore a worker that has left.
  void set_failing(WorkerId id, bool is_failing);
  void set_disk_crowded(WorkerId id, bool is_crowded);
  void set_now(TimePoint now);

  /// Books a running task on the worker and on those of its GPUs.
  void book_running(const Shape& shape, WorkerView& worker, const Booking& booking,
                    const DeviceIds& gpus);
  void book_lasting(WorkerId id, const Resources& room, std::int64_t sign);
  /// Books the reservation that has that serial number.
  void book_reserved(const Shape& shape, WorkerView& worker, const Booking& booking,
                     std::uint32_t serial);

  // Other parts call these when something that they own changes where there is room.
  void note_opened(const WorkerView& worker) { changes_.on_opened(worker, workers_.size()); }
  void note_closed() { changes_.on_closed(); }
  void note_loosened() { changes_.on_loosened(); }

  /// Returns the time of the current pass, or of the last one.
  TimePoint now() const { return now_; }
  /// Returns the workers in the order in which they joined.
  const std::vector<std::unique_ptr<WorkerView>>& all() const { return workers_; }
  std::size_t size() const { return workers_.size(); }
  /// Returns null if the worker has left.
  const WorkerView* find(WorkerId id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second;
  }
  const WorkerView& at(WorkerId id) const { return *existing(by_id_, id); }
  WorkerView& at(WorkerId id) { return *existing(by_id_, id); }
  /// A class keeps its index for as long as it has a worker.
  const std::vector<Class>& classes() const { return classes_; }
  const Resources& capacity_of(const WorkerView& worker) const {
    return classes_[worker.class_index].capacity;
  }
  const Taints& taints_of(const WorkerView& worker) const {
    return classes_[worker.class_index].taints;
  }
  /// Returns the open workers that end at a known time.
  const std::vector<const WorkerView*>& ending() const { return ending_; }
  std::size_t open_workers() const { return open_workers_; }
  bool has_failing_workers() const { return failing_workers_ > 0; }
  bool has_only_failing_workers() const;
  /// This counts a task without a limit once on each of its workers, whether it runs or is
  /// reserved.
  std::int64_t endless_bookings() const { return endless_bookings_; }
  const Neighbours& neighbours() const { return neighbours_; }
  const RoomChanges& changes() const { return changes_; }

  /// Returns the last time at which the shape could start on the worker. It must end before the
  /// worker does, and start while the tasks that it must be `--with` still run.
  TimePoint latest_start(const WorkerView& worker, const Shape& shape) const {
    const auto latest = shape.request.latest_start(worker.ends);
    if ((shape.excludable & worker.label_bits) == 0) return latest;
    return std::min(latest, latest_start_by_rules(worker, *shape.request.rules));
  }
  /// Returns whether the worker is open, large enough and allowed, for a start at that time.
  bool suits(const WorkerView& worker, const Shape& shape, TimePoint start) const {
    return worker.open && !shape.need[worker.class_index].empty() &&
           start <= latest_start(worker, shape) &&
           (!worker.beside_lasting || worker.beside_lasting->suffices(shape.request.each));
  }
  /// Returns whether the worker suits the shape, and the shape does not avoid it for its failures.
  bool could_hold(const WorkerView& worker, const Shape& shape, TimePoint start) const {
    return suits(worker, shape, start) && !(worker.is_failing && shape.avoids_failing_workers);
  }
  bool could_hold_now(const WorkerView& worker, const Shape& shape) const {
    return could_hold(worker, shape, now_);
  }
  /// Counts the workers that could hold one node of the shape now. It may stop at `enough`.
  std::size_t count_candidates(const Shape& shape, std::size_t enough = SIZE_MAX) const;
  /// Returns a list that has every worker which `--require` allows, if a short one can be made.
  std::optional<std::vector<WorkerId>> shortlist(const Rules& rules) const;
  /// Returns the workers that meet any `--prefer`, in the order of joining.
  std::vector<WorkerId> favourites(const Rules& rules) const;

  void check_invariants() const;

 private:
  /// Counts a worker into that class, which it adds if it is new, and returns the index.
  std::size_t class_of(const Resources& capacity, const Taints& taints);
  void set_open(WorkerView& worker, bool open);
  void book(const Shape& shape, WorkerView& worker, const Booking& booking);
  TimePoint latest_start_by_rules(const WorkerView& worker, const Rules& rules) const;
  /// Sorts the workers into the order of joining, and drops repeats.
  void sort_by_joining(std::vector<WorkerId>& workers) const;

  std::vector<std::unique_ptr<WorkerView>> workers_;
  std::unordered_map<WorkerId, WorkerView*> by_id_;
  LabelIndex by_label_;
  std::vector<Class> classes_;
  std::optional<std::size_t> replaced_class_;
  std::size_t workers_with_lasting_ = 0;
  std::vector<const WorkerView*> ending_;
  std::uint64_t latest_serial_ = 0;
  std::size_t open_workers_ = 0;
  std::size_t failing_workers_ = 0;
  std::int64_t endless_bookings_ = 0;
  Neighbours neighbours_;
  RoomChanges changes_;
  TimePoint now_{};
};

}  // namespace rota::policy
