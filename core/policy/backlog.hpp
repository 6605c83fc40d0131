#pragma once

#include <unordered_map>
#include <utility>

#include "core/model/settings.hpp"
#include "core/policy/avoidance.hpp"
#include "core/policy/reservations.hpp"
#include "core/policy/shape_index.hpp"
#include "core/policy/size_index.hpp"

namespace rota::policy {

/// The waiting jobs in their order, with their reservations.
class Backlog {
 public:
  /// Beside those that fit now or hold a reservation, the jobs at which a search stops.
  struct Also {
    bool with_slot = false;
    bool without_slot = false;
  };

  explicit Backlog(Timeline& timeline) : timeline_(timeline) {}

  /// Adds tasks. A changed rank or request moves the whole job, unless it is older than the one
  /// that the job has: a task that is refused may come back after a newer offer.
  Waiting& add(const JobEntry& ticket, const Request& request, const TaskSet& tasks);
  /// Those of the job's tasks that have never failed.
  Waiting* find(JobId job) { return find({job, 0}); }
  /// Each group of the job's waiting tasks, in their order.
  std::vector<Waiting*> groups_of(JobId job);
  void withdraw(JobId job, const TaskSet& tasks);
  /// Takes the job out of the order if it has run out of tasks. It stays valid until `sweep`.
  void leave_if_empty(Waiting& job);
  void sweep();
  /// Moves jobs into and out of the order, after shapes have become placeable or ceased to be.
  void review();
  /// The same, for the jobs with `--with` alone. Returns the foremost place at which one has
  /// entered.
  std::optional<OrderKey> review_company();

  void on_avoided(const Avoided& news);
  /// Brings the workers that jobs avoid up to date, after news of those or a change of workers.
  void review_avoidance();
  bool has_avoiding_jobs() const { return !avoiding_.empty(); }
  const Avoidance& avoidance() const { return avoidance_; }

  Reservations& reservations() { return reservations_; }
  const Order& order() const { return order_; }
  const Order& reserved() const { return reservations_.holders(); }
  Waiting* first() const { return order_.empty() ? nullptr : order_.begin()->second; }
  Waiting* next(const Waiting& job) const;
  /// The first job of a lower priority.
  Waiting* next_priority(const Waiting& job) const;
  const ShapeIndex& by_shape();
  /// The jobs that have entered the order since the last call, or at first all, if they still wait.
  std::vector<Waiting*> take_arrivals();
  /// For a new plugin, which may need neither.
  void forget_shapes_and_arrivals();

  /// A walk sees only this many of the jobs that are still waiting.
  void set_depth(std::int64_t depth) { depth_ = depth; }
  std::int64_t depth() const { return depth_; }
  /// The job, unless it is past that depth.
  Waiting* within_depth(Waiting* job);
  /// The next job within the depth at which a walk has something to do.
  Waiting* next_to_fit(const Waiting& job, Also also);

  /// The foremost place at which a job has entered the order since the last call.
  std::optional<OrderKey> take_foremost_entry() { return std::exchange(foremost_entry_, {}); }

 private:
  struct KeyHash {
    std::size_t operator()(const Waiting::Key& key) const noexcept {
      return raw(key.first) + key.second;
    }
  };

  Waiting* find(const Waiting::Key& key);
  /// Gives the job the shape that keeps it off the workers that it is to avoid.
  void narrow(Waiting& job);
  void drop_shapes(Waiting& job);
  /// Returns whether it has entered.
  bool review(Waiting& job);
  void enter(Waiting& job);
  void leave(Waiting& job);
  bool is_before_mark(const OrderKey& rank) const {
    return mark_ == order_.end() || rank < mark_->first;
  }

  Timeline& timeline_;
  std::unordered_map<Waiting::Key, Waiting, KeyHash> jobs_;
  /// Those that have, or may need, a narrowed shape, and since when a pass has known that.
  std::map<Waiting::Key, TimePoint> avoiding_;
  Avoidance avoidance_{timeline_};
  Order order_;
  Reservations reservations_{timeline_};
  SizeIndex index_;
  std::optional<ShapeIndex> by_shape_;
  std::optional<std::set<Waiting::Key>> arrivals_;
  std::set<Waiting::Key> companions_;  ///< Those with `--with`.
  std::int64_t depth_ = unlimited;
  /// A place whose number is known. It is moved to the depth, which is seldom more than a step
  /// away.
  Order::iterator mark_ = order_.end();
  std::int64_t before_mark_ = 0;
  std::vector<Waiting::Key> emptied_;
  std::optional<OrderKey> foremost_entry_;
};

}  // namespace rota::policy
