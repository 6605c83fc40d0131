#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "core/messages/scheduling.hpp"
#include "core/model/assert.hpp"
#include "core/model/neighbours.hpp"
#include "core/policy/room_changes.hpp"
#include "core/policy/worker_index.hpp"
#include "core/policy/worker_view.hpp"

namespace rota::policy {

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
  /// Adds the worker if it is new, and opens or closes it.
  void update(const WorkerChanged& event);
  /// Gives the worker another capacity, and closes it. Nothing may be booked on it.
  void resize(const WorkerChanged& event);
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
  void note_opened(const WorkerView& worker) {
    changes_.on_opened(*workers_[worker.place], workers_.size());
  }
  void note_closed() { changes_.on_closed(); }
  void note_loosened() { changes_.on_loosened(); }

  /// Returns the time of the current pass, or of the last one.
  TimePoint now() const { return now_; }
  /// Returns the workers in the order in which they joined.
  const std::vector<std::shared_ptr<WorkerView>>& all() const { return workers_; }
  std::size_t size() const { return workers_.size(); }
  /// Returns null if the worker has left.
  const WorkerView* find(WorkerId id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second;
  }
  const WorkerView& at(WorkerId id) const { return *existing(by_id_, id); }
  WorkerView& at(WorkerId id) { return *existing(by_id_, id); }
  /// Returns a number that grows whenever a worker joins, leaves, opens, closes or changes its
  /// size.
  std::uint64_t revision() const { return revision_; }
  /// Returns the first place in `all()`, from `from` on, whose worker is open and may have that
  /// much free. Returns `size()` if there is none.
  std::size_t next_with_free(std::size_t from, const Resources& need) const {
    return by_free_.next(from, need);
  }
  bool has_ending_workers() const { return !ending_.empty(); }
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
    return worker.open && worker.accepts(shape.request) && start <= latest_start(worker, shape) &&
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
  /// Returns the last time at which enough workers will last to hold the shape, or nothing if too
  /// few could hold it now.
  std::optional<TimePoint> placeable_until(const Shape& shape) const;
  /// Returns up to `most` workers that could hold the shape now. Those come first that lack the
  /// least once every task with a limit has ended.
  std::vector<WorkerId> closest_to_fitting(const Shape& shape, std::size_t most) const;
  /// Returns a list that has every worker which `--require` allows, or null if it would be long.
  std::shared_ptr<const std::vector<WorkerId>> shortlist(
      const std::vector<Selector>& require) const;
  /// Returns the workers that meet any `--prefer`, in the order of joining.
  std::vector<WorkerId> favourites(const Rules& rules) const;

  void check_invariants() const;

 private:
  /// This has the number of one kind of worker, and counts the workers of that kind.
  struct Kind {
    std::uint64_t number = 0;
    std::size_t workers = 0;
  };

  /// Gives a closed worker its capacity and taints, with nothing booked.
  void set_size(WorkerView& worker, const WorkerChanged& event);
  void leave_kind(const WorkerView& worker);
  /// Calls `visit` with the workers that could hold the shape now, until it returns false.
  template <class Visitor>
  void visit_candidates(const Shape& shape, Visitor visit) const;
  void set_open(WorkerView& worker, bool open);
  void book(const Shape& shape, WorkerView& worker, const Booking& booking);
  TimePoint latest_start_by_rules(const WorkerView& worker, const Rules& rules) const;
  /// Sorts the workers into the order of joining, and drops repeats.
  void sort_by_joining(std::vector<WorkerId>& workers) const;

  std::vector<std::shared_ptr<WorkerView>> workers_;
  std::unordered_map<WorkerId, WorkerView*> by_id_;
  LabelIndex by_label_;
  WorkerIndex by_free_;      ///< This has what is free on each open worker.
  WorkerIndex by_capacity_;  ///< This has the capacity of each open worker that has no end.
  std::map<std::pair<Resources, Taints>, Kind> kinds_;
  std::uint64_t latest_kind_ = 0;
  /// These are the open workers that end at a known time. The one that lasts longest is first.
  std::vector<const WorkerView*> ending_;
  std::uint64_t revision_ = 0;
  std::size_t open_workers_ = 0;
  std::size_t failing_workers_ = 0;
  std::int64_t endless_bookings_ = 0;
  Neighbours neighbours_;
  RoomChanges changes_;
  TimePoint now_{};
};

}  // namespace rota::policy
