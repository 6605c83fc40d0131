#pragma once

#include <unordered_map>
#include <utility>

#include "core/model/settings.hpp"
#include "core/policy/avoidance.hpp"
#include "core/policy/line_index.hpp"
#include "core/policy/reservations.hpp"
#include "core/policy/shape_index.hpp"
#include "core/policy/size_index.hpp"

namespace rota::policy {

/// Holds the waiting jobs with their reservations, and keeps the order that a pass walks.
///
/// Invariant: a job is in the order, and in every index, exactly while it has a task and its shape
/// is placeable.
class Backlog {
 public:
  /// `next_to_fit` always stops at jobs that fit now or hold a reservation. This names further
  /// ones.
  struct Also {
    bool with_slot = false;
    bool without_slot = false;
  };
  struct KeyHash {
    std::size_t operator()(const WaitingJob::Key& key) const noexcept {
      return raw(key.first) + key.second;
    }
  };
  using Jobs = std::unordered_map<WaitingJob::Key, WaitingJob, KeyHash>;

  explicit Backlog(Timeline& timeline) : timeline_(timeline) {}

  /// Adds tasks to a job. A changed key or request moves the whole job, unless it comes from an
  /// older offer than the job's own, as that of a refused task may.
  WaitingJob& add(const JobEntry& entry, const Request& request, const TaskSet& tasks);
  void withdraw(JobId job, const TaskSet& tasks);
  /// Takes the job out of the order if it has no task left. A plugin may still hold a pointer to
  /// it, so it stays valid until `erase_emptied`.
  void leave_if_empty(WaitingJob& job);
  void erase_emptied();

  const Jobs& all() const { return jobs_; }
  /// Returns the group of the job's tasks that have never failed, or null.
  WaitingJob* find(JobId job) { return find({job, 0}); }
  /// Returns each group of the job's waiting tasks, in their order.
  std::vector<WaitingJob*> groups_of(JobId job);

  /// Moves jobs into and out of the order, after shapes have become placeable or ceased to be.
  void review_all();
  /// Does the same for only the jobs with `--with`. Returns the foremost key that has entered.
  std::optional<OrderKey> review_company();

  void on_avoided(const Avoided& news);
  /// Brings the workers that jobs avoid up to date, after such news or a change of workers.
  void review_avoidance();
  bool has_avoiding_jobs() const { return !avoiding_since_.empty(); }
  const Avoidance& avoidance() const { return avoidance_; }

  Reservations& reservations() { return reservations_; }
  const Order& order() const { return order_; }
  const Order& reserved() const { return reservations_.holders(); }
  WaitingJob* first() const { return order_.empty() ? nullptr : order_.begin()->second; }
  /// Returns the job behind this one, which need not be in the order any more, or null.
  WaitingJob* next(const WaitingJob& job) const;
  /// Returns the first job of a lower priority, or null.
  WaitingJob* next_priority(const WaitingJob& job) const;

  // The next three indexes cost memory, so each is kept only from the first time that it is asked
  // for.
  ShapeIndex& by_shape();
  LineIndex& by_line();
  /// Returns the jobs that have entered the order since the last call and are still in it. The
  /// first call returns the whole order.
  std::vector<WaitingJob*> take_arrivals();
  void drop_optional_indexes();

  /// Lets a walk see only this many of the jobs that are still waiting.
  void set_depth(std::int64_t depth) { depth_ = depth; }
  std::int64_t depth() const { return depth_; }
  /// Returns null if all the jobs are within the depth.
  WaitingJob* first_past_depth();
  /// Returns the job, or null if it is past that depth.
  WaitingJob* within_depth(WaitingJob* job);
  /// Returns the next job within the depth at which a walk has something to do, or null.
  WaitingJob* next_to_fit(const WaitingJob& job, Also also);

  /// Returns the foremost key that has entered the order since the last call.
  std::optional<OrderKey> take_foremost_entry() { return std::exchange(foremost_entry_, {}); }
  const std::optional<OrderKey>& foremost_entry() const { return foremost_entry_; }

  void check_invariants() const;

 private:
  WaitingJob* find(const WaitingJob::Key& key);
  /// Gives the job the shape that keeps it off the workers that it is to avoid.
  void narrow(WaitingJob& job);
  void release_shapes(WaitingJob& job);
  /// Returns whether the job has entered the order.
  bool review(WaitingJob& job);
  void enter(WaitingJob& job);
  void leave(WaitingJob& job);
  void add_to_indexes(WaitingJob& job);
  void remove_from_indexes(const WaitingJob& job);
  bool is_before_mark(const OrderKey& key) const {
    return mark_ == order_.end() || key < mark_->first;
  }

  Timeline& timeline_;
  Jobs jobs_;
  /// These jobs have a narrowed shape, or may need one. Each has the time of the first pass that
  /// knew so, which is `never` until that pass.
  std::map<WaitingJob::Key, TimePoint> avoiding_since_;
  Avoidance avoidance_{timeline_};
  Order order_;
  Reservations reservations_{timeline_};
  SizeIndex by_size_;
  std::optional<ShapeIndex> by_shape_;
  std::optional<LineIndex> by_line_;
  std::optional<std::set<WaitingJob::Key>> arrivals_;
  std::set<WaitingJob::Key> needing_company_;  ///< These jobs have `--with`.
  std::int64_t depth_ = unlimited;
  /// Exactly `before_mark_` jobs are ahead of the mark. `within_depth` moves it to the depth, which
  /// is seldom more than a step away.
  Order::iterator mark_ = order_.end();
  std::int64_t before_mark_ = 0;
  std::vector<WaitingJob::Key> emptied_;
  std::optional<OrderKey> foremost_entry_;
};

}  // namespace rota::policy
