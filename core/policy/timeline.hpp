// The policy's view of the workers, now and to come, and the matcher that finds room on them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

#include "core/model/attempt.hpp"
#include "core/model/ledger.hpp"
#include "core/policy/profile.hpp"

namespace rota {

/// A start time, and a worker for each of a job's nodes.
struct Slot {
  TimePoint start{};
  std::vector<WorkerId> workers;

  bool operator==(const Slot&) const = default;
};

/// In the order of the `placement` parameter's choices.
enum class Placement : std::uint8_t { first_fit, best_fit, spread, random };

/// All the jobs with one request. What is learned about one of them holds for the rest.
struct Shape {
  Request request;
  std::vector<Amounts> need;  ///< For each class of worker; empty where it cannot fit even idle.
  bool placeable = false;     ///< Enough open workers could hold it.
  std::size_t users = 0;

  // Each holds only while the timeline's `opening` has the value beside it.
  std::uint64_t scanned_at = 0;
  std::size_t scanned = 0;  ///< The workers before this one have no room for it now.
  std::uint64_t no_room_now_at = 0;
  std::uint64_t no_room_ever_at = 0;
  std::uint64_t has_slot_at = 0;  ///< Compared with `version` instead.
  std::uint64_t fenced_in = 0;    ///< A pass.
};

class Timeline {
 public:
  struct Worker {
    WorkerId id{};
    std::size_t kind = 0;  ///< Its class: equal workers share one.
    bool open = false;
    Ledger ledger;
    Profile profile;
    std::uint64_t claimed_in = 0;  ///< The pass in which jobs without a limit must stay off.
    std::uint64_t fenced_in = 0;   ///< The pass in which every job must.
  };

  void set_placement(Placement placement) { placement_ = placement; }

  void update_worker(WorkerId id, const Resources& capacity, bool open);
  void remove_worker(WorkerId id);
  Worker* find(WorkerId id) const;
  /// Brings every `Shape::placeable` up to date with the workers, and says whether one changed.
  bool review_shapes();
  /// How many open workers could hold one node of the shape.
  std::size_t candidates(const Shape& shape) const;

  /// Each use of a shape is ended by one `drop`.
  Shape& use(const Request& request);
  void drop(Shape& shape);

  /// Forgets claims and fences, and what did not fit.
  void begin_pass(TimePoint now);
  /// Plans the shape on a worker, or takes that back when `sign` is -1.
  void book(const Shape& shape, WorkerId worker, TimePoint from, TimePoint to, std::int64_t sign);

  /// A slot that starts now, on resources that are really free.
  std::optional<Slot> fit_now(Shape& shape);
  std::optional<Slot> earliest(Shape& shape);
  /// Only tasks without a limit can cause this.
  bool has_no_slot(Shape& shape);
  /// The GPUs that the shape would get on those workers, if it has room on them right now.
  std::optional<std::vector<Part>> parts_on(const Shape& shape, const Slot& slot) const;
  /// Whether the slot names the right number of distinct, open workers that are large enough.
  bool is_possible(const Shape& shape, const Slot& slot) const;

  // For the rest of the pass:
  /// keeps jobs without a limit off the workers that are closest to fitting the shape;
  void claim(const Shape& shape);
  /// keeps every job off the workers that the shape could use;
  void fence(Shape& shape);
  /// keeps every job off these workers.
  void fence(const Slot& slot);

 private:
  struct Class {
    Resources capacity;
    std::size_t open = 0;
  };

  std::size_t class_of(const Resources& capacity);
  bool may_use(const Worker& worker, const Shape& shape) const;
  double room_left(const Worker& worker) const;
  Slot choose(std::vector<const Worker*>& fitting, const Shape& shape, TimePoint start);

  std::vector<std::unique_ptr<Worker>> workers_;  ///< In the order in which they joined.
  std::unordered_map<WorkerId, Worker*> by_id_;
  std::vector<Class> classes_;
  std::map<Request, Shape> shapes_;
  Placement placement_ = Placement::first_fit;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): replays must repeat.
  TimePoint now_{};
  std::uint64_t pass_ = 0;
  std::uint64_t opening_ = 1;  ///< Rises when room may have appeared.
  std::uint64_t version_ = 1;  ///< Rises with every change.
  std::int64_t endless_bookings_ = 0;
  std::vector<const Worker*> fitting_;  ///< Scratch space.
};

}  // namespace rota
