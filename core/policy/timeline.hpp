// The policy's view of the workers, now and to come, and the matcher that finds room on them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

#include "core/model/attempt.hpp"
#include "core/model/inline_vector.hpp"
#include "core/model/ledger.hpp"
#include "core/policy/profile.hpp"

namespace rota {

/// A start time, and a worker for each of a job's nodes.
struct Slot {
  TimePoint start{};
  InlineVector<WorkerId> workers;

  bool operator==(const Slot&) const = default;
};

/// In the order of the `placement` parameter's choices.
enum class Placement : std::uint8_t { first_fit, best_fit, spread, random };

/// Counts the times that room may have appeared on a worker.
using Opening = std::uint64_t;

/// All the jobs with one request. What is learned about one of them holds for the rest.
struct Shape {
  Request request;
  std::vector<Need> need;  ///< For each class of worker; empty where it cannot fit even idle.
  bool placeable = false;  ///< Enough open workers could hold it.
  std::size_t users = 0;

  /// At that opening it had no room now, or none ever. Only a worker that has opened since can
  /// change that: time alone cannot, because a booking whose end has come is moved or removed.
  Opening no_room_now_at = 0;
  Opening no_room_ever_at = 0;
  Opening scanned_at = 0;
  std::size_t scanned = 0;  ///< At that opening, the workers before this one have no room now.
  std::uint64_t lasting_room_at = 0;  ///< A value of the timeline's `closing_`.
  std::uint64_t fenced_in = 0;        ///< A pass.
};

class Timeline {
 public:
  /// Keeps some jobs off a worker for one pass, for the sake of another job.
  struct Bar {
    std::uint64_t pass = 0;
    JobId job{};
  };
  struct Worker {
    WorkerId id{};
    std::string name;
    std::size_t kind = 0;  ///< Its class: equal workers share one.
    bool open = false;
    Ledger ledger;
    Profile profile;
    TimePoint ends = never;
    Bar claim;  ///< Against jobs without a limit.
    Bar fence;  ///< Against every job.
  };

  void set_placement(Placement placement) { placement_ = placement; }

  void update_worker(WorkerId id, const std::string& name, const Resources& capacity, bool open,
                     TimePoint ends = never);
  /// Nothing may be booked on it.
  void resize_worker(Worker& worker, const Resources& capacity);
  void remove_worker(WorkerId id);
  Worker* find(WorkerId id) const;
  /// In the order in which they joined.
  const std::vector<std::unique_ptr<Worker>>& workers() const { return workers_; }
  const Resources& capacity_of(const Worker& worker) const {
    return classes_[worker.kind].capacity;
  }
  /// Whether the worker is open and large enough, and lasts long enough for a start at that time.
  static bool could_hold(const Worker& worker, const Shape& shape, TimePoint start) {
    return worker.open && !shape.need[worker.kind].empty() &&
           start <= shape.request.latest_start(worker.ends);
  }
  /// Brings every `Shape::placeable` up to date with the workers, and says whether one changed.
  bool review_shapes();
  /// From then on, some shape is too long for a worker that could hold it until then.
  TimePoint next_review() const { return next_review_; }
  void set_now(TimePoint now);
  /// That of the last pass.
  TimePoint now() const { return now_; }
  /// How many open workers could hold one node of the shape.
  std::size_t candidates(const Shape& shape) const;

  /// Each use of a shape is ended by one `drop`.
  Shape& use(const Request& request);
  void drop(Shape& shape);

  /// Forgets claims and fences.
  void begin_pass();
  /// Plans the shape on a worker, or takes that back when `sign` is -1.
  void book(const Shape& shape, Worker& worker, TimePoint from, TimePoint to, std::int64_t sign);

  /// Whether `fit_now` would give a slot.
  bool has_room_now(Shape& shape) { return find_room_now(shape, false); }
  /// A slot that starts now, on resources that are really free.
  std::optional<Slot> fit_now(Shape& shape);
  std::optional<Slot> earliest(Shape& shape);
  /// Whether tasks without a limit keep it from having any.
  bool has_no_slot(Shape& shape);
  bool has_endless_bookings() const { return endless_bookings_ > 0; }
  /// The GPUs that the shape would get on those workers, if it has room on them right now.
  std::optional<std::vector<Part>> parts_on(const Shape& shape, const Slot& slot) const;
  /// Whether the slot names the right number of distinct, open workers that are large enough.
  bool is_possible(const Shape& shape, const Slot& slot) const;
  /// Whether the plan has room for the shape on those workers now, whatever they really have.
  bool plan_has_room(const Shape& shape, const Slot& slot) const;

  // For the rest of the pass, and for the sake of `job`:
  /// keeps jobs without a limit off the workers that are closest to fitting the shape;
  void claim(const Shape& shape, JobId job);
  /// keeps every job off the workers that the shape could use, and says whether any is left;
  bool fence(Shape& shape, JobId job);
  /// keeps every job off these workers.
  void fence(const Slot& slot, JobId job);
  bool holds(const Bar& bar) const { return bar.pass == pass_; }

 private:
  struct Class {
    Resources capacity;
    std::size_t open = 0;  ///< Less those in `ending_`.
  };

  std::size_t class_of(const Resources& capacity);
  bool review(Shape& shape);
  void on_opened(const Worker& worker);
  /// Whether it is known that no worker that has opened since then passes the test.
  template <class Test>
  bool none_opened_since(Opening then, Test test) const;
  void put_up(Bar& bar, Worker& worker, JobId job);
  bool may_use(const Worker& worker, const Shape& shape) const;
  bool has_room_now(const Worker& worker, const Shape& shape) const;
  /// Leaves the workers that have room in `fitting_`: all of them, or only as many as are needed.
  bool find_room_now(Shape& shape, bool all);
  bool still_has_no_room_ever(Shape& shape) const;
  bool find_room_ever(Shape& shape, TimePoint& start);
  double room_left(const Worker& worker) const;
  Slot choose(const Shape& shape, TimePoint start);

  std::vector<std::unique_ptr<Worker>> workers_;
  std::unordered_map<WorkerId, Worker*> by_id_;
  std::vector<const Worker*> ending_;  ///< The open ones that have an end.
  TimePoint next_review_ = never;
  std::vector<Class> classes_;
  std::map<Request, Shape> shapes_;
  Placement placement_ = Placement::first_fit;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): replays must repeat.
  TimePoint now_{};
  std::uint64_t pass_ = 1;
  Opening opening_ = 1;
  std::vector<const Worker*> opened_;  ///< The latest openings' workers, the newest last.
  std::uint64_t closing_ = 1;          ///< Rises when room may have been lost for good.
  std::int64_t endless_bookings_ = 0;
  std::size_t open_workers_ = 0;
  std::size_t fenced_workers_ = 0;     ///< Of the open ones, in this pass.
  std::vector<const Worker*> barred_;  ///< In this pass.

  // Scratch space.
  std::vector<const Worker*> fitting_;
  std::vector<Contender> contenders_;
};

}  // namespace rota
